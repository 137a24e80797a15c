"""Authors' directives and asserts, and nbgrader's cells."""

import pytest

from ach_hub.exercises.directives import Rules, read_rules
from tests.rigs.exercises import Lesson, code, notebooks


@pytest.mark.parametrize(
    "directive, answer, before, after",
    [
        ("off", "x = [0]", "wrong", "unchecked"),
        ("tolerance 0.05", "x = [1.01, 2, 3]", "wrong", "right"),
        ("tolerance 0.05", "x = [1.5, 2, 3]", "wrong", "wrong"),
        ("any-order", "x = [3, 1, 2]", "wrong", "right"),
        ("shape-only", "x = [9, 9, 9]", "wrong", "right"),
        ("shape-only", "x = [9, 9]", "wrong", "wrong"),
        ("ignore x", "x = [0]", "wrong", "unchecked"),
    ],
)
def test_a_directive(tmp_path, directive, answer, before, after):
    for comment, verdict in [("", before), (f"# ach: {directive}", after)]:
        lesson = Lesson(tmp_path, *notebooks(("x = ...", f"x = [1, 2, 3]\n{comment}")))
        assert lesson.verdicts(answer) == [verdict]


@pytest.mark.parametrize(
    "typed", ["#ach:tolerance=1%", "// ACH: Tolerance: 1e-2\r", "x = 1  # ach-hub: tolerance .01 "]
)
def test_a_directive_as_people_type_it(typed):
    assert read_rules(typed, "# Ach: any order") == (Rules(tolerance=0.01, any_order=True), [])


@pytest.mark.parametrize("in_own_cell", [False, True])
def test_an_authors_asserts_take_the_place_of_the_comparison(tmp_path, in_own_cell):
    check = "# ach: check\nrest = n % 2\nassert rest == 0, 'It is odd.'"
    lesson, solution = notebooks(("n = ...", "n = 4" if in_own_cell else f"n = 4\n{check}"), "n")
    solution[1:1] = [code(check)] * in_own_cell
    lesson = Lesson(tmp_path, lesson, solution)
    assert lesson.verdicts("n = 10") == ["right"]
    assert [(x.verdict, x.reason) for x in lesson.mark("n = 7")] == [("wrong", "It is odd.")]


def graded(has_solution=True):
    answer = {"nbgrader": {"solution": True, "grade": False}}
    first, second = ({"nbgrader": {"solution": False, "grade": True, "points": n}} for n in (2, 3))
    hidden = "### BEGIN HIDDEN TESTS\nassert half(5) == 2.5, 'it is 2.5'\n### END HIDDEN TESTS"
    lesson, solution = notebooks(
        (
            code("def half(n):\n    # YOUR CODE HERE\n    raise NotImplementedError()", **answer),
            code(
                "def half(n):\n    ### BEGIN SOLUTION\n    return n / 2\n    ### END SOLUTION",
                **answer,
            ),
        ),
        code("assert half(4) == 2", **first),
        (code("# Hidden tests", **second), code(f"# Hidden tests\n{hidden}", **second)),
    )
    return lesson, solution if has_solution else None


def test_nbgraders_tests_and_points(tmp_path):
    lesson = Lesson(tmp_path, *graded())
    assert [(each.cell, each.points) for each in lesson.plan.exercises] == [(0, 5)]
    for answer, verdict, points in [
        ("half = lambda n: n * 0.5", "right", 5),
        ("half = lambda n: n / 2\nraise NotImplementedError()", "right", 5),
        ("half = lambda n: n // 2", "wrong", 2),
        ("half = lambda n: n", "wrong", 0),
        (None, "untouched", 0),
    ]:
        (result,) = lesson.mark(answer)
        assert (result.verdict, result.points) == (verdict, points)
        assert "2.5" not in result.reason


def test_deleting_a_test_does_not_pass_it(tmp_path):
    lesson = Lesson(tmp_path, *graded())
    (result,) = lesson.mark_cells(lesson.answered("half = lambda n: n")[:1])
    assert result.verdict == "wrong"


def test_nbgraders_tests_need_no_solution(tmp_path):
    lesson = Lesson(tmp_path, *graded(has_solution=False))
    assert lesson.verdicts("half = lambda n: n / 2") == ["right"]
    assert lesson.verdicts("half = lambda n: n") == ["wrong"]
