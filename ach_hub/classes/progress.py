"""How far a learner is in a lesson. It is their Lab's word, and is kept as text."""

from collections import defaultdict, deque
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..base import spreadsheets

MAX_CELLS = 2000
MAX_ERROR = 300
# A notebook's code cells in order, each as ID:TEXT. Both are digests of eight hex digits.
LAYOUT = r"^([0-9a-f]{8}:[0-9a-f]{8}( |$))*$"


@dataclass(frozen=True)
class Step:
    """A lesson was opened or, with `cell`, one of its code cells was run."""

    path: str
    cells: int
    cell: int | None = None
    error: str | None = None
    layout: str = ""  # empty if it is as in the step before


@dataclass(frozen=True)
class Progress:
    opened: float
    active: float
    cells: int = 0
    ran: int = 0  # a bit for each cell, by its place in `layout`
    error: str | None = None  # the last
    failed_at: int | None = None  # its cell, until that one or a later one has run well
    layout: str = ""
    failing_since: float | None = None  # the first of the errors that stand
    failures: int = 0  # how many those are

    def after(self, step: Step, now: float) -> "Progress":
        result = replace(self._laid_out(step.layout), active=now, cells=step.cells or self.cells)
        if step.cell is None:
            return result
        result = replace(result, ran=result.ran | 1 << step.cell)
        if step.error is not None:
            if result.failed_at is None:
                result = replace(result, failing_since=now, failures=0)
            error, failures = step.error[:MAX_ERROR], result.failures + 1
            return replace(result, error=error, failed_at=step.cell, failures=failures)
        # The cell that failed may have been deleted since.
        if result.failed_at is not None and step.cell >= min(result.failed_at, result.cells - 1):
            return replace(result, failed_at=None)
        return result

    def _laid_out(self, layout: str) -> "Progress":
        """Follow the cells to their new places."""
        if not self.layout or layout in ("", self.layout):
            return replace(self, layout=layout or self.layout)
        places = _new_places(self.layout.split(), layout.split())
        ran = sum(1 << new for old, new in places.items() if self.ran >> old & 1)
        failed_at = None if self.failed_at is None else places.get(self.failed_at, self.failed_at)
        return replace(self, ran=ran, failed_at=failed_at, layout=layout)

    @property
    def run(self) -> int:
        return min(self.ran.bit_count(), self.cells)

    def describe(self) -> dict[str, Any]:
        stuck = self.failed_at is not None
        return {"run": self.run, "cells": self.cells, "error": self.error, "stuck": stuck}


def _new_places(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Match cells by id, and the rest by text: many notebooks get new ids whenever they open."""
    places: dict[int, int] = {}
    for part in (slice(8), slice(9, None)):
        taken, free = {*places.values()}, defaultdict[str, deque[int]](deque)
        for place, cell in enumerate(new):
            if place not in taken:
                free[cell[part]].append(place)
        for place, cell in enumerate(old):
            if place not in places and free[cell[part]]:
                places[place] = free[cell[part]].popleft()
    return places


COLUMNS = (
    *("learner", "lesson", "path", "opened", "last_active"),
    *("cells_run", "cells", "last_error", "stuck", "removed", "tutorial"),
)


def as_csv(
    rows: Iterable[tuple[str, str, str, Progress | None, str]], removed: Container[str] = ()
) -> bytes:
    """Write (learner, title, path, progress, tutorial) rows as CSV."""
    return spreadsheets.as_csv(
        COLUMNS,
        (
            [*names, *_figures(progress), "yes" if names[0] in removed else "no", tutorial]
            for *names, progress, tutorial in rows
        ),
    )


def _figures(progress: Progress | None) -> Sequence[object]:
    if progress is None:
        return ["", "", 0, "", "", ""]
    return [
        *map(spreadsheets.as_time, (progress.opened, progress.active)),
        progress.run,
        progress.cells,
        progress.error or "",
        "no" if progress.failed_at is None else "yes",
    ]
