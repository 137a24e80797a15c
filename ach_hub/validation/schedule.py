"""When a tutorial is validated by itself. No I/O."""

import re
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from ..base.errors import AchError

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
LATEST = timedelta(hours=1)  # A hub that starts later than this may be starting for a class.


@dataclass(frozen=True)
class Schedule:
    at: time
    days: frozenset[int]

    @classmethod
    def read(cls, text: str) -> "Schedule":
        *words, clock = re.findall(r"[^\s,]+", text.lower()) or [""]
        days = [n for word in words for n, day in enumerate(DAYS) if word in (day, day[:3])]
        match = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", clock)
        if not match or len(days) < len(words):
            raise AchError(f'{text[:80]!r} is not a schedule. Write "03:00", or "mon,thu 03:00".')
        return cls(time(int(match[1]), int(match[2])), frozenset(days or range(7)))

    def due(self, now: datetime) -> datetime | None:
        """The time that has just come, if one has."""
        for day in (now.date(), now.date() - timedelta(days=1)):
            slot = datetime.combine(day, self.at)
            if day.weekday() in self.days and slot <= now < slot + LATEST:
                return slot
        return None
