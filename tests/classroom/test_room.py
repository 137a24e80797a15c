"""Stored results, as the board and the CSV give them."""

import csv
import io
import time
from dataclasses import replace

import pytest

from ach_hub.base.state import State
from ach_hub.catalog.model import Lesson
from ach_hub.classes.model import Member, Part
from ach_hub.classroom.exercise_grid import Taught, as_csv
from ach_hub.classroom.room import Room
from ach_hub.exercises.model import Exercise, Result
from ach_hub.exercises.results import ResultStore
from ach_hub.exercises.standings import standings

from ..rigs.classes import CLASS

# Both tutorials have a lesson at the same path, with the same ids.
BOTH = replace(CLASS, others=(Part(1, "more", "waves", "Waves", ("",), (), ()),))
EXERCISES = [
    Exercise(id=id_, cell=n, title=f"={id_}", off=id_ == "z") for n, id_ in enumerate("xyz")
]
LESSON = Lesson("a.ipynb", "A", None)
TAUGHT = [
    Taught("vectors", "a.ipynb", LESSON, EXERCISES, {"y": "It only plots."}),
    Taught("waves", "/1/a.ipynb", LESSON, EXERCISES[:1], key={"state": "failed", "message": "No."}),
]
MEMBERS = [
    *(Member(name, joined=True, lesson="a.ipynb") for name in ("ada", "bo", "cy")),
    Member("dee", joined=True, lesson="/1/a.ipynb", tutorial=1),
    Member("absent"),
]
RIGHT, UNCHECKED = Result(verdict="right"), Result(verdict="unchecked")


def wrong(reason):
    return Result(verdict="wrong", reason=reason)


@pytest.fixture
def store(tmp_path):
    store = ResultStore(State(folder=str(tmp_path)))
    for user, lesson, results in [
        ("ada", "a.ipynb", {"x": wrong("Host."), "dropped": wrong("Old.")}),
        ("ada", "a.ipynb", {"y": RIGHT, "z": UNCHECKED}),
        ("bo", "a.ipynb", {"x": wrong('@"Shape"')}),
        ("cy", "a.ipynb", {"x": wrong('@"Shape"'), "y": wrong("Low.")}),
        ("cy", "a.ipynb", {"y": wrong("Low.")}),
        ("dee", "/1/a.ipynb", {"x": wrong("Waves.")}),
        ("removed", "a.ipynb", {"x": RIGHT}),
    ]:
        store.record("c", user, lesson, results)
    store.record("another", "absent", "a.ipynb", {"x": RIGHT})
    return store


def described(store, class_=BOTH, states=None):
    rows = [
        {"name": each.name, "state": (states or {}).get(each.name, "in"), "visitors": []}
        for each in MEMBERS
    ]
    room = Room(class_, TAUGHT, MEMBERS, {}, standings(store.state, "c"))
    return room.describe([{"path": "a.ipynb"}], rows, time.time() + 600)


def test_each_learner_has_a_letter_for_each_exercise_of_the_tutorial_shown(store):
    letters = [row["results"] for row in described(store)["learners"]]
    assert letters == ["wr?", "w..", "ww.", "...", "..."]
    other = described(store, BOTH.on(1))
    assert [row["results"] for row in other["learners"]] == [*"...w."]
    assert other["lessons"][0]["key"]["state"] == "failed"


def test_an_exercise_counts_those_who_have_joined_and_gives_the_commonest_reason_first(store):
    x, y, z = described(store)["lessons"][0]["exercises"]
    assert x["counts"] == {"right": 0, "wrong": 3, "unchecked": 0, "untouched": 1}
    assert x["reasons"] == [{"text": '@"Shape"', "count": 2}, {"text": "Host.", "count": 1}]
    assert (x["stuck"], y["stuck"]) == (1, 1)  # Ada has moved on, and Cy is at the second.
    assert (x["uncheckable"], y["uncheckable"]) == (None, "It only plots.")
    assert "turned the check off" in z["uncheckable"]


def test_the_hardest_is_where_most_are_stuck_now_or_else_what_most_have_wrong(store):
    assert described(store, states={"bo": "stopped"})["hardest"]["exercise"] == "y"
    assert described(store, states={"bo": "stopped", "cy": "stopped"})["hardest"]["exercise"] == "x"


def test_the_queue_is_of_all_tutorials_and_is_empty_once_the_class_has_ended(store):
    queue = described(store)["queue"]
    assert [(x["learner"], x["tutorial"], x["exercise"]["id"], x["reason"]) for x in queue] == [
        ("bo", "courses/vectors", "x", '@"Shape"'),
        ("cy", "courses/vectors", "y", "Low."),
        ("dee", "more/waves", "x", "Waves."),
    ]
    assert described(store, replace(BOTH, ended=True))["queue"] == []


def test_the_csv_has_every_exercise_of_every_learner_and_no_formula(store):
    members = [MEMBERS[1], Member("removed", removed=True)]
    text = as_csv(TAUGHT, members, store.of_class("c")).decode("utf-8-sig")
    rows = [*csv.DictReader(io.StringIO(text))]
    shown = ("learner", "tutorial", "title", "verdict", "reason", "wrong_tries", "removed")
    assert len(rows) == 8
    assert [[rows[n][key] for key in shown] for n in (0, 3, 4)] == [
        ["bo", "vectors", "'=x", "wrong", '\'@"Shape"', "1", "no"],
        ["bo", "waves", "'=x", "untouched", "", "0", "no"],
        ["removed", "vectors", "'=x", "right", "", "0", "yes"],
    ]
    assert rows[0]["last_tried"].endswith("+00:00") and not rows[3]["last_tried"]


def test_every_change_to_a_learners_results_shows_at_the_next_look(store):
    def seen():
        return standings(store.state, "c")["zoe"]["a.ipynb"].verdicts

    def forget(exercise):
        store.state.execute("DELETE FROM results WHERE user = 'zoe' AND exercise = ?", exercise)

    store.record("c", "zoe", "a.ipynb", {"x": wrong("Low."), "y": wrong("Low.")})
    assert seen() == {"x": "wrong", "y": "wrong"}
    forget("y")  # The next row gets its place in the table.
    store.record("c", "zoe", "a.ipynb", {"y": RIGHT})
    assert seen() == {"x": "wrong", "y": "right"}
    store.record("c", "zoe", "a.ipynb", {"x": UNCHECKED})
    assert seen() == {"x": "unchecked", "y": "right"}
    forget("y")
    assert seen() == {"x": "unchecked"}
