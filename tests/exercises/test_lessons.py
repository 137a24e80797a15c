"""Exercises among other cells: whose fault a difference is, and what learners do to notebooks."""

import sys
import types

import numpy as np
import pytest

from ach_hub.exercises import judging, printed
from ach_hub.exercises.finding import find
from ach_hub.server.exercises.sheet import Place, step_at
from tests.rigs.exercises import Lesson, code, markdown, notebooks, run_step, shell_in

CHAIN = [
    "import numpy as np\nN = 5",
    ("a = ...", "a = np.arange(N)"),
    markdown("Double it."),
    ("b = ...", "b = 2 * a"),
    markdown("Add up."),
    ("def total(x):\n    pass", "def total(x):\n    return x.sum()"),
    "print('Total:', total(b))",
]
RIGHT = ["a = np.array(range(N))", "b = a + a", "def total(x):\n    return sum(x)"]


@pytest.fixture
def chain(tmp_path):
    return Lesson(tmp_path, *notebooks(*CHAIN))


def verdicts(results):
    return [each.verdict for each in results]


def test_a_right_answer_is_not_blamed_for_an_earlier_one(chain):
    assert chain.verdicts(*RIGHT) == ["right"] * 3
    assert chain.verdicts("a = np.ones(N)", *RIGHT[1:]) == ["wrong", "unchecked", "unchecked"]
    assert chain.verdicts(None, *RIGHT[1:]) == ["untouched", "unchecked", "unchecked"]
    assert chain.verdicts(*RIGHT[:2], "total = max") == ["right", "right", "wrong"]


def test_nor_for_an_earlier_one_that_only_it_uses(tmp_path):
    cells = ["n = 3", ("a = ...", "a = n * 2"), ("b = ...", "b = n * 4")]
    lesson = Lesson(tmp_path, *notebooks(*cells))
    assert lesson.verdicts("a = n", "b = a * 2") == ["wrong", "unchecked"]
    assert lesson.verdicts("a = n", "b = n") == ["wrong", "wrong"]


def test_a_cell_that_fails_does_not_stop_the_rest(tmp_path):
    lesson = Lesson(tmp_path, *notebooks(("a = ...", "a = 1 + 1"), ("b = ...", "b = 2 + 1")))
    assert lesson.verdicts("a = 1 / 0", "b = 3") == ["wrong", "right"]


def test_where_either_of_two_may_be_the_cause_neither_is_wrong(tmp_path):
    f, g = "def f(x):\n    return x + 1", "def g(x):\n    return x * 2"
    lesson = Lesson(tmp_path, *notebooks(("def f(x): ...", f), ("def g(x): ...", g), "f(g(3))"))
    assert lesson.verdicts("f = lambda x: 1 + x", "g = lambda x: x") == ["unchecked"] * 2
    assert lesson.verdicts(f, "g = lambda x: x") == ["right", "wrong"]


def test_marking_runs_the_other_cells_as_they_were_published(chain):
    cells = chain.answered(RIGHT[0], "b = double(a)", RIGHT[2])
    cells[0] = code("import numpy as np\nN = 50\ndef double(x):\n    return x * 2")
    assert verdicts(chain.mark_cells(cells[:-1])) == ["right"] * 3
    cells = chain.answered(*RIGHT[:2], "def total(x):\n    return 0")
    cells[-1] = code("print('Total:', 20)")
    assert verdicts(chain.mark_cells(cells))[2] == "wrong"


def test_learners_add_split_and_join_cells(chain):
    cells = chain.answered(RIGHT[0], "b = a.copy()", None)
    cells[6:6] = [code(RIGHT[2])]
    cells[4:4] = [code("b *= 2"), code("b.shape"), markdown("Notes"), code("oops")]
    assert verdicts(chain.mark_cells([code("import math"), *cells])) == ["right"] * 3
    joined = chain.answered("\n".join(RIGHT[:2]), None, RIGHT[2])
    assert verdicts(chain.mark_cells(joined[:3] + joined[4:])) == ["right"] * 3
    assert verdicts(chain.mark_cells([])) == ["untouched"] * 3


def test_an_answer_that_is_joined_to_the_next_cell(chain):
    cells = chain.answered(*RIGHT)
    cells[5:] = [code(f"{RIGHT[2]}\n\n{CHAIN[6]}") | {"id": "last"}]
    assert verdicts(chain.mark_cells(cells)) == ["right"] * 3


class Sitting:
    """A learner who runs cells one by one, in any order."""

    def __init__(self, lesson, shell):
        self.lesson, self.shell, self.results = lesson, shell, {}

    def run(self, cell, text=None):
        plan = self.lesson.plan
        step = step_at(plan.sheet(), Place(cell), text or plan.cells[cell]["source"])
        if report := run_step(self.shell, step):
            self.results |= judging.judge(self.lesson.key, self.results, report, "")
        return [self.results.get(each.id) for each in plan.exercises]


def test_a_function_waits_for_the_cell_that_calls_it(chain, tmp_path):
    with shell_in(tmp_path) as shell:
        sitting = Sitting(chain, shell)
        for cell, text in [(0, None), (1, RIGHT[0]), (3, RIGHT[1])]:
            sitting.run(cell, text)
        assert sitting.run(5, "total = len")[2].waiting
        wrong = sitting.run(6)[2]
        assert wrong.reason == "A later cell that uses it prints other numbers than are expected."
        assert sitting.run(5, RIGHT[2])[2].waiting
        assert verdicts(sitting.run(6)) == ["right"] * 3
        assert verdicts(sitting.run(6, "print('Total:', total(a))")) == ["right"] * 3


def test_the_lessons_own_complaint_is_the_reason_unless_it_has_the_answer(tmp_path):
    check = "print({6: 'Correct!', 5: 'Not quite: that is too few. Add.'}.get(f(), 'Wrong: 6'))"
    lesson = Lesson(tmp_path, *notebooks(("def f(): return 0", "def f(): return 6"), check))
    with shell_in(tmp_path) as shell:
        sitting = Sitting(lesson, shell)
        sitting.run(0, "f = lambda: 5")
        assert sitting.run(1)[0].reason == "The lesson's check says: “Not quite: that is too few.”"
        sitting.run(0, "f = lambda: 7")
        assert sitting.run(1)[0].reason == "A later cell that uses it reports a failure."


def test_cells_that_are_skipped_changed_or_run_twice_make_no_answer_wrong(tmp_path):
    lesson = Lesson(tmp_path, *notebooks("x = [1, 2]", ("# TODO: extend x", "x.append(3)"), "x"))
    with shell_in(tmp_path) as shell:
        sitting = Sitting(lesson, shell)
        assert sitting.run(1, "x += [3]")[0].reason == judging.OTHER_INPUTS
        sitting.run(0, "x = [7]")
        assert sitting.run(1, "x += [3]")[0].reason == judging.OTHER_INPUTS
        sitting.run(0)
        assert sitting.run(1, "x += [3]")[0].verdict == "right"
        assert sitting.run(1, "x += [3]")[0].verdict == "unchecked"


def test_nor_does_a_skipped_import_that_only_the_learner_needs(tmp_path):
    lesson = Lesson(tmp_path, *notebooks("import math", ("r = ...", "r = 2**0.5")))
    with shell_in(tmp_path) as shell:
        sitting = Sitting(lesson, shell)
        assert sitting.run(1, "r = math.sqrt(2)")[0].reason == judging.OTHER_INPUTS
        assert sitting.run(1, "r = maths.sqrt(2)")[0].verdict == "wrong"


@pytest.mark.parametrize("piece", ["1", "a", " ", "\n", '"\\', ",123", "{", "# a", "Assertion "])
def test_long_repetitive_text_is_read(piece):
    """With a pattern that takes quadratic time, this runs for minutes."""
    text = piece * (200_000 // len(piece))
    assert len(printed.lines_of(text)) <= 1 and not printed.CRASH.search(text)
    cells = [markdown(f"# A{text}B"), f"!{text}", f"%%writefile a.c\n{text}", ("x = ...", "x = 1")]
    assert len(find(*notebooks(*cells)).exercises) == 1


def test_a_reason_names_the_shape_and_no_value(tmp_path):
    cells = ["import numpy as np", ("c = ...", "c = np.full((10, 1), 73.5)")]
    lesson = Lesson(tmp_path, *notebooks(*cells))
    assert (
        lesson.mark("c = np.ones(10)")[0].reason
        == "`c` has shape (10,), where (10, 1) is expected."
    )
    assert (
        lesson.mark("c = np.ones((10, 1))")[0].reason == "`c` has other values than are expected."
    )


def test_what_the_untouched_lesson_also_gives_proves_nothing(tmp_path):
    lesson = Lesson(
        tmp_path, *notebooks(("x = sum(range(4))  # TODO: a formula", "x = 4 * 3 // 2"))
    )
    assert lesson.verdicts("x = sum(range(4)) + 0") == ["unchecked"]
    assert lesson.verdicts("x = 4 * 5 // 2") == ["wrong"]


def test_a_solution_that_fails_checks_nothing(tmp_path):
    lesson = Lesson(tmp_path, *notebooks(("x = ...", "x = {}['the answer']")))
    (result,) = lesson.mark("x = 1")
    assert (result.verdict, result.reason) == (
        "unchecked",
        "The solution itself stops with KeyError on this hub.",
    )


def test_an_exercise_about_speed_is_timed_on_the_same_card(tmp_path):
    lesson = Lesson(tmp_path, *notebooks(("x = sum([1, 2])  # TODO: faster", "x = 3")))
    plan, (timed,) = lesson.plan, lesson.key.expected
    timed = timed.model_copy(update={"seconds": 0.1, "slow_seconds": 10, "about_speed": True})
    key = type(lesson.key)(plan=plan, card="L4", expected=(timed,), unchecked={})
    with shell_in(tmp_path) as shell:
        report = run_step(shell, step_at(plan.sheet(), Place(0), "x = 1 + 2"))

    def judged(seconds, card="L4"):
        (result,) = judging.judge(
            key, {}, report.model_copy(update={"seconds": seconds}), card
        ).values()
        return result.verdict, result.speed

    assert judged(0.12) == ("right", "It is about as fast as the solution on L4.")
    assert judged(0.4) == ("right", "It takes 4.0 times as long as the solution on L4.")
    assert judged(9) == ("unchecked", "It takes 90 times as long as the solution on L4.")
    assert judged(0.1, "H100") == ("unchecked", "")


@pytest.fixture
def cupy(monkeypatch):
    """A stand-in, which records how many elements come to the host."""
    module = types.ModuleType("cupy")
    module.copied = []

    class ndarray:
        __module__ = "cupy"

        def __init__(self, values):
            self._values = values = np.asarray(values)
            self.shape, self.dtype, self.flags = values.shape, values.dtype, values.flags
            self.sum = values.sum

        def __len__(self):
            return len(self._values)

        def __getitem__(self, part):
            return ndarray(self._values[part])

        def reshape(self, size):
            return ndarray(self._values.reshape(size))

        def get(self):
            module.copied.append(self._values.size)
            return self._values

    module.asarray = ndarray
    monkeypatch.setitem(sys.modules, "cupy", module)
    return module


def test_data_on_the_gpu_stays_there(tmp_path, cupy):
    cells = [
        "import cupy as cp, numpy as np\nx = np.arange(10**6)",
        ("d = x  # TODO: to the GPU", "d = cp.asarray(x)"),
    ]
    lesson = Lesson(tmp_path, *notebooks(*cells), card="L4")
    cupy.copied.clear()
    assert lesson.verdicts("d = cp.asarray(x + 0)") == ["right"]
    assert sum(cupy.copied) == 8192
    assert lesson.mark("d = x + 0")[0].reason == "`d` is still on the host."
    assert lesson.mark_cells(lesson.answered("d = x + 0"), card="")[0].reason == judging.NO_GPU
