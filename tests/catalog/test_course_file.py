import json

import pytest

from ach_hub.catalog.model import DataSet
from ach_hub.catalog.overrides import apply_override, check_override
from ach_hub.content.source import read_source
from tests.rigs.command import ach_hub
from tests.rigs.courses import contents_of, course_of, lesson, listing, paths
from tests.rigs.repository import Repository, course

SUM = "ab" * 32
FILES = {
    "intro.ipynb": lesson("Intro"),
    "heat_solution.ipynb": lesson("The exact solution"),
    "key.ipynb": lesson("Key"),
    "week 2/a.md": "# A",
    "week 2/b.md": "# B",
    "requirements.txt": "numpy",
}
WHOLE = f"""
title: 2024
start: intro.ipynb
lessons:
  - week 2/
  - path: .\\Heat_Solution.ipynb
    title: No
    solution: key.ipynb
syllabi:
  short-2-hours: [week 2/b.md]
image: example.org/mine:1
gpus: 2
gpu_memory: 8 GB
compute_capability: 8.0
data:
  - {{url: "https://example.org/a.tar.gz", sha256: "sha256:{SUM.upper()}", path: data/a}}
  - {{url: "https://example.org/b.csv?v=1", sha256: {SUM}, path: data/}}
"""


def data(url="https://example.org/a", path="a"):
    return f"- {{url: '{url}', sha256: {SUM}, path: '{path}'}}\n"


@pytest.mark.parametrize("saved", [WHOLE.encode(), WHOLE.replace("\n", "\r\n").encode("utf-16")])
def test_the_course_file_says_what_cannot_be_inferred(saved):
    tutorial = course_of(FILES | {"ach-hub.yml": saved})
    assert listing(tutorial) == [
        ("week 2/a.md", "A"),
        ("week 2/b.md", "B"),
        ("heat_solution.ipynb", "No"),
    ]
    assert (tutorial.lessons[2].solution, tutorial.solutions) == ("key.ipynb", ("key.ipynb",))
    assert (tutorial.title, tutorial.landing) == ("2024", "intro.ipynb")
    (syllabus,) = tutorial.syllabi
    assert (syllabus.length, syllabus.path) == ("2 hours", "week 2/b.md")
    assert (tutorial.image, tutorial.environment) == ("example.org/mine:1", None)
    assert (tutorial.gpus, tutorial.gpu_memory, tutorial.compute_capability) == (2, 2**33, 8.0)
    assert tutorial.data == (
        DataSet("https://example.org/a.tar.gz", SUM, "data/a", unpack=True),
        DataSet("https://example.org/b.csv?v=1", SUM, "data/b.csv"),
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("lesons: [intro.ipynb]", "no setting `lesons`. Did you mean lessons?"),
        ("GPU-Memory: 8g", "Did you mean gpu_memory?"),
        ("lessons: [{path: intro.ipynb, titel: A}]", "entry 1: There is no setting `titel`. Did"),
        ("lessons: intro.ipynb", "`lessons`: It must be a list"),
        ("title: A\ntitle: B", "`title` again at line 2"),
        ("title: CUDA: a course", "not valid YAML at line 1"),
        ("title:\xa0A\ngpus: 1", "Line 1 has a tab or a no-break space"),
        ("- intro.ipynb", "must have settings"),
        ("gpus: many", "not a number of GPUs"),
        ("memory: 900g", "Only the operator can set `memory`"),
        ("privileged: true", "no setting `privileged`"),
        ("start: ../../a.md", "outside the repository"),
        (f"data:\n{data(path='.git/hooks')}", "can't be put at"),
        (f"data:\n{data(path='/etc')}", "outside the repository"),
        (f"data:\n{data()}{data(path='a/b')}", "Two data sets are at a"),
        (f"data:\n{data(url='file:///a')}", "begins with https://"),
        (f"data:\n{data(url='https://me:secret@example.org/a')}", "holds a login"),
        ("data: [{url: 'https://example.org/a', path: a}]", "`sha256sum FILE` prints it"),
    ],
)
def test_a_fault_in_the_course_file_is_named(text, said):
    contents = contents_of(FILES | {"ach-hub.yml": text})
    (problem,) = contents.problems
    assert (contents.tutorials, problem.path) == ((), "ach-hub.yml") and said in problem.message


def test_a_misspelt_lesson_is_named_and_the_others_load():
    contents = contents_of(FILES | {"ach-hub.yaml": "lessons: [itnro.ipynb, key.ipynb]"})
    assert paths(contents.tutorials[0]) == ["key.ipynb"]
    assert "Did you mean intro.ipynb?" in contents.problems[0].message


def test_the_operators_course_file_takes_the_place_of_the_repositorys(tmp_path):
    (file := tmp_path / "theirs.yml").write_text("lessons: [key.ipynb]\ngpus: 0")
    for given in (str(file), {"lessons": ["key.ipynb"], "gpus": 0}):
        source = read_source({"url": "https://example.org/r", "course": given})
        tutorial = course_of(FILES | {"ach-hub.yml": "broken: ["}, course=source.course)
        assert (paths(tutorial), tutorial.gpus) == (["key.ipynb"], 0)


def test_a_tutorial_in_nvidias_layout_can_declare_data_too():
    files = course() | {"tutorials/waves/ach-hub.yml": f"data:\n{data()}", "ach-hub.yml": "gpus: 2"}
    contents = contents_of(files)
    vectors, waves = contents.tutorials
    assert [each.path for each in waves.data] == ["tutorials/waves/a"]
    assert [each.path for each in contents.problems] == ["ach-hub.yml"]
    entry = {"url": "https://example.org/a", "sha256": SUM, "path": "notebooks/a"}
    changed = apply_override(vectors, check_override("vectors", {"data": [entry]}))
    assert changed.data[0].path == "tutorials/vectors/notebooks/a"


def test_new_writes_the_course_file_once(tmp_path):
    repository = Repository(tmp_path / "r", {f"term/{path}": x for path, x in FILES.items()})
    folder = repository.path / "term"

    def lessons():
        return json.loads(ach_hub("catalog", folder, "--json").stdout)["tutorials"][0]["lessons"]

    before = lessons()
    assert "Edit it, and commit it" in ach_hub("new", "--from", folder).output
    written = (folder / "ach-hub.yml").read_text()
    again = ach_hub("new", "--from", folder, "--title", "Other")
    assert again.exit_code == 1 and (folder / "ach-hub.yml").read_text() == written
    repository.commit({})
    assert lessons() == before and "- path: intro.ipynb" in written
