"""Adds the records of leases up by week, class and learner, and writes reports. No I/O."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo

from ..base.spreadsheets import as_csv
from .history import HOUR, LeaseRecord
from .weeks import Week, split_by_week

WEEKLY_COLUMNS = ("week", "class", "learner", "gpu_hours")


@dataclass(frozen=True)
class WeeklyUse:
    """The GPU-hours of one learner, in one class, in one week."""

    monday: date
    class_name: str
    learner: str
    hours: float

    def values(self) -> list[object]:
        return [self.monday.isoformat(), self.class_name, self.learner, self.hours]


def weekly_use(records: Iterable[LeaseRecord], first: Week, last: Week) -> list[WeeklyUse]:
    """Add up the weeks from `first` to `last`. A lease that spans two is divided between them."""
    hours: dict[tuple[date, str, str], float] = defaultdict(float)
    begins, ends = first.begins, last.ends
    for each in records:
        span = max(each.began, begins), min(each.until, ends)
        for week, seconds in split_by_week(*span, first.zone):
            hours[week.monday, each.class_name, each.user] += each.fraction * seconds / HOUR
    return [WeeklyUse(*key, round(value, 4)) for key, value in sorted(hours.items())]


def weekly_csv(rows: Iterable[WeeklyUse]) -> bytes:
    return as_csv(WEEKLY_COLUMNS, (row.values() for row in rows))


def weekly_json(rows: Iterable[WeeklyUse], weeks: Sequence[Week]) -> str:
    return json.dumps(
        {
            "time_zone": str(weeks[0].zone),
            "weeks": [week.monday.isoformat() for week in weeks],
            "rows": [dict(zip(WEEKLY_COLUMNS, row.values(), strict=True)) for row in rows],
        }
    )


def leases_csv(records: Iterable[LeaseRecord], zone: tzinfo) -> bytes:
    def written(seconds: float) -> str:
        return datetime.fromtimestamp(seconds, zone).isoformat(timespec="seconds")

    return as_csv(
        ["class", "learner", "uuid", "gpu", "began", "ended", "fraction", "gpu_hours"],
        (
            [
                *(x.class_name, x.user, x.uuid or "", x.gpu),
                *(written(x.began), "" if x.is_open else written(x.until)),
                *(round(x.fraction, 4), round(x.hours, 4)),
            ]
            for x in records
        ),
    )
