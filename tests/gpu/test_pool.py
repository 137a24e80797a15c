import contextlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from ach_hub.errors import AchError
from ach_hub.gpu.inventory import Gpu
from ach_hub.gpu.pool import GpuPool
from ach_hub.state import State


@pytest.fixture
def open_pool(tmp_path, monkeypatch):
    monkeypatch.setattr("ach_hub.gpu.pool.read_inventory", lambda: [Gpu(u, "L4") for u in "abc"])
    return lambda: GpuPool(State(folder=tmp_path), seats_per_gpu=2)


def uuids(leases):
    return "".join(lease.uuid for lease in leases)


def test_simultaneous_leases_never_overfill_a_gpu(open_pool):
    def take(number):
        with contextlib.suppress(AchError):
            return uuids(open_pool().lease(f"seat{number}", "ada", 1))

    with ThreadPoolExecutor(20) as threads:
        assert Counter(threads.map(take, range(20))) == {"a": 2, "b": 2, "c": 2, None: 14}


def test_learners_spread_out_before_they_share(open_pool):
    assert [uuids(open_pool().lease(str(n), "ada", 1)) for n in range(4)] == ["a", "b", "c", "a"]


def test_a_whole_gpu_is_shared_with_nobody(open_pool):
    pool = open_pool()
    pool.lease("first", "ada", 1)
    assert uuids(pool.lease("whole", "bo", 2, exclusive=True)) == "bc"
    with pytest.raises(AchError, match="fewer than 2 GPUs"):
        pool.lease("pair", "cy", 2)
    assert [card.free for card in pool.cards()] == [1, 0, 0]
    pool.release("whole")
    assert uuids(pool.lease("pair", "cy", 2)) == "bc"
