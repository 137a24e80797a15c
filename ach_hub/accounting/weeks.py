"""The weeks that GPU-hours are counted in. No I/O."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo


@dataclass(frozen=True)
class Week:
    """The time from one Monday's midnight to the next, in a time zone."""

    monday: date
    zone: tzinfo

    @classmethod
    def of(cls, day: date, zone: tzinfo) -> "Week":
        return cls(day - timedelta(days=day.weekday()), zone)

    @classmethod
    def at(cls, seconds: float, zone: tzinfo) -> "Week":
        return cls.of(datetime.fromtimestamp(seconds, zone).date(), zone)

    def shifted(self, weeks: int) -> "Week":
        return Week(self.monday + timedelta(weeks=weeks), self.zone)

    @property
    def begins(self) -> float:
        return datetime.combine(self.monday, time(), self.zone).timestamp()

    @property
    def ends(self) -> float:
        """When the next week begins. A change of the clocks makes a week longer or shorter."""
        return self.shifted(1).begins


def split_by_week(began: float, ended: float, zone: tzinfo) -> Iterator[tuple[Week, float]]:
    """Yield each week that a span of time touches, with the seconds that fall in it."""
    week = Week.at(began, zone)
    while began < ended:
        until = min(ended, week.ends)
        yield week, until - began
        began, week = until, week.shifted(1)
