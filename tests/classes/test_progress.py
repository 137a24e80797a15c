"""A learner's progress through a lesson, and its export as CSV."""

import csv
import io
import json
import zlib

import pytest
from playwright.sync_api import expect

from ach_hub.classes.progress import Progress, Step, as_csv

from ..rigs.classes import Caller
from ..rigs.repository import LESSON, notebook


def after(*steps, progress=None):
    """Each is the notebook's cells as ID=TEXT, with * before the one that is run, or ! to fail."""
    progress = progress or Progress(0, 0)
    for cells in map(str.split, steps):
        parts = (cell.lstrip("*!").split("=") for cell in cells)
        layout = " ".join(":".join(f"{zlib.crc32(x.encode()):08x}" for x in cell) for cell in parts)
        ran = next((place for place, cell in enumerate(cells) if cell[0] in "*!"), None)
        error = "Oops" if ran is not None and cells[ran][0] == "!" else None
        progress = progress.after(Step("", len(cells), ran, error, layout), 1)
    return progress.describe()


@pytest.mark.parametrize(
    ("steps", "run"),
    [
        (["*a=1 b=2", "*x=9 a=1 b=2"], 2),
        (["*a=1 b=2", "x=9 *a=1 b=2"], 1),
        (["*a=1 b=2", "x=9 *a=edited b=2"], 1),
        (["*a=1 b=2", "b=2 *a=1"], 1),
        (["*a=1 b=2", "*x=9 a=1 b=2", "a=1 b=2"], 1),
        (["*a=1 b=2", "new=9 *c=1 d=2"], 1),
        (["*a=same b=same", "c=same *d=same"], 2),
        (["*a=1", "a=1 copy=1"], 1),
    ],
    ids=["inserted", "again", "edited", "moved", "deleted", "reopened", "twins", "copied"],
)
def test_a_cell_that_was_run_counts_once(steps, run):
    assert after(*steps)["run"] == run


def test_an_error_stays_with_its_cell_when_others_are_put_above_it():
    steps = ["a=1 !b=2 c=3", "x=8 y=9 *a=1 b=2 c=3"]
    assert after(*steps)["stuck"]
    assert not after(*steps, "x=8 y=9 a=1 *b=fixed c=3")["stuck"]


def test_progress_that_was_stored_with_no_layout_is_kept():
    stored = '{"opened": 1, "active": 2, "cells": 3, "ran": 3, "error": null, "failed_at": null}'
    assert after("a=1 b=2 *c=3", progress=Progress(**json.loads(stored)))["run"] == 3


@pytest.mark.browser
@pytest.mark.slow
def test_the_board_counts_cells_that_are_put_above_others(repository, run_hub, learner):
    repository.commit({LESSON: notebook("# Adding", "one = 1", "two = 2", "three = 3")})
    teacher, keys = Caller(run_hub(repository, "local")), learner.page.keyboard
    learner.log_in(teacher.create("counted")["join_url"], "ada")
    for text in ("two = 2", "one = 1"):
        learner.run(text, "# run")
    for text in ("x = 1", "y = 2"):
        for key in ("Escape", "a", "Enter"):
            keys.press(key)
        expect(learner.notebook.locator(".jp-mod-active .cm-content")).to_be_focused()
        keys.insert_text(text)
        keys.press("Control+Enter")
    mark = learner.panel.locator(".ach-progress")
    expect(mark).to_have_text("4/5")
    learner.type_in("two = 2", "# edited")
    with learner.page.expect_response("**/progress?*"):
        learner.save()

    learner.page.reload()  # This notebook's format keeps no ids.
    learner.run("three = 3", "# run")
    expect(mark).to_have_text("✓ 5/5")
    assert teacher.rows("counted")["ada"]["progress"][LESSON]["run"] == 5


def test_an_error_stands_until_its_cell_or_a_later_one_runs_well():
    progress, seen = Progress(0, 0), []
    for cell, error in [(0, None), (2, "Oops"), (1, None), (1, None), (2, None)]:
        progress = progress.after(Step("", 4, cell, error), 1)
        seen.append(tuple(progress.describe()[key] for key in ("run", "error", "stuck")))
    assert seen == [
        (1, None, False),
        (2, "Oops", True),
        (3, "Oops", True),
        (3, "Oops", True),
        (3, "Oops", False),
    ]
    with_scratch_cell = progress.after(Step("", 5, 4, "Oops"), 2)
    assert not with_scratch_cell.after(Step("", 4, 3), 3).describe()["stuck"]


def test_errors_are_timed_and_counted_from_the_first_that_still_stands():
    progress, seen = Progress(0, 0), []
    for now, error in enumerate(["Oops", "Again", None, "Anew"], 1):
        progress = progress.after(Step("", 4, 1, error), now)
        seen += [(progress.failing_since, progress.failures)] * bool(error)
    assert seen == [(1, 1), (1, 2), (4, 1)]


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@A1", "\t=1", " =1", "\r=1", 'a;"=1', "a\n=1"]
)
@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_of_the_export_is_a_formula(text, delimiter):
    data = as_csv([(text, text, text, Progress(0, 0, error=text), text)]).decode("utf-8-sig")
    rows = list(csv.reader(io.StringIO(data), delimiter=delimiter))
    assert len(rows) == 2 and text[-1] in "".join(rows[1])
    assert not any(cell.lstrip(' "').startswith(tuple("=+-@")) for cell in rows[1])
