"""The decisions of classes, with no hub."""

import csv
import io
import json
import subprocess
import sys
from dataclasses import replace

import nbformat
import pytest

from ach_hub.catalog.markdown import read_cells
from ach_hub.catalog.notebooks import held_note, syllabus_notebook, syllabus_path
from ach_hub.catalog.repository import read_at
from ach_hub.catalog.syllabi import read_syllabus, spellings
from ach_hub.classes.edition import ANYONE, Edition
from ach_hub.classes.fit import check_gpus, check_memory
from ach_hub.classes.model import Class, Member
from ach_hub.classes.progress import Progress, Step, as_csv
from ach_hub.content.mirror import Mirror
from ach_hub.content.revisions import revision_of
from ach_hub.content.source import read_source
from ach_hub.gpu.model import Card, Gpu, Need
from ach_hub.gpu.placement import Policy
from ach_hub.gpu.pool import Occupancy
from ach_hub.launch.image import Image

from ..rigs.needs import program
from ..rigs.repository import LESSON, SECOND, SOLUTION, notebook

CLASS = Class("c", "C", "courses", "vectors", "CODE", ("",), (Image("image", "pin"),))


def mirrored(url, folder):
    mirror = Mirror(read_source(str(url)), folder)
    mirror.fetch()
    return mirror, {each.folder: each for each in read_at(mirror, mirror.position()).tutorials}


def test_every_kind_of_solution_is_held_until_its_lesson_is_released(repository, tmp_path):
    others = [
        "tutorials/vectors/notebooks/advanced/10__scaling_Solution.ipynb",
        "tutorials/vectors/notebooks/Solutions/of no lesson.IPYNB",
        "tutorials/vectors/notebooks/.ipynb_checkpoints/x__SOLUTION-checkpoint.ipynb",
        "tutorials/vectors/test/y__SOLUTION.ipynb",
    ]
    folder = "tutorials/vectors/notebooks/advanced/Solutions"
    sources = {f"{folder}/scale.cu": '#include "scale.h" // solved', f"{folder}/scale.h": "solved"}
    others += [f"{folder}/data/of_no_lesson.csv", "tutorials/vectors/src/solution/Makefile"]
    others += ["tutorials/vectors/notebooks/basics/solutions/scale.cu"]  # another module's, copied
    repository.commit(dict.fromkeys(others, notebook("# solved")) | sources)
    repository.commit({SECOND: notebook("%%writefile Sources/scale.cu\n// TODO")})
    mirror, tutorials = mirrored(repository, tmp_path)
    tutorial, holding = tutorials["vectors"], replace(CLASS, hold_solutions=True)

    def readable(class_, member=ANYONE):
        revision = revision_of(
            mirror, tutorial.commit, "vectors", Edition(class_, member, tutorial)
        )
        with mirror.tree(revision.id) as tree:
            return {path for path in tree.entries if b"solved" in tree.read(path)}

    assert readable(holding) == set()
    assert readable(replace(holding, released=(LESSON,))) == {SOLUTION}
    assert readable(holding, Member("ada", released=(SECOND,))) == {*sources, others[0], others[4]}
    both = replace(holding, released=(LESSON, SECOND))
    assert readable(both) == {SOLUTION, *sources, others[0], *others[4:]}
    assert readable(CLASS) == {SOLUTION, *sources, *others}


def test_a_composed_syllabus_reads_back_as_it_was_composed(repository, tmp_path):
    odd = "tutorials/vectors/notebooks/new module/a (1) #2 100%.ipynb"
    repository.commit({odd: notebook("# A | [b](c) \\<i> $5 & `d`")})
    lessons = mirrored(repository, tmp_path)[1]["vectors"].lessons[::-1]
    title = "<script> *C++* & [x](y) | $z$ # - 2 Hours"
    data = syllabus_notebook("vectors", title, lessons)
    nbformat.validate(json.loads(data))
    paths = [lesson.path for lesson in lessons]
    path = syllabus_path("vectors", "mine")
    syllabus, problems = read_syllabus(
        path, read_cells(data).markdown, paths, spellings([*paths, SOLUTION])
    )
    assert (syllabus.title, syllabus.length, problems) == (title, "2 hours", [])
    assert list(syllabus.lessons) == paths


def test_a_composed_syllabus_passes_upstreams_format_check(upstream, tmp_path):
    tutorial = mirrored(upstream, tmp_path)[1]["accelerated-python"]
    file = tmp_path / syllabus_path(tutorial.folder, "mine")
    file.parent.mkdir(parents=True)
    file.write_bytes(syllabus_notebook(tutorial.folder, "Mine - 1 Hour", tutorial.lessons))
    command = [sys.executable, upstream / "brev/test-notebook-format.py", file.parents[2]]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0 and "mine.ipynb" in result.stdout, result.stdout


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


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@A1", "\t=1", " =1", "\r=1", 'a;"=1', "a\n=1"]
)
@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_of_the_export_is_a_formula(text, delimiter):
    data = as_csv([(text, text, text, Progress(0, 0, error=text))]).decode("utf-8-sig")
    rows = list(csv.reader(io.StringIO(data), delimiter=delimiter))
    assert len(rows) == 2 and text[-1] in "".join(rows[1])
    assert not any(cell.lstrip(' "').startswith(tuple("=+-@")) for cell in rows[1])


@pytest.mark.parametrize(
    ("need", "policy", "room", "message"),
    [
        (Need(), Policy(), 8, "8 learners, and 2 would queue"),
        (Need(exclusive=True), Policy(), 2, "8 would queue"),
        (Need(), Policy({"others": 3}), 5, "5 would queue"),
        (Need(), Policy({"ours": 3}), 8, "2 would queue"),
        (Need(3), Policy(), 0, "needs 3 GPUs, and the hub has 2"),
        (Need(0), Policy(), 10, "on the CPU"),
    ],
)
def test_the_gpus_are_counted_as_the_pool_would_lend_them(need, policy, room, message):
    occupancy = Occupancy([Card(Gpu(name, "L4", 2**34), seats=4) for name in "ab"], [])
    check = check_gpus(occupancy, policy, need, "ours", 0, 10, insists=False)
    assert (check.room, check.fits) == (room, room == 10) and message in check.message


def test_memory_is_shared_with_what_runs_already():
    assert check_memory(16 * 2**30, 2**30, running=6, waiting=10).fits
    check = check_memory(16 * 2**30, 2**30, running=7, waiting=10)
    assert (check.fits, check.room) == (False, 9) and "0.9 GiB each" in check.message


@pytest.mark.parametrize(("name", "runner"), [("a.c", "cc"), ("a.py", "python3"), ("a.sh", "sh")])
def test_a_lesson_that_uses_a_held_source_file_is_told_why_it_fails(tmp_path, name, runner):
    (tmp_path / name).write_bytes(held_note(name))
    ended = subprocess.run([program(runner), name], cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode and "Not released yet" in ended.stderr
