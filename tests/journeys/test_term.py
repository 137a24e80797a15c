"""A term of twelve weeks on a real hub, whose clock is moved."""

import csv
import hashlib
import io
import json
import subprocess
import zipfile
from datetime import date, timedelta

import pytest

from ..rigs.classes import Caller
from ..rigs.clock import MovedClock
from ..rigs.command import ach_hub, as_json
from ..rigs.hub import Hub
from ..rigs.needs import eventually
from ..rigs.repository import Repository
from ..rigs.term import hand_in, lesson, solution, weeks

pytestmark = pytest.mark.slow

ZONE = "Europe/Berlin"  # Its summer time begins on 30 March 2031, in the eighth week.
MONDAYS = [date(2031, 2, 3) + timedelta(weeks=n) for n in range(13)]


def within_reach(server):
    """The weeks of each kind of file, in any Git object of the workspace or in the panel."""
    dump = ["cat-file", "--batch-all-objects", "--batch"]
    folders = (f"{server.session['workspace']}/{name}" for name in (".git", ".ach/store"))
    text = b"".join(subprocess.check_output(["git", "--git-dir", x, *dump]) for x in folders)
    text += json.dumps([server.get(f"ach/api/{x}") for x in ("session", "status")]).encode()
    return {
        kind: [n for n in range(1, 13) if f"{kind} {n:02}".encode() in text]
        for kind in ("Topic", "Kernel", "Data", "Solved")
    }


def receipts(server, week):
    dates = server.get("ach/api/status")["class"]["timetable"]["lessons"]
    return next((x["receipts"] for x in dates if x["path"] == lesson(week)), [])


def arrives(server, path, text):
    """With no request to update: the server learns of it from the class's status."""
    eventually(lambda: server.get("ach/api/status") and text in server.sources(path)[0])


def test_twelve_weeks_with_a_restart_across_a_deadline_and_summer_time(tmp_path):
    course, clock = Repository(tmp_path / "term", weeks(12)), MovedClock(tmp_path / "t", ZONE)
    clock.set("2031-01-20 12:00")
    with Hub(tmp_path / "hub", "--repo", course, "--backend", "local", config=clock.config) as hub:
        admin, state = Caller(hub), ["--state-dir", hub.state]
        weekly = {"release": "Mon 3 Feb 2031 9am", "deadline": "9.2.2031 18:00"}
        weekly |= {"solution": "2031-02-10 08:00", "labs": ["2031-02-03 14:00"]}
        settings = {"roster": ["ada", "bo"], "timetable": {"time_zone": ZONE, "weekly": weekly}}
        plans = admin.create("term", tutorial="term", **settings)["preparations"]
        assert [x["begins"] for x in plans] == [clock.instant(f"{x} 14:00") for x in MONDAYS[:12]]
        assert plans[8]["begins"] - plans[7]["begins"] == (7 * 24 - 1) * 3600

        def kept(week):
            found = admin("GET", f"/term/hand-ins?lesson={lesson(week)}")["hand_ins"]
            return [each for each in found if each["by"] == "deadline"]

        # Before the term, nothing is in reach: in the class, or by self-study.
        ada, bo = hub.server("ada").start(**{"class": "term"}), hub.server("bo")
        alone = hub.server("ada", "alone").start(tutorial="term")
        assert not any(within_reach(ada).values()) and ada.session["lessons"] == []
        assert "Not released yet" in alone.sources(lesson(1))[0] and not alone.session["lessons"]
        alone.stop()
        assert hand_in(ada, lesson(1)).status_code == 404

        for week, monday in enumerate(MONDAYS[:12], 1):
            clock.set(f"{monday} 09:00")
            arrives(ada, lesson(week), f"Topic {week:02}")
            if week > 1:
                arrives(ada, solution(week - 1), "Solved")
            so_far = [*range(1, week + 1)]
            expected = dict.fromkeys(("Topic", "Kernel", "Data"), so_far) | {"Solved": so_far[:-1]}
            assert within_reach(ada) == expected
            ada.answer(lesson(week), f"answer = {week}")
            ada.write(f"week{week:02}/mine.py", b"# Ada's own")

            if week in (1, 2, 9):  # The lab starts Bo's server. He leaves it stopped at deadlines.
                clock.set(f"{monday} 13:46")
                admin.wait_for("term", bo="ready")
                eventually(lambda: admin("GET", "/term")["preparation"]["state"] == "done")
                bo.answer(lesson(week), f"bos = {week}")
                bo.stop()
            if week == 2:
                until = ["--until", "19 Feb 2031 12:00", "--lesson", "Topic 02"]
                assert as_json("class", "extend", "term", "bo", *until, *state)["extensions"]
            if week == 3:  # The class has the second solution, and Bo has an extension.
                bo.start(**{"class": "term"})
                assert within_reach(bo)["Solved"] == [1]
                bo.answer(lesson(2), "extended = True")
                clock.set("2031-02-19 12:00")
                arrives(bo, solution(2), "Solved")
                assert [each["late"] for each in receipts(bo, 2)] == [False]
                bo.stop()
            if week == 4:
                early = hand_in(ada, lesson(4)).json()
                assert not early["receipt"]["late"]
                ada.answer(lesson(3), "too_late = True")
                assert hand_in(ada, lesson(3)).ok
                said = [(each["late"], each["counts"]) for each in receipts(ada, 3)]
                assert said == [(True, False), (False, True)]

            sunday = clock.instant(deadline := f"{monday + timedelta(days=6)} 18:00")
            if week == 5:  # The hub is down from before the deadline until after the solution's.
                hub.halt()
                clock.set(f"{MONDAYS[week]} 08:30")
                hub.start()
                eventually(lambda: len(kept(5)) == 2)
                assert all(x["taken"] - sunday > 14 * 3600 and not x["late"] for x in kept(5))
            else:
                clock.set(deadline)
                eventually(lambda week=week: "deadline" in [x["by"] for x in receipts(ada, week)])
                eventually(lambda week=week: len(kept(week)) == 2 - (week == 2))
                assert {x["deadline"] for x in kept(week)} == {sunday}
                assert all(0 <= x["taken"] - sunday < 3600 for x in kept(week))
            ada.answer(lesson(week), "afterwards = True")

        states = [each["state"] for each in admin("GET", "/term")["preparations"]]
        assert states == ["done" if week in (1, 2, 9) else "failed" for week in range(1, 13)]
        assert "answer = 1\nafterwards" in ada.sources(lesson(1))[1]

        ach_hub("class", "hand-ins", "term", "-o", tmp_path / "all.zip", *state)
        with zipfile.ZipFile(tmp_path / "all.zip") as archive:
            rows = [*csv.DictReader(io.StringIO(archive.read("manifest.csv").decode("utf-8-sig")))]
            counting = {(x["learner"], x["lesson"]): x for x in rows if x["counts"] == "yes"}
            assert (len(rows), len(counting)) == (26, 24)
            for week in range(1, 13):
                folder = counting["ada", lesson(week)]["folder"]
                text = archive.read(f"{folder}/{lesson(week)}").decode()
                assert f"answer = {week}" in text and "afterwards" not in text
                names = {x.rpartition("/")[2] for x in archive.namelist() if f"{folder}/" in x}
                assert names == {f"lab{week:02}.ipynb", "kernel.cu", "mine.py"}
            assert b"extended" in archive.read(f"{counting['bo', lesson(2)]['folder']}/{lesson(2)}")
            assert counting["bo", lesson(12)]["state"] == "empty"
            assert counting["ada", lesson(7)]["deadline"] == "2031-03-23T18:00:00+01:00"
            assert counting["ada", lesson(8)]["deadline"] == "2031-03-30T18:00:00+02:00"
            for line in archive.read("SHA256SUMS").decode().splitlines():
                assert hashlib.sha256(archive.read(line[66:])).hexdigest() == line[:64]

        hub.run("backup", tmp_path / "backup.zip", *state)
        hub.run("restore", tmp_path / "backup.zip", "--state-dir", tmp_path / "restored")
        files = {each.name for each in hub.state.glob("hand-ins/term/*")}
        assert files and {each.name for each in tmp_path.glob("restored/hand-ins/term/*")} == files
        as_json("class", "end", "term", *state)
        admin.erase("term")
        assert not [*hub.state.glob("hand-ins/*")]
