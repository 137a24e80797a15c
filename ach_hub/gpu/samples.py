"""Keeps each GPU's memory and load over the last day, for the operator's charts."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import NamedTuple

from ..base.state import State
from .model import Card, Usage

SAMPLE_SECONDS = 30
KEPT_HOURS = 24
POINTS = 120  # in one chart. An hour has that many samples.


class Sample(NamedTuple):
    """A GPU over a short time: its highest memory use in bytes, and its mean load in percent."""

    time: float
    memory: int | None
    foreign: int  # of `memory`, what programs outside this hub held
    load: float | None


class SampleLog:
    """Gathers readings, and stores one sample of each GPU at a time. Methods block."""

    def __init__(self, state: State) -> None:
        self.state = state
        self._readings: dict[str, list[Sample]] = defaultdict(list)
        self._period = 0

    def add(self, cards: Iterable[Card], usage: Mapping[str, Usage], now: float) -> None:
        period = int(now // SAMPLE_SECONDS) * SAMPLE_SECONDS
        if period != self._period:
            ended, self._period = self._period, period
            self._store(ended)
        for card in cards:
            if now_using := usage.get(card.gpu.uuid):
                reading = Sample(now, now_using.memory, card.foreign, now_using.load)
                self._readings[card.gpu.uuid].append(reading)

    def last(self, hours: int, now: float) -> tuple[int, dict[str, list[Sample]]]:
        """Return the seconds between points, and each GPU's points. A gap has none."""
        step = hours * 3600 // POINTS
        rows = self.state.read(
            """SELECT uuid, time / ?1 * ?1, max(memory), max(foreign_memory), round(avg(load), 1)
                FROM gpu_samples WHERE time >= ?2 GROUP BY 1, 2 ORDER BY 2""",
            *(step, now - hours * 3600),
        )
        found = defaultdict(list)
        for uuid, *figures in rows:
            found[uuid].append(Sample(*figures))
        return step, found

    def _store(self, period: int) -> None:
        readings, self._readings = self._readings, defaultdict(list)
        if not readings:
            return
        with self.state.transaction() as db:
            db.executemany(
                "INSERT OR REPLACE INTO gpu_samples VALUES (?, ?, ?, ?, ?)",
                [(uuid, *_summary(period, own)) for uuid, own in readings.items()],
            )
            db.execute("DELETE FROM gpu_samples WHERE time < ?", [period - KEPT_HOURS * 3600])


def _summary(period: int, readings: list[Sample]) -> Sample:
    memory = max((x.memory for x in readings if x.memory is not None), default=None)
    loads = [x.load for x in readings if x.load is not None]
    return Sample(period, memory, max(x.foreign for x in readings), fmean(loads) if loads else None)
