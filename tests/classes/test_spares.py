"""How many spare seats a class wants."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ach_hub.classes.model import LATE_SECONDS, Member, Preparation
from ach_hub.classes.spares import QUIET_SECONDS, shared_out, wanted

from ..rigs.classes import CLASS

NOW = 1e9
PREPARED = {"preparations": (Preparation(NOW - 60, NOW + 600),)}
NEW = {"created": NOW - 5}


def came(count, ago):
    return [Member(f"{ago}-{n}", has_commit="c", arrived=NOW - ago) for n in range(count)]


def listed(count):
    return [Member(f"listed{n}", rostered=True) for n in range(count)]


@pytest.mark.parametrize(
    ("settings", "members", "count"),
    [
        ({}, [], 0),
        (NEW, [], 2),
        (NEW | {"head_count": 80}, [], 2),  # It may be for next week.
        (NEW | {"head_count": 1}, [], 1),
        (NEW | {"ended": True}, [], 0),
        (NEW | {"link_open": False}, [], 0),
        (NEW | {"has_roster": True}, listed(1), 1),
        ({}, came(5, ago=60), 7),
        ({}, came(5, ago=QUIET_SECONDS), 0),
        ({"head_count": 8}, came(5, ago=60), 3),
        ({"head_count": 3}, came(5, ago=60), 0),
        (PREPARED, [], 2),
        (PREPARED | {"head_count": 30}, [], 30),
        (PREPARED | {"head_count": 30}, came(10, ago=3600), 20),
        (PREPARED | {"head_count": 30, "has_roster": True}, came(10, ago=60), 0),
        ({"head_count": 30, "preparations": (Preparation(NOW + 1, NOW + 600),)}, [], 0),
        ({"head_count": 30, "preparations": (Preparation(0, NOW - LATE_SECONDS),)}, [], 0),
    ],
)
def test_the_number_follows_the_head_count_and_the_arrivals(settings, members, count):
    assert wanted(replace(CLASS, **settings), members, (), NOW) == count


def test_a_learner_whose_own_server_is_on_its_way_needs_none():
    class_ = replace(CLASS, **PREPARED, has_roster=True)
    assert wanted(class_, listed(3), {"listed0", "listed1"}, NOW) == 1


@given(st.dictionaries(st.text("abc", min_size=1), st.integers(0, 30)), st.integers(-5, 60))
def test_room_is_used_up_and_shared_evenly(wishes, room):
    shares = shared_out(wishes, room)
    assert sum(shares.values()) == min(max(0, room), sum(wishes.values()))
    for name, share in shares.items():
        assert share == wishes[name] or wishes[name] > share >= max(shares.values()) - 1
