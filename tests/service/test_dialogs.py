"""The pages and dialogs that the journey of a class doesn't pass through."""

import csv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ..rigs.classes import Board, greeted_logins, log_in, slips
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, SECOND
from ..rigs.rosters import CANVAS, workbook


@pytest.mark.browser
def test_an_instructor_changes_a_class_in_its_dialogs(hub, owner, learner):
    owner.create("dialogs", title="Dialogs", syllabus="backwards", instructors=["instructor"])
    page, board = learner.page, Board(learner.page)
    learner.log_in(
        f"{hub.url}services/ach/classes", "instructor", greeted_logins(hub)["instructor"]
    )
    expect(page.get_by_role("button", name="Change my password")).to_be_visible()
    learner.photograph("class-home")
    page.get_by_role("link", name="Dialogs").click()
    expect(page.locator("#ach-nobody")).to_contain_text("Nobody has joined yet")

    settings = board.open("Settings")
    settings.get_by_label("Syllabus").select_option(label="Compose my own…")
    settings.get_by_role("button", name="Move Scaling down").click()
    settings.get_by_label("Hold solutions").check()
    learner.photograph("class-settings")
    board.confirm()
    assert [each["path"] for each in owner("GET", "/dialogs/board")["lessons"]] == [LESSON, SECOND]

    pasted = "Tunnus,Ryhmä\nkim,a1\nlee,b2\n,c3\nkim,d<b>4"
    board.open("Roster").get_by_label("User names").fill(pasted)
    expect(board.dialog).to_contain_text("Which column holds the user names")
    board.dialog.locator("[name=accept]").click()
    expect(board.dialog).to_contain_text("Settle the roster first")
    learner.photograph("class-roster-question")
    board.dialog.get_by_label("Column to take").select_option(label="1: Tunnus")
    expect(board.dialog).to_contain_text('Is "Tunnus" a heading')
    board.dialog.get_by_label("Headings").select_option("1")
    enrolled = board.dialog.get_by_label("2 learners will be enrolled").get_by_role("listitem")
    expect(enrolled).to_have_text(["kim", "lee"])
    expect(board.dialog.get_by_label("2 left out")).to_contain_text(
        "d<b>4) is left out: it repeats"
    )
    expect(board.dialog.get_by_role("alert")).to_be_hidden()
    learner.photograph("class-roster-preview")
    board.confirm()
    board.row("kim").get_by_role("checkbox").check()
    board.open("Solutions").get_by_label("Adding vectors").check()
    board.confirm()
    assert [row["released"] for row in owner.rows("dialogs").values()] == [[LESSON], []]
    board.open("Remove")
    board.confirm()
    expect(board.row("kim")).to_have_count(0)
    take_back = board.open("Roster").get_by_role("button", name="Take back kim")
    board.dialog.get_by_label("User names").fill("kim\nlee")
    expect(board.dialog).to_contain_text("kim is left out: they were removed")
    learner.photograph("class-take-back")
    take_back.click()
    board.shows(kim="Not here")

    page.get_by_role("button", name="lee", exact=True).click()
    page.get_by_role("button", name="Reset their password").click()
    reset = board.dialog.get_by_text("Their password is now").inner_text().split()[-1]
    learner.photograph("class-details")
    assert log_in(hub, "lee", reset).status_code == 302

    page.goto(f"{page.url}/projector")
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    learner.photograph("class-projector")
    owner("PATCH", "/dialogs", link_open=False)
    expect(page.locator("main")).to_contain_text("The link is closed")

    owner("PATCH", "/dialogs", instructors=["owner", "instructor", "assistant"])
    page.goto(f"{hub.url}services/ach/classes/dialogs/slips")
    expect(page.get_by_role("main").locator("section")).to_contain_text("assistant")
    expect(page.get_by_role("main").locator("section")).not_to_contain_text("kim")
    learner.photograph("class-slips-apart")

    owner.create("earlier", hold_solutions=True, roster=["kim"])
    page.goto(f"{hub.url}services/ach/classes/dialogs")
    expect(page.locator("#ach-held")).to_contain_text("(earlier) holds solutions from 1 learner")
    release = board.open("End").get_by_label("Release all solutions")
    expect(release).not_to_be_checked()
    learner.photograph("class-end")
    board.confirm()
    expect(page.get_by_text("It still holds solutions.")).to_be_visible()
    learner.photograph("class-ended-holding")
    board.open("Delete").get_by_label("Type dialogs").fill("dialogs")
    expect(board.dialog).to_contain_text("for 30 days")
    board.confirm()
    expect(page.get_by_text("Kept until")).to_be_visible()
    learner.photograph("class-deleted")
    board.do("Restore")
    board.do("Release solutions")
    expect(page.get_by_text("It still holds solutions.")).to_be_hidden()

    page.goto(f"{hub.url}services/ach/new")
    sheets = workbook(Notes=[["Room 4"]], Class=csv.reader(CANVAS.splitlines()))
    file = {"name": "list.xlsx", "mimeType": "application/zip", "buffer": sheets}
    page.get_by_label("Or a file").set_input_files(file)
    expect(page.get_by_label("Only the roster may join")).to_be_checked()
    page.get_by_label("Sheet").select_option("Class")
    expect(page.get_by_label("2 left out")).to_contain_text("Student, Test")
    page.get_by_label("Short name").fill("sheets")
    learner.photograph("class-new-roster")
    page.get_by_role("button", name="Create the class").click()
    board.shows(ada="Not here", pobrien="Not here")


@pytest.mark.browser
def test_a_removed_learner_keeps_an_unsaved_line_and_is_logged_out(hub, owner, learner):
    link = owner.create("expelled", roster=["typist"], gpus=0)["join_url"]
    learner.log_in(link, "typist", slips(owner, "expelled")["typist"])
    learner.sees_heading("Adding")
    workspace = Path(hub.server("typist").session["workspace"])
    learner.type_in("TODO", "not yet saved")
    owner("POST", "/expelled/remove", learners=["typist"])
    assert "/hub/login" in learner.page.request.get(f"{hub.url}hub/home").url
    eventually(lambda: "not yet saved" in (workspace / LESSON).read_text())
