"""The learners of a simulated teaching week. Times are seconds since Monday at midnight."""

import random
from dataclasses import dataclass, field

MINUTE, HOUR, DAY = 60, 3600, 86400
WEEK = 7 * DAY
MIB, GIB = 2**20, 2**30
PREPARED_AHEAD = 20 * MINUTE
IDLE_TIMEOUT = HOUR  # as by default
# The day, the hour at which it begins, its hours, and the learners on its roster.
TIMETABLE = [
    *((day, 9, 3, 60) for day in (0, 2, 4)),
    *((day, 10, 2, 45) for day in (1, 3)),
    *((day, 14, 2, 30) for day in (0, 1, 2, 3)),
]


@dataclass(frozen=True)
class Class:
    prepared_at: float
    begins: float
    roster: int


@dataclass
class Visit:
    """One seat. A prepared seat is asked for before its learner `arrives`."""

    name: str
    kind: str  # "rostered", "late" or "alone"
    asks: float
    arrives: float
    ends: float
    allocations: list[tuple[float, int, int]] = field(default_factory=list)  # time, kernel, bytes


def make_week(seed: int) -> tuple[list[Class], list[Visit]]:
    dice, classes, visits = random.Random(seed), [], []

    def visit(kind: str, asks: float, arrives: float, works_until: float) -> None:
        stops_server = dice.random() < 0.6 and works_until > arrives
        ends = works_until + (0 if stops_server else IDLE_TIMEOUT)
        visits.append(each := Visit(f"{kind}-{len(visits)}", kind, asks, arrives, ends))
        is_hog, now = dice.random() < 0.05, arrives
        while (now := now + dice.expovariate(1 / (8 * MINUTE))) < works_until:
            size = dice.uniform(30, 78) if is_hog else dice.uniform(0.3, 3.9)
            each.allocations.append((now, dice.randrange(2), int(size * GIB)))

    for day, hour, hours, roster in TIMETABLE:
        begins = day * DAY + hour * HOUR
        classes.append(class_ := Class(begins - PREPARED_AHEAD, begins, roster))

        def leaves(ends: float = begins + hours * HOUR) -> float:
            stays_on = dice.uniform(1, 3) * HOUR if dice.random() < 0.1 else 0
            return ends + dice.uniform(-10, 10) * MINUTE + stays_on

        for _ in range(roster):
            if (luck := dice.random()) < 0.05:  # They never come.
                visit("rostered", class_.prepared_at, begins, begins)
            else:
                minutes = dice.uniform(5, 50) if luck < 0.2 else dice.uniform(-10, 5)
                visit("rostered", class_.prepared_at, begins + minutes * MINUTE, leaves())
        for _ in range(roster // 10):  # They are on no roster, and join by the class's link.
            arrives = begins + dice.uniform(0, 30) * MINUTE
            visit("late", arrives, arrives, leaves())

    for hour in range(7 * 24 - 4):
        is_before_deadline = hour // 24 == 3 and hour % 24 >= 18
        per_hour = 10 if is_before_deadline else 2.5 if hour % 24 >= 8 else 0.3
        now = hour * HOUR
        while (now := now + dice.expovariate(per_hour / HOUR)) < (hour + 1) * HOUR:
            visit("alone", now, now, now + dice.uniform(0.5, 2.5) * HOUR)
    return classes, visits
