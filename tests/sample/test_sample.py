"""The built-in sample tutorial runs, and its checks tell right answers from wrong ones."""

import functools
import re
import sys
import types
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

TUTORIAL = Path(__file__).parents[2] / "ach_hub/sample/tutorials/array-computing"
NOTEBOOKS = TUTORIAL / "notebooks"
LESSONS = sorted(NOTEBOOKS.glob("*/[0-9][0-9]__*.ipynb"))

each_lesson = pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)


def read(path):
    return nbformat.read(path, as_version=4)


def solution_of(lesson):
    return lesson.parent / "solutions" / f"{lesson.stem}__SOLUTION.ipynb"


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


@functools.cache
def run(path):
    """Run a notebook in a fresh kernel, raising if any cell does."""
    return NotebookClient(read(path), timeout=60).execute()


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def verdicts(notebook):
    """The opening words of what each check cell printed."""
    checks = [cell for cell in code_cells(notebook) if cell.id.endswith("-check")]
    return [re.split("[:!]", printed(cell))[0] for cell in checks]


def links(path):
    text = "\n".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")
    return [(path.parent / link).resolve() for link in re.findall(r"\]\((\S+\.ipynb)\)", text)]


@each_lesson
def test_an_untouched_lesson_runs_and_its_checks_say_not_yet(lesson):
    assert verdicts(run(lesson)) == ["Not yet"] * 3


@each_lesson
def test_a_solution_runs_and_passes_its_checks(lesson):
    assert verdicts(run(solution_of(lesson))) == ["Correct"] * 3


def test_the_very_first_cell_prints_something():
    assert "Fahrenheit" in printed(code_cells(run(LESSONS[0]))[0])


@each_lesson
def test_a_lesson_holds_no_outputs(lesson):
    for cell in code_cells(read(lesson)):
        assert (cell.outputs, cell.execution_count) == ([], None)


@each_lesson
def test_a_solution_keeps_its_outputs_without_timing_metadata(lesson):
    solution = read(solution_of(lesson))
    assert verdicts(solution) == ["Correct"] * 3
    assert not any(cell.metadata for cell in solution.cells)


@each_lesson
def test_a_solution_has_the_lessons_code_except_for_the_exercises(lesson):
    pairs = zip(code_cells(read(lesson)), code_cells(read(solution_of(lesson))), strict=True)
    for asked, answered in pairs:
        assert asked.id == answered.id
        assert (asked.source != answered.source) == ("# TODO" in asked.source)


@pytest.mark.parametrize(
    ("number", "exercise", "right", "wrong", "advice"),
    [
        (1, "distances", "np.sqrt", "", "np.sqrt"),
        (1, "valid-mean", "<= 60", "< 60", "Keep -50 and 60"),
        (1, "warm-days", "axis=1", "axis=0", "the shape is (4,)"),
        (2, "shapes", "(6, 5, 4)", "(6, 5)", "three sizes"),
        (2, "shares", ", keepdims=True", "", "keepdims"),
        (2, "nearest", "argmin(axis=1)", "argmin(axis=0)", "over the stations"),
        (3, "rms", "xp.sqrt", "", "xp.sqrt"),
        (3, "traffic", "fetch(values.sum())", "fetch(values).sum()", "whole array came back"),
        (3, "traffic", "cos(values)", "cos(link.send(values))", "22 copies"),
        (3, "timing", "work()  #", "#", "once to warm up"),
        (3, "timing", "wait()  #", "#", "before you start"),
        (3, "timing", "time.perf_counter() - start", "0.0001", "before you stop"),
        (4, "neighbours", "left + right", "left + left", "shifts along one axis"),
        (4, "step", "plate.copy()", "plate", "original plate changed"),
        (4, "settle", "xp.abs", "", "can cool too"),
    ],
)
def test_a_common_mistake_gets_advice(number, exercise, right, wrong, advice, capsys):
    namespace = {}
    for cell in code_cells(read(solution_of(LESSONS[number - 1]))):
        if cell.id == f"{exercise}-answer":
            assert right in cell.source
            cell.source = cell.source.replace(right, wrong)
        exec(cell.source, namespace)
        feedback = capsys.readouterr().out
        if cell.id == f"{exercise}-check":
            break
    assert feedback.startswith("Not quite")
    assert advice in feedback


@pytest.mark.parametrize("lesson", LESSONS[2:], ids=lambda path: path.stem)
def test_cupy_without_a_device_falls_back_to_numpy_and_says_so(lesson, monkeypatch, capsys):
    def no_device(*args):
        raise RuntimeError("no device")

    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(arange=no_device))
    namespace = {}
    exec(code_cells(read(lesson))[0].source, namespace)
    assert namespace["xp"] is np
    assert not namespace["ON_GPU"]
    assert "Using NumPy" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "count"), [("first_steps__45_minutes", 2), ("numpy_to_gpu__2_hours", 4)]
)
def test_a_syllabus_lists_its_lessons_and_solutions_in_order(name, count):
    found = links(NOTEBOOKS / "syllabi" / f"{name}.ipynb")
    assert found[::2] == [lesson.resolve() for lesson in LESSONS[:count]]
    assert found[1::2] == [solution_of(lesson).resolve() for lesson in LESSONS[:count]]
    assert len(found) == 2 * count


def test_every_notebook_is_valid_and_its_links_lead_somewhere():
    for path in NOTEBOOKS.rglob("*.ipynb"):
        nbformat.validate(read(path))
        assert all(target.is_file() for target in links(path)), path
