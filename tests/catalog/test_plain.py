import json
import os
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ach_hub.authoring.checks import check
from ach_hub.authoring.course_draft import draft
from ach_hub.catalog import reading
from ach_hub.catalog.model import Limits
from ach_hub.catalog.plain import files as limits
from ach_hub.classes.edition import ANYONE, Edition
from ach_hub.classes.model import Class
from ach_hub.content.revisions import revision_of
from ach_hub.content.source import Source, read_source
from ach_hub.launch.model import Choice, Launch, plan
from tests.rigs.command import ach_hub
from tests.rigs.courses import Files, contents_of, course_of, lesson, listing, paths, prose
from tests.rigs.repository import Repository, course, notebook
from tests.rigs.tutorials import mirrored

BOOTCAMP = {
    "README.md": "# Bootcamp\n\nLearn to port a program to the GPU, in a day and in two languages.",
    "camp/_start_here.ipynb": notebook("# Camp\n- [C](start_c.ipynb)\n- [Python](start_py.ipynb)"),
    "camp/start_c.ipynb": notebook(
        "# Camp\n[Profiler](tools.ipynb), [OpenMP](omp/nb/lab.ipynb), [CUDA](cuda/nb/lab.ipynb)\n"
        "<!-- [Old](old/nb/lab.ipynb) -->\n\n[Home](_start_here.ipynb)"
    ),
    "camp/start_py.ipynb": notebook("# Camp\n[Profiler](tools.ipynb) [CuPy](py/guide.ipynb)"),
    "camp/tools.ipynb": lesson("Tools"),
    "camp/omp/nb/lab.ipynb": lesson("Learning objectives"),
    "camp/cuda/nb/lab.ipynb": lesson("Learning objectives", "!nvcc ../src/sum.cu"),
    "camp/old/nb/lab.ipynb": lesson("Learning objectives"),
    "camp/py/guide.ipynb": notebook("# Guide\n[Next](apply.ipynb)"),
    "camp/py/apply.ipynb": lesson("Apply it"),
    "camp/cuda/src/sum.cu": "// TODO",
    "camp/cuda/src/SOLUTION/sum.cu": "// solved",
    "camp/old/src/sum.cu": "// TODO",
    "camp/old/src/SOLUTION/sum.cu": "// solved",
}
LECTURES = {
    "README.md": (
        "# Talks\n## Talk 2: Sums\nIn [lecture_2](./lecture_2/)\n## Talk 10: Scans\n"
        "[Slides](lecture_10/talk.pdf)\n## Talk 11: Sorts\n[Notebook](lecture_11/a%20b.ipynb)"
    ),
    "lecture_2/main.cu": "",
    "lecture_2/a.py": "",
    "lecture_3/README.md": "# Forgotten",
    "lecture_3/x.cu": "",
    "lecture_10/talk.pdf": "",
    "lecture_10/scan.ipynb": lesson("Untitled"),
    "lecture_11/a b.ipynb": lesson("Untitled"),
    "lecture_11/notes.md": "# Notes",
}
SPHINX = {
    "content/index.rst": (
        "The book\n========\n\n.. toctree::\n   :maxdepth: 1\n\n   zeta\n   Own name <alpha>\n"
        "   Web <https://example.org/>\n   part/index\n\nText.\n"
    ),
    "content/zeta.rst": ".. _label:\n\n====\n``Zeta`` *one*\n====\n\n.. literalinclude:: ex/z.cu\n",
    "content/alpha.rst": "Alpha\r\n=====\r\n",
    "content/part/index.md": "(x)=\n# Part\n```{toctree}\n---\nglob: true\n---\n/index\nstep*\n```",
    "content/part/step10.md": "---\ntitle: 'Ten'\n---\n## Inside",
    "content/part/step2.ipynb": lesson("Two"),
    "content/draft.rst": "Draft\n=====\n",
    "content/ex/z.cu": "",
    "content/ex/z_solution.cu": "solved",
}


def test_with_no_table_of_contents_the_order_is_natural():
    names = ["10 last.ipynb", "2_b.ipynb", "1-a.ipynb"]
    files = {name: notebook("1") for name in names} | {"lib.py": "", "notes.md": "# Notes"}
    tutorial = course_of(files | {"LICENSE.md": "", ".github/a.md": "", "_build/a.ipynb": ""})
    assert listing(tutorial) == [*zip(names[::-1], ["A", "B", "Last"], strict=True)]
    assert (tutorial.landing, tutorial.root, tutorial.image) == ("1-a.ipynb", "", "")
    assert (
        "natural order" in tutorial.inferred[0] and "not lessons: notes.md." in tutorial.inferred[1]
    )


def test_a_start_page_is_followed_through_its_sub_pages_which_become_syllabi():
    tutorial = course_of(BOOTCAMP)
    assert [x.title for x in tutorial.lessons] == ["Profiler", "OpenMP", "CUDA", "CuPy", "Apply it"]
    assert (tutorial.title, tutorial.landing) == ("Bootcamp", "camp/_start_here.ipynb")
    assert [(x.name, x.path, len(x.lessons)) for x in tutorial.syllabi] == [
        ("c", "camp/start_c.ipynb", 3),
        ("python", "camp/start_py.ipynb", 3),
    ]
    assert "not lessons: camp/old/nb/lab.ipynb." in " ".join(tutorial.inferred)
    cuda = tutorial.lessons[2]
    assert cuda.solution_files == ("camp/cuda/src/SOLUTION/sum.cu",)
    assert (cuda.validated, cuda.answers) == (cuda.path, {"camp/cuda/src/sum.cu": cuda.solution})


def test_a_folder_for_each_lecture_gives_a_lesson_for_each():
    tutorial = course_of(LECTURES)
    assert listing(tutorial) == [
        ("lecture_2/main.cu", "Talk 2: Sums"),
        ("lecture_3/README.md", "Forgotten"),
        ("lecture_10/scan.ipynb", "Talk 10: Scans"),
        ("lecture_11/a b.ipynb", "Talk 11: Sorts"),
    ]
    assert [x.sources for x in tutorial.lessons[:2]] == [("lecture_2/a.py",), ("lecture_3/x.cu",)]
    assert tutorial.slides == ("lecture_10/talk.pdf",)


def test_a_table_of_badges_for_colab_is_a_table_of_contents():
    row = (
        "| {} | [![](x.svg)](https://colab.research.google.com/github/o/r/blob/a/b/g/{}.ipynb) |\n"
    )
    table = "| A | B |\n|-|-|\n" + row.format("First things", "z") + row.format("Second", "a")
    files = {"g/README.md": table, "g/a.ipynb": lesson("A"), "g/z.ipynb": lesson("Z")}
    tutorial = course_of(files, folder="g")
    assert listing(tutorial) == [("g/z.ipynb", "First things"), ("g/a.ipynb", "Second")]


def test_a_readme_that_mentions_a_few_lessons_is_no_table_of_contents():
    files = {f"{name}/x.ipynb": lesson(name) for name in "abcde"}
    tutorial = course_of(files | {"README.md": "See [this](e/x.ipynb) and [that](d/x.ipynb)."})
    assert paths(tutorial) == [*files] and "under half" in tutorial.inferred[1]


def test_toctrees_nest_glob_and_may_lead_back():
    tutorial = course_of(SPHINX)
    assert [x.title for x in tutorial.lessons] == ["Zeta one", "Own name", "Part", "Two", "Ten"]
    assert (tutorial.title, tutorial.landing) == ("The book", "content/index.rst")
    zeta = tutorial.lessons[0]
    assert (zeta.sources, zeta.solution) == (("content/ex/z.cu",), "content/ex/z_solution.cu")
    assert "not lessons: content/draft.rst." in tutorial.inferred[1]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("_toc.yml", "root: intro\nparts: [{chapters: [{file: z, sections: [{glob: more/*}]}]}]"),
        ("_toc.yml", "- file: intro\n- part: P\n  chapters: [{file: z.ipynb}, {file: more/a}]"),
        (
            "myst.yml",
            "project: {toc: [{file: intro.md}, {children: [{file: z}, {pattern: '**/a.md'}]}]}",
        ),
    ],
)
def test_a_books_table_of_contents_gives_the_order(name, text):
    files = {name: text, "intro.md": "# In", "z.ipynb": lesson("Z"), "more/a.md": "# A"}
    tutorial = course_of({f"book/{path}": each for path, each in files.items()})
    assert paths(tutorial) == ["book/z.ipynb", "book/more/a.md"]


def test_what_is_wrong_in_a_book_is_reported_and_the_rest_loads():
    files = {"a.md": "# A", "b.md": "# B", "c.md": "# C"}
    contents = contents_of(files | {"_toc.yml": "root: a\nchapters: [{file: gone}, {file: c}]"})
    assert paths(contents.tutorials[0]) == ["c.md"] and "lists gone" in contents.problems[0].message
    aliases = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9))
    contents = contents_of(files | {"_toc.yml": f"a0: &a0 x\n{aliases}"})
    assert paths(contents.tutorials[0]) == [*files] and "aliases" in contents.problems[0].message


def test_a_manual_beside_the_notebooks_is_not_the_course():
    manual = {"docs/index.rst": ".. toctree::\n\n  api\n", "docs/api.rst": "API\n===\n"}
    assert paths(course_of(manual | {"a.ipynb": lesson("A")})) == ["a.ipynb"]


def test_lessons_that_share_a_heading_get_different_titles():
    files = {
        **{f"{name}/intro.ipynb": lesson("Introduction") for name in ("cupy", "numba")},
        **{f"z_{name}.ipynb": lesson("Learning objectives") for name in ("acc", "omp")},
        **{f"{name}.ipynb": lesson("Remarks") for name in ("end", "end_python")},
    }
    assert sorted(x.title for x in course_of(files).lessons) == [
        *("Introduction (cupy)", "Introduction (numba)", "Remarks", "Remarks (python)"),
        *("Z acc", "Z omp"),
    ]
    bannered = {f"{n}.ipynb": notebook("# Summer school", f"## Topic {n}") for n in "123"}
    assert [x.title for x in course_of(bannered).lessons] == ["Topic 1", "Topic 2", "Topic 3"]


@pytest.mark.parametrize(
    "solution",
    [
        *("day/solution/ex_1.ipynb", "solutions/ex_1.ipynb", "day/SOLUTION/ex_1.ipynb"),
        *("answers/day/ex_1.ipynb", "day/ex_1_solution.ipynb", "day/Ex_1 - Solutions.ipynb"),
        *("day/solution_1.ipynb", "day/ex_1_solution.py", "day/ex_1Solution.ipynb"),
        *("day/ex_1_with_solutions.ipynb", "day/ex_1_solution_v2.ipynb"),
    ],
)
def test_a_solution_is_paired_with_its_lesson(solution):
    files = {"day/ex_1.ipynb": lesson("One", "%run ex_1.py"), "day/ex_2.ipynb": lesson("Two")}
    tutorial = course_of(files | {"day/ex_1.py": "", solution: lesson("Solved")})
    assert [x.solution for x in tutorial.lessons] == [solution, None]


def test_a_class_holds_a_plain_courses_solutions_until_their_lessons_are_released(tmp_path):
    own = {
        "1.ipynb": lesson("One"),
        "2/README.md": "# Two",
        "answers/1.ipynb": lesson("solved"),
        "answers/.ipynb_checkpoints/1-checkpoint.ipynb": lesson("solved"),
        "2/sum_solution.cu": "// solved",
        "resolution.py": "",
    }
    files = {f"term/{path}": text for path, text in own.items()}
    repository = Repository(tmp_path / "r", files | {"top.py": "", "other/a.ipynb": lesson("A")})
    mirror, tutorials = mirrored(repository.path / "term", tmp_path)
    tutorial = tutorials["term"]
    class_ = Class("c", "C", "term", "term", "", (), (), hold_solutions=True)

    def readable(*released):
        edition = Edition(replace(class_, released=released), ANYONE, tutorial)
        with mirror.tree(revision_of(mirror, tutorial.commit, "term", edition).id) as tree:
            assert {*tree.entries} == {*files, "top.py"}
            return {path for path in tree.entries if b"solved" in tree.read(path)}

    assert readable() == set()
    assert readable("term/1.ipynb") == {"term/answers/1.ipynb"}
    assert readable("term/2/README.md") == {"term/2/sum_solution.cu"}


@pytest.mark.parametrize(
    ("address", "url", "ref", "folder", "name"),
    [
        (
            "https://github.com/o/r/tree/v2/a%20b/c?tab=x",
            "https://github.com/o/r",
            "v2",
            "a b/c",
            "c",
        ),
        ("https://gitlab.com/g/s/r/-/tree/main/c/", "https://gitlab.com/g/s/r", "main", "c", "c"),
        ("https://github.com/o/r/tree/main", "https://github.com/o/r", "main", "", "r"),
        ("git@example.org:o/r.git#c", "git@example.org:o/r.git", None, "c", "c"),
    ],
)
def test_an_address_may_name_a_folder(address, url, ref, folder, name):
    source = read_source(address)
    assert (source.url, source.ref, source.folder, source.name) == (url, ref, folder, name)
    assert read_source({"url": source.address, "ref": ref}) == source


def test_a_folder_that_is_one_of_nvidias_tutorials_gives_that_alone():
    contents = contents_of(course(), folder="tutorials/waves")
    assert [(x.folder, x.is_plain) for x in contents.tutorials] == [("waves", False)]


@pytest.mark.parametrize(
    "added",
    [
        ["tutorials/x/notebooks/b.ipynb"],
        ["tutorials/x/docker/compose.yml"],
        ["tutorials/x/docker/Dockerfile", "tutorials/x/notebooks/b.ipynb"],
        ["tutorials/x/docker/compose.yml", "tutorials/x/notebooks/b.ipynb", "ach-hub.yml"],
    ],
)
def test_a_plain_course_stays_so_when_it_gains_a_folder_of_tutorials(added):
    files = {x: lesson("B") if x.endswith("nb") else "lessons: [a.ipynb]" for x in added}
    tutorial = course_of(files | {"a.ipynb": lesson("A")})
    assert (tutorial.folder, paths(tutorial)[0]) == ("course", "a.ipynb")


@pytest.mark.parametrize("left", ["brev/dockerfile", "docker/test.bash", "docker/compose.yml"])
def test_nvidias_layout_stays_so_while_its_compose_file_is_missing_or_broken(left):
    contents = contents_of(
        {"tutorials/x/notebooks/a.ipynb": lesson("A"), f"tutorials/x/{left}": "["}
    )
    assert contents.tutorials == () and [x.code for x in contents.problems] == ["invalid-compose"]


def test_a_plain_course_in_a_folder_of_tutorials_keeps_its_slides(tmp_path):
    files = {"tutorials/gpu/slides/1.md": "# One", "brev/a": ""}
    mirror, tutorials = mirrored(Repository(tmp_path / "r", files).path / "tutorials/gpu", tmp_path)
    with mirror.tree(revision_of(mirror, tutorials["gpu"].commit, "tutorials/gpu").id) as tree:
        assert [*tree.entries] == paths(tutorials["gpu"]) == ["tutorials/gpu/slides/1.md"]


def test_a_notebook_and_the_page_that_is_paired_with_it_are_one_lesson():
    files = {"1_a.ipynb": lesson("A"), "1_a.md": "# A", "2_b.md": "# B"}
    assert paths(course_of(files)) == ["1_a.ipynb", "2_b.md"]


def test_a_launch_that_was_stored_without_a_root_has_nvidias():
    assert (
        Launch("t", "r", "t", "", None, "", Limits(), {}, 1, False, None, False).root
        == "tutorials/t"
    )
    assert plan(Choice(course_of(LECTURES), None, None, False), True, False).root == ""


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({f"{n}.md": "" for n in range(1001)}, "over 1,000 lessons"),
        ({"a/" * 40 + "a.md": ""}, "nested over 30"),
        (
            {f"p{n}.rst": f".. toctree::\n\n  p{n + 1}" for n in range(40)}
            | {"index.rst": ".. toctree::\n\n  p0"},
            "toctrees nested",
        ),
        ({f"{n}.md": "word " * 500 for n in range(9)}, "more text"),
        (
            {"index.rst": ".. toctree::\n\n" + "  x*\n" * 150}
            | dict.fromkeys(map(str, range(40)), ""),
            "too many files",
        ),
        ({"photo.png": ""}, "no notebook, page or source file"),
    ],
)
def test_a_repository_past_a_limit_is_refused_with_the_cause(files, cause, monkeypatch):
    monkeypatch.setattr(reading, "MAX_COST", 20_000)
    monkeypatch.setattr(limits, "MAX_STEPS", 5000)
    contents = contents_of(files)
    assert contents.tutorials == () and cause in contents.problems[0].message


NAMES = st.sampled_from(
    ["README", "index", "start", "a", "A", "1", "2 b", "solution", "a_solution"]
)
PATHS = st.builds(
    lambda folders, name, ending: "/".join([*folders, name + ending]),
    st.lists(st.sampled_from(["a", "lab1", "solutions", "syllabi"]), max_size=2),
    NAMES,
    st.sampled_from([".ipynb", ".md", ".rst", ".cu"]),
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.dictionaries(PATHS, st.lists(st.integers(0, 11), max_size=4), max_size=12), st.booleans())
def test_any_course_has_distinct_lessons_and_its_draft_reads_back_the_same(linked, toctrees):
    files, targets = {}, [*linked, "", "a", "lab1", "../x"]
    for path, numbers in linked.items():
        links = [f"/{targets[n % len(targets)]}".replace(" ", "%20") for n in numbers]
        text = "# Same\n\n" + "".join(f"- [Same]({link})\n" for link in links)
        text += "\n.. toctree::\n\n  " + "\n  ".join(links) if toctrees else ""
        files[path] = notebook(prose(text), "1") if path.endswith("nb") else text
    assert all(each.message for each in check(Files(files), Source("/course", "course")))
    for tutorial in contents_of(files).tutorials:
        count = len(tutorial.lessons)
        assert len({x.title for x in tutorial.lessons}) == len({*paths(tutorial)}) == count
        assert {*paths(tutorial)} <= {*files} - {*tutorial.solutions}
        again = contents_of(files | {"ach-hub.yml": draft(tutorial)}).tutorials[0]
        assert replace(again, inferred=()) == replace(tutorial, inferred=())


def test_catalog_says_what_it_inferred_even_of_a_folder_with_no_git(tmp_path):
    for path, text in LECTURES.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)
    said = ach_hub("catalog", tmp_path).output
    assert "Talk 10: Scans" in said and "come from the links of README.md" in said


@pytest.mark.parametrize(
    ("variable", "folder", "count", "first", "source"),
    [
        ("ACH_COURSES", "GPU-Puzzles", 1, "GPU_puzzlers.ipynb", "natural order"),
        ("ACH_COURSES", "lectures", 19, "lecture_001/README.md", "README.md"),
        (
            "ACH_COURSES",
            "nways_accelerated_programming",
            18,
            "nsight_systems.ipynb",
            "_start_nways",
        ),
        ("ACH_COURSES", "gpu-programming", 17, "0-setup.rst", "toctrees"),
        ("ACH_UPSTREAM", "Accelerated_Python_User_Guide", 15, "Basics.ipynb", "README.md"),
    ],
)
@pytest.mark.upstream
def test_real_courses_load_and_their_drafts_read_back(
    variable, folder, count, first, source, tmp_path
):
    if variable not in os.environ:
        pytest.skip(f"{variable} is not set")
    path = Path(os.environ[variable], folder)
    (tutorial,) = json.loads(ach_hub("catalog", path, "--json").stdout)["tutorials"]
    assert len({each["title"] for each in tutorial["lessons"]}) == count
    assert tutorial["lessons"][0]["path"].endswith(first) and source in tutorial["inferred"][0]
    assert ach_hub("new", "--from", path, "--repo", tmp_path).exit_code == 0
    result = ach_hub("catalog", path, "--json", "--course", tmp_path / "ach-hub.yml")
    assert json.loads(result.stdout)["tutorials"][0] | {"inferred": 0} == tutorial | {"inferred": 0}
