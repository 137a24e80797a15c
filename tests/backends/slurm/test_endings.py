"""However a job ends, no work is lost and nothing is left."""

import os
import signal

import pytest
from playwright.sync_api import expect

from ...rigs.classes import Caller
from ...rigs.hub import said_to
from ...rigs.needs import eventually
from ...rigs.repository import LESSON
from ...rigs.supercomputer import PROJECT, SHARED

pytestmark = pytest.mark.slurm


def saved():
    (lesson,) = SHARED.glob(f"home/{PROJECT}/ach-hub/*/workspaces/ada-*/{LESSON}")
    return lesson.read_text()


def typing(learner, hub, text):
    learner.log_in(Caller(hub).create("monday", syllabus="backwards")["join_url"], "ada")
    learner.sees_heading("Back & Forth")
    learner.open("Adding")
    learner.type_in("TODO", text)


@pytest.mark.browser
def test_a_learner_is_warned_of_the_time_limit_and_their_work_is_saved(site, hub_with, learner):
    hub = hub_with()
    typing(learner, hub, "unsaved = 1")
    job = site.job()["JobId"]
    site.run("scontrol", "update", f"JobId={job}", "EndTime=now+700")
    expect(learner.toasts).to_contain_text("Your server will stop in ")
    expect(learner.panel).to_contain_text("because its job on the cluster will have reached its")
    learner.photograph("slurm-time-limit")
    site.run("scontrol", "update", f"JobId={job}", "EndTime=now+110")
    expect(learner.dialog).to_contain_text(
        "reached its time limit. You can start it again.All your"
    )
    assert "unsaved = 1" in saved()
    eventually(lambda: not site.jobs() and not hub.holders())


def test_a_job_ends_in_good_order_while_the_hub_is_down(site, hub_with):
    hub = hub_with()
    ada = hub.server("ada").start()
    ada.answer(LESSON, "mine")
    hub.kill()
    site.run("scontrol", "update", f"JobId={site.job()['JobId']}", "TimeLimit=1")
    eventually(lambda: not site.jobs(), 120)
    assert site.jobs("--states=all") == {"1": "COMPLETED"} and site.left_on("n1") == []
    hub.start()
    eventually(lambda: not ada.is_active and not hub.holders())
    assert ada.start().sources(LESSON)[1].endswith("mine")


@pytest.mark.browser
def test_preemption_loses_nothing(site, hub_with, learner):
    hub = hub_with()
    typing(learner, hub, "unsaved = 1")
    urgent = site.submit("sleep 600", "--partition=urgent", "--gres=gpu:2")
    row = Caller(hub).wait_for("monday", ada="failed")["ada"]
    assert "to make room for one with a higher priority" in row["detail"]
    eventually(lambda: [*site.jobs()] == [urgent] and not hub.holders())
    site.run("scancel", urgent)
    learner.dialog.get_by_role("button", name="Start again").click()
    eventually(lambda: "unsaved = 1" in saved())
    expect(learner.notebook).to_contain_text("unsaved = 1")


def test_a_dead_node_loses_nothing_that_was_saved(site, hub_with):
    hub = hub_with()
    teacher = Caller(hub)
    teacher.create("monday", roster=["ada"])
    ada = hub.server("ada").start(**{"class": "monday"})
    ada.answer(LESSON, "mine")
    site.crash("n1")
    assert "Its node failed." in teacher.wait_for("monday", ada="failed")["ada"]["detail"]
    eventually(lambda: not site.jobs() and not hub.holders() and not ada.is_active)
    teacher("PATCH", "/monday", partition="shared")
    assert ada.start(**{"class": "monday"}).sources(LESSON)[1].endswith("mine")
    ada.stop()

    site.start("n1")
    assert len(site.left_on("n1")) == 1  # The next job there deletes that folder.
    hub.server("bo").start().stop()
    assert site.left_on("n1") == []


def test_a_silent_controller_stops_nobody_and_leaves_no_job(site, hub_with):
    hub = hub_with()
    ada, bo, cy, dee = (hub.server(name) for name in ("ada", "bo", "cy", "dee"))
    ada.start()
    bo.start()
    cy.ask_to_start()
    said_to(cy, "Resources")
    os.kill(controller := site.daemons["slurmctld"].pid, signal.SIGSTOP)
    try:
        said_to(cy, "doesn't answer. Your job keeps its place.")
        # Its request lies in the controller's socket, and becomes a job when that wakes up.
        assert "The cluster's scheduler doesn't answer" in dee.failure(gpus=0)
        ada.answer(LESSON, "mine")
        bo.stop()
        assert ada.is_active and ada.execute("print(1)") == "1"
    finally:
        os.kill(controller, signal.SIGCONT)
    assert cy.progress()[-1]["ready"] and ada.sources(LESSON)[1].endswith("mine")
    eventually(lambda: sorted(sum(hub.holders().values(), [])) == ["ada", "cy"])
    eventually(lambda: len(site.jobs()) == 2, 90)
    assert dee.start(gpus=0).is_active
