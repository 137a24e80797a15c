"""A learner's turn at the GPU's counters and clocks. It lasts as long as a request to the hub."""

import contextlib
import json
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from ..plain_hub import HUB_TROUBLE, Refused, ask, connect
from .programs import reset_clocks

HUB_PATIENCE = 20
SILENCE_SECONDS = 30

Say = Callable[[str], None]


class ProfilingTurn:
    """The hub notes a run that `locks_clocks`. Unless it hears that they are free again, it has
    another run reset them, so it doesn't matter how this one dies.
    """

    def __init__(self, say: Say, locks_clocks: bool = False) -> None:
        self.is_granted = False
        self._say, self._locks_clocks = say, locks_clocks
        self._run = os.urandom(4).hex()
        self._running = self._closed = False
        self._socket: socket.socket | None = None
        self._news = self._follow()

    def wait(self, behind_others: bool = True) -> None:
        """Wait for the turn. If the hub can't be asked, go on, so that the lesson does."""
        ahead = 0
        try:
            for standing in self._news if os.environ.get("ACH_GPUS") else ():
                if "ahead" not in standing:
                    self.is_granted = True
                    if ahead:
                        self._say("It is your turn.")
                    if (left := standing.get("left_locked")) and reset_clocks():
                        self._report_free(left)
                    break
                if standing["ahead"] and not behind_others:
                    break
                if standing["ahead"] not in (0, ahead):
                    ahead = standing["ahead"]
                    others = "1 learner is" if ahead == 1 else f"{ahead} learners are"
                    self._say(f"Waiting for your turn to profile this GPU: {others} ahead of you.")
        except Refused as error:
            self._say(f"Going on without taking turns. {error}")
        self._running = True

    def hold(self, when_over: Callable[[float], None]) -> None:
        def listen() -> None:
            with contextlib.suppress(Refused):
                limits = (standing["over"] for standing in self._news if "over" in standing)
                if limit := next(limits, None):
                    when_over(limit)
                for _ in limits:  # The turn is ours until the run has really ended.
                    pass

        if self.is_granted:
            threading.Thread(target=listen, daemon=True).start()

    def free_clocks(self, reset: bool) -> None:
        """Without `reset`, the profiler has freed them itself."""
        if self._locks_clocks and (not reset or reset_clocks()) and self.is_granted:
            self._report_free([self._run])

    def close(self) -> None:
        self._closed = True
        if self._socket:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)  # A forked process may have it open too.

    def _follow(self) -> Iterator[dict[str, Any]]:
        """The hub may restart meanwhile."""
        heard = time.monotonic()
        while not self._closed:
            if not self._running and time.monotonic() > heard + HUB_PATIENCE:
                raise Refused("The hub doesn't answer.")
            with (
                contextlib.suppress(*HUB_TROUBLE),
                contextlib.closing(connect(SILENCE_SECONDS)) as hub,
            ):
                self._socket = hub.sock
                flags = {"locks_clocks": self._locks_clocks, "resumed": self._running}
                query = {"run": self._run, **{name: "1" for name in flags if flags[name]}}
                for line in () if self._closed else ask(hub, "POST", "profiler-turn", query):
                    heard = time.monotonic()
                    yield json.loads(line)
            time.sleep(0.5)

    def _report_free(self, runs: list[str]) -> None:
        """Tell the hub that the clocks are free. If it misses this, they are reset once more."""
        with (
            contextlib.suppress(Refused, *HUB_TROUBLE),
            contextlib.closing(connect(SILENCE_SECONDS)) as hub,
        ):
            ask(hub, "DELETE", "clock-locks", {"run": runs})
