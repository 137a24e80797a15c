"""How many spare seats a class should have. No I/O.

A spare is a seat that was started with no learner, for the next newcomer to take.
"""

import math
from collections.abc import Collection, Sequence

from .model import LATE_SECONDS, Class, Member

QUIET_SECONDS = 15 * 60  # With no newcomer for this long, no more are expected.
AT_THE_DOOR = 2  # for the first to come, before the arrivals say how many will


def wanted(class_: Class, members: Sequence[Member], seated: Collection[str], now: float) -> int:
    """Count the newcomers whom the class should be ready for. `seated` are those with a server."""
    if class_.ended:
        return 0
    new = sum(each.has_commit is None and each.name not in seated for each in members)
    is_open = class_.link_open and not class_.is_roster_only
    expected = new + is_open * max(0, (class_.head_count or 0) - len(members))
    arrivals = sum(now - (each.arrived or -math.inf) < QUIET_SECONDS for each in members)
    is_prepared = any(x.at <= now < x.begins + LATE_SECONDS for x in class_.plans)
    if not (is_prepared or arrivals or now - class_.created < QUIET_SECONDS):
        return 0
    likely = max(AT_THE_DOOR + arrivals, expected * is_prepared)
    return likely if is_open and class_.head_count is None else min(likely, expected)


def shared_out(wishes: dict[str, int], room: int) -> dict[str, int]:
    """Divide `room` among classes evenly, giving none more than it wishes for."""
    given = {}
    for place, name in enumerate(sorted(wishes, key=lambda name: (wishes[name], name))):
        given[name] = min(wishes[name], max(0, room) // (len(wishes) - place))
        room -= given[name]
    return given
