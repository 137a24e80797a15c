"""Which cards are lent, and when they are asked back."""

import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ach_hub.classes.fit import check_gpus
from ach_hub.gpu.loans import LINGER_SECONDS, RETURN_SECONDS, Answer, next_loans, wanted_cards
from ach_hub.gpu.model import Loan, Outage, Request
from ach_hub.gpu.placement import Policy, place
from ach_hub.gpu.pool import Occupancy

from .test_memory import h100
from .test_placement import GIB, ONE, STAFF, WHOLE, grants


def kept(uuid, seats=0, **fields):
    return h100(uuid, seats, slots=2, **{"loan": Loan()} | fields)


def away(uuid, state="lent", **loan):
    return kept(uuid, outage=Outage("lent"), loan=Loan(state, **loan), foreign=70 * GIB)


def wanted(cards, *needs, spare=0, reserved=0):
    demand = [Request("", "", need) for need in needs]
    return "".join(sorted(wanted_cards(cards, demand, spare, Policy({"staff": reserved}))))


def step(card, is_wanted, now=0, answer=None):
    uuid = card.gpu.uuid
    return next_loans([card], [uuid] * is_wanted, {uuid: answer}, now)[uuid]


def test_learners_spread_over_the_hubs_own_cards_and_then_fill_lendable_ones_in_turn():
    pool = [kept("x"), kept("y"), h100("a", slots=2), h100("b", slots=2)]
    assert grants(pool, *[ONE] * 8) == [*"ababxxyy"]
    assert grants([kept("x"), kept("y", 1)], ONE, ONE) == ["y", "x"]


def test_no_more_cards_are_asked_back_than_are_needed():
    pool = [kept("a", 1), away("b"), away("c", "recalled", due=1), away("d")]
    assert wanted(pool, ONE) == "a"
    assert wanted(pool, ONE, ONE, ONE) == wanted(pool, WHOLE) == "ac"
    assert wanted(pool, ONE, ONE, ONE, spare=1) == wanted(pool, reserved=4) == "abc"


def test_spare_seats_keep_their_card_and_ask_for_no_other():
    full = kept("a", 2)
    spares = replace(full, leases=tuple(replace(x, is_spare=True) for x in full.leases))
    assert wanted([full, away("b")], ONE, spare=1) == "ab"
    assert wanted([spares, away("b")], ONE, spare=1) == wanted([spares, away("b")]) == "a"


def test_an_idle_card_is_asked_back_sooner_than_one_with_a_job():
    idle = replace(away("b"), foreign=4 << 20)
    assert wanted([away("a"), idle], ONE) == "b"
    assert wanted([away("a", "recalled", due=1), idle], ONE) == "a"


def test_another_card_is_asked_back_in_the_place_of_one_that_does_not_come():
    assert wanted([away("a", "recalled", is_overdue=True), away("b")], ONE) == "b"


def test_a_free_card_is_lent_after_a_while_unless_that_is_unsafe():
    card = kept("a", loan=step(kept("a"), False))
    assert step(card, False, LINGER_SECONDS - 1).state == "kept"
    assert step(card, False, LINGER_SECONDS).state == "lent"
    for unsafe in (
        replace(card, foreign=2 * GIB),
        replace(card, outage=Outage("faulty")),
        replace(card, loan=replace(card.loan, failure="down")),
    ):
        assert step(unsafe, False, LINGER_SECONDS).state == "kept"


def test_a_card_is_back_only_when_the_scheduler_and_nvml_agree():
    busy = away("a", "recalled", due=300)
    clear, answer = replace(busy, foreign=300 << 20), Answer(busy.loan, is_held=True)
    assert step(busy, True, 0, answer).state == "recalled"
    assert step(clear, True, 0, Answer(busy.loan)).state == "recalled"
    assert step(clear, True, 0, Answer(Loan("kept"), is_held=True)).state == "recalled"
    assert step(clear, True, 0, answer) == Loan("kept")
    assert step(busy, True, 301 + RETURN_SECONDS, answer).is_stuck


def test_the_notice_begins_when_the_scheduler_hears_of_it():
    card, asked = away("a", "recalled"), Loan("recalled", due=300)
    assert step(card, True, 0, Answer(asked, failure="down")).due is None
    assert step(card, True, 0, Answer(asked)).due == 300


def test_a_recall_that_nobody_needs_any_more_is_called_off():
    assert step(away("a", "recalled", unwanted_since=0), False, LINGER_SECONDS) == Loan("lent")


def test_a_kept_card_that_the_scheduler_does_not_hold_is_reported():
    loan = step(kept("a", 1), True, 1, Answer(Loan()))
    late = step(kept("a", 1, loan=loan), True, 2 + RETURN_SECONDS, Answer(loan))
    assert late.state == "kept" and "has not given it up" in late.trouble
    assert step(kept("a", 1, loan=late), True, 999, Answer(late, is_held=True)) == Loan()


def test_each_waiting_learner_is_told_of_the_card_that_they_wait_for():
    cards = [away("a", "recalled", due=time.time() + 3600 - 1), away("b"), kept("c", 2)]
    occupancy = Occupancy(cards, [Request(str(n), "", ONE) for n in range(5)])
    told = [occupancy.due_for(str(n)) for n in range(5)]
    assert told[:2] == ["A GPU that runs batch jobs is due back within 60 minutes."] * 2
    assert told[2:] == [*["The hub is asking for a GPU back from batch jobs."] * 2, None]
    assert not occupancy.obstacles


@pytest.mark.parametrize("trouble", [{"failure": "a secret"}, {"is_overdue": True}])
def test_a_card_that_does_not_come_back_is_an_obstacle(trouble):
    occupancy = Occupancy([away("a", "recalled", **trouble)], [Request("x", "", ONE)])
    assert occupancy.obstacles == {
        "x": "No suitable GPU is in service (1 not given back by batch jobs)."
    }


def test_reserved_slots_stay_on_the_cards_that_are_here():
    queue = [Request("ada", "", ONE), Request("bo", "", ONE, STAFF)]
    placement = place([kept("a", 1), away("b")], queue, Policy({"staff": 1}))
    assert [x.holder for x in placement.leases] == ["bo"] and [*placement.awaited] == ["ada"]


def test_a_class_fits_on_cards_that_will_be_asked_back():
    occupancy = Occupancy([kept("a"), away("b")], [])
    check = check_gpus(occupancy, Policy(), ONE, "class", 0, 4, insists=False)
    assert check.fits and "The slots of 2 are on GPUs that are lent" in check.message


LOANS = st.builds(Loan, unwanted_since=st.sampled_from([None, 0]))


@given(st.lists(st.tuples(st.integers(0, 2), LOANS), min_size=1), st.integers(0, 9), st.booleans())
def test_a_card_with_a_learner_is_never_lent(found, waiting, is_held):
    cards = [kept(str(n), seats, loan=loan) for n, (seats, loan) in enumerate(found)]
    uuids, queue = [card.gpu.uuid for card in cards], [Request("", "", ONE)] * waiting
    answers = dict.fromkeys(uuids, Answer(Loan(), is_held))
    loans = next_loans(cards, wanted_cards(cards, queue, 0, Policy()), answers, 10**6)
    assert all(loans[card.gpu.uuid].state == "kept" for card in cards if card.leases)
    ours = [card for card in cards if loans[card.gpu.uuid].state != "lent"]
    assert sum(x.free for x in ours) >= min(waiting, sum(x.free for x in cards))
