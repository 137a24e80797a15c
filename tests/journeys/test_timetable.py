"""A timetable in the browser: the lecturer's tab, and a learner's dates and receipts in Lab."""

import pytest
from playwright.sync_api import expect

from ach_hub.base.state import State
from ach_hub.classes.hand_ins import HandIns
from ach_hub.classes.store import ClassStore

from ..rigs.browser import chromium
from ..rigs.classes import Board, Caller
from ..rigs.clock import MovedClock
from ..rigs.command import ach_hub, as_json
from ..rigs.hub import Hub
from ..rigs.needs import eventually
from ..rigs.repository import Repository, notebook
from ..rigs.term import lesson, weeks

pytestmark = pytest.mark.slow

ZONE = "America/New_York"
CONFIG = """
c.Classes.declared = {"declared": {
    "tutorial": "term", "timetable": {"time_zone": "Europe/Berlin", "file": "dates.csv"}
}}
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("timetable")


@pytest.fixture(scope="module")
def clock(folder):
    return MovedClock(folder / "offset", ZONE)


@pytest.fixture(scope="module")
def course(folder):
    return Repository(folder / "term", weeks(4))


@pytest.fixture(scope="module")
def hub(folder, clock, course):
    clock.set("2031-02-03 10:00")
    (folder / "dates.csv").write_text("Lesson,Release\nlab02,10 Feb 2031\n")
    with Hub(folder, "--repo", course, "--backend", "local", config=CONFIG + clock.config) as hub:
        yield hub


def test_a_lecturer_dates_a_term_and_a_learner_gets_receipts(hub, clock):
    admin = Caller(hub)
    made = admin.create("term", tutorial="term", roster=["ada", "bo"], instructors=["tess"])
    with chromium() as tess:
        tess.log_in(f"{hub.url}services/ach/classes/term", "tess")
        board = Board(tess.page)
        tab = board.tab("Timetable")
        expect(tab).to_contain_text("This class has no dates")
        tab.get_by_role("button", name="Weekly…").press("Enter")
        typed = {"Release": "3 Feb 2031 9am", "Labs": "2031-02-04 14:00", "Time zone": "new york"}
        for label, text in (typed | {"Deadline": "02/09/2031"}).items():
            board.dialog.get_by_label(label).fill(text)
        tess.page.keyboard.press("Enter")
        expect(board.dialog).to_contain_text("could be 2 September or 9 February")
        board.dialog.get_by_label("Deadline").fill("Sun 9 Feb 2031")
        tess.page.keyboard.press("Enter")
        expect(board.dialog.get_by_label("Deadline of Topic 04")).to_have_value("2031-03-02 23:59")
        board.dialog.get_by_label("Solution of Topic 01").fill("2031-02-11 08:00")
        tess.photograph("timetable-form")
        board.confirm()
        expect(tab.locator("tbody tr", has_text="Held")).to_have_count(3)

        tab.get_by_role("button", name="Extension…").click()
        board.dialog.get_by_label("Learner").fill("bo")
        board.dialog.get_by_label("Until").fill("2031-02-12 17:00")
        board.confirm()
        expect(tab).to_contain_text("bo: Topic 01, until Wed, Feb 12, 2031")

        ada = tess.classmate()
        ada.log_in(made["join_url"], "ada")
        dates = ada.panel.locator("#ach-dates")
        expect(dates).to_contain_text("Due Sun, Feb 9, 11:59")
        expect(ada.panel).not_to_contain_text("Topic 02")
        ada.open("Topic 01")
        ada.type_in("TODO", "early = 1")
        dates.get_by_role("button", name="Hand in now").click()
        expect(dates).to_contain_text("Handed in on time")

        ada.type_in("TODO", "unsaved = 2")  # Lab saves it, as the deadline is near.
        clock.set("2031-02-09 23:57:10")
        expect(ada.changed_tabs).to_have_count(0)
        clock.set("2031-02-10 09:00")
        expect(dates).to_contain_text("Kept at the deadline (counts)")
        expect(ada.panel.locator(".ach-lesson")).to_contain_text(["Topic 01", "Topic 02"])
        dates.get_by_text("Kept at the deadline").click()
        ada.photograph("timetable-lab")
        store = HandIns(State(folder=str(hub.state)))
        early, last = map(store.notebook, store.of_class("term", "ada"))
        assert b"early" in early and b"unsaved" not in early and b"unsaved" in last

        tess.page.bring_to_front()
        expect(tab.get_by_role("link", name="1 on time")).to_be_visible()
        tess.photograph("timetable-tab")
        file = board.download(tab.get_by_role("link", name="As CSV"))
        before = admin("GET", "/term/timetable")["lessons"]
        tab.get_by_role("button", name="From a file…").click()
        board.dialog.get_by_label("File").set_input_files(file)
        board.dialog.get_by_role("button", name="Review…").click()
        expect(board.dialog.get_by_label("Labs of Topic 02")).to_have_value("2031-02-11 14:00")
        board.confirm()
        assert admin("GET", "/term/timetable")["lessons"] == before


def test_an_assistant_gives_extensions_and_changes_no_date(hub):
    admin, helper = Caller(hub), Caller(hub, "helper")
    table = {"time_zone": ZONE, "weekly": {"deadline": "2032-01-05"}}
    admin.create("helped", tutorial="term", roster=["cy"], timetable=table)
    ClassStore(State(folder=str(hub.state))).set("helped", assistants=("helper",))
    extension = {"learners": ["cy"], "lesson": "lab01"}
    assert helper("POST", "/helped/extensions", **extension, until="2032-01-07")["extensions"]
    assert "must end after" in helper.refusal(
        "POST", "/helped/extensions", **extension, until="2032-01-04"
    )
    assert "can still hand in" in admin.refusal("POST", "/helped/solutions", learners=["cy"])
    for method in ("PUT", "DELETE"):
        assert helper.refusal(method, "/helped/timetable", **table).startswith("403")
    assert not helper("POST", "/helped/extensions", **extension, until=None)["extensions"]


def test_a_second_preparation_replaces_only_one_that_it_overlaps(hub):
    admin = Caller(hub)
    admin.create("labs", tutorial="term", gpus=0)
    for at in ("2033-01-03T09:00Z", "2033-01-10T09:00Z", "2033-01-10T10:00Z"):
        plans = admin("PUT", "/labs/preparation", at=at, anyway=True)["preparations"]
    assert [each["at"] - plans[0]["at"] for each in plans] == [0, (7 * 24 + 1) * 3600]
    after = admin("DELETE", f"/labs/preparation?begins={plans[0]['begins']}")
    assert after["preparations"] == [after["preparation"]] == plans[1:]


def test_a_declared_timetable_and_a_lesson_that_is_dated_before_it_is_published(hub, course):
    admin, state = Caller(hub), ("--state-dir", hub.state)
    eventually(lambda: admin.request("GET", "api/classes/declared").ok)
    lessons = as_json("class", "timetable", "declared", *state)["lessons"]
    assert [each["release"] for each in lessons] == [None, "2031-02-10 00:00", None, None]
    course.commit({lesson(5): notebook("# The exam")})
    assert "The exam is new" in admin("GET", "/declared/changes")["warnings"][0]
    (file := hub.folder / "exam.csv").write_text(
        "Lesson,Release\nlab02,2031-02-10\nThe exam,2032-06-01 09:00\n"
    )
    assert "2032-06-01" in ach_hub("class", "timetable", "declared", file, *state).output
    assert not admin("GET", "/declared/changes")["warnings"]
    admin("POST", "/declared/publish")
    assert not admin("GET", "/declared/timetable")["lessons"][-1]["released"]
