"""An update never changes what a learner's answered code leaves behind."""

import json

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ach_hub.workspace import notes
from ach_hub.workspace.cells import source

from ..rigs.lessons import merge, sources
from ..rigs.repository import cell, notebook

SET_UP, USE = "data = list(range(10))", "double = 2 * total"
EXERCISE, FIXED = "# TODO: add teh numbers\ntotal = None", "# TODO: add the numbers\ntotal = None"
ANSWER = "# TODO: add teh numbers\ntotal = sum(data)"


def left_behind(cells):
    variables = {}
    for each in cells:
        if each["cell_type"] == "code":
            exec(source(each), {}, variables)
    return variables


def shown(merged):
    return [
        f"note: {text.split('```')[1].strip()}" if text.startswith(notes.HEADINGS) else text
        for text in sources(merged)
    ]


@pytest.mark.parametrize(
    ("mine", "merged"),
    [
        ([f"{SET_UP}\n\n{ANSWER}", USE], [f"{SET_UP}\n\n{ANSWER}", f"note: {FIXED}", USE]),
        ([SET_UP, f"{ANSWER}\n\n{USE}"], [SET_UP, f"{ANSWER}\n\n{USE}", f"note: {FIXED}"]),
        ([SET_UP, *ANSWER.split("\n"), USE], [SET_UP, *ANSWER.split("\n"), f"note: {FIXED}", USE]),
        ([f"{SET_UP}\ntotal = 45", USE], [f"{SET_UP}\ntotal = 45", f"note: {FIXED}", USE]),
        (["total = 45", SET_UP, USE], ["total = 45", SET_UP, f"note: {FIXED}", USE]),
    ],
    ids=["joined above", "joined below", "split", "joined and rewritten", "deleted"],
)
def test_a_fix_to_an_exercise_that_was_rearranged_comes_as_a_note(mine, merged):
    base, new = notebook(SET_UP, EXERCISE, USE), notebook(SET_UP, FIXED, USE)
    found = merge(base, notebook(*(cell(text, f"own-{len(text)}") for text in mine)), new)
    assert shown(found) == merged
    assert left_behind(found["cells"])["double"] == 90

    better = FIXED.replace("add", "sum")
    again = merge(new, json.dumps(found), notebook(SET_UP, better, USE))
    assert shown(again) == [text.replace(FIXED, better) for text in merged]


@pytest.mark.parametrize(
    "new",
    [
        [SET_UP, f"{FIXED}\n{USE}"],
        [f"{SET_UP}\n{FIXED}", USE],
        [SET_UP, "# TODO: add teh numbers", "total = ...", USE],
        [SET_UP, FIXED, "total = 0", USE],
        ["numbers = list(range(10))", FIXED, USE],
        [USE],
    ],
    ids=["joins below", "joins above", "splits", "overwrites", "renames", "removes"],
)
def test_an_answer_holds_when_the_course_rearranges_its_own_cells(new):
    merged = merge(notebook(SET_UP, EXERCISE, USE), notebook(SET_UP, ANSWER, USE), notebook(*new))
    assert left_behind(merged["cells"])["double"] == 90
    assert all(any(text in each for each in sources(merged)) for text in new)


def test_a_placeholder_that_the_course_adds_does_not_overwrite_an_answer():
    mine = notebook(SET_UP, "total = sum(data)", USE)
    merged = merge(notebook(SET_UP, USE), mine, notebook(SET_UP, FIXED, USE))
    assert shown(merged) == [SET_UP, "total = sum(data)", f"note: {FIXED}", USE]


@pytest.mark.parametrize(
    ("answer", "placeholder", "use"),
    [
        ("%time total = sum(data)", FIXED, USE),
        ("total = sum(data)\nsum?", FIXED, USE),
        ("total = !wc -l data.txt", FIXED, USE),
        ("total = sum(data)", FIXED, "%timeit 2 * total"),
        ("data[:] = [45]", "data[:] = [None]", "print(data)"),
        ("data[:] = [45]", "data = [None] * 10", "print(data)"),
        ("%%writefile a.cu\nint main() {}", "%%writefile a.cu\n// TODO", "!nvcc -o b a.cu && ./b"),
    ],
)
def test_an_answer_is_followed_through_magics_items_and_written_files(answer, placeholder, use):
    base, mine = notebook(SET_UP, "pass", use), notebook(SET_UP, answer, "pass", use)
    merged = merge(base, mine, notebook(SET_UP, "pass", placeholder, use))
    assert shown(merged) == [SET_UP, answer, "pass", f"note: {placeholder}", use]


@pytest.mark.parametrize(
    "new",
    [
        ["data = list(range(11))", EXERCISE, USE],
        [SET_UP, EXERCISE, "data[0] = total", USE],
        [SET_UP, EXERCISE, "total = float(total)", USE],
        [SET_UP, EXERCISE, USE, "# TODO: now the squares\ntotal = None", "print(total)"],
    ],
    ids=["other data", "a changed item", "a further step", "a new exercise with the same variable"],
)
def test_code_that_the_course_means_to_change_arrives_as_code(new):
    merged = merge(notebook(SET_UP, EXERCISE, USE), notebook(SET_UP, ANSWER, USE), notebook(*new))
    assert sources(merged) == [ANSWER if text == EXERCISE else text for text in new]


# No statement can run twice, or be left out, without a trace.
LESSON = [
    ["trace = ['start']", "data = list(range(10))"],
    ["# TODO: add teh numbers", "total = None"],
    ["trace.append(('total', total))", "data.append(len(trace))"],
    ["# TODO: find teh largest", "largest = None", "trace.append(('largest', largest))"],
    ["summary = (total, largest, len(trace))"],
]
ANSWERS = {"total = None": "total = sum(data)", "largest = None": "largest = max(data)"}


def rearrange(draw, cells, actions, side):
    """Cells are pairs of an id and lines. Lab gives new ids to what it joins, splits and pastes."""
    cells = [*cells]
    for number in range(draw(st.integers(0, 3))):
        action, at = draw(st.sampled_from(actions)), draw(st.integers(0, len(cells) - 1))
        name, lines = cells[at]
        fresh = draw(st.sampled_from([name, f"{side}-{number}"]))
        if action == "join" and cells[at + 1 :]:
            cells[at : at + 2] = [(fresh, lines + cells[at + 1][1])]
        elif action == "split" and lines[1:]:
            cut = draw(st.integers(1, len(lines) - 1))
            names = draw(st.permutations([fresh, f"{side}-half-{number}"]))
            cells[at : at + 1] = zip(names, (lines[:cut], lines[cut:]), strict=True)
        elif action == "move":
            del cells[at]
            cells.insert(draw(st.integers(0, len(cells))), (fresh, lines))
        elif action == "delete" and cells[1:]:
            del cells[at]
        elif action == "comment":
            cells[at] = (
                name,
                [line.replace("teh", "the") for line in lines] + [f"# TODO: hint {number}"],
            )
        elif action == "add":
            cells.insert(at, (f"{side}-{number}", [f"aside_{number} = {number}"]))
    return cells


@st.composite
def answered(draw):
    cells = []
    for number, lines in enumerate(LESSON):
        way = draw(st.sampled_from(["in place", "in place", "below", "alone", "not yet"]))
        answers = [ANSWERS[line] for line in lines if line in ANSWERS]
        if way == "in place":
            lines = [ANSWERS.get(line, line) for line in lines]
        if not (answers and way == "alone"):
            cells.append((f"lesson-{'abcde'[number]}", lines))
        if answers and way in ("below", "alone"):
            cells.append((f"answer-{number}", answers))
    return rearrange(draw, cells, ["join", "split", "move", "delete"], "mine")


@settings(max_examples=300)
@given(st.data(), answered(), st.booleans())
def test_an_update_that_does_the_same_leaves_the_same_behind(data, mine, has_ids):
    def made(cells):
        return notebook(*(cell("\n".join(lines), has_ids and name) for name, lines in cells))

    base = [(f"lesson-{'abcde'[number]}", lines) for number, lines in enumerate(LESSON)]
    new = rearrange(data.draw, base, ["comment", "comment", "join", "split", "add"], "new")
    try:
        before = left_behind(json.loads(made(mine))["cells"])
    except NameError:
        assume(False)
    merged = merge(made(base), made(mine), made(new))
    after = left_behind(merged["cells"])
    assert {name: after[name] for name in after if not name.startswith("aside")} == before
    for _, lines in new:
        assert not any("hint" in line for line in lines) or any(
            "\n".join(lines) in text for text in sources(merged)
        )
