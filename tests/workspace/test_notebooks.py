"""What an update does to a notebook that the learner has worked in."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ach_hub.workspace import notes
from ach_hub.workspace.cells import source

from ..rigs.lessons import merge, sources
from ..rigs.repository import cell, notebook
from ..rigs.workspace import run_all

TITLE, TODO, PLOT = "# Adding", "# TODO: add x and y\ntotal = ...", "plot(total, colour='red')"
ANSWER, FIXED = "# TODO: add x and y\ntotal = x + y", "plot(total, colour='blue')"


def with_ids(prefix, *texts):
    return notebook(*(cell(text, prefix and f"{prefix}{n}") for n, text in enumerate(texts)))


@pytest.mark.parametrize(
    "ids", ["aaa", "abc", "aba", "aab", [None] * 3, [None, "a", None], ["a", None, "b"]]
)
def test_an_answer_and_a_fix_both_hold_whatever_the_ids(ids):
    base, new = (
        with_ids(ids[0], TITLE, TODO, PLOT),
        with_ids(ids[2], TITLE, "import x", TODO, FIXED),
    )
    merged = merge(base, run_all(with_ids(ids[1], TITLE, ANSWER, PLOT)), new)
    assert sources(merged) == [TITLE, "import x", ANSWER, FIXED]
    assert [bool(each.get("outputs")) for each in merged["cells"]] == [False, False, True, False]


def test_outputs_stay_on_unchanged_cells():
    base = notebook(TODO, PLOT)
    kept, replaced = merge(base, run_all(base), notebook(TODO, FIXED))["cells"]
    assert (kept["execution_count"], kept["outputs"][0]["text"]) == (1, ["ran 1"])
    assert (replaced["execution_count"], replaced["metadata"]) == (None, {})


@pytest.mark.parametrize("answer", [ANSWER, "wholly = rewritten()"])
def test_a_clash_shows_the_new_cell_without_running_it(answer):
    second, third = f"{TODO} # ```hint```", f"{TODO} # a better hint"
    merged = merge(notebook(TODO, PLOT), notebook(answer, PLOT), notebook(second, PLOT))
    mine, note, _ = merged["cells"]
    assert (source(mine), note["cell_type"]) == (answer, "markdown")
    assert f"````\n{second}\n````" in source(note)

    again = merge(notebook(second, PLOT), json.dumps(merged), notebook(third, PLOT))
    assert len(again["cells"]) == 3
    assert third in sources(again)[1]
    unrelated = merge(notebook(second, PLOT), json.dumps(merged), notebook(second, FIXED))
    assert sources(unrelated) == [answer, source(note), FIXED]


@pytest.mark.parametrize(
    ("base", "mine", "new", "merged"),
    [
        ("a b", "a m b", "a n b z", "a m n b z"),
        ("a b", "m a b", "n a b", "m n a b"),
        ("a b", "a same b", "a same b", "a same b"),
        ("a b c", "a c", "a b c n", "a c n"),
        ("a b c", "a b+1 c", "a c", "a b+1 c"),
        ("a b c", "a b m c", "a c", "a m c"),
        ("a b c", "c a b", "a b+1 c", "c a b+1"),
        ("a b c", "a b+1 c", "c b a", "c b+1 a"),
        ("t x t", "t x t+1", "n t x t", "n t x t+1"),
        ("", "m", "n", "m n"),
    ],
)
def test_cells_end_up_in_a_sensible_order(base, mine, new, merged):
    assert (
        sources(merge(*(notebook(*text.split()) for text in (base, mine, new)))) == merged.split()
    )


def test_deleted_text_comes_back_with_a_fix_and_deleted_code_only_as_a_note():
    merged = merge(
        notebook(TITLE, TODO, PLOT), notebook(TODO), notebook(f"{TITLE} up", TODO, FIXED)
    )
    assert sources(merged) == [f"{TITLE} up", TODO, f"{notes.LEFT_OUT}\n\n```\n{FIXED}\n```"]


def test_a_pasted_image_is_an_edit():
    pasted = cell(TITLE) | {"attachments": {"a.png": {"image/png": "AAAA"}}}
    merged = merge(notebook(TITLE), notebook(pasted), notebook(f"{TITLE} up"))
    assert merged["cells"][0]["attachments"] == pasted["attachments"]


@st.composite
def edited(draw, cells, side):
    cells = [dict(each) for each in cells]
    for number in range(draw(st.integers(0, 4))):
        action = draw(st.sampled_from(["add", "append", "rewrite", "delete", "move", "copy"]))
        mark, at = f"{side}{number}", draw(st.integers(0, len(cells)))
        if action == "add" or at == len(cells):
            cells.insert(at, cell(draw(st.sampled_from(["", "# "])) + mark, mark))
        elif action in ("append", "rewrite"):
            cells[at]["source"] = [source(cells[at]) * (action == "append"), f"\n{mark}"]
        elif action == "delete":
            del cells[at]
        else:
            moving = cells.pop(at) if action == "move" else cells[at] | {"id": mark}
            cells.insert(draw(st.integers(0, len(cells))), moving)
    ids = draw(st.sampled_from(["kept", "kept", "none", "by position"]))
    bare = [{key: value for key, value in each.items() if key != "id"} for each in cells]
    return {"kept": cells, "none": bare}.get(ids, [c | {"id": f"c{n}"} for n, c in enumerate(bare)])


@settings(max_examples=500)
@given(
    st.data(), st.lists(st.sampled_from([TITLE, TODO, PLOT, "", "x = 1", "## Next"]), max_size=6)
)
def test_whatever_both_do_the_work_stays_and_the_update_arrives(data, texts):
    base = [cell(text, f"c{n}") for n, text in enumerate(texts)]
    mine, new = data.draw(edited(base, "mine")), data.draw(edited(base, "new"))
    merged = merge(notebook(*base), run_all(notebook(*mine)), notebook(*new))
    for each in mine:
        assert "mine" not in source(each) or source(each) in sources(merged)
    for each in new:
        assert "new" not in source(each) or any(source(each) in text for text in sources(merged))
    again = merge(notebook(*new), json.dumps(merged), notebook(*new))
    assert sources(again) == sources(merged)


@pytest.mark.parametrize("ids", ["stable", "counted", "none"])
@pytest.mark.parametrize(
    ("base", "mine", "new", "merged"),
    [
        (
            "1:## Sum it|2:# TODO",
            "1:## Sum it|2:x.sum()",
            "1:## Sum it|2:# TODO: use axis|3:## Mean|4:# TODO",
            "## Sum it|x.sum()|note|## Mean|# TODO",
        ),
        ("1:## Set x|2:", "1:## Set x|2:x = 3|3:", "1:## Set x|2:x = ...", "## Set x|x = 3|note|"),
        (
            "1:## Task 1: sum the rows|2:# TODO",
            "1:## Task 1: sum the rows|2:x.sum()",
            "3:## Task 1: a mean|4:# TODO|1:## Task 2: sum the rows|2:# TODO",
            "## Task 1: a mean|# TODO|## Task 2: sum the rows|x.sum()",
        ),
    ],
)
def test_an_answer_stays_with_its_exercise_among_equal_placeholders(ids, base, mine, new, merged):
    def made(text):
        cells = [each.split(":", 1) for each in text.split("|")]
        name = {"stable": lambda n, key: "abcde"[int(key)], "counted": lambda n, key: f"cell-{n}"}
        return notebook(
            *(cell(body, ids in name and name[ids](n, key)) for n, (key, body) in enumerate(cells))
        )

    found = sources(merge(made(base), made(mine), made(new)))
    assert ["note" if notes.NEWER in text else text for text in found] == merged.split("|")
