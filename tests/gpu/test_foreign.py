"""Whose memory is whose, through the real pynvml and with real processes."""

import asyncio
import logging
from pathlib import Path

import pytest

from ach_hub.base.background import in_thread
from ach_hub.base.errors import AchError
from ach_hub.base.processes import command_lines
from ach_hub.base.state import State
from ach_hub.gpu import accounts, inventory, owners
from ach_hub.gpu.model import Learner, Need
from ach_hub.gpu.pool import GpuPool
from ach_hub.gpu.watch import GpuWatch

from ..rigs.command import ach_hub, as_json
from ..rigs.gpus import h100s, jobs

MIB = 2**20
ELSEWHERE = 2**22 + 1  # a pid from another namespace, which no process here can have


class Site:
    """A hub's pool and a service's watch, which share only the database."""

    def __init__(self, folder):
        self.folder, self.asked, self.back_end = folder, 0, command_lines
        self.watch = GpuWatch(self.pool, self._processes_of, logging.getLogger())

    @property
    def pool(self):
        return GpuPool(State(folder=self.folder), seats_per_gpu=4)

    @property
    def card(self):
        return self.pool.occupancy().cards[0]

    def lease(self, holder):
        self.pool.request(holder, Learner(holder), Need())
        return "".join(each.uuid[-1] for each in self.pool.advance().held_by(holder))

    def look(self):
        asyncio.run(self.watch.look())
        return [(x.holder, x.foreign) for x in self.watch.processes(self.watch.occupancy.cards[0])]

    async def _processes_of(self, holder):
        self.asked += 1
        return await in_thread(self.back_end, holder)


@pytest.fixture
def site(driver, tmp_path):
    Path(driver["FAKE_NVML"]).write_text(h100s(1))
    return Site(tmp_path / "state")


def test_nobody_is_put_on_a_card_that_another_program_fills(driver, site, start_process):
    Path(driver["FAKE_NVML"]).write_text(h100s(2))
    jobs(driver, (0, start_process().pid, 79000, 100))
    assert [site.lease(f"seat{n}") for n in range(5)] == [*"1111", ""]
    assert site.pool.occupancy().obstacles == {}  # A learner's stop would do.
    site.pool.release("seat4")
    for n in range(4):
        site.pool.release(f"seat{n}")
    jobs(driver, (0, ELSEWHERE, 79000, 0), (1, start_process().pid, 79000, 0))
    assert site.lease("late") == ""
    site.look()
    cause = "Programs outside the hub hold too much of the memory of 2 GPUs."
    assert site.pool.occupancy().obstacles == {"late": cause}
    jobs(driver)
    assert site.pool.advance().held_by("late")


def test_the_command_lists_foreign_processes(driver, tmp_path, start_process):
    jobs(driver, (0, pid := start_process().pid, 79000, 90))
    first, second = as_json("gpus", "--state-dir", tmp_path)["gpus"]
    assert (first["free"], first["foreign_load"], second["free"]) == (0, 90, 1)
    process = {"pid": pid, "memory": 79000 * MIB, "command": "sh -c echo; read _ train.py"}
    assert first["foreign_processes"] == [process]
    table = " ".join(ach_hub("gpus", "--state-dir", tmp_path).stdout.split())
    assert f"GPU-0 foreign {pid} 77.1 sh -c echo; read _ train.py" in table


def test_the_driver_and_a_display_server_leave_a_cards_only_slot(driver, tmp_path):
    Path(driver["FAKE_NVML"]).write_text(h100s(1).replace("0 0 -", "600 0 d"))
    (card,) = GpuPool(State(folder=tmp_path)).occupancy().cards
    assert (card.free, card.share_for(Need())) == (1, (81559 - 480 - 600) * MIB)


@pytest.mark.parametrize("line", ["40000 0 -", f"40000 {ELSEWHERE} -", f"40000 {ELSEWHERE} w"])
def test_what_was_there_before_our_seats_stays_foreign_though_nvml_hides_it(driver, site, line):
    Path(driver["FAKE_NVML"]).write_text(h100s(1).replace("0 0 -", line))
    assert site.lease("a") == "0"
    site.look()
    assert [site.lease(holder) for holder in "bc"] == ["0", ""]
    assert site.card.foreign == 40000 * MIB
    Path(driver["FAKE_NVML"]).write_text(h100s(1))
    assert site.card.foreign == 0


def test_a_program_that_comes_after_our_seats_is_found(driver, site, start_process):
    site.lease("a")
    jobs(driver, (0, start_process("a").pid, 100, 5), (0, start_process().pid, 40000, 60))
    assert site.look() == [("a", False), (None, True)]
    assert (site.card.foreign, site.card.foreign_load, site.card.free) == (40000 * MIB, 60, 1)


def test_a_seats_memory_is_not_foreign_before_the_watch_has_seen_it(driver, site, start_process):
    site.lease("hog")
    jobs(driver, (0, start_process("hog").pid, 78000, 100))
    assert site.lease("next") == ""  # For all that the hub knows, it can't be taken back.
    assert (site.card.foreign, site.card.foreign_load) == (0, 0)
    assert site.pool.occupancy().obstacles == {}
    site.look()
    assert site.pool.advance().held_by("next") and site.card.borrowed > 50000 * MIB


@pytest.mark.parametrize(("pid", "flag"), [(ELSEWHERE, "-"), (None, "w")])
def test_memory_that_nvml_does_not_trace_is_not_foreign(driver, site, start_process, pid, flag):
    Path(driver["FAKE_NVML"]).write_text(h100s(1).replace(" - ", f" {flag} "))
    site.lease("a")
    own = start_process("a")
    jobs(driver, (0, pid or own.pid, 20000, 0))
    for _ in range(3):
        assert not any(foreign for _, foreign in site.look())
    assert (site.card.foreign, site.card.free) == (0, 3)


def test_a_stopped_servers_memory_is_not_foreign_while_it_goes(
    driver, site, start_process, monkeypatch
):
    site.lease("a")
    jobs(driver, (0, (kernel := start_process("a")).pid, 78000, 0))
    kernel.kill(), kernel.wait()
    site.pool.release("a")
    monkeypatch.setattr(accounts, "LEAVING_SECONDS", 3600)
    assert site.look() == [(None, False)] and site.lease("b") == ""
    assert site.card.foreign == 0 and site.pool.occupancy().obstacles == {}
    monkeypatch.setattr(accounts, "LEAVING_SECONDS", 0)
    assert site.card.foreign == 78000 * MIB


def test_a_throwaway_hub_and_its_lender_are_not_foreign_to_each_other(
    driver, site, start_process, tmp_path
):
    site.lease("run-1")
    jobs(driver, (0, start_process("a seat of the throwaway hub").pid, 20000, 0))
    assert site.look() == site.look() == [(None, False)]
    throwaway = GpuPool(State(folder=tmp_path / "throwaway"), lender=site.pool.name)
    assert throwaway.occupancy().cards[0].free == 1


def test_a_reused_pid_does_not_inherit_its_owner(driver, site, start_process, monkeypatch):
    site.lease("a")
    jobs(driver, (0, pid := start_process("a").pid, 100, 0))
    assert site.look() == site.look() == [("a", False)] and site.asked == 1
    for module in (inventory, owners):
        monkeypatch.setattr(module, "start_of", lambda pid: "later")
    site.back_end = lambda holder: {pid + 1: "jupyter"}
    assert site.look() == [(None, True)]


def test_a_pid_that_changes_hands_during_a_look_gets_no_owner(
    driver, site, start_process, monkeypatch
):
    site.lease("a")
    jobs(driver, (0, start_process("a").pid, 100, 0))
    monkeypatch.setattr(owners, "start_of", lambda pid: "later")
    assert site.look() == [(None, False)]


def test_a_back_end_that_fails_leaves_no_lasting_mistake(driver, site, start_process):
    def is_down(holder):
        raise AchError("Docker doesn't answer.")

    site.lease("a")
    jobs(driver, (0, start_process("a").pid, 100, 0))
    site.back_end = lambda holder: {}
    assert site.look() == [(None, False)]
    site.back_end = is_down
    with pytest.raises(AchError):
        site.look()
    assert site.card.foreign == 0
    site.back_end = lambda holder: {1: "a wrong answer"}
    assert site.look() == [(None, True)]
    site.back_end = command_lines
    assert [site.look() for _ in range(owners.LOOKS_BETWEEN_ASKING)][-1] == [("a", False)]
    assert site.card.foreign == 0
