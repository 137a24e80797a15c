"""A Lab tab that is left open while its server stops, or gives way to another workspace."""

import io
import re
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ..rigs.backends import slowly_on_each
from ..rigs.browser import Learner
from ..rigs.classes import Caller
from ..rigs.labs import OLDER_LABS, config_for_lab
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, adding

pytestmark = pytest.mark.browser

# Headless Chromium hides no tab.
SET_VISIBILITY = """value => {
  Object.defineProperty(document, "visibilityState", {value, configurable: true});
  document.dispatchEvent(new Event("visibilitychange"));
}"""


def lesson_of(server):
    """The file, which can still be read when the server has stopped."""
    return Path(server.session["workspace"], LESSON)


def new_tab(learner):
    return Learner(learner.page.context.new_page())


@pytest.mark.parametrize("lab", [pytest.param("", id="installed"), OLDER_LABS[0], OLDER_LABS[3]])
def test_a_switch_saves_the_old_tab_to_its_own_workspace_and_no_other(
    repository, run_hub, learner, lab
):
    hub = run_hub(repository, "local", config=lab and config_for_lab(lab))
    link, ada = Caller(hub).create("switched")["join_url"], hub.server("ada")
    Caller(hub, "ada").join(Caller(hub)("GET", "/switched"))
    ada.start(**{"class": "switched"}).answer(LESSON, "in_class = 1")
    in_class = lesson_of(ada)
    ada.stop()
    learner.log_in(f"{hub.url}hub/spawn?opt-tutorial=vectors", "ada")
    learner.type_in("TODO", "alone = 1")
    alone, before = lesson_of(ada), in_class.read_bytes()

    second = new_tab(learner)
    second.page.goto(link)
    second.page.get_by_role("button", name="Stop and join the class").click()
    expect(learner.dialog).to_contain_text("You stopped it in another tab, to switch")
    expect(second.notebook).to_contain_text("in_class = 1")
    assert "alone = 1" in alone.read_text()
    expect(learner.dialog).to_contain_text("Your server has another workspace now")
    expect(learner.dialog).to_contain_text("All your work is saved.")

    learner.dialog.get_by_role("button", name="Stay here").click()
    learner.notebook.get_by_text("alone = 1").click()
    learner.page.keyboard.press("End")
    learner.page.keyboard.insert_text("234")
    learner.page.keyboard.press("Control+s")
    expect(learner.dialog).to_contain_text("01__adding.ipynb are kept in this browser")
    learner.photograph("another-workspace")
    assert in_class.read_bytes() == before

    learner.dialog.get_by_role("button", name="Switch back").click()
    learner.page.get_by_role("button", name="Stop and switch").click()
    eventually(lambda: "alone = 1234" in alone.read_text())
    expect(learner.notebook).to_contain_text("alone = 1234")
    assert [file.name for file in alone.parent.glob("*.ipynb")] == [alone.name]
    assert in_class.read_bytes() == before


@pytest.mark.slow
def test_text_from_a_server_that_died_waits_for_its_own_workspace(repository, run_hub, learner):
    hub = run_hub(repository, "local")
    learner.log_in(f"{hub.url}hub/spawn?opt-tutorial=vectors&opt-syllabus=backwards", "bo")
    learner.sees_heading("Back & Forth")
    learner.open("Adding")
    learner.type_in("TODO", "unsaved = 1")
    bo = hub.server("bo")
    own = lesson_of(bo)
    (process,) = [x for x in hub.descendants("boot.py") if x.environ()["JUPYTERHUB_USER"] == "bo"]
    process.kill()
    expect(learner.dialog).to_contain_text("Your server has stopped")
    expect(learner.dialog).to_contain_text("01__adding.ipynb are kept in this browser")
    eventually(lambda: not bo.is_active)

    second = new_tab(learner)
    second.page.goto(f"{hub.url}hub/spawn?opt-tutorial=waves")
    second.sees_heading("Sine")
    expect(learner.dialog).to_contain_text("This tab belongs to Vectors")
    assert not lesson_of(bo).exists()
    learner.page.on("dialog", lambda question: question.accept())
    learner.page.goto("about:blank")
    bo.stop()
    second.dialog.get_by_text("You or an admin stopped it").wait_for()
    second.page.goto(f"{hub.url}hub/spawn?opt-tutorial=vectors")
    expect(second.notebook).to_contain_text("unsaved = 1")
    assert "unsaved = 1" in own.read_text()


@slowly_on_each
def test_an_instructors_stops_save_first_and_say_why(backend, repository, run_hub, learner):
    hub = run_hub(repository, backend)
    teacher, cy = Caller(hub), hub.server("cy")
    learner.log_in(teacher.create("stopped", syllabus="backwards")["join_url"], "cy")
    learner.sees_heading("Back & Forth")
    learner.open("Adding")
    learner.type_in("TODO", "first = 1")
    teacher("POST", "/stopped/stop")
    expect(learner.dialog).to_contain_text("Your instructor stopped it.All your work is saved.")
    learner.photograph("stopped")
    eventually(lambda: not cy.is_active)
    with learner.page.expect_navigation(url=re.compile("/lab")):
        learner.dialog.get_by_role("button", name="Start again").click()
    learner.type_in("first = 1", "second = 2")
    assert cy.session["class"] == "stopped"

    with learner.page.expect_navigation():
        teacher("POST", "/stopped/restart")
        expect(learner.dialog).to_contain_text("Your instructor is restarting it.")
    learner.type_in("second = 2", "third = 3")
    teacher("PATCH", "/stopped", ended=True)
    expect(learner.dialog).to_contain_text("Your instructor has ended the class.")
    eventually(lambda: not cy.is_active)
    work = zipfile.ZipFile(
        io.BytesIO(teacher.request("GET", "api/classes/stopped/work.zip").content)
    )
    (lesson,) = [
        name for name in work.namelist() if "basics/01__adding" in name and "/." not in name
    ]
    assert all(line in work.read(lesson) for line in (b"first = 1", b"second = 2", b"third = 3"))


@pytest.mark.slow
def test_a_hidden_tab_outlasts_the_hub_and_hands_in_a_draft_only_once(repository, run_hub, learner):
    hub = run_hub(repository, "local")
    learner.log_in(f"{hub.url}hub/spawn?opt-tutorial=vectors", "ada")
    learner.type_in("TODO", "first = 1")
    ada, page = hub.server("ada"), learner.page
    lesson = lesson_of(ada)
    page.evaluate(SET_VISIBILITY, "hidden")
    hub.halt()
    hub.start()
    eventually(lambda: page.wait_for_timeout(100) or opened_sockets(hub) == 2)
    ada.stop()
    expect(learner.dialog).to_contain_text("You or an admin stopped it")
    assert "first = 1" in lesson.read_text()

    learner.dialog.get_by_role("button", name="Stay here").click()
    learner.notebook.get_by_text("first = 1").click()
    page.keyboard.press("End")
    page.keyboard.insert_text("23")
    second = new_tab(learner)
    second.page.goto(f"{hub.url}hub/spawn?opt-tutorial=vectors")
    second.type_in("first = 123", "later = 2")
    second.save()
    with page.expect_navigation():
        page.evaluate(SET_VISIBILITY, "visible")
    expect(learner.notebook).to_contain_text("later = 2")
    assert [file.name for file in lesson.parent.glob("*.ipynb")] == [lesson.name]


@pytest.mark.slow
def test_messages_go_when_their_cause_does(repository, run_hub, learner):
    config = "c.Reclaim.idle_timeout = 160"  # It warns after half of that.
    hub, page = run_hub(repository, "local", config=config), learner.page
    learner.log_in(f"{hub.url}hub/spawn?opt-tutorial=vectors", "ada")
    learner.type_in("TODO", "first = 1")
    lesson = lesson_of(ada := hub.server("ada"))
    expect(page.locator("#react-toastify-container")).to_be_attached()
    expect(learner.toasts).to_have_count(0)
    hub.halt()
    expect(learner.toasts.filter(has_text="can't be reached")).to_be_visible()
    page.keyboard.press("Control+s")
    expect(learner.dialog).to_contain_text("File Save Error")
    hub.start()
    expect(learner.dialog).to_have_count(0)
    expect(learner.toasts.filter(has_text="can't be reached")).to_have_count(0)
    eventually(lambda: "first = 1" in lesson.read_text())

    repository.commit({LESSON: adding("fixed")})
    expect(learner.panel).to_contain_text("The lessons have an update", timeout=120_000)
    expect(learner.toasts.filter(has_text="will stop")).to_be_visible(timeout=120_000)
    page.evaluate(SET_VISIBILITY, "hidden")  # Its polls rest.
    ada.stop()
    expect(learner.dialog).to_contain_text("Your server has stopped")
    expect(learner.toasts).to_have_count(0)
    expect(learner.panel).not_to_contain_text("The lessons have an update")


def opened_sockets(hub):
    (log,) = (hub.state / "logs").glob("ada-*.log")
    return len(re.findall(r"101 GET \S+/ach/api/tab", log.read_text()))
