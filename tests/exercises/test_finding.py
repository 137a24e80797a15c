"""Which cells are exercises, and what a seat is told about them."""

import json

import pytest

from ach_hub.exercises.finding import find
from tests.rigs.exercises import code, markdown, notebooks


def cells_of(*cells, **options):
    return [each.cell for each in find(*notebooks(*cells), **options).exercises]


@pytest.mark.parametrize(
    "lesson, solution",
    [
        ("x = 1  # a start", "# SOLUTION\nx = 1"),
        ("x = {'a':1}", 'x = {\n    "a": 1,\n}'),
        ('def f():\n    """TODO: read."""\n    return 1', 'def f():\n    """One."""\n    return 1'),
        ("import os", "import os\nimport math"),
        ("!pip install numba\nimport os", "!pip install numba cupy\nimport os"),
        ("data = open('data.txt')", "data = open('../data.txt')"),
        ("!wget -q $URL/a.csv", "!wget -q $URL/a.csv -O ../a.csv"),
        ("%matplotlib inline\nx = 1", "x = 1"),
        ("%%writefile a.cu\n// TODO: read\nint x;", "%%writefile a.cu\nint  x; /* it */"),
    ],
)
def test_set_up_and_comments_are_no_exercises(lesson, solution):
    assert cells_of(markdown("# A"), (lesson, solution), ("y = ...", "y = 2")) == [2]


@pytest.mark.parametrize(
    "lesson, solution",
    [
        ("", "x = 1"),
        ("# Your code here", "x = 1"),
        ("x...", "x.size"),
        ("import numpy as xp", "import cupy as xp"),
        ("# TODO: import NumPy", "import numpy as np"),
        ("!nsys profile python a.py", "!nsys profile -t nvtx python a.py"),
        ("x = '#1'", "x = '#2'"),
        ("%%writefile a.c\n#define N 1", "%%writefile a.c\n#define N 2"),
        ("%%writefile a.f90\ndo i = 1, n", "%%writefile a.f90\n!$acc loop\ndo i = 1, n"),
    ],
)
def test_a_cell_whose_code_differs_is_one(lesson, solution):
    assert cells_of("z = 0", markdown("# A"), (lesson, solution), "print(z)") == [2]


def test_a_written_file_is_one_if_it_has_a_solution():
    lesson = [code("%%writefile ./Sources/a.cpp\nTODO"), code("%%writefile Sources/b.cpp\nint b;")]
    plan = find(lesson, None, {"Sources/a.cpp": "int a;", "Sources/b.cpp": "int b; // same"})
    assert [(each.cell, each.title) for each in plan.exercises] == [(0, "./Sources/a.cpp")]


def test_a_solution_may_hold_only_the_answers():
    lesson, solution = notebooks(
        "import os",
        "first = os.cpu_count()\nprint(first)",
        markdown("## Exercise: squares"),
        ("def square(x):\n    pass  # TODO", "def square(x):\n    return x * x"),
        "print(square(2))",
        "other = [n for n in range(3)]",
        markdown("## Exercise: cubes"),
        ("cubes = ...", "cubes = [n**3 for n in range(3)]"),
    )
    plan = find(lesson, [code("import os, math"), solution[3], solution[7]])
    assert {x.cell: x.solved for x in plan.code if x.exercise} == {
        n: solution[n]["source"] for n in (3, 7)
    }
    assert [each.title for each in plan.exercises] == ["Exercise: squares", "Exercise: cubes"]


def test_an_answer_in_two_cells_is_one():
    lesson, solution = notebooks(("x = ...", "x = [2, 1]"), markdown("Next"), "print(x)")
    solution[1:1] = [code("x.sort()"), code("print('only to look at')")]
    assert [each.solved for each in find(lesson, solution).code] == [
        "x = [2, 1]\nx.sort()",
        "print(x)",
    ]


def test_an_exercise_keeps_its_identity():
    a, b = ("a = ...  # TODO: one", "a = 1"), ("b = ...  # TODO: two and two", "b = 4")
    first = find(*notebooks(a, b))
    ids = [each.id for each in first.exercises]
    moved = find(*notebooks("import os", b, a))
    assert [each.id for each in moved.exercises] == ids[::-1]
    b = ("b = ...  # TODO: two and three", "b = 5")
    fixed = find(*notebooks(markdown("# New"), ("c = ...", "c = 0"), b, a), earlier=first)
    assert [each.id for each in fixed.exercises][1:] == ids[::-1]
    assert len({each.id for each in find(*notebooks(a, a, a)).exercises}) == 3


def test_an_unsolved_exercise_and_a_misspelt_directive_are_named():
    plan = find(*notebooks("x = ...  # TODO", ("y = ...", "y = 1  # ach: tolerence 0.1")))
    assert plan.notes == (
        "Cell 0 looks like an exercise, but has no solution.",
        "Cell 1 is not checked. There is no directive “ach: tolerence 0.1”. "
        "Did you mean tolerance?",
    )
    assert plan.exercises[0].off


def test_a_sheet_has_nothing_of_the_solution():
    grading = {"nbgrader": {"grade": True, "points": 1}}
    plan = find(
        *notebooks(
            ("x = ...", "secret_step = 41\nx = secret_step + 1"),
            ("y = ...", "y = secret_step * 777"),
            (code("assert y", **grading), code("assert y\nsecret = 31857", **grading)),
        )
    )
    sheet = json.dumps([each["watch"] for each in plan.sheet()["watched"]] + [*plan.cells])
    assert not any(word in sheet for word in ("secret", "41", "777", "31857"))


def test_a_seed_that_only_the_solution_sets_is_no_exercise():
    assert not find(*notebooks(("n = 10", "np.random.seed(0)\nn = 10"))).exercises
