"""Budgets and the longest session, as a learner, an instructor and an admin meet them."""

import time
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from ach_hub.accounting.history import LeaseHistory
from ach_hub.base.state import State

from ..rigs.classes import Board, Caller
from ..rigs.needs import eventually
from ..rigs.operator import ADMIN, OperatorPage, operator_api
from ..rigs.repository import LESSON

pytestmark = pytest.mark.sharing


@pytest.mark.browser
def test_a_spent_budget_warns_stops_and_leaves_the_way_to_the_cpu_open(
    repository, gpus, run_hub, learner
):
    config = f"""{ADMIN}
c.GpuHours.warning = 40
c.Classes.instructors = ["tess"]
c.Spawner.consecutive_failure_limit = 1
"""
    hub, page = run_hub(repository, "local", env=gpus, config=config), learner.page
    code = Caller(hub, "tess").create("monday", roster=["ada", "bo"])["code"]
    learner.log_in(f"{hub.url}join/{code}", "ada")
    learner.open("Adding")
    learner.type_in("TODO", "unsaved = 1")
    ada, on_cpu = hub.server("ada"), hub.server("bo").start(**{"class": "monday", "gpus": 0})
    lesson = Path(ada.session["workspace"], LESSON)
    instructor = learner.classmate()
    instructor.log_in(f"{hub.url}services/ach/classes/monday", "tess")
    operator = OperatorPage(learner.classmate(), hub)

    operator.set_budget("class", "mondya", 0.001)
    operator.button("Save").click()
    expect(operator.dialog).to_contain_text("There is no class 'mondya'")
    operator.photograph("budget-dialog")
    operator.dialog.get_by_label("Name").fill("Monday")
    operator.confirm()
    warning = learner.toasts.filter(has_text="because your class's budget of GPU-hours is spent")
    expect(warning).to_be_visible()
    operator.button("Change the budget of monday").click()
    operator.button("Use the default").click()
    expect(warning).to_be_hidden()
    assert ada.is_active

    cut = time.time()
    operator_api(hub, "PUT", "/budgets/class/monday", hours=0.001)
    expect(warning).to_be_visible()
    expect(learner.panel).to_contain_text("Your files will be saved; variables will not.")
    Board(instructor.page).shows(ada="Stops in less than a minute")
    expect(instructor.page.locator("#ach-budget")).to_contain_text("only without a GPU")
    expect(operator["stopping"]).to_contain_text("ada monday at")
    learner.photograph("budget-warning")
    instructor.photograph("budget-board")
    eventually(lambda: not ada.is_active, 120)
    (record,) = LeaseHistory(State(folder=hub.state)).between(0, time.time())
    assert record.until >= cut + 40
    expect(learner.dialog).to_contain_text("Its budget of GPU-hours is spent")
    assert "unsaved = 1" in lesson.read_text()
    expect(Board(instructor.page).tab("Log")).to_contain_text("The hub stopped a server, because")
    assert on_cpu.is_active

    learner.dialog.get_by_role("button", name="Start again").click()
    expect(page.locator("body")).to_contain_text("because your class's budget is spent")
    learner.photograph("budget-refusal")
    page.get_by_role("link", name="Start without a GPU").first.click()
    expect(learner.panel).to_contain_text("You started without a GPU")
    assert "unsaved = 1" in "".join(ada.sources(LESSON))
    ada.stop()
    assert "ask the operator for more hours" in ada.failure(**{"class": "monday"})
    refused = Caller(hub, "tess").request("PUT", "api/classes/monday/preparation", {})
    assert "Its learners can start only without a GPU" in refused.json()["message"]
    operator_api(hub, "PUT", "/budgets/learner/ada", hours=0)
    page.goto(f"{hub.url}hub/spawn")
    expect(page.locator("#ach-budget")).to_contain_text('of 0 GPU-hours for this week. Choose "No')
    learner.photograph("budget-form")
    operator_api(hub, "DELETE", "/budgets/learner/ada")
    assert ada.start(tutorial="vectors").session["gpus"]  # Self-study doesn't draw on the class.
    assert not operator.errors


def test_a_session_outlasts_a_restart_and_a_dead_server_is_not_charged(repository, gpus, run_hub):
    config = f"{ADMIN}c.GpuHours.longest_session = 5\nc.GpuHours.warning = 80"
    hub = run_hub(repository, "local", env=gpus, config=config)
    alive, dead = (hub.server(name).start() for name in ("alive", "dead"))
    assert alive.get("ach/api/status")["notices"] == []
    process = psutil.Process(int(dead.execute("import os; print(os.getppid())")))
    hub.kill()
    process.kill()
    state = State(folder=hub.state)
    eventually(lambda: not state.hub_is_up())
    # Both began twelve hours ago, and the hub has been down for ten.
    state.execute("UPDATE lease_history SET began = began - 43200, until = until - 36000")
    hub.start()
    (notice,) = eventually(lambda: alive.get("ach/api/status")["notices"])
    assert "it may hold a GPU only for so long at a time" in notice["message"]
    eventually(lambda: not alive.is_active, 180)
    assert alive.start().get("ach/api/status")["notices"] == []
    assert "alive's server was stopped, because it has reached the longest session" in hub.log

    alive.stop()
    hub.server("new")
    operator_api(hub, "PUT", "/budgets/learner/alive", hours=1, period="total")
    hub.run("rename", "alive", "new", "--state-dir", hub.state)
    assert "your budget is spent" in hub.server("new").failure()
    hub.run("backup", backup := hub.folder / "backup.zip", "--state-dir", hub.state)
    hub.run("restore", backup, "--state-dir", hub.folder / "restored")
    hours = LeaseHistory(State(folder=hub.folder / "restored")).hours_since(0, "learner")
    assert {name: round(each) for name, each in hours.items()} == {"new": 12, "dead": 2}
