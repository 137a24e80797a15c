"""Lets a few servers load at a time. All at once, each would be as slow as the last."""

import asyncio
from collections.abc import Callable

from ..base.errors import AchError

# One that takes longer is stuck, or waits for something other than a core.
LONGEST_TURN = 20
TELL_SECONDS = 1
LOOKS_PER_SECOND = 150


class PlaceInLine:
    def __init__(self, pace: "Pace") -> None:
        self._pace = pace
        self.begun = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None

    async def wait(self, on_place: Callable[[int], None]) -> None:
        begun = asyncio.ensure_future(self.begun.wait())
        try:
            while not self.begun.is_set():
                if self not in self._pace.line:
                    raise AchError(
                        "The start was stopped while it waited. Start again.", status=503
                    )
                on_place(self._pace.line.index(self) + 1)
                await asyncio.wait([begun], timeout=TELL_SECONDS)
        finally:
            begun.cancel()

    @property
    def pause(self) -> float:
        """Seconds between probes of this server. It grows with the number that are loading."""
        return max(0.04, len(self._pace.loading) / LOOKS_PER_SECOND)

    def begin(self) -> None:
        self._timer = asyncio.get_running_loop().call_later(self._pace.longest_turn, self.end)
        self.begun.set()

    def end(self) -> None:
        """Leave the line, or give up the turn. Calling it again does no harm."""
        if self._timer:
            self._timer.cancel()
        self._pace.leave(self)


class Pace:
    """Lets `at_once` servers load at a time, in the order that they came."""

    def __init__(self, at_once: int, longest_turn: float = LONGEST_TURN) -> None:
        self.at_once, self.longest_turn = at_once, longest_turn
        self.line: list[PlaceInLine] = []
        self.loading: set[PlaceInLine] = set()

    def join(self) -> PlaceInLine:
        self.line.append(turn := PlaceInLine(self))
        self._advance()
        return turn

    def leave(self, turn: PlaceInLine) -> None:
        self.loading.discard(turn)
        if turn in self.line:
            self.line.remove(turn)
        self._advance()

    def _advance(self) -> None:
        while self.line and len(self.loading) < self.at_once:
            self.loading.add(turn := self.line.pop(0))
            turn.begin()
