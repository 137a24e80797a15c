"""Finishes the starts and stops that JupyterHub has dropped halfway.

If its database or proxy fails at the wrong moment, it is left with a server that is "running"
though nothing routes to it or hears of its end, or that is "stopping" for ever. Its learner could
not start again, and its GPU would stay leased.
"""

import asyncio
import contextlib
import logging
import weakref
from collections.abc import Iterator
from functools import partial
from typing import Any, ClassVar

from ..base.background import SharedWork, repeat

PAUSE = 5
LOOKS = 4  # Ordinary starts and stops pass through the same states, but quickly.

log = logging.getLogger(__name__)


class StuckServerMonitor:
    def __init__(self) -> None:
        self._suspicions: weakref.WeakKeyDictionary[Monitored, int] = weakref.WeakKeyDictionary()
        self._work: SharedWork[None] = SharedWork()

    def watch(self, spawner: "Monitored") -> None:
        self._suspicions[spawner] = 0
        patrol = ("Looking for stuck servers", self._patrol, PAUSE, log)
        self._work.start(self, lambda: repeat(*patrol, wait_first=True))

    async def _patrol(self) -> None:
        for spawner in [*self._suspicions]:
            # Each in its own task: a slow stop must not delay the next look at the others.
            self._work.start(spawner, partial(self._look_at, spawner))

    async def _look_at(self, spawner: "Monitored") -> None:
        try:
            self._suspicions[spawner] = self._suspicions[spawner] + 1 if spawner.is_dropped else 0
            if self._suspicions[spawner] >= LOOKS:
                spawner.log.warning("JupyterHub has lost track of %s.", spawner.user.name)
                await spawner.user.stop(spawner.name)
        except Exception as error:
            spawner.log.warning("A dropped server could not be stopped yet: %s", error)


class Monitored:
    """Mixed into a spawner, to note whether JupyterHub still polls it."""

    user: Any
    log: Any
    name: str
    pending: str | None
    ready: bool
    _monitor: ClassVar[StuckServerMonitor] = StuckServerMonitor()

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._is_polled = self._is_ending = False
        self._polling = asyncio.Lock()
        with contextlib.suppress(RuntimeError):  # Outside a hub, no loop runs.
            asyncio.get_running_loop()
            self._monitor.watch(self)

    @property
    def is_dropped(self) -> bool:
        """Whether the server is stopping though nothing stops it, or running but not polled."""
        if self.user.spawners.get(self.name) is not self:  # It shares its record with a newer one.
            return False
        if self.pending == "stop":
            return not self._is_ending
        return bool(self.ready) and not self._is_polled

    def add_poll_callback(self, *args: Any, **kwargs: Any) -> None:
        self._is_polled = True
        super().add_poll_callback(*args, **kwargs)  # type: ignore[misc]

    async def poll_and_notify(self) -> Any:
        """Poll one at a time, so that a request to start waits while a dead server is cleared.

        Such a request polls too. If it went on, the clearing would stop the new start halfway.
        """
        async with self._polling:
            if (status := await super().poll_and_notify()) is not None:  # type: ignore[misc]
                self._is_polled = False  # JupyterHub polls no more, even if it failed to clear up.
        return status

    @contextlib.contextmanager
    def _ending(self) -> Iterator[None]:
        """Mark the time in which the server really is being stopped or cleared."""
        self._is_polled, self._is_ending = False, True
        try:
            yield
        finally:
            self._is_ending = False
