"""Whom an instructor should help next."""

import itertools

import pytest

from ach_hub.classes.progress import Progress
from ach_hub.classroom.help_queue import Situation, Snag, ranked, snag_of
from ach_hub.exercises.model import Exercise, Result
from ach_hub.exercises.results import Attempt
from ach_hub.exercises.standings import Standing

NOW = 10_000
SUM, MEAN = Exercise(id="sum", cell=1, title="Sum"), Exercise(id="mean", cell=3, title="Mean")
FAILING = Progress(0, NOW - 5, error="Oops", failed_at=2, failing_since=NOW - 300, failures=2)


def wrong(ago, since=None):
    result = Result(verdict="wrong", reason="Too short.")
    return Attempt(result=result, changed=NOW - ago, wrong_since=NOW - (since or ago), wrong_runs=2)


def test_hands_come_first_then_the_longest_stuck_then_failures_then_visits():
    situations = [
        Situation("first hand", hand=NOW - 9),
        Situation("second hand", hand=NOW - 2, snag=Snag(NOW - 999, "Oops")),
        Situation("old error", snag=Snag(NOW - 500, "Oops")),
        Situation("exercise", snag=Snag(NOW - 400, "Too short.", SUM)),
        Situation("failed", failure="No GPU.", failed_at=NOW - 900),
        Situation("visited", snag=Snag(NOW - 999, "Oops"), is_visited=True),
    ]
    for given in itertools.permutations(situations):
        queue = ranked([*given, Situation("fine")], NOW)
        assert [need.learner for need in queue] == [each.learner for each in situations]
    assert [need.kind for need in queue] == [
        "hand",
        "hand",
        "error",
        "exercise",
        "failed",
        "visited",
    ]


def test_a_raised_hand_is_timed_from_its_raising_and_says_what_they_are_stuck_on():
    snag = Snag(NOW - 1, "Too short.", SUM, 1)
    (need,) = ranked([Situation("ada", NOW - 30, snag, is_visited=True)], NOW)
    assert (need.kind, need.since, need.reason, need.exercise) == (
        "hand",
        NOW - 30,
        "Too short.",
        SUM,
    )


@pytest.mark.parametrize(
    ("seconds", "tries", "is_queued"), [(119, 2, False), (120, 1, True), (1, 3, True)]
)
def test_a_wrong_answer_is_queued_after_two_minutes_or_three_tries(seconds, tries, is_queued):
    situation = Situation("ada", snag=Snag(NOW - seconds, "Too short.", SUM, tries))
    assert bool(ranked([situation], NOW)) == is_queued


def test_the_exercise_that_was_tried_last_counts_from_when_it_first_went_wrong():
    standing = Standing(wrong={"sum": wrong(10, since=200), "mean": wrong(50), "gone": wrong(1)})
    assert snag_of([SUM, MEAN], standing, FAILING, NOW) == Snag(NOW - 200, "Too short.", SUM, 2)


def test_someone_who_has_since_got_a_later_one_right_is_stuck_only_on_an_error():
    standing = Standing({"mean": "right"}, {"sum": wrong(200)}, last_right=NOW - 100)
    assert snag_of([SUM, MEAN], standing, Progress(0, NOW), NOW) is None
    assert snag_of([SUM, MEAN], standing, FAILING, NOW) == Snag(NOW - 300, "Oops", None, 2)


def test_running_an_earlier_right_answer_again_is_not_moving_on():
    standing = Standing({"sum": "right"}, {"mean": wrong(200)}, last_right=NOW - 100)
    assert snag_of([SUM, MEAN], standing, None, NOW).exercise == MEAN


def test_someone_who_has_run_nothing_for_half_an_hour_is_not_stuck():
    standing = Standing(wrong={"sum": wrong(2000)})
    assert snag_of([SUM], standing, Progress(0, NOW - 2000), NOW) is None
    assert snag_of([SUM], standing, Progress(0, NOW - 60), NOW).exercise == SUM


def test_an_error_that_an_older_release_stored_counts_from_the_last_cell():
    progress = Progress(0, NOW - 200, error="Oops", failed_at=1)
    assert snag_of([], Standing(), progress, NOW) == Snag(NOW - 200, "Oops")
