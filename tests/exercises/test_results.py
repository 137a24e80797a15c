import pytest

from ach_hub.base.state import State
from ach_hub.classes.model import Class
from ach_hub.classes.store import ClassStore
from ach_hub.classroom.renaming import rename
from ach_hub.exercises.finding import find
from ach_hub.exercises.model import Result
from ach_hub.exercises.results import ResultStore

from ..rigs.exercises import notebooks

RIGHT, WRONG = Result(verdict="right"), Result(verdict="wrong", reason="The shape differs.")
WAITING = Result(verdict="unchecked", waiting=True)


@pytest.fixture
def store(tmp_path):
    return ResultStore(State(folder=str(tmp_path)))


def test_wrong_tries_are_counted_until_one_is_right(store):
    def after(result, ran):
        store.record("monday", "ada", "a.ipynb", {"sum": result}, ran, "0000000a")
        return store.of_learner("monday", "ada")["a.ipynb"]["sum"]

    first = after(WRONG, "sum")
    assert (first.wrong_runs, first.wrong_since, first.code) == (1, first.changed, "0000000a")
    assert after(WRONG, ran="").wrong_runs == 1  # A later cell only confirms that try.
    assert after(WRONG, "sum").wrong_runs == 2
    assert after(WAITING, "sum").wrong_runs == 2
    third = after(WRONG, ran="")
    assert (third.wrong_runs, third.wrong_since) == (3, first.wrong_since)
    last = after(RIGHT, "sum")
    assert (last.wrong_runs, last.wrong_since, last.result) == (0, None, RIGHT)


def test_results_follow_a_rename_and_go_when_their_class_is_erased(store):
    classes = ClassStore(store.state)
    for name in ("monday", "tuesday"):
        classes.create(Class(name, name, "sample", "folder", name, ("a" * 40,), ()))
        classes.enrol(name, ["ada"])
        store.record(name, "ada", "a.ipynb", {"sum": RIGHT})
    rename(store.state, "ada", "lovelace")
    classes.erase("tuesday")
    assert [*store.of_class("monday")] == ["lovelace"]
    assert store.of_class("monday")["lovelace"]["a.ipynb"]["sum"].result == RIGHT
    assert not store.of_class("tuesday")


def test_a_fix_keeps_verdicts_unless_it_changes_their_exercise(store):
    def plan(answers, earlier=None, first=()):
        cells = [
            (f"{name} = None  # TODO", f"{name} = {x}")
            for name, x in zip("abcd", answers, strict=True)
        ]
        return find(*notebooks(*first, *cells, "print(a, b, c, d)"), earlier=earlier)

    def under(plan):
        stored = store.of_learner("monday", "ada")["a.ipynb"]
        attempts = store.follow_fix("monday", "ada", "a.ipynb", stored, plan)
        assert attempts == store.of_learner("monday", "ada")["a.ipynb"]
        return attempts

    before = plan([1, 2, 3, 4])
    a, b, c, d = (each.id for each in before.exercises)
    proved = RIGHT.model_copy(update={"evidence": {-1: "alike", 4: "same"}})
    store.record("monday", "ada", "a.ipynb", {a: proved, b: WRONG, c: RIGHT, d: WRONG}, plan=before)
    fixed = under(plan(["1  # A comment.", 2, 30, 40], before, ["import math"]))
    assert {id_: (x.result.verdict, x.outdated) for id_, x in fixed.items()} == {
        a: ("right", False),
        b: ("wrong", False),
        c: ("right", True),
    }
    assert fixed[a].result.evidence == {-1: "alike"}  # Cell 4 is another cell now.
    assert not under(before)[c].outdated  # The fix is rolled back.
