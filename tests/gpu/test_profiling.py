import contextlib
import time

import pytest

from ach_hub.base.errors import AchError
from ach_hub.gpu.model import Gpu
from ach_hub.gpu.profiling import GRACE_SECONDS, MAX_RUNS, Profiling, counters_of

GO = {"go": True}


@pytest.fixture
def line(monkeypatch):
    class Line(contextlib.ExitStack):
        now = 0

        def join(self, seat, counters, resumed=False):
            return self.enter_context(self.profiling.claim(seat, frozenset(counters), resumed))

        def occupancy(self, *claims):
            return [self.profiling.status_of(claim) for claim in claims]

    with Line() as line:
        monkeypatch.setattr(time, "monotonic", lambda: line.now)
        line.profiling = Profiling(turn_limit=100)
        yield line
        monkeypatch.undo()


def test_only_some_chips_have_one_profiler_for_all_instances():
    gpus = [Gpu("m1", "NVIDIA A100-SXM4 MIG 1g.10gb", card="a"), Gpu("m2", "H100 MIG", card="h")]
    assert counters_of([*gpus, Gpu("whole", "NVIDIA A100")]) == {"a", "m2", "whole"}


def test_a_run_on_two_gpus_is_not_overtaken(line):
    line.now = 10
    claims = [
        line.join(*each) for each in [("1", "a"), ("2", "ab"), ("3", "b"), ("4", "c"), ("1", "a")]
    ]
    assert line.occupancy(*claims) == [GO, {"ahead": 1}, {"ahead": 1}, GO, GO]


def test_the_limit_counts_only_while_someone_waits_and_binds_those_who_ignore_it(line):
    line.now = 10
    first = line.join("1", "a")
    line.occupancy(first)
    line.now = 1000
    second = line.join("2", "a")
    assert line.occupancy(first, second) == [GO, {"ahead": 1}]
    line.now = 1101
    assert line.occupancy(first, second) == [{"over": 100}, {"ahead": 1}]
    line.now += GRACE_SECONDS
    assert line.occupancy(second) == [GO]
    assert line.occupancy(line.join("3", "a")) == [{"ahead": 1}]


def test_a_run_keeps_its_turn_through_a_restart_and_only_then(line):
    waiter = line.join("1", "a")
    assert line.occupancy(waiter) == [{"ahead": 0}]
    runner = line.join("2", "a", resumed=True)
    line.now = 10
    late = line.join("3", "a", resumed=True)
    assert line.occupancy(runner, waiter, late) == [GO, {"ahead": 1}, {"ahead": 2}]


def test_a_seat_has_only_so_many_runs(line):
    with pytest.raises(AchError, match="profilers going"):
        for _ in range(MAX_RUNS + 1):
            line.join("1", "a")
