"""The board's first tab, with a real answer key, a learner in Lab, and 120 classmates on record."""

import csv
import re

import pytest
from playwright.sync_api import expect

from ach_hub.base.state import State
from ach_hub.classes.store import ClassStore
from ach_hub.exercises.model import Result
from ach_hub.exercises.results import ResultStore

from ..rigs.browser import chromium
from ..rigs.classes import Board, Caller
from ..rigs.hub import Hub
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, SOLUTION, Repository, course, notebook

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)>"
CLASSMATES = [f"pupil-{n:03}" for n in range(120)]
BUSY_FRAME = """
if (window !== top) {
  const whenIdle = requestIdleCallback, free = new Promise(resolve => (window.setFree = resolve));
  window.requestIdleCallback = (...given) => void free.then(() => whenIdle(...given));
}"""
shared = pytest.fixture(scope="module")


def lesson(total, squares):
    reading = [f"## Reading {n}" for n in range(30)]  # It puts the second exercise out of sight.
    first = ["# Adding", "## Total", total, "print(total)"]
    return notebook(*first, *reading, "## Squares", squares, "print(squares)")


@shared
def hub(tmp_path_factory):
    folder = tmp_path_factory.mktemp("board")
    files = {
        LESSON: lesson("total = ...  # TODO: add", "squares = ...  # TODO: square"),
        SOLUTION: lesson("total = sum(range(5))", "squares = [n * n for n in range(5)]"),
    }
    arguments = ("--repo", Repository(folder / "courses", course() | files), "--backend", "local")
    with Hub(folder / "hub", *arguments, config="c.Exercises.enabled = True") as hub:
        yield hub


@shared
def admin(hub):
    admin = Caller(hub)
    admin.create("room", syllabus="short__1_hour", gpus=0, instructors=["instructor"])
    return admin


@shared
def instructor(hub, admin):
    with chromium() as instructor:
        instructor.page.on("dialog", lambda alert: pytest.fail(f"Text was run: {alert.message}"))
        instructor.log_in(f"{hub.url}services/ach/classes/room", "instructor")
        yield instructor


@shared
def page(instructor):
    return instructor.page


@shared
def board(page):
    return Board(page)


@shared
def ada(admin, instructor):
    """She has the first exercise right, and the second wrong."""
    ada = instructor.classmate()
    ada.log_in(admin("GET", "/room")["join_url"], "ada")
    ada.sees_heading("Short")
    ada.open("Adding")
    eventually(lambda: admin("GET", "/room/board")["lessons"][0]["key"] is None, 120)
    ada.run("TODO: add", "total = 10")
    ada.run("TODO: square", "squares = [0, 1]")
    return ada


@shared
def record(hub, admin):
    """Enrols the classmates. It returns a function that stores a result in the first exercise."""
    state = State(folder=str(hub.state))
    ClassStore(state).enrol("room", CLASSMATES, joined=True)
    first = admin("GET", "/room/board")["lessons"][0]["exercises"][0]["id"]
    return lambda user, **result: ResultStore(state).record(
        "room", user, LESSON, {first: Result(**result)}
    )


def test_the_grid_follows_a_learners_answers(ada, admin, board, instructor, page):
    expect(board.square("ada", 0)).to_have_accessible_name("Right")
    expect(board.square("ada", 1)).to_have_accessible_name("Not yet")
    reason = admin("GET", "/room/results/ada")["results"][1]["reason"]
    expect(page.locator("#ach-hardest")).to_contain_text(re.compile("Most are stuck.*1.2 Squares"))
    expect(page.locator("#ach-hardest")).to_contain_text(f"1 × {reason.replace('`', '')}")
    expect(page.get_by_text("Nobody needs help right now")).to_be_visible()
    for length in (3, 4):
        ada.run("TODO: square", f"squares = [0] * {length}")
    expect(board.queue).to_have_text([re.compile("ada.*Stuck.*Squares.*3 tries")])
    instructor.photograph("board-few")


def test_a_square_leads_to_the_learners_cell_by_a_visit(ada, admin, board, page):
    board.square("ada", 1).click()
    expect(board.dialog).to_contain_text("ada can see that you have access")
    assert admin.rows("room")["ada"]["visitors"] == []
    page.context.add_init_script(BUSY_FRAME)
    with page.context.expect_page() as opened:
        board.confirm()
    # The browser has no idle time to add the cell in, until Lab has given up waiting for it.
    opened.value.wait_for_event("console", lambda x: re.match("Element .* not found", x.text))
    frame = opened.value.frame_locator("iframe[sandbox]")
    frame.locator("body").evaluate("() => setFree()")
    cell = frame.locator(".jp-CodeCell.jp-mod-active", has_text="TODO: square")
    expect(cell).to_be_in_viewport()
    assert opened.value.evaluate("opener") is None
    expect(ada.panel).to_contain_text("instructor can see and use your server")
    opened.value.close()
    expect(board.queue).to_contain_text("Being helped")
    page.get_by_role("button", name="Done helping ada").click()
    expect(ada.panel).not_to_contain_text("can see and use your server")


def test_a_visit_to_a_lesson_that_the_learner_lacks_is_refused(ada, hub, admin):
    refusal = Caller(hub, "instructor").refusal("POST", "/room/visits/ada", lesson="../../x")
    assert refusal.startswith("409 ada doesn't have that lesson")
    assert admin.rows("room")["ada"]["visitors"] == []


def test_the_grid_works_by_keyboard_and_keeps_its_place(ada, record, board, page):
    expect(page.locator("#ach-room-pager")).to_contain_text("1–100 of 121")
    board.square("ada", 1).click()
    expect(board.dialog).to_be_visible()
    for key in ("Escape", *["PageDown"] * 4, "ArrowDown", "ArrowLeft"):
        page.keyboard.press(key)
    square, frame = board.square("pupil-040", 0), page.locator("#ach-has-exercises .ach-scroll")
    expect(square).to_be_focused()
    scrolled = frame.evaluate("frame => frame.scrollTop")
    record("pupil-040", verdict="wrong", reason=MARKUP)
    expect(square).to_have_accessible_name("Not yet")
    expect(square).to_be_focused()
    assert frame.evaluate("frame => frame.scrollTop") == scrolled > 0
    page.keyboard.press("Enter")
    expect(board.dialog).to_contain_text(MARKUP)
    expect(board.dialog).to_contain_text("while their server is running")
    page.keyboard.press("Escape")


def test_a_learner_on_a_later_page_is_found_by_name(record, board, page):
    search = board.tab("Room").get_by_label("Find a learner")
    search.fill("PUPIL-119")
    expect(page.locator("#ach-exercises tbody th")).to_have_text(["pupil-119"])
    search.fill("")
    board.tab("Learners").get_by_label("Select all").check()
    expect(page.locator("#ach-audience")).to_have_text(re.compile(r"For 12\d learners"))


def test_the_focus_follows_a_learner_whom_others_pass_in_the_queue(record, hub, board, page):
    store, names = ClassStore(State(folder=str(hub.state))), CLASSMATES[:6]
    store.set_members("room", names[-1:], hand=2)
    lower = board.tab("Room").get_by_role("button", name=f"Lower hand of {names[-1]}")
    lower.focus()
    store.set_members("room", names[:-1], hand=1)
    expect(board.queue.locator(".ach-name")).to_have_text([*names[:4], names[-1]])
    expect(lower).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Help next")).to_be_focused()
    page.get_by_role("button", name="Show all").click()
    expect(board.queue.nth(4)).to_contain_text(names[4])


def test_the_projector_is_told_nothing_of_who_is_stuck(ada, hub, page):
    with page.context.new_page() as other:
        with other.expect_response("**/api/classes/**") as response:
            other.goto(f"{hub.url}services/ach/classes/room/projector")
        expect(other.locator("#ach-count")).to_contain_text("joined")
        assert "ada" not in other.locator("main").inner_text()
        assert not re.search('"(queue|results|hand|progress)"', response.value.text())


def test_the_results_are_downloaded_from_the_board_and_by_command(ada, hub, board, tmp_path):
    expect(board.square("ada", 1)).to_have_accessible_name("Not yet")
    downloaded = board.download(board.control("Exercise results as CSV")).read_text("utf-8-sig")
    rows = [row for row in csv.DictReader(downloaded.splitlines()) if row["learner"] == "ada"]
    assert [(x["title"], x["verdict"]) for x in rows] == [("Total", "right"), ("Squares", "wrong")]
    hub.run("class", "results", "room", "-o", tmp_path / "r.csv", "--state-dir", hub.state)
    assert (tmp_path / "r.csv").read_text("utf-8-sig") == downloaded
