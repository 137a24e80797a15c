"""Placement by memory and load."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ach_hub.gpu.model import Card, Gpu, Learner, Lease, Loan, Need, Outage, Request
from ach_hub.gpu.placement import Policy, free_for, obstacle, place, schedule
from ach_hub.operations.doctor.gpus import _check_need

from .test_placement import GIB, ONE, TWO, WHOLE, grants

MIB = 2**20


def h100(uuid="a", seats=0, slots=10, **fields):
    leases = (Lease("", "", uuid, "", False),) * seats
    return Card(Gpu(uuid, "H100", 81559 * MIB, reserved=480 * MIB), slots, leases, **fields)


@pytest.mark.parametrize("slots", [1, 2, 10])
@pytest.mark.parametrize("total", [4096, 23034, 81559])
def test_a_display_server_and_the_driver_cost_no_slot(total, slots):
    card = Card(Gpu("a", "", total * MIB, reserved=500 * MIB), slots, foreign=900 * MIB)
    for need in (ONE, Need(memory=total * MIB // slots)):
        assert grants([card], *[need] * (slots + 1)) == ["a"] * slots + [""]
    assert grants([card], WHOLE) == ["a"]


@pytest.mark.parametrize(
    ("total", "slots", "gib", "seated"),
    [
        (81559, 10, 8, 10),
        (81559, 2, 40, 2),
        (23034, 2, 12, 2),
        (81559, 20, 8, 9),
        (23034, 8, 24, 1),
    ],
)
def test_a_need_that_is_a_slots_part_of_the_card_as_sold_costs_no_slot(total, slots, gib, seated):
    card = Card(Gpu("a", "", total * MIB, reserved=480 * MIB), slots, foreign=4 * MIB)
    assert grants([card], *[Need(memory=gib * GIB)] * slots).count("a") == seated


def test_the_doctor_names_a_need_that_costs_slots():
    def findings(gib):
        tutorial = SimpleNamespace(name="waves", need=lambda: Need(memory=gib * GIB))
        return [each.message for each in _check_need(tutorial, [h100("a"), h100("b")])]

    assert findings(0) == findings(8) == []
    assert "only 4 of the 20 slots" in findings(30)[0]


def test_foreign_memory_takes_the_slots_whose_shares_it_holds():
    pool = [h100("a", foreign=79000 * MIB), h100("b", foreign=40000 * MIB), h100("c")]
    assert [card.free for card in pool] == [0, 5, 10]
    assert free_for(pool, [], Learner("ada"), Policy()) == 15
    assert grants(pool, WHOLE, WHOLE, ONE) == ["c", "", "b"]


def test_a_tutorials_need_is_its_share():
    large, small = Need(memory=30 * GIB), Need(memory=GIB)
    assert grants([h100()], large, large, ONE, ONE, ONE) == [*"aaaa", ""]
    assert grants([h100(foreign=70000 * MIB)], *[small] * 11) == [*"a" * 10, ""]


def test_small_requests_leave_a_large_one_its_memory():
    assert grants([h100(seats=8)], Need(memory=30 * GIB), ONE) == ["", ""]


def test_a_request_that_foreign_programs_block_holds_up_nobody():
    pool, large = [h100(foreign=60 * GIB)], Need(memory=30 * GIB)
    assert grants(pool, large, ONE) == ["", "a"]
    assert "hold too much" in obstacle(pool, Request("", "", large), Policy())
    assert obstacle(pool, Request("", "", ONE), Policy()) is None


def test_foreign_programs_and_outages_are_named_together():
    pool = [h100("a", foreign=79000 * MIB), h100("b", outage=Outage("faulty"))]
    assert obstacle(pool, Request("", "", TWO), Policy()) == (
        "No suitable GPU is in service (1 faulty, 1 filled by other programs)."
    )


def test_reserved_slots_keep_their_memory():
    assert grants([h100(foreign=60000 * MIB)], ONE, ONE, [ONE], reserved=1) == ["a", "", "a"]
    assert grants([h100(seats=2)], Need(memory=60 * GIB), [ONE], reserved=1) == ["", "a"]


def test_foreign_load_counts_like_learners():
    assert grants([h100("a", foreign_load=45), h100("b")], *[ONE] * 6) == [*"bbbbba"]
    assert grants([h100("a", foreign_load=3, foreign=300 * MIB), h100("b")], ONE) == ["a"]


def test_free_memory_is_preferred_to_memory_that_must_be_taken_back():
    assert grants([h100("a", 1, borrowed=70 * GIB), h100("b", 9)], ONE, ONE) == ["b", "a"]


def test_a_waiting_request_keeps_slots_on_a_lent_card():
    lent = h100("b", slots=1, outage=Outage("lent"), loan=Loan("lent"), foreign=70 * GIB)
    queue = [Request("two", "", TWO), Request("one", "", ONE)]
    placement = place([h100("a", slots=1), lent], queue, Policy())
    assert not placement.leases and [*placement.awaited] == ["two"]


CARDS = st.lists(
    st.tuples(st.integers(0, 81000), st.integers(0, 100), st.sampled_from([None, Loan()])),
    min_size=1,
    max_size=4,
)
NEEDS = st.builds(
    Need, st.integers(1, 2), st.booleans(), st.sampled_from([0, 0, GIB, 10 * GIB, 40 * GIB])
)


@given(CARDS, st.integers(1, 10), st.lists(NEEDS, max_size=30), st.integers(0, 2))
def test_shares_never_add_up_to_more_than_foreign_programs_leave(found, slots, needs, reserved):
    cards = [
        h100(str(n), 0, slots, foreign=mib * MIB, foreign_load=load, loan=loan)
        for n, (mib, load, loan) in enumerate(found)
    ]
    for n, need in enumerate(needs):
        leases = schedule(cards, [Request(str(n), "", need)], Policy({"staff": reserved}))
        assert len(leases) in (0, need.count)
        cards = [
            replace(card, leases=(*card.leases, *(x for x in leases if x.uuid == card.gpu.uuid)))
            for card in cards
        ]
    for card in cards:
        shares = sum(map(card.share_for, card.leases))
        assert shares + card.foreign + card.gpu.reserved <= card.gpu.memory
        assert card.taken <= card.slots
