"""The pages and dialogs that the journey of a class doesn't pass through."""

import csv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ..rigs.browser import chromium
from ..rigs.classes import Board, greeted_logins, log_in, slips
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, SECOND
from ..rigs.rosters import CANVAS, workbook

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def instructor(hub):
    with chromium() as instructor:
        password = greeted_logins(hub)["instructor"]
        instructor.log_in(f"{hub.url}services/ach/classes", "instructor", password)
        instructor.page.wait_for_url("**/services/ach/classes")
        yield instructor


@pytest.fixture
def page(instructor):
    return instructor.page


@pytest.fixture
def new_board(hub, owner, page):
    """Creates a class, and opens its board."""

    def create(name, **settings):
        owner.create(name, **{"instructors": ["instructor"]} | settings)
        page.goto(f"{hub.url}services/ach/classes/{name}")
        expect(page.locator("#ach-about")).not_to_be_empty()
        return Board(page)

    return create


def test_the_classes_page_leads_to_a_board(hub, owner, instructor, page):
    owner.create("dialogs", title="Dialogs", instructors=["instructor"])
    page.goto(f"{hub.url}services/ach/classes")
    expect(page.get_by_role("button", name="Change my password")).to_be_visible()
    instructor.photograph("class-home")
    page.get_by_role("link", name="Dialogs").click()
    expect(page.get_by_role("heading", name="Before class")).to_be_visible()
    instructor.photograph("class-empty")
    expect(Board(page).tab("Learners")).to_contain_text("Nobody has joined yet")


def test_the_settings_reorder_a_syllabus_and_hold_solutions(new_board, owner, instructor):
    board = new_board("reordered", syllabus="backwards")
    settings = board.open("Settings")
    settings.get_by_label("Syllabus").select_option(label="Compose my own…")
    settings.get_by_role("button", name="Move Scaling down").click()
    settings.get_by_label("Hold solutions").check()
    instructor.photograph("class-settings")
    board.confirm()
    changed = owner("GET", "/reordered/board")
    assert [each["path"] for each in changed["lessons"]] == [LESSON, SECOND]
    assert changed["hold_solutions"]


def test_an_unclear_roster_is_settled_in_its_preview(new_board, instructor):
    board = new_board("unclear")
    pasted = "Tunnus,Ryhmä\nkim,a1\nlee,b2\n,c3\nkim,d<b>4"
    board.open("Roster").get_by_label("User names").fill(pasted)
    expect(board.dialog).to_contain_text("Which column holds the user names")
    board.dialog.locator("[name=accept]").click()
    expect(board.dialog).to_contain_text("Settle the roster first")
    instructor.photograph("class-roster-question")
    board.dialog.get_by_label("Column to take").select_option(label="1: Tunnus")
    expect(board.dialog).to_contain_text('Is "Tunnus" a heading')
    board.dialog.get_by_label("Headings").select_option("1")
    enrolled = board.dialog.get_by_label("2 learners will be enrolled").get_by_role("listitem")
    expect(enrolled).to_have_text(["kim", "lee"])
    left_out = board.dialog.get_by_label("2 left out")
    expect(left_out).to_contain_text("d<b>4) is left out: it repeats")
    expect(board.dialog.get_by_role("alert")).to_be_hidden()
    instructor.photograph("class-roster-preview")
    board.confirm()
    board.shows(kim="Not here", lee="Not here")


def test_a_solution_is_released_to_the_selected_learner_alone(new_board, owner):
    board = new_board("favoured", roster=["ike", "jo"], hold_solutions=True)
    board.row("ike").get_by_role("checkbox").check()
    board.open("Solutions").get_by_label("Adding vectors").check()
    board.confirm()
    assert [row["released"] for row in owner.rows("favoured").values()] == [[LESSON], []]


def test_a_removed_learner_is_left_out_of_a_roster_until_taken_back(new_board, instructor):
    board = new_board("forgiving", roster=["max", "ned"])
    board.row("max").get_by_role("checkbox").check()
    board.open("Remove")
    board.confirm()
    expect(board.row("max")).to_have_count(0)
    take_back = board.open("Roster").get_by_role("button", name="Take back max")
    board.dialog.get_by_label("User names").fill("max\nned")
    expect(board.dialog).to_contain_text("max is left out: they were removed")
    instructor.photograph("class-take-back")
    take_back.click()
    board.shows(max="Not here")


def test_a_learners_password_is_reset_from_their_details(new_board, hub, instructor, page):
    board = new_board("forgetful")
    board.open("Roster").get_by_label("User names").fill("ola")
    board.confirm()
    page.get_by_role("button", name="ola", exact=True).click()
    page.get_by_role("button", name="Reset their password").click()
    reset = board.dialog.get_by_text("Their password is now").inner_text().split()[-1]
    instructor.photograph("class-details")
    assert log_in(hub, "ola", reset).status_code == 302


def test_the_projector_fits_the_screen_and_follows_the_link(new_board, owner, instructor, page):
    new_board("projected")
    page.goto(f"{page.url}/projector")
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    instructor.photograph("class-projector")
    owner("PATCH", "/projected", link_open=False)
    expect(page.locator("main")).to_contain_text("The link is closed")


def test_an_assistants_slip_stands_apart_from_the_learners(new_board, owner, instructor, page):
    new_board("assisted", roster=["pia"])
    owner("PATCH", "/assisted", instructors=["owner", "instructor", "assistant"])
    page.goto(f"{page.url}/slips")
    expect(page.get_by_role("main").locator("section")).to_contain_text("assistant")
    expect(page.get_by_role("main").locator("section")).not_to_contain_text("pia")
    instructor.photograph("class-slips-apart")


def test_the_board_names_another_class_that_holds_solutions(new_board, owner, page):
    owner.create("earlier", hold_solutions=True, roster=["quinn"])
    new_board("later", roster=["quinn"])
    expect(page.locator("#ach-held")).to_contain_text(
        "(earlier) holds solutions or lessons from 1 learner"
    )


def test_a_hold_outlasts_ending_and_restoring_until_it_is_released(new_board, instructor, page):
    board = new_board("restored", hold_solutions=True)
    expect(board.open("End").get_by_label("Release all solutions")).not_to_be_checked()
    instructor.photograph("class-end")
    board.confirm()
    expect(page.get_by_text("It still holds solutions.")).to_be_visible()
    instructor.photograph("class-ended-holding")
    board.open("Delete").get_by_label("Type restored").fill("restored")
    expect(board.dialog).to_contain_text("for 30 days")
    board.confirm()
    deleted = page.locator("[data-deleted=restored]")
    expect(deleted.get_by_text("Kept until")).to_be_visible()
    instructor.photograph("class-deleted")
    deleted.get_by_role("button", name="Restore").click()
    board.confirm()
    board.do("Release solutions")
    expect(page.get_by_text("It still holds solutions.")).to_be_hidden()


def test_a_new_class_takes_its_roster_from_one_sheet_of_a_workbook(hub, instructor, page):
    page.goto(f"{hub.url}services/ach/new")
    sheets = workbook(Notes=[["Room 4"]], Class=csv.reader(CANVAS.splitlines()))
    file = {"name": "list.xlsx", "mimeType": "application/zip", "buffer": sheets}
    page.get_by_label("Or a file").set_input_files(file)
    expect(page.get_by_label("Only the roster may join")).to_be_checked()
    page.get_by_label("Sheet").select_option("Class")
    expect(page.get_by_label("2 left out")).to_contain_text("Student, Test")
    page.get_by_label("Short name").fill("sheets")
    instructor.photograph("class-new-roster")
    page.get_by_role("button", name="Create the class").click()
    Board(page).shows(ada="Not here", pobrien="Not here")


def test_a_removed_learner_keeps_an_unsaved_line_and_is_logged_out(hub, owner, instructor):
    learner = instructor.classmate()
    link = owner.create("expelled", roster=["typist"], gpus=0)["join_url"]
    learner.log_in(link, "typist", slips(owner, "expelled")["typist"])
    learner.sees_heading("Adding")
    workspace = Path(hub.server("typist").session["workspace"])
    learner.type_in("TODO", "not yet saved")
    owner("POST", "/expelled/remove", learners=["typist"])
    assert "/hub/login" in learner.page.request.get(f"{hub.url}hub/home").url
    eventually(lambda: "not yet saved" in (workspace / LESSON).read_text())


def test_a_learner_changes_their_own_password(hub, owner, instructor):
    owner.create("private", roster=["rue"])
    password, learner = slips(owner, "private")["rue"], instructor.classmate()
    learner.log_in(f"{hub.url}services/ach/classes", "rue", password)
    learner.page.wait_for_url("**/services/ach/classes")
    learner.page.get_by_role("button", name="Change my password").click()
    learner.page.get_by_label("Present password").fill(password)
    learner.page.get_by_label("New password").fill("a longer one of my own")
    Board(learner.page).confirm()
    assert log_in(hub, "rue", "a longer one of my own").status_code == 302
