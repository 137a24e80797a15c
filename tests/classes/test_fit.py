"""Whether a class fits on the hub's GPUs and in its memory."""

import pytest

from ach_hub.classes.fit import check_gpus, check_memory
from ach_hub.gpu.model import Card, Gpu, Need
from ach_hub.gpu.placement import Policy
from ach_hub.gpu.pool import Occupancy


@pytest.mark.parametrize(
    ("need", "policy", "room", "message"),
    [
        (Need(), Policy(), 8, "8 learners, and 2 would queue"),
        (Need(exclusive=True), Policy(), 2, "8 would queue"),
        (Need(), Policy({"others": 3}), 5, "5 would queue"),
        (Need(), Policy({"ours": 3}), 8, "2 would queue"),
        (Need(3), Policy(), 0, "needs 3 GPUs, and the hub has 2"),
        (Need(0), Policy(), 10, "on the CPU"),
    ],
)
def test_the_gpus_are_counted_as_the_pool_would_lend_them(need, policy, room, message):
    occupancy = Occupancy([Card(Gpu(name, "L4", 2**34), slots=4) for name in "ab"], [])
    check = check_gpus(occupancy, policy, need, "ours", 0, 10, insists=False)
    assert (check.room, check.fits) == (room, room == 10) and message in check.message


def test_memory_that_other_programs_hold_is_not_counted():
    cards = [
        Card(Gpu(str(n), "H100", 81559 << 20), 10, foreign=(not n) * 79000 << 20) for n in range(8)
    ]
    check = check_gpus(Occupancy(cards, []), Policy(), Need(), "ours", 0, 80, insists=False)
    assert check.room == 70 and "outside the hub hold 77.1 GiB on 1 GPU" in check.message
    large = Need(memory=30 * 2**30)
    check = check_gpus(Occupancy(cards[1:], []), Policy(), large, "ours", 0, 80, insists=False)
    assert check.room == 14 and "needs 30.0 GiB" in check.message


def test_memory_is_shared_with_what_runs_already():
    assert check_memory(16 * 2**30, 2**30, running=6, waiting=10).fits
    check = check_memory(16 * 2**30, 2**30, running=7, waiting=10)
    assert (check.fits, check.room) == (False, 9) and "0.9 GiB each" in check.message
