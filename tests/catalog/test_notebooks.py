"""The files that the hub writes: a composed syllabus, and the note in a held solution's place."""

import json
import subprocess
import sys

import nbformat
import pytest

from ach_hub.catalog.markdown import read_cells
from ach_hub.catalog.notebooks import held_note, syllabus_notebook, syllabus_path
from ach_hub.catalog.syllabi import read_syllabus, spellings

from ..rigs.needs import program
from ..rigs.repository import SOLUTION, notebook
from ..rigs.tutorials import mirrored


def test_a_composed_syllabus_reads_back_as_it_was_composed(repository, tmp_path):
    odd = "tutorials/vectors/notebooks/new module/a (1) #2 100%.ipynb"
    repository.commit({odd: notebook("# A | [b](c) \\<i> $5 & `d`")})
    lessons = mirrored(repository, tmp_path)[1]["vectors"].lessons[::-1]
    title = "<script> *C++* & [x](y) | $z$ # - 2 Hours"
    data = syllabus_notebook("tutorials/vectors", title, lessons)
    nbformat.validate(json.loads(data))
    paths = [lesson.path for lesson in lessons]
    path = syllabus_path("tutorials/vectors", "mine")
    syllabus, problems = read_syllabus(
        path, read_cells(data).markdown, paths, spellings([*paths, SOLUTION])
    )
    assert (syllabus.title, syllabus.length, problems) == (title, "2 hours", [])
    assert list(syllabus.lessons) == paths


def test_a_composed_syllabus_passes_upstreams_format_check(upstream, tmp_path):
    tutorial = mirrored(upstream, tmp_path)[1]["accelerated-python"]
    file = tmp_path / syllabus_path(tutorial.root, "mine")
    file.parent.mkdir(parents=True)
    file.write_bytes(syllabus_notebook(tutorial.root, "Mine - 1 Hour", tutorial.lessons))
    command = [sys.executable, upstream / "brev/test-notebook-format.py", file.parents[2]]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and "mine.ipynb" in result.stdout, result.stdout


@pytest.mark.parametrize(("name", "runner"), [("a.c", "cc"), ("a.py", "python3"), ("a.sh", "sh")])
def test_a_lesson_that_uses_a_held_source_file_is_told_why_it_fails(tmp_path, name, runner):
    (tmp_path / name).write_bytes(held_note(name))
    ended = subprocess.run([program(runner), name], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode and "Not released yet" in ended.stderr
