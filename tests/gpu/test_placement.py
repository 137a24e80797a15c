from dataclasses import replace

import pytest

from ach_hub.backends.docker.containers import device_requests
from ach_hub.gpu.model import Card, Gpu, Learner, Lease, Need, Outage, Request
from ach_hub.gpu.placement import Policy, free_for, obstacle, refusal, schedule

GIB = 2**30
L4 = Gpu("a", "L4", int(22.5 * GIB), capability=8.9)
B200 = Gpu("b", "B200", 180 * GIB, capability=10.0)
MIGS = [Gpu(f"m{n}", "1g.10gb", 10 * GIB, card="parent") for n in range(2)]
ONE, TWO, WHOLE = Need(), Need(2), Need(exclusive=True)
STAFF = frozenset({"staff"})


def cards(*loads, slots=1, groups=frozenset()):
    return [
        Card(replace(L4, uuid=uuid), slots, (Lease("", "", uuid, "", False, groups),) * load)
        for uuid, load in zip("abcdefgh", loads, strict=False)
    ]


def grants(pool, *needs, reserved=0):
    """What each gets. A need in a list is from one of the staff."""
    queue = [
        Request(str(n), "", need[0], STAFF) if isinstance(need, list) else Request(str(n), "", need)
        for n, need in enumerate(needs)
    ]
    leases = schedule(pool, queue, Policy({"staff": reserved}))
    return ["".join(x.uuid for x in leases if x.holder == request.holder) for request in queue]


def test_sixty_learners_spread_over_six_cards():
    pool = cards(*[0] * 8, slots=10)
    pool[6:] = [replace(card, outage=Outage("excluded")) for card in pool[6:]]
    assert grants(pool, *[ONE] * 61) == [*"abcdef" * 10, ""]


def test_a_whole_card_is_shared_with_nobody():
    assert grants(cards(1, 0, slots=2), WHOLE, ONE, ONE) == ["b", "a", ""]


def test_those_behind_a_large_request_leave_it_its_seats():
    assert grants(cards(0, 1), TWO, ONE) == ["", ""]
    assert grants(cards(0, 2, slots=2), TWO, ONE, ONE) == ["", "a", ""]
    assert grants(cards(1, 2, slots=3), WHOLE, ONE, ONE) == ["", "b", ""]


def test_a_request_for_a_scarce_card_holds_up_nobody_else():
    pool = [Card(L4, 1), Card(B200, 1, (Lease("", "", "b", "", False),))]
    assert grants(pool, Need(capability=10.0), ONE) == ["", "a"]


def test_a_request_that_waits_for_a_drained_card_holds_up_nobody():
    assert grants([Card(L4, 1), Card(B200, 1, outage=Outage("drained"))], TWO, ONE) == ["", "a"]


def test_a_plain_request_leaves_the_better_card():
    assert grants([Card(B200, 1), Card(L4, 1)], ONE, Need(capability=10.0)) == ["a", "b"]


def test_a_request_that_an_outage_and_a_reservation_rule_out_holds_up_nobody():
    pool = [*cards(0, 0), Card(Gpu("x", ""), 1, outage=Outage("faulty"))]
    assert grants(pool, TWO, ONE, reserved=1) == ["", "a"]


def test_a_member_who_waits_does_not_use_the_reservation_up():
    found = grants(cards(*[10] * 6, slots=11), [WHOLE], *[ONE] * 5, [ONE], reserved=2)
    assert found == ["", "b", "c", "d", "", "", "e"]


def test_reserved_seats_are_kept_for_their_group_who_pass_the_queue():
    assert grants(cards(0, 0), ONE, ONE, [ONE], [ONE], reserved=1) == ["a", "", "b", ""]
    assert grants(cards(0, 1, groups=STAFF), ONE, [ONE], reserved=1) == ["a", ""]
    assert grants(cards(0, 1), [TWO], [ONE], reserved=2) == ["", ""]
    policy = Policy({"staff": 1})
    assert free_for(cards(0, 0, slots=2), [], Learner("ada"), policy) == 3
    assert free_for(cards(0, 0, slots=2), [], Learner("bo", STAFF), policy) == 4


@pytest.mark.parametrize(
    ("gpus", "need", "policy", "reason"),
    [
        ([], ONE, {}, "needs 1 GPU, and the hub has none"),
        ([L4], TWO, {}, "needs 2 GPUs, and the hub has 1"),
        (
            [L4],
            Need(capability=10),
            {},
            "capability 10.0, and the hub has none like that (it has L4)",
        ),
        ([L4, B200], Need(2, memory=40 * GIB), {}, "40 GiB of memory, and the hub has 1 like that"),
        (MIGS, TWO, {}, "none like that"),
        ([L4, B200], TWO, {"max_per_user": 1}, "one learner may hold 1"),
        ([L4], WHOLE, {"whole_card_groups": STAFF}, "you may only share one"),
        ([L4], WHOLE, {"reserved": {"staff": 1}}, "reserved for others"),
        ([L4], Need(memory=24 * GIB), {}, None),
        ([Gpu("u", "unified")], Need(memory=GIB, capability=9), {}, None),
        ([], Need(0), {"max_per_user": 0}, None),
    ],
)
def test_a_need_that_can_never_be_met_is_told_apart(gpus, need, policy, reason):
    found = refusal([Card(gpu, 2) for gpu in gpus], need, Learner("ada"), Policy(**policy))
    assert reason in found if reason else found is None


@pytest.mark.parametrize("learner", [Learner("bo", STAFF), Learner("root", admin=True)])
def test_some_may_ask_for_a_whole_card(learner):
    assert refusal([Card(L4, 2)], WHOLE, learner, Policy(whole_card_groups=STAFF)) is None


def test_cdi_names_the_same_devices():
    assert device_requests(["GPU-a"], cdi=True) == [
        {"Driver": "cdi", "DeviceIDs": ["nvidia.com/gpu=GPU-a"]}
    ]
    assert device_requests([], cdi=True) == []


@pytest.mark.parametrize(
    ("outages", "need", "reserved", "said"),
    [
        ([None, None], ONE, 0, None),
        (["drained", None], ONE, 0, None),
        (["drained", "taken"], ONE, 0, None),
        (["drained", "excluded"], ONE, 0, "No suitable GPU is in service (1 drained)."),
        (["lost", "faulty"], ONE, 0, "No suitable GPU is in service (1 faulty, 1 lost)."),
        ([None, "faulty"], Need(capability=10), 0, "No suitable GPU is in service (1 faulty)."),
        (["drained", None], TWO, 0, "It takes 2 GPUs, and the hub has only 1 in service"),
        (["drained", None], ONE, 1, "The GPUs that are in service are reserved for others"),
    ],
)
def test_a_wait_that_only_an_operator_can_end_has_its_cause(outages, need, reserved, said):
    pool = [
        replace(card, gpu=gpu, outage=kind and Outage(kind, "a note for operators"))
        for card, gpu, kind in zip(cards(1, 1), (L4, B200), outages, strict=True)
    ]
    policy = Policy({"staff": reserved})
    found = obstacle(pool, Request("", "", need), policy)
    assert found.startswith(said) if said else found is None
    assert not reserved or obstacle(pool, Request("", "", need, STAFF), policy) is None
