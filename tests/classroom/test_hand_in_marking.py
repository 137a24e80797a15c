"""How hand-ins get their marks, and which counts. No server is started here."""

import asyncio
import json
import time
from dataclasses import replace
from datetime import datetime

import pytest

from ach_hub.classes.hand_ins import HandIn
from ach_hub.classes.marks import WHOLE
from ach_hub.classes.model import Member
from ach_hub.classes.timetable import Dates, Timetable
from ach_hub.classroom import (
    editions,
    gradebook,
    hand_in_marking,
    key_making,
    personal_data,
    renaming,
)
from ach_hub.validation.model import Outcome

from ..rigs.keys import CUBES, PLAIN, ROOT, SOLVED, SQUARES, TODO, solution_of, squares
from .test_keys import School

TRIED = squares([SOLVED[0], *TODO[1:]])


class Term(School):
    def restart(self):
        super().restart()
        self.marker = hand_in_marking.HandInMarker(lambda: self.hub)
        self.maker = key_making.KeyMaker(lambda: self.hub, lambda: self.marker.assignments)

    def hand_in(self, user, text, lesson=SQUARES, files={}, **more):  # noqa: B006
        query, member = "INSERT OR IGNORE INTO members VALUES ('c', ?, ?)", {"name": user}
        self.hub.state.execute(query, user, json.dumps(member))
        kept = HandIn("c", user, lesson, lesson, self.class_.commits[-1], time.time(), 0, "learner")
        files = {lesson: text.encode(), **files} if text is not None else {}
        return self.hub.hand_ins.keep(replace(kept, **more), files)

    def marking(self):
        """Go on until nothing changes, with every key made. Return the runs that mark."""
        for _ in range(20):
            for _ in range(2):
                asyncio.run(self.marker.advance())
            runs = self.ordered()
            if not (keys := [run for run in runs if run.order.stepwise.key]):
                asyncio.run(self.marker.advance())
                return self.ordered()
            for run in keys:
                self.end(run)
            self.ordered()
        raise AssertionError("It loops.")

    def end(self, run, failure=None):
        if failure:
            self.hub.runs.fail(run.id, failure)
        for part in run.order.paths:
            self.hub.runs.report(run.id, Outcome(part, 1))
        self.hub.runs.end(run.id)

    def work(self, user, lesson=SQUARES):
        return self.hub.marks.of_class("c")[user, lesson]

    def set(self, hand_in, **fields):
        work = self.hub.marks.work_of(hand_in)
        self.hub.marks.choose(work, hand_in.id, lambda mark: mark.but(marker="ta", **fields))

    def verdicts(self, user):
        return [each.verdict for each in self.work(user).counting.mark.items]


@pytest.fixture
def term(tmp_path, monkeypatch):
    monkeypatch.setattr(key_making, "REVIEW_SECONDS", 0)
    return Term(tmp_path)


def test_what_needs_no_run_is_decided_at_once_and_only_untouched_work_gets_nought(term):
    term.hand_in("idle", squares(TODO, after=[""]))
    term.hand_in("absent", None)
    term.hand_in("damaged", "{")
    term.hand_in("outside", squares(TODO), files={f"{ROOT}/numbers.txt": b"1"})
    term.hand_in("idle", "anything", PLAIN)
    assert not term.marking()
    found = {who: (x.state, x.points) for who, x in term.hub.marks.of_class("c").items()}
    assert found == {
        ("idle", SQUARES): ("marked", 0),
        ("absent", SQUARES): ("missing", None),
        ("damaged", SQUARES): ("needs_person", None),
        ("outside", SQUARES): ("needs_person", None),
        ("idle", PLAIN): ("needs_person", None),
    }
    assert "numbers.txt" in term.work("outside").counting.mark.note
    term.set(term.work("idle", PLAIN).counting.hand_in, points={WHOLE: 70}, adjustment=-5)
    assert term.work("idle", PLAIN).points == 65


def test_each_gets_one_run_at_a_time_at_its_own_commit_across_a_restart_and_the_classs_end(term):
    ada, bob, old = term.hand_in("ada", TRIED), term.hand_in("bob", TRIED), term.class_.commits[0]
    for number in range(key_making.COMMITS_KEPT + 1):
        term.publish({solution_of(SQUARES): squares([*SOLVED[:2], f"largest = {number}"])})
    term.hub.classes.set("c", ended=True)
    for _ in range(2):
        asyncio.run(term.marker.advance())
    assert term.marker.waits_for(ada.id) == "Waiting for the lesson's key"
    (run,) = term.marking()
    assert run.order.background and run.order.launch.commit == old
    assert term.marker.waits_for(bob.id) == hand_in_marking.ITS_TURN
    term.restart()
    assert term.marking() == [run]
    term.end(run)
    (run,) = term.marking()
    assert term.verdicts("ada") == ["unchecked", "untouched", "untouched"]
    assert (term.work("ada").state, term.work("ada").points) == ("needs_person", None)
    term.hub.hand_ins.erase("c", "bob")
    term.hand_in("ada", TRIED, commit=old)  # The same again needs no run.
    assert not term.marking() and term.verdicts("ada")[0] == "unchecked"
    assert len(term.hub.state.read("SELECT * FROM marks")) == 2


def test_a_learners_code_runs_beside_no_solution_and_no_unreleased_lesson(term):
    exam = Dates(release=datetime(2999, 1, 1))
    term.hub.classes.set("c", timetable=Timetable(lessons={CUBES: exam}))
    term.hand_in("ada", TRIED)
    (run,) = term.marking()
    paths = [SQUARES, solution_of(SQUARES), CUBES, solution_of(CUBES), f"{ROOT}/numbers.txt"]
    holds = asyncio.run(editions.for_run(term.hub, run.order.launch))
    assert [*holds.files(paths)] == paths[1:4]


def test_a_failed_run_is_tried_twice_more_and_then_left_to_a_person(term, monkeypatch):
    ada, now = term.hand_in("ada", TRIED), time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    for pause in (61, 601, 10**4):
        (run,) = term.marking()
        term.end(run, "No kernel.")
        assert not term.marking()
        assert pause > 601 or "No kernel." in term.marker.waits_for(ada.id)
        now += pause
    assert not term.marking() and term.work("ada").state == "needs_person"
    assert "gave up" in term.work("ada").counting.mark.note


def test_marking_again_keeps_what_staff_set_even_for_an_exercise_that_has_gone(term):
    ada = term.hand_in("ada", squares(TODO))
    term.marking()
    last = term.work("ada").counting.mark.items[-1].id
    term.set(ada, points={last: 0.5})
    term.publish({solution_of(SQUARES): squares([*SOLVED[:2], TODO[2]])})
    fix = term.class_.commits[-1]
    term.hub.marks.change([ada.id], lambda mark: mark.but(stage="new", against=fix))
    assert term.work("ada").state == "waiting" and not term.marking()
    assert term.work("ada").points == 0.5 and term.work("ada").counting.mark.against == fix


def test_a_learner_sees_only_what_was_returned_and_a_late_version_counts_by_choice(term):
    first, store = term.hand_in("ada", squares(TODO)), term.hub.marks
    term.marking()
    assert store.returned_to("c", "ada") == []
    store.give_back([term.work("ada")], {})
    term.set(first, comment="A draft")
    assert term.work("ada").state == "marked" and "draft" not in str(store.returned_to("c", "ada"))
    late = term.hand_in("ada", squares(TODO, after=[""]), late=True)
    term.marking()
    assert (term.work("ada").counting.hand_in, term.work("ada").state) == (first, "needs_person")
    assert term.work("ada").points == 0  # An export still has what was decided.
    term.set(late, adjustment=1)
    store.give_back([term.work("ada")], {})
    renaming.rename(term.hub.state, "ada", "eve")
    (shown,) = store.returned_to("c", "eve")
    assert shown["late"] and shown["mark"]["points"] == 1 and term.work("eve").state == "returned"
    assert len([*store.export("c", "eve")]) == 2 and not store.returned_to("c", "ada")


def test_no_reason_is_returned_for_a_lesson_with_hidden_tests(term):
    term.hand_in("ada", squares(TODO))
    term.marking()
    mark = term.work("ada").counting.mark
    item = mark.items[0].model_copy(update={"verdict": "wrong", "reason": "It stops with Is42."})
    assert "Is42" in str(mark.but(items=(item,)).for_learner())
    assert "Is42" not in str(mark.but(items=(item,), has_hidden_tests=True).for_learner())


def test_exports_leave_out_guests_and_give_no_grade_for_open_work(term):
    for user in ("ada", "kim@guest", "=cmd"):
        kept = term.hand_in(user, squares(TODO))
        term.set(kept, adjustment=1.5, comment="=1+1\nGood")
    term.hand_in("bob", None)
    term.marking()
    named = Member("ada", full_name="@Points Possible", section="B, late")
    term.hub.classes.change_members("c", ["ada"], lambda _: named)
    book = asyncio.run(gradebook.read(term.hub, term.class_, "Squares"))
    assert sorted(book.left_out) == ["=cmd", "kim@guest"]
    assert book.as_csv("canvas").decode().splitlines() == [
        "Student,ID,SIS User ID,SIS Login ID,Section,Squares",
        "Points Possible,,,,,3",
        '\'@points possible,,,ada,"B, late",1.5',
        "bob,,,bob,,",
    ]
    assert book.as_csv("moodle").decode().splitlines() == [
        "Login,Full name,Section,Squares,Feedback: Squares",
        "ada,'@Points Possible,\"B, late\",1.5,'=1+1 Good",
        "bob,,,-,",
    ]


def test_a_hand_in_that_the_hub_could_never_read_sets_no_maximum(term, monkeypatch):
    term.hand_in("ada", squares(TODO))
    term.marking()
    term.hand_in("bob", TRIED)
    monkeypatch.setattr(hand_in_marking, "RETRY_SECONDS", ())
    monkeypatch.setattr(hand_in_marking, "_first_look", lambda *_: 1 / 0)
    term.marking()
    assert term.work("bob").state == "needs_person"
    book = asyncio.run(gradebook.read(term.hub, term.class_, "Squares"))
    assert book.as_csv("canvas").decode().splitlines()[1] == "Points Possible,,,,,3"


def exported(term):
    book = asyncio.run(gradebook.read(term.hub, term.class_, "Squares"))
    return book.as_csv("canvas").decode().splitlines()[2].split(",")[-1]


def test_no_nought_is_exported_during_an_extension_or_after_its_new_version(term):
    table = Timetable(lessons={SQUARES: Dates(deadline=datetime(2001, 1, 1))})
    term.hub.classes.set("c", timetable=table)
    term.hand_in("ada", squares(TODO), by="deadline")
    term.marking()
    assert exported(term) == "0"
    term.hub.marks.give_back([term.work("ada")], {})
    term.hub.classes.set_members("c", ["ada"], extensions={SQUARES: datetime(2999, 1, 1)})
    assert exported(term) == ""
    term.hub.classes.set_members("c", ["ada"], extensions={SQUARES: datetime(2002, 1, 1)})
    term.hand_in("ada", TRIED, by="deadline")
    assert exported(term) == ""


def test_an_untouched_lesson_beside_a_copy_of_it_needs_a_person(term):
    term.hand_in("ada", squares(TODO), left_out=(f"{ROOT}/mine.ipynb: not the lesson",))
    term.hand_in("bob", squares(TODO), left_out=(f"{ROOT}/a.out: not the lesson",))
    term.marking()
    assert (term.work("ada").points, term.work("bob").points) == (None, 0)
    assert "mine.ipynb" in term.work("ada").counting.mark.note


def test_erasing_a_learner_reaches_the_runs_that_marked_their_work(term, monkeypatch):
    monkeypatch.setattr(type(term.hub.host), "erase", lambda *_: asyncio.sleep(0))
    term.hand_in("zebedee", TRIED)
    (run,) = term.marking()
    term.end(run, "NameError: zebedee")
    asyncio.run(personal_data.erase_from_class(term.hub, term.class_, "zebedee"))
    assert "zebedee" not in str([tuple(row) for row in term.hub.state.read("SELECT * FROM runs")])
    assert not term.hub.runs.stepwise() and not term.marking()
