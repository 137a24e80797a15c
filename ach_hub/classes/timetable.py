"""A class's dates. No I/O.

A date is stored as the wall clock shows it in the class's time zone, with no offset. So "Monday
09:00" stays at nine when summer time begins, and when the term is shifted to another year.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from ..base import clock

Occasion = Literal["release", "deadline", "solution"]
OCCASIONS: tuple[Occasion, ...] = ("release", "deadline", "solution")
LEAD = timedelta(minutes=15)  # by which a lab's servers are started before it begins


@dataclass(frozen=True)
class Dates:
    """One lesson's dates. Without a release, it is given out from the start."""

    release: datetime | None = None
    deadline: datetime | None = None
    solution: datetime | None = None


@dataclass(frozen=True)
class Lab:
    """A meeting of the class, for which the hub starts everyone's server."""

    begins: datetime
    lesson: str  # its key


@dataclass(frozen=True)
class Timetable:
    zone: str = "UTC"
    lessons: dict[str, Dates] = field(default_factory=dict)  # by key
    labs: tuple[Lab, ...] = ()
    since: float = 0  # when it was set, if ever. A lab that had begun by then is not prepared.

    @property
    def keys(self) -> set[str]:
        """Of the lessons that have a date or a lab."""
        return {*self.lessons, *(lab.lesson for lab in self.labs)}

    def has_releases_after(self, now: float) -> bool:
        return any(x.release and self.instant(x.release) > now for x in self.lessons.values())

    def instant(self, local: datetime) -> float:
        """Seconds since the epoch. Only shifting can give an hour that summer time upsets.

        A time that is skipped counts as an hour later, and one that comes twice as the first.
        """
        return local.replace(tzinfo=ZoneInfo(self.zone)).timestamp()

    def local(self, instant: float) -> datetime:
        return datetime.fromtimestamp(instant, ZoneInfo(self.zone))

    def time_of(self, key: str, occasion: Occasion) -> float | None:
        local = getattr(self.lessons.get(key), occasion, None)
        return self.instant(local) if local else None

    def shifted(self, days: int) -> "Timetable":
        """The same times of day, that many days later."""
        by = timedelta(days=days)
        lessons = {
            key: Dates(**{name: at and at + by for name, at in vars(dates).items()})
            for key, dates in self.lessons.items()
        }
        labs = tuple(replace(lab, begins=lab.begins + by) for lab in self.labs)
        return Timetable(self.zone, lessons, labs, self.since and clock.now())
