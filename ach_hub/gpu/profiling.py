"""Turns at a GPU's performance counters, which one process can read at a time."""

import contextlib
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from traitlets import Float
from traitlets.config import Configurable

from ..base.errors import AchError
from .model import Gpu

ONE_PROFILER_FOR_ALL_INSTANCES = re.compile(r"\bA(100|800|30)\b")
MAX_RUNS = 64  # by one seat at once, as the ranks of an MPI job are
RESUMING_SECONDS = 2
GRACE_SECONDS = 15


def counters_of(gpus: Iterable[Gpu]) -> frozenset[str]:
    """Name the sets of counters that a profiler on these GPUs would keep from others."""
    return frozenset(
        gpu.card if gpu.card and ONE_PROFILER_FOR_ALL_INSTANCES.search(gpu.name) else gpu.uuid
        for gpu in gpus
    )


@dataclass(eq=False)
class TurnRequest:
    """A seat's place in line. All its runs share it, since MPI ranks wait for one another."""

    seat: str
    counters: frozenset[str]
    made: float = field(default_factory=lambda: time.monotonic())
    granted: float | None = None
    runs: list[str] = field(default_factory=list)  # their ids
    lapsed: bool = False  # It ignored the limit, and nobody waits for it any more.


class Profiling(Configurable):
    """Grants turns in order of arrival. A request lasts as long as its connection."""

    turn_limit = Float(
        300, min=1, help="Seconds for which one learner's ncu may keep another waiting."
    ).tag(config=True)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._line: list[TurnRequest] = []
        # After a restart, runs that were under way claim their turns again before any is granted.
        self._opens = time.monotonic() + RESUMING_SECONDS

    @contextlib.contextmanager
    def claim(
        self, seat: str, counters: frozenset[str], resumed: bool, run: str = ""
    ) -> Iterator[TurnRequest]:
        claim = next((each for each in self._line if each.seat == seat), None)
        if claim is None:
            claim = TurnRequest(seat, counters)
            first = resumed and time.monotonic() < self._opens
            self._line.insert(0 if first else len(self._line), claim)
        if len(claim.runs) >= MAX_RUNS:
            raise AchError(f"You have {MAX_RUNS} profilers going. Stop some.", status=429)
        claim.runs.append(run)
        try:
            yield claim
        finally:
            claim.runs.remove(run)
            if not claim.runs:
                self._line.remove(claim)

    def status_of(self, claim: TurnRequest) -> dict[str, Any]:
        """Say how many requests are `ahead`, or that it may `go`, or that it is `over` time."""
        if claim.granted is None:
            rivals = self._rivals(claim, self._line[: self._line.index(claim)])
            for each in rivals:
                each.lapsed |= self._overrun(each) >= GRACE_SECONDS
            ahead = sum(not each.lapsed for each in rivals)
            if ahead or time.monotonic() < self._opens:
                return {"ahead": ahead}
            claim.granted = time.monotonic()
        over = claim.lapsed or self._overrun(claim) > 0
        return {"over": self.turn_limit} if over else {"go": True}

    def is_under_way(self, run: str) -> bool:
        return any(run in claim.runs for claim in self._line)

    def is_idle(self, counters: frozenset[str]) -> bool:
        """Whether no seat has a turn at these counters, or waits for one."""
        claimed = any(claim.counters & counters for claim in self._line)
        return not claimed and time.monotonic() >= self._opens

    def _overrun(self, claim: TurnRequest) -> float:
        waiting = self._rivals(claim, self._line[self._line.index(claim) + 1 :])
        if claim.granted is None or not waiting:
            return 0
        return time.monotonic() - max(claim.granted, waiting[0].made) - self.turn_limit

    @staticmethod
    def _rivals(claim: TurnRequest, others: list[TurnRequest]) -> list[TurnRequest]:
        return [each for each in others if each.counters & claim.counters]
