"""A term's people: staff, the registrar's lists, one learner's data, and next year's copy."""

import zipfile

import pytest
from playwright.sync_api import expect

from ..rigs.classes import Board, Caller, names
from ..rigs.command import ach_hub, as_json
from ..rigs.needs import eventually
from ..rigs.repository import LESSON

FIRST = "Username,Full name,Section\nalias,Rea L,Mon\nnia,Nia <b>N</b>,Tue\nomar,Omar O,Tue"
SECOND = "Username;First name;Last name;Group\nREAL;Rea;L;Mon\nnia;Nia;Married;Mon\npia;Pia;P;Tue"


def particulars(class_):
    return {each["name"]: (each["full_name"], each["section"]) for each in class_["learners"]}


def test_a_new_list_is_shown_before_it_is_applied(hub, owner, tmp_path):
    class_ = owner.create("registrar", roster=FIRST, roster_only=False)
    assert particulars(class_)["real"] == ("Rea L", "Mon")
    Caller(hub, "visitor").join(class_)
    (file := tmp_path / "list.csv").write_text(SECOND)
    command = ["class", "roster", "registrar", file, "--state-dir", hub.state]
    found = as_json(*command, "--preview")
    assert [found[kind] for kind in ("added", "dropped", "changed")] == [["pia"], ["omar"], ["nia"]]
    assert names(owner("GET", "/registrar")) == ["nia", "omar", "real", "visitor"]
    after = as_json(*command, "--drop")
    assert (names(after), after["removed"]) == (["nia", "pia", "real", "visitor"], ["omar"])
    # A list with no other columns keeps the names, and nobody on a list is dropped.
    after = owner("POST", "/registrar/roster", roster=["alias", "nia"], drop=["real"])
    assert particulars(after)["nia"] == ("Nia Married", "Mon") and "real" in names(after)


def test_an_assistant_is_no_owner_and_goes_when_dismissed(hub, owner):
    owner.create("staffed", assistants=["Helper", "owner"])
    helper = Caller(hub, "helper")
    assert helper("GET", "/staffed/board")["assistants"] == ["helper"]
    assert "Ask an owner" in helper.refusal("PATCH", "/staffed", instructors=["helper"])
    owner.join(owner("GET", "/staffed"))
    assert "Ask an owner" in helper.refusal("POST", "/staffed/visits/owner")
    as_json("class", "set", "staffed", "--assistant", "", "--state-dir", hub.state)
    assert helper.refusal("GET", "/staffed").startswith("403")


def test_a_copy_has_the_dates_a_year_on_and_nobody_in_it(hub, owner):
    owner.create("this-year", roster=["una"], assistants=["aide"], hold_solutions=True)
    dates = [{"lesson": LESSON, "release": "2031-10-20T09:00", "deadline": "2031-10-27T17:00"}]
    owner("PUT", "/this-year/timetable", time_zone="Europe/Berlin", lessons=dates)
    owner("POST", "/this-year/solutions")
    old = owner("PATCH", "/this-year", ended=True)
    new = as_json("class", "copy", "this-year", "next-year", "--state-dir", hub.state)
    assert (names(new), new["assistants"], new["ended"]) == ([], [], False)
    assert (new["commit"], new["instructors"]) == (old["commit"], ["owner"])
    assert new["code"] != old["code"] and not new["roster_only"]
    assert owner("GET", "/next-year/board")["lessons"][0]["held"]
    table = owner.request("GET", "api/classes/next-year/timetable.csv").text
    assert "2032-10-18 09:00" in table and "2032-10-25 17:00" in table
    owner("PATCH", "/next-year", ended=True, hold_solutions=False)
    for name in ("this-year", "next-year"):
        owner.erase(name)


def test_a_copy_of_a_workshop_has_no_time_zone_and_no_marks_until_a_deadline(owner):
    owner.create("one-day")
    owner("POST", "/one-day/copy", name="another-day")
    assert owner("GET", "/another-day/timetable")["time_zone"] is None
    assert not owner("GET", "/another-day/board")["has_marks"]
    dates = [{"lesson": LESSON, "deadline": "2031-10-27T17:00"}]
    owner("PUT", "/another-day/timetable", time_zone="UTC", lessons=dates)
    assert owner("GET", "/another-day/board")["has_marks"]


def traces_of(hub, word):
    """The files in the state folder that have the word, in their name or their bytes."""
    files = [file for file in hub.state.rglob("*") if not file.name.startswith("jupyterhub.sqlite")]
    return [x for x in files if word in x.name or x.is_file() and word.encode() in x.read_bytes()]


def test_one_learner_is_exported_and_erased(hub, owner, tmp_path):
    for name in ("erasing", "erasing-too"):
        owner.create(name, roster="Username,Name\nzebedee,Zebedee Z\nstayer,S", gpus=0)
    for options, text in [({"class": "erasing"}, "in class"), ({"tutorial": "waves"}, "alone")]:
        server = hub.server("zebedee").start(gpus=0, **options)
        server.write("notes.txt", f"zebedee {text}".encode())
        server.shell("echo zebedee > ~/diary")
        if "class" in options:
            server.stop()
    owner("POST", "/erasing/messages", text="Hello", learners=["zebedee"])
    state = ("--state-dir", hub.state)
    assert ach_hub("export-user", "zebedee", tmp_path / "all.zip", *state).exit_code == 0
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        notes = {archive.read(x) for x in archive.namelist() if x.endswith("/notes.txt")}
        assert notes == {b"zebedee in class", b"zebedee alone"}
        assert {"self-study/home/diary", "class erasing/home/diary"} <= {*archive.namelist()}
        records = archive.read("class erasing/records.json").decode()
        assert "Zebedee Z" in records and "Hello" in records and "stayer" not in records

    owner("POST", "/erasing-too/remove", learners=["zebedee"])
    assert "for good" in owner.refusal("DELETE", "/erasing-too/learners/zebedee")
    assert owner("DELETE", "/erasing-too/learners/zebedee", confirm="zebedee")["removed"] == []
    assert "owns" in ach_hub("erase-user", "owner", "--confirm", "owner", *state).stderr
    assert traces_of(hub, "zebedee")
    result = ach_hub("erase-user", "zebedee", "--confirm", "zebedee", *state)
    assert result.exit_code == 0, result.stderr
    assert traces_of(hub, "zebedee") == traces_of(hub, "Zebedee") == []
    assert hub.request("GET", "hub/api/users/zebedee").status_code == 404
    assert names(owner("GET", "/erasing")) == ["stayer"]


@pytest.mark.slow
@pytest.mark.browser
def test_people_on_the_board(hub, owner, learner):
    class_ = owner.create("sections", roster=FIRST, assistants=["tutor"])
    for name in ("nia", "real"):
        Caller(hub, name).join(class_)
    logins = {
        x["name"]: x["password"]
        for x in as_json("login", "owner", "tutor", "--state-dir", hub.state)["logins"]
    }
    url, page = f"{hub.url}services/ach/classes/sections", learner.page
    try:
        learner.log_in(url, "owner", logins["owner"])
        board = Board(page)
        board.shows(nia="Nia <b>N</b>")
        marks = page.locator("#ach-tabs [href='#marks']")
        expect(marks).to_be_hidden()
        dates = [{"lesson": LESSON, "deadline": "2031-10-27T17:00"}]
        admin = Caller(hub)
        admin("PUT", "/sections/timetable", time_zone="UTC", lessons=dates)
        extension = {"learners": ["nia", "real"], "lesson": LESSON, "until": "2031-10-29"}
        admin("POST", "/sections/extensions", **extension)
        expect(marks).to_be_visible()
        extended = board.tab("Timetable").locator("#ach-extensions strong")
        expect(extended).to_have_text(["nia", "real"])
        page.locator("#ach-section").select_option("Tue")
        expect(extended).to_have_text(["nia"])
        expect(board.tab("Learners").locator("tbody tr")).to_have_count(2)
        expect(page.locator("#ach-audience")).to_have_text("For the section Tue:")
        learner.photograph("sections")
        board.open("Roster").locator("[name=roster]").fill(SECOND)
        expect(board.dialog.get_by_label("1 learner not on this list")).to_have_text("omar")
        board.dialog.get_by_label("Remove them").check()
        learner.photograph("new-list")
        board.confirm()
        board.open("Roster")
        exported = board.download(board.dialog.get_by_label("Export all about omar"))
        assert "class sections/records.json" in zipfile.ZipFile(exported).namelist()
        board.dialog.get_by_label("Erase omar").click()
        board.dialog.locator("[name=confirm]").fill("omar")
        board.confirm()
        board.open("Copy for another term").get_by_label("Name of the copy").fill("sections-2")
        learner.photograph("copy")
        board.dialog.locator("[name=accept]").click()
        eventually(lambda: page.wait_for_timeout(100) or page.url.endswith("sections-2"))

        tutor = learner.classmate()
        tutor.log_in(url, "tutor", logins["tutor"])
        Board(tutor.page).shows(pia="Pia P")
        for label in ("Roster…", "Logins"):
            expect(tutor.page.get_by_text(label, exact=True)).to_be_hidden()
        tutor.page.get_by_role("button", name="Manage").click()
        tutor.photograph("assistant")
    finally:
        owner.token = Caller(hub, "owner").token  # A new password has revoked it.
