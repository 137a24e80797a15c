"""Finishes the starts and stops that JupyterHub has dropped halfway.

If its database or proxy fails at the wrong moment, it is left with a server that is "running"
though nothing routes to it or hears of its end, or that is "stopping" for ever. Its learner could
not start again, and its GPU would stay leased.
"""

import asyncio
import weakref
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .base import TutorialSpawner

PAUSE = 5
LOOKS = 4  # Ordinary starts and stops pass through the same states, but quickly.


class StuckServerMonitor:
    def __init__(self) -> None:
        self._suspicions: weakref.WeakKeyDictionary[TutorialSpawner, int] = (
            weakref.WeakKeyDictionary()
        )
        self._looks: dict[TutorialSpawner, asyncio.Task[None]] = {}
        self._task: asyncio.Task[None] | None = None

    def watch(self, spawner: "TutorialSpawner") -> None:
        self._suspicions[spawner] = 0
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._patrol())

    async def _patrol(self) -> None:
        while True:
            await asyncio.sleep(PAUSE)
            for spawner in self._suspicions.keys() - self._looks.keys():
                # Each by itself: a slow stop must not delay the next look at the others.
                self._looks[spawner] = asyncio.create_task(self._look_at(spawner))

    async def _look_at(self, spawner: "TutorialSpawner") -> None:
        try:
            self._suspicions[spawner] = self._suspicions[spawner] + 1 if spawner.is_dropped else 0
            if self._suspicions[spawner] >= LOOKS:
                spawner.log.warning("JupyterHub has lost track of %s.", spawner.user.name)
                await spawner.user.stop(spawner.name)
        except Exception as error:
            spawner.log.warning("A dropped server could not be stopped yet: %s", error)
        finally:
            del self._looks[spawner]
