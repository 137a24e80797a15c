"""Observing a cell changes nothing, and any value or report can be dealt with."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from ach_hub.exercises import judging
from ach_hub.exercises.model import Report
from ach_hub.exercises.values import SAME, compare
from ach_hub.server.exercises.sheet import NOTHING, Step
from ach_hub.server.exercises.summaries import Summariser
from tests.rigs.exercises import Lesson, notebooks, run_step, shell_in

QUICK = settings(derandomize=True, max_examples=60, deadline=None)
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.sampled_from(["array", "table", "text", "items", "x"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)
SET_UP = """
import numpy as np, random
class Loud:
    def __repr__(self): print('repr')
    def __len__(self): print('len')
    def __getattr__(self, name): print(name)
loud, numbers, big, mixed = Loud(), iter([1, 2]), np.arange(10**5), [Loud(), 1]
ring = []; ring.append(ring)
"""


def summary(value):
    return json.loads(json.dumps(Summariser().of(value), allow_nan=False))


def step(source, *names, asserts=""):
    watch = {**NOTHING, "inputs": [*names], "outputs": [*names], "asserts": asserts}
    return Step(source=source, cell=0, extra=False, edited=True, watch=watch)


def test_observing_leaves_no_trace(tmp_path):
    with shell_in(tmp_path) as shell:
        shell.run_cell(SET_UP)

        def state():
            generators = shell.ev("random.getstate(), np.random.get_state()[1].tolist()")
            callbacks = {event: [*each] for event, each in shell.events.callbacks.items()}
            return {*shell.user_ns}, {*sys.modules}, generators, callbacks, [*sys.argv]

        run_step(shell, step("pass"))
        before = state()
        names = ("loud", "numbers", "big", "mixed", "ring")
        report = run_step(shell, step("pass", *names, asserts="print('hi'); new = 1"))
        assert state() == before
        assert (report.printed, {*report.outputs}) == ("", {*names})
        assert shell.ev("list(numbers)") == [1, 2]


def test_a_cell_within_a_cell_is_not_taken_for_it(tmp_path):
    with shell_in(tmp_path) as shell:
        report = run_step(shell, step("get_ipython().run_cell('x = 1')\nx = 2", "x"))
        assert (report.inputs, report.outputs["x"]["values"]) == ({}, [2])


@QUICK
@given(
    arrays(
        st.sampled_from(["f8", "f4", "f2", "i8", "u1", "?", "c16", "U3"]),
        array_shapes(min_dims=0, max_side=25),
    )
)
def test_an_array_is_the_same_in_any_layout_and_as_a_list(array):
    expected = summary(array)
    assert compare(summary(np.array(array, order="F")), expected) == SAME
    assert compare(summary(array.tolist()), expected).outcome != "wrong"


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 6, 300])
def test_a_tensor_is_like_an_array(size):
    torch = pytest.importorskip("torch")
    array = np.linspace(0, 1, 2 * size * size, dtype="f4").reshape(size, -1)
    tensor = torch.tensor(array.T.copy(), requires_grad=True).T
    for same in (tensor, tensor.contiguous(), tensor.bfloat16(), torch.nn.Parameter(tensor)):
        assert compare(summary(same), summary(array)) == SAME
    assert compare(summary(tensor.mean()), summary(float(array.mean()))) == SAME
    assert compare(summary(tensor.shape), summary(array.shape)) == SAME
    assert compare(summary(tensor * 1.1), summary(array)).outcome == "wrong"


@pytest.mark.parametrize("rows", [5, 5000])
def test_a_table_with_gaps_dates_and_texts(rows):
    table = pd.DataFrame(
        {
            "when": pd.date_range("2026-01-01", periods=rows, freq="h"),
            "who": ["a", None, "c", "d", "e"] * (rows // 5),
            "count": pd.array([1, None, 3, 4, 5] * (rows // 5), dtype="Int64"),
        }
    )
    expected = summary(table)
    assert compare(summary(table[["who", "count", "when"]]), expected) == SAME
    assert compare(summary(table.astype({"count": float, "who": "category"})), expected) == SAME
    assert compare(summary(table[::-1]), expected).outcome != "wrong"
    assert compare(summary(table.assign(count=table["count"] + 1)), expected).outcome == "wrong"
    assert compare(summary(table.assign(who="x")), expected).outcome == "wrong"


def test_whatever_a_seat_sends_is_judged(tmp_path):
    cells = [
        "import pandas as pd\nn = [1]",
        ("x = ...", "x = n[0], pd.Series(n), {'a': 1}\nblocks = n[0]\n[1.5]"),
        "x, blocks",
    ]
    lesson = Lesson(tmp_path, *notebooks(*cells))
    expected = lesson.key.expected[0]
    real = [*expected.outputs.values(), *expected.outputs["x"]["items"], expected.result]
    spoiled = st.sampled_from(real).flatmap(
        lambda each: st.dictionaries(st.sampled_from([*each]), JSON, max_size=2).map(each.__or__)
    )

    @QUICK
    @given(st.dictionaries(st.sampled_from(["x", "n", "blocks"]), spoiled), spoiled, st.text())
    def check(seen, result, printed):
        report = Report(
            cell=1,
            edited=True,
            observed=True,
            inputs=seen,
            outputs=seen,
            result=result,
            printed=printed,
        )
        assert len(judging.judge(lesson.key, {}, report, "")) == 1

    check()


def test_no_method_of_a_learners_tuple_or_text_is_called():
    called = []
    names = ("__getitem__", "__len__", "__str__", "encode")
    methods = {name: lambda *_, name=name: called.append(name) for name in names}
    pair, word = type("Pair", (tuple,), methods)([1, 2]), type("Word", (str,), methods)("a")
    kinds = [Summariser().of(value)["kind"] for value in (pair, word, [word])]
    assert (kinds, called) == (["array", "text", "array"], [])
