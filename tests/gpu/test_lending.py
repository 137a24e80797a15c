"""Lending through a real hook and a real Slurm, with the real pynvml."""

import asyncio
import contextlib
import os
import signal
import time
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect
from traitlets import TraitError
from traitlets.config import Config

from ach_hub.base.errors import AchError
from ach_hub.base.state import State
from ach_hub.classroom.classroom import Classroom
from ach_hub.gpu import lending, loans, schedulers
from ach_hub.gpu.lending import Lending
from ach_hub.gpu.model import Learner, Loan, Need
from ach_hub.gpu.pool import GpuPool
from ach_hub.operations.doctor.rehearsal import _await_card

from ..rigs.browser import chromium
from ..rigs.classes import Board, Caller
from ..rigs.command import finished, launch
from ..rigs.gpus import MIG, h100s, jobs
from ..rigs.hub import ANSWER_AT_ONCE, Hub
from ..rigs.needs import eventually
from ..rigs.slurm import Slurm

CARDS = ["GPU-0", "GPU-1"]
# As docs/batch-jobs.md has them.
PARTITIONS = """
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
PartitionName=batch Nodes=dgx Default=YES PriorityTier=1
PartitionName=teaching Nodes=dgx PriorityTier=10 PreemptMode=OFF MaxTime=UNLIMITED
"""


class Service:
    """Runs `Lending` as the service does. `restart` forgets all but the database."""

    def __init__(self, folder, **settings):
        self.pool, self.settings = GpuPool(State(folder=folder)), settings
        self.loop = asyncio.new_event_loop()
        self.restart()

    def restart(self):
        self.lending = Lending(self.pool, **{"cards": CARDS, "spare_slots": 0} | self.settings)

    @property
    def loans(self):
        return [card.loan for card in self.pool.occupancy().cards]

    def ask(self, holder):
        self.pool.request(holder, Learner(holder), Need())

    def card_of(self, holder):
        return next((lease.uuid for lease in self.pool.advance().held_by(holder)), None)

    def finish_calls(self):
        for call in self.lending._calls.values():
            self.loop.run_until_complete(call)

    def until(self, probe):
        def step():
            self.loop.run_until_complete(self.lending.step([]))
            return probe()

        return eventually(step)


@pytest.fixture
def run_service(driver, tmp_path, monkeypatch):
    monkeypatch.setattr(loans, "LINGER_SECONDS", 0)
    monkeypatch.setattr("ach_hub.gpu.accounts.LEAVING_SECONDS", 0)
    monkeypatch.setattr(lending, "RETRY_SECONDS", 0)
    with contextlib.ExitStack() as stack:

        def run(**settings):
            service = Service(tmp_path / "state", **settings)
            stack.callback(service.loop.close)
            stack.callback(service.finish_calls)
            return service

        yield run


class Hook:
    """A script that logs its calls, and then does what the test has written for that card."""

    def __init__(self, folder):
        self.folder = folder
        script = f'cd {folder}; echo "$@" >>calls; env >env; test ! -e $2 || . ./$2'
        self.command = ["sh", "-c", script, "hook"]
        (folder / "calls").touch()

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()

    def does(self, uuid, script):
        (self.folder / "draft").write_text(script)
        (self.folder / "draft").replace(self.folder / uuid)


def test_a_hook_lends_a_card_and_gives_it_back(driver, run_service, tmp_path, start_process):
    hook = Hook(tmp_path)
    service = run_service(hook=hook.command, notice=3600)
    service.until(lambda: {"lend GPU-0", "lend GPU-1"} <= {*hook.calls})
    assert "FAKE_NVML" not in (tmp_path / "env").read_text()
    jobs(driver, *((line, start_process().pid, 70000, 100) for line in (0, 1)))
    hook.does("GPU-0", "exit 75")
    service.ask("ada")
    due = service.until(lambda: service.loans[0].due)
    assert "hold GPU-0 3600" in hook.calls and service.loans[1].state == "lent"
    assert "due back within" in service.pool.advance().due_for("ada")

    service.restart()
    hook.does("GPU-0", "")
    before = len(hook.calls)
    service.until(lambda: len(hook.calls) > before + 4)
    assert service.loans[0].due == due and not service.card_of("ada")  # NVML still shows the job.
    jobs(driver)
    assert service.until(lambda: service.card_of("ada")) == "GPU-0"

    service.pool.release("ada")
    service.until(lambda: hook.calls[-1] == "lend GPU-0")


def test_nobody_gets_a_lendable_card_before_the_scheduler_has_been_asked(run_service, tmp_path):
    service = run_service(hook=Hook(tmp_path).command)
    service.ask("ada")
    assert not service.card_of("ada")
    assert service.until(lambda: service.card_of("ada")) == "GPU-0"


@pytest.mark.parametrize("left", [[], ["GPU-0"]])
def test_a_card_that_leaves_the_setting_while_it_is_lent_is_drained(run_service, tmp_path, left):
    service = run_service(hook=Hook(tmp_path).command)
    service.ask("ada")
    service.until(lambda: service.card_of("ada"))
    service.settings["cards"] = left
    service.restart()
    service.ask("bo")
    service.until(lambda: service.loans[1] is None)
    assert not service.card_of("bo")
    assert [x.outage and x.outage.kind for x in service.pool.occupancy().cards] == [None, "drained"]
    service.pool.bring_back("GPU-1")
    assert service.card_of("bo") == "GPU-1"


def test_the_mig_instances_of_a_lendable_card_are_left_out(driver, run_service, tmp_path):
    Path(driver["FAKE_NVML"]).write_text(f"{MIG}GPU-cccc -1 0 81920 0 0 - NVIDIA H100\n")
    service = run_service(hook=Hook(tmp_path).command, cards=["GPU-bbbb"])
    for holder in "abc":
        service.ask(holder)
    assert {service.card_of(holder) for holder in "abc"} == {"GPU-aaaa", "GPU-cccc", None}


def test_a_hub_that_is_down_lends_the_cards_that_nobody_holds(run_service, tmp_path):
    service = run_service(hook=(hook := Hook(tmp_path)).command, spare_slots=1)
    service.ask("ada")
    service.until(lambda: service.card_of("ada") and service.loans == [Loan(), Loan()])
    service.finish_calls()
    assert service.lending.lend_all() == 1 and hook.calls[-1] == "lend GPU-1"
    assert [loan.state for loan in service.loans] == ["kept", "lent"]


def test_the_doctor_waits_for_a_lent_card_while_a_hub_can_ask_it_back(run_service, tmp_path):
    settings = {"cards": CARDS, "hook": Hook(tmp_path).command}
    service, said = run_service(**settings), []
    config = {"State": {"folder": str(tmp_path / "state")}, "Lending": settings}
    classroom = Classroom(config=Config(config), backend="local")

    def say(text):
        said.append(text)
        service.until(lambda: service.loans[0].state == "kept")

    service.ask("run-1")
    assert _await_card(classroom, "run-1", say) == (None, lending.ONLY_A_HUB_RECALLS)
    with classroom.state.occupied_by("service"):
        assert _await_card(classroom, "run-1", say)[0].uuid == "GPU-0"
    assert said == ["The hub is asking for a GPU back from batch jobs."]


def test_validate_says_that_only_a_hub_asks_a_card_back(driver, tmp_path):
    config = tmp_path / "config.py"
    config.write_text(f"c.Lending.cards, c.Lending.hook = {CARDS}, ['true']")
    options = ["--backend", "local", "--gpus", 1, "--state-dir", tmp_path / "state", "-f", config]
    tutorial = ["sample", "--tutorial", "array-computing"]
    with launch("validate", *tutorial, *options, env=os.environ | driver) as process:
        try:
            assert any(lending.ONLY_A_HUB_RECALLS in line for line in process.stderr)
        finally:
            process.terminate()


def test_another_hub_leaves_a_lent_card_alone(run_service, tmp_path):
    hook, other = Hook(tmp_path), GpuPool(State(folder=tmp_path / "other"))
    service = run_service(hook=hook.command, cards=["GPU-0"])
    service.until(lambda: "lend GPU-0" in hook.calls)
    other.request("ada", Learner("ada"), Need())
    assert [lease.uuid for lease in other.advance().held_by("ada")] == ["GPU-1"]


def test_a_hook_that_hangs_or_fails_is_reported_and_holds_up_no_other_card(
    run_service, tmp_path, monkeypatch
):
    hook = Hook(tmp_path)
    hook.does("GPU-0", "sleep 999 & echo $! >child; wait")
    hook.does("GPU-1", "echo 'No route to the scheduler' >&2; exit 3")
    monkeypatch.setattr(schedulers, "CALL_SECONDS", 1)
    service = run_service(hook=hook.command)
    service.ask("ada")
    service.until(lambda: all(loan.failure for loan in service.loans))
    hung, failed = (loan.failure for loan in service.loans)
    assert "did not finish" in hung and "status 3: No route to the scheduler" in failed
    assert "2 not given back by batch jobs" in service.pool.advance().obstacles["ada"]
    child = int(eventually((tmp_path / "child").read_text))
    eventually(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie")
    hook.does("GPU-1", "")
    assert service.until(lambda: service.card_of("ada")) == "GPU-1"


@pytest.mark.parametrize(
    ("pool", "settings", "cause"),
    [
        ({}, {}, "needs one scheduler"),
        ({}, {"hook": ["x"], "slurm_partition": "y"}, "needs one scheduler"),
        ({}, {"hook": ["x"], "cards": ["0"]}, "takes UUIDs"),
        ({"exclude": CARDS}, {"hook": ["x"]}, "GPU-0 is in both"),
        ({"gpus": []}, {"hook": ["x"]}, "through NVML"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, pool, settings, cause):
    with pytest.raises((AchError, TraitError), match=cause):
        Lending(GpuPool(State(folder=tmp_path), **pool), **{"cards": CARDS} | settings)


def test_a_throwaway_hub_lends_nothing(tmp_path):
    pool = GpuPool(State(folder=tmp_path), lender="another", gpus=[])
    assert Lending(pool, cards=CARDS, hook=["x"]).cards == []


@pytest.fixture
def slurm(monkeypatch):
    with Slurm({"dgx": ["ach_0", "ach_1"]}, PARTITIONS) as slurm:
        monkeypatch.setenv("SLURM_CONF", slurm.env["SLURM_CONF"])
        yield slurm


def batch(slurm):
    return slurm.jobs("--partition=batch")


def holds(slurm):
    lines = slurm.run("squeue", "-h", "--partition=teaching", "--format=%j %T").splitlines()
    return sorted(lines)


def fill(slurm, count):
    """Submit jobs, and return the ids of the first two by the card that each has got."""
    ids = [slurm.submit("srun sleep 999", "--gres=gpu:1") for _ in range(count)]
    eventually(lambda: all(batch(slurm)[each] == "RUNNING" for each in ids[:2]))
    return sorted(ids[:2], key=lambda x: "ach_1" in slurm.run("scontrol", "-d", "show", "job", x))


@pytest.mark.sharing
def test_slurm_gives_a_card_back_as_soon_as_its_job_ends(slurm, run_service):
    unprivileged = slurm.env | {"PATH": slurm.path_as(1)}
    service = run_service(slurm_partition="teaching", notice=3600, environment=unprivileged)
    assert [*service.lending.scheduler.problems(CARDS)] == [] == holds(slurm)
    slurm.run("scontrol", "update", "PartitionName=teaching", "AllowGroups=root")
    assert "refuses the job" in next(service.lending.scheduler.problems(CARDS))
    slurm.run("scontrol", "update", "PartitionName=teaching", "AllowGroups=daemon")
    first, second = fill(slurm, 4)
    service.ask("ada")
    service.until(lambda: service.loans[0].due)
    service.restart()
    since = time.monotonic()
    service.until(lambda: time.monotonic() > since + 5)
    assert holds(slurm) == ["hold-ach_0 PENDING"] and batch(slurm)[first] == "RUNNING"

    service.finish_calls()  # One under way could take the card before the next job has.
    slurm.run("scancel", first)
    eventually(lambda: [*batch(slurm).values()].count("RUNNING") == 2)  # The backlog moves in.
    assert service.until(lambda: service.card_of("ada")) == "GPU-0"
    assert sorted(batch(slurm).values()) == ["PENDING", "PENDING", "RUNNING"]
    assert batch(slurm)[second] == "RUNNING"

    service.pool.release("ada")
    service.until(lambda: [*batch(slurm).values()].count("RUNNING") == 2)
    assert holds(slurm) == []


@pytest.mark.sharing
@pytest.mark.parametrize("takes_all", ["--cpus-per-task=16", "--mem=0"])
def test_an_idle_card_is_not_taken_early_at_the_cost_of_another_job(slurm, run_service, takes_all):
    job = slurm.submit("sleep 999", "--gres=gpu:ach_1:1", takes_all)
    eventually(lambda: batch(slurm)[job] == "RUNNING")
    scheduler = run_service(slurm_partition="teaching").lending.scheduler
    for _ in range(3):
        assert not scheduler.hold("GPU-0", 3600)
    reason = slurm.run("squeue", "-h", "--partition=teaching", "--format=%r").strip()
    assert (reason, batch(slurm)[job]) == ("BeginTime", "RUNNING")
    slurm.run("scancel", job)
    eventually(lambda: scheduler.hold("GPU-0", 3600))


@pytest.mark.sharing
def test_a_learner_keeps_a_card_whatever_happens_to_slurm(slurm, run_service, monkeypatch):
    monkeypatch.setattr(lending, "REPEAT_SECONDS", 1)
    service = run_service(slurm_partition="teaching", notice=3600)
    service.ask("ada")
    assert service.until(lambda: service.card_of("ada")) == "GPU-0"  # An idle card needs no notice.

    slurm.stop("slurmctld")
    service.ask("bo")
    service.until(lambda: all(loan.failure for loan in service.loans))
    assert "Unable to contact slurm controller" in service.loans[0].failure
    slurm.start("slurmctld")
    assert service.until(lambda: service.card_of("bo")) == "GPU-1"
    service.pool.release("bo")
    service.until(lambda: holds(slurm) == ["hold-ach_0 RUNNING"])

    slurm.daemons["slurmctld"].send_signal(signal.SIGSTOP)
    service.until(lambda: service.loans[0].failure)
    slurm.daemons["slurmctld"].send_signal(signal.SIGCONT)
    service.until(lambda: not any(loan.failure for loan in service.loans))

    slurm.run("scancel", "--partition=teaching")  # by an admin's mistake
    fill(slurm, 2)
    service.until(lambda: holds(slurm) == ["hold-ach_0 RUNNING"])
    assert sorted(batch(slurm).values()) == ["PENDING", "RUNNING"]

    slurm.stop("slurmctld")
    slurm.start("slurmctld", "-c")  # It forgets every job.
    eventually(lambda: slurm.run("scontrol", "ping", check=False).strip().endswith("UP"))
    service.until(lambda: holds(slurm) == ["hold-ach_0 RUNNING"])
    assert service.card_of("ada") == "GPU-0"


@pytest.mark.sharing
def test_a_site_is_told_what_its_slurm_lacks():
    partitions = "PartitionName=batch Nodes=dgx\nPartitionName=teaching Nodes=dgx MaxTime=60\n"
    with Slurm({"dgx": ["ach_0", "h100"]}, partitions) as slurm:
        problems = [*schedulers.Slurm("teaching", slurm.env).problems(CARDS)]
        assert [*schedulers.Slurm("nope", slurm.env).problems(CARDS)] == [
            "Slurm has no partition nope."
        ]
    fixes = ["MaxTime=UNLIMITED", "PreemptType", "GPU-1 Type=ach_1", "batch needs a lower"]
    assert all(fix in problem for fix, problem in zip(fixes, problems, strict=True))


@pytest.mark.sharing
@pytest.mark.browser
def test_a_hub_shares_its_machine_with_slurm(slurm, repository, gpus, tmp_path, start_process):
    Path(gpus["FAKE_NVML"]).write_text(h100s(3))
    config = f"""{ANSWER_AT_ONCE}
c.Lending.cards, c.Lending.slurm_partition = {CARDS}, "teaching"
c.Lending.notice, c.Lending.spare_slots = 45, 0
c.GpuPool.seats_per_gpu = 2
c.Classes.instructors = ["tess"]
"""
    first, second = fill(slurm, 3)
    research = [(line, start_process().pid, 70000, 100) for line in (0, 1)]
    jobs(gpus, *research, foreign := (2, start_process().pid, 40000, 10))
    options = {"env": gpus, "config": config}
    with (
        Hub(tmp_path / "hub", "--repo", repository, "--backend", "local", **options) as hub,
        chromium() as ada,
    ):
        tess, page = Caller(hub, "tess"), ada.page

        def states():
            return [each["loan"]["state"] for each in hub.pool()["unavailable"]]

        eventually(lambda: states() == ["lent", "lent"])
        hub.server("bo").start()
        assert hub.holders() == {"GPU-2": ["bo"]}
        tess.create("monday", roster=["cy", "di"])
        ada.log_in(f"{hub.url}hub/spawn", "ada")
        expect(page.locator("#ach-form")).to_contain_text("take the memory of 1 slot")
        expect(page.locator("#ach-form")).to_contain_text("Batch jobs have 4 slots")
        ada.photograph("lent-form")
        ada.start("Vectors", "Back & Forth")
        expect(page.locator("#ach-due")).to_contain_text("due back within 1 minute")
        ada.photograph("lent-queue")
        due = hub.pool()["unavailable"][0]["loan"]["due"]
        print(hub.run("gpus", "--state-dir", hub.state))
        eventually(lambda: batch(slurm)[first] == "PENDING", 120)
        assert time.time() > due - 1 and batch(slurm)[second] == "RUNNING"
        jobs(gpus, research[1], foreign)
        ada.sees_heading("Back & Forth")
        assert hub.holders() == {"GPU-0": ["ada"], "GPU-2": ["bo"]}

        # A class that is to be prepared in five minutes needs one more slot than there is.
        tess("PUT", "/monday/preparation", at=time.time() + 300)
        eventually(lambda: states() == ["recalled"])
        hub.kill()
        eventually(lambda: batch(slurm)[second] == "PENDING", 120)
        jobs(gpus, foreign)
        hub.start()
        eventually(lambda: states() == [])
        assert holds(slurm) == ["hold-ach_0 RUNNING", "hold-ach_1 RUNNING"]
        assert hub.server("ada").is_active and "RUNNING" not in batch(slurm).values()
        findings = finished("doctor", "--state-dir", hub.state, env=hub.env)[0]
        assert "2 may be lent to batch jobs" in findings and "costs 1 of its 2 slots" in findings
    assert holds(slurm) == []  # Leaving the block has run `ach-hub down`.


@pytest.mark.sharing
@pytest.mark.browser
def test_everyone_is_told_of_a_foreign_program(repository, gpus, run_hub, learner, start_process):
    Path(gpus["FAKE_NVML"]).write_text(h100s(1))
    jobs(gpus, (0, start_process().pid, 79000, 100))
    config = f"{ANSWER_AT_ONCE}\nc.GpuPool.seats_per_gpu = 10\nc.Classes.instructors = ['tess']"
    hub, page = run_hub(repository, "local", env=gpus, config=config), learner.page
    cause = "Programs outside the hub hold too much of the memory of 1 GPU."
    tess = Caller(hub, "tess")
    tess.create("monday", roster=["cy"])
    assert cause in tess.refusal("PUT", "/monday/preparation", at=time.time())
    learner.log_in(f"{hub.url}hub/spawn", "ada")
    expect(page.locator("#ach-form")).to_contain_text(cause)
    assert "train.py" not in page.content()
    learner.photograph("foreign-form")
    learner.start("Vectors", "Back & Forth")
    expect(page.locator("#ach-obstacle")).to_contain_text(cause)
    learner.photograph("foreign-queue")
    table, warnings = finished("gpus", "--state-dir", hub.state, env=hub.env)
    assert "train.py" in table and f"{cause} These wait until that changes: ada." in warnings
    eventually(lambda: cause in hub.log)
    instructor = learner.classmate()
    instructor.log_in(f"{hub.url}services/ach/classes/monday", "tess")
    hub.server("cy").ask_to_start(**{"class": "monday"})
    Board(instructor.page).shows(cy=cause)
    jobs(gpus)
    learner.sees_heading("Back & Forth")
