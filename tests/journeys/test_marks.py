"""Hand-ins are marked by the hub, read and returned by an assistant, and seen in Lab."""

import subprocess
import sys
import time
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from ach_hub.classes.hand_ins import HandIn
from ach_hub.classroom.classroom import Classroom

from ..rigs.browser import chromium
from ..rigs.checks import CHECKS_ON
from ..rigs.classes import Board, Caller
from ..rigs.hand_ins import unruly_files
from ..rigs.hub import Hub
from ..rigs.keys import SECRET, SOLVED, SQUARES, TODO, course_with_exercises, squares
from ..rigs.needs import eventually
from ..rigs.repository import Repository

pytestmark = [pytest.mark.browser, pytest.mark.slow]

ANSWERS = [SOLVED[0], "total = 7", "import a_missing_package\nlargest = 5"]


@pytest.mark.timeout(900)
def test_from_hand_ins_to_returned_marks_and_an_export(tmp_path):
    courses = Repository(tmp_path / "courses", course_with_exercises())
    (folder := tmp_path / "hub").mkdir()
    options = "--repo", courses, "--backend", "local"
    with Hub(folder, *options, config=CHECKS_ON) as hub, chromium() as browser:
        admin, settings = Caller(hub), {"gpus": 0, "lessons": [SQUARES], "hold_solutions": True}
        class_ = admin.create("term", roster=["ada", "bob", "cy"], **settings)
        classroom, trap = Classroom.published_in(hub.state), f"{hub.url}trap"
        classroom.classes.set("term", assistants=("tim",))
        classroom.classes.set_members("term", ["ada"], full_name="Ada King", section="A")
        kept = HandIn("term", "ada", SQUARES, SQUARES, class_["commit"], time.time(), 0, "learner")
        ada = classroom.hand_ins.keep(kept, unruly_files(SQUARES, squares(ANSWERS), trap))
        untouched = {SQUARES: squares(TODO).encode()}
        classroom.hand_ins.keep(replace(kept, user="bob", late=True), untouched)
        classroom.hand_ins.keep(replace(kept, user="cy"), {})

        def marked():
            mark = admin("GET", f"/term/marks/{ada.id}")
            return not mark["is_waiting"] and mark

        found = eventually(marked, 400)["exercises"]
        assert [each["verdict"] for each in found] == ["right", "wrong", "unchecked"]
        assert [*admin("POST", "/term/marks/return", lesson="Squares")["not_returned"]] == [
            "ada",
            "cy",
        ]
        too_many = {"revision": 0, "points": {found[0]["id"]: 2}}
        assert "worth 1 at most" in admin.refusal("PUT", f"/term/marks/{ada.id}", **too_many)

        page, asked = browser.page, []
        page.context.on("request", lambda request: asked.append(request.url))
        Caller(hub, "tim")
        browser.log_in(f"{hub.url}services/ach/classes/term", "tim")
        expect(page.locator("#ach-about")).not_to_be_empty()
        tab = Board(page).tab("Marks")
        expect(tab.locator("tr[data-name=cy]")).to_contain_text("Missing")
        browser.photograph("marks-tab")
        for section, count in (("A", 1), ("", 3)):
            page.get_by_label("Section").select_option(section)
            expect(tab.locator("tbody tr")).to_have_count(count)
        tab.get_by_role("link", name="Needs a person").click()
        expect(page.get_by_label("Points for 3.")).to_be_focused()
        frame = page.frame_locator("iframe")
        expect(frame.locator("#cell-4")).to_contain_text("total = 7")
        for text in ("0.5", "Which <b>package</b>?", "", "A good start."):
            page.keyboard.type(text)
            page.keyboard.press("Tab")
        browser.photograph("marking")
        frame.get_by_text("a link").first.click()
        assert not [url for url in asked if "/trap" in url or "logout" in url]
        assert page.title() == "Ada King (ada)"

        admin("PUT", f"/term/marks/{ada.id}", revision=0, comment="Someone else's")
        page.keyboard.press("Control+Enter")  # The focus is in the frame.
        expect(page.locator("#ach-error")).to_contain_text("has changed this mark")
        page.get_by_role("button", name="Replace theirs").click()
        expect(page.locator("form")).to_contain_text("Saved by tim")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#ach-who")).to_have_text("bob")
        page.keyboard.press("Control+Shift+Enter")
        expect(page.locator("form footer")).to_contain_text("1.5 of 3")

        learner = browser.classmate()
        learner.log_in(class_["join_url"], "ada")
        expect(learner.panel).to_contain_text("Raise my hand", timeout=180_000)
        expect(learner.panel).not_to_contain_text("Your marks")
        page.get_by_role("link", name="Vectors").click()
        Board(page).open("Return")
        Board(page).confirm()
        expect(page.locator("#ach-note")).to_contain_text("Not returned to cy.")
        learner.panel.get_by_text("1.5 of 3").click()
        expect(learner.panel).to_contain_text("Which <b>package</b>?")
        assert SECRET not in learner.panel.inner_text()
        learner.photograph("marks-in-lab")

        dialog = Board(page).open("Export")
        browser.photograph("marks-export")
        canvas = Board(page).download(dialog.get_by_text("For Canvas")).read_text().splitlines()
        assert canvas[2:] == ["Ada King,,,ada,A,1.5", "bob,,,bob,,0", "cy,,,cy,,"]

        def command(*words):
            line = [sys.executable, "-m", "ach_hub", "class", *words, "--state-dir", hub.state]
            return subprocess.check_output(line, cwd=tmp_path, text=True)

        command("marks", "term", "--for", "moodle")
        assert (
            "ada,Ada King,A,1.5,A good start." in (tmp_path / "term-marks-moodle.csv").read_text()
        )
        assert "1 learner" in command("mark-again", "term", SQUARES, "--learner", "ada")
        assert eventually(marked, 400)["points"] == 1.5
        assert "1.5, returned" in command("marks", "term")
        assert "0 learners" in command("return-marks", "term", "Squares")

        # What the hub itself keeps at a deadline is marked too. Ada's workspace is untouched.
        past = [{"lesson": SQUARES, "deadline": "2020-01-01 12:00"}]
        admin("PUT", "/term/timetable", time_zone="UTC", lessons=past)
        eventually(lambda: [x["points"] for x in marked()["versions"]] == [1.5, 0], 120)
        assert marked()["state"] == "needs_person" and marked()["versions"][0]["counts"]
        later = admin("GET", f"/term/marks/{marked()['versions'][1]['id']}")
        assert "They changed" not in later["detail"]
        page.goto(f"{hub.url}services/ach/classes/term/marking#{ada.id}")
        page.get_by_label("Version").select_option(str(later["id"]))
        page.get_by_role("button", name="Save, and count this version").click()
        page.get_by_role("button", name="Return").click()
        expect(learner.panel.locator(".ach-marks summary")).to_have_text(["Squares: 0 of 3"])

        future = [{"lesson": SQUARES, "deadline": f"{time.gmtime().tm_year + 2}-01-01 12:00"}]
        admin("PUT", "/term/timetable", time_zone="UTC", lessons=future)
        revision = admin("GET", f"/term/marks/{ada.id}")["revision"]
        admin("PUT", f"/term/marks/{ada.id}", revision=revision, points={found[2]["id"]: 1})
        held = admin("POST", "/term/marks/return", lesson="Squares")["not_returned"]
        assert held["ada"] == "Their deadline has not passed."
