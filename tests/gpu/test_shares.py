"""Which processes end to make room on a shared card, and what its learners are told."""

import asyncio
import functools
import logging
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ach_hub.base.errors import AchError
from ach_hub.classroom import gpu_memory
from ach_hub.gpu.holdings import Holding
from ach_hub.gpu.model import Card, Gpu, GpuProcess, Lease, Usage
from ach_hub.gpu.pool import Occupancy
from ach_hub.gpu.shares import allowance, held_by_seat, processes_to_end

GIB = 2**30


def card_with(seats, slots=4, uuid="GPU-a", **more):
    """A card of 80 GiB, with a seat for each letter."""
    leases = tuple(Lease(seat, seat, uuid, "H100", False) for seat in seats)
    return Card(Gpu(uuid, "H100", 80 * GIB), slots, leases, **more)


def running(**sizes):
    owned = [(seat, size) for seat, own in sizes.items() for size in own]
    return [GpuProcess(pid, size * GIB, seat) for pid, (seat, size) in enumerate(owned, 1)]


def free_on(card, processes):
    return max(0, card.capacity - sum(each.memory for each in processes))


@pytest.mark.parametrize(
    ("seats", "foreign", "held", "ended"),
    [
        ("a", 0, {"a": [79]}, []),  # alone
        ("ab", 0, {"a": [60]}, []),  # over its allowance, with room to spare
        ("ab", 0, {"a": [2, 12, 56]}, [12]),  # the smallest that frees enough
        ("abc", 0, {"a": [26], "b": [50]}, [50]),  # A borrower within its allowance is spared.
        ("abcd", 0, {"a": [9] * 8}, [9, 9]),
        ("abcd", 8, {"a": [20], "b": [20], "c": [20]}, []),  # A foreign program shrank the shares.
        ("abcd", 8, {"a": [20], "b": [20], "c": [21]}, [21]),
    ],
)
def test_what_ends_to_make_room(seats, foreign, held, ended):
    card, processes = card_with(seats, foreign=foreign * GIB), running(**held)
    chosen = processes_to_end(card, free_on(card, processes), processes)
    assert [each.memory // GIB for each in chosen] == ended


def test_the_server_itself_is_ended_only_when_nothing_else_is_left():
    def ended(**held):
        server, kernel = running(**held)
        both = [replace(server, command="python /ach/ach_hub/server/boot.py --debug"), kernel]
        return [x.memory // GIB for x in processes_to_end(card, free_on(card, both), both)]

    card = card_with("ab")
    assert ended(a=[20, 50]) == [50]
    assert ended(a=[69, 1]) == [1, 69]


@settings(derandomize=True, deadline=None)
@given(
    held=st.dictionaries(st.sampled_from("abcd"), st.lists(st.integers(0, 45), max_size=4)),
    foreign=st.integers(0, 20),
)
def test_only_a_seat_over_its_allowance_loses_a_process_until_there_is_room(held, foreign):
    card, left = card_with(held, foreign=foreign * GIB), running(**held)
    free = free_on(card, left)

    def is_short():
        return any(free < card.share_for(x) - held_by_seat(left)[x.holder] for x in card.leases)

    def over():
        limits = {x.holder: max(20 * GIB, allowance(card, x)) for x in card.leases}
        return {seat for seat, size in held_by_seat(left).items() if size > limits[seat]}

    for process in processes_to_end(card, free, [*left]):
        assert is_short() and process.holder in over()
        left.remove(process)
        free += process.memory
    assert not (is_short() and over())


@pytest.mark.parametrize(
    ("card", "held", "free", "said"),
    [
        (card_with("ab"), 20, 0, None),
        (card_with("ab"), 21, 50, "You hold more than your share"),
        (card_with("ab", borrowed=58 * GIB), 0, 2, "others on it hold more than their shares"),
        (card_with("ab", foreign=78 * GIB), 0, 2, "a program outside the class"),
        # The driver credits managed memory to no process, so it may be the learner's own.
        (card_with("a", slots=1), 1, 2, None),
        (card_with("a", untraced=57 * GIB), 1, 2, None),
        (card_with("ab", untraced=37 * GIB), 1, 2, "can't tell who holds it"),
    ],
)
def test_what_a_learner_is_told(card, held, free, said):
    usage = Usage((80 - free) * GIB, free=free * GIB)
    warning = Holding(card, card.leases[0], usage, running(a=[held])).for_learner()["warning"]
    assert said in warning if said else warning is None


def on_a_loop(test):
    return functools.wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


class Machine:
    """Plays the watch and the back end, so that a test chooses what each look finds."""

    def __init__(self, *cards):
        self.occupancy, self.pool = Occupancy([*cards], []), SimpleNamespace(gpus=None)
        self.usage, self._processes, self.failure = {}, {}, None
        self.ended, self.stuck, self.cgroup = [], set(), None
        self.seats = SimpleNamespace(all=lambda: [SimpleNamespace(id="a", user="a", server="")])
        self.memory = gpu_memory.GpuMemory(self, self, self.seats, logging.getLogger())

    def hold(self, processes, unlisted=0, uuid="GPU-a"):
        sizes = {each.pid: each.memory for each in processes}
        used = sum(sizes.values()) + unlisted * GIB
        self.usage[uuid] = Usage(used, processes=sizes, free=80 * GIB - used)
        self._processes[uuid] = processes

    async def look(self):
        await asyncio.wait_for(self.memory.follow(), 30)
        for _ in range(20):
            await asyncio.sleep(0)

    async def follow(self):
        pass

    def processes(self, card):
        return self._processes[card.gpu.uuid]

    async def end_process(self, seat_id, pid):
        if seat_id in self.stuck:
            await asyncio.Event().wait()
        self.ended.append((seat_id, pid))

    async def cgroup_of(self, seat_id):
        if isinstance(self.cgroup, AchError):
            raise self.cgroup
        return self.cgroup


@on_a_loop
async def test_memory_that_the_driver_frees_late_costs_no_second_process():
    machine, (large, other) = Machine(card_with("ab")), running(a=[25, 45])
    machine.hold([large, other])
    await machine.look()
    await machine.look()  # It is slow to exit.
    machine.hold([other], unlisted=25)
    await machine.look()
    assert machine.ended == [("a", large.pid)]
    machine.hold([other, replace(large, pid=9)])  # That memory has gone, and this is new.
    await machine.look()
    assert machine.ended == [("a", large.pid), ("a", 9)]


@on_a_loop
async def test_a_spare_seat_takes_no_memory_back_until_it_has_a_learner():
    taken, (large,) = card_with("abc"), running(a=[70])
    leases = tuple(replace(x, is_spare=x.holder != "a") for x in taken.leases)
    machine = Machine(replace(taken, leases=leases))
    machine.hold([large])
    await machine.look()
    (gpu,) = machine.memory.for_learner("a")
    assert (gpu["allowance"], gpu["sharing"], machine.ended) == (80 * GIB, 1, [])
    machine.occupancy = Occupancy([taken], [])
    await machine.look()
    assert machine.ended == [("a", large.pid)]


@on_a_loop
async def test_a_slow_ending_holds_up_no_other_card():
    machine = Machine(card_with("ab"), card_with("cd", uuid="GPU-b"))
    machine.stuck = {"a"}
    machine.hold(running(a=[79]))
    machine.hold([], uuid="GPU-b")
    await machine.look()
    machine.hold(running(c=[79]), uuid="GPU-b")
    await machine.look()
    assert machine.ended == [("c", 1)]


@on_a_loop
async def test_one_program_of_many_processes_is_not_taken_for_a_loop(caplog):
    machine = Machine(card_with("ab"))
    machine.hold(running(a=[1] * 80))
    await machine.look()
    assert len(machine.ended) == 20
    assert not machine.memory._stopping.running and "keeps filling" not in caplog.text


@on_a_loop
async def test_a_server_that_was_given_fractions_is_not_capped_too(monkeypatch):
    monkeypatch.setattr(gpu_memory, "set_cap", lambda *_: None)
    machine = Machine(card_with("ab"))
    machine.hold([])
    machine.cgroup = AchError("Docker doesn't answer.")
    assert not (await machine.memory.limits("a"))[0]["capped"]
    machine.cgroup = "/sys/fs/cgroup/seat"
    assert not (await machine.memory.limits("a"))[0]["capped"]
    assert (await machine.memory.limits("b"))[0]["capped"]
