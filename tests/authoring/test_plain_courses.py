import pytest

from ach_hub.authoring.checks import check
from ach_hub.catalog import markdown, reading
from ach_hub.content.confinement import ConfinedSource
from ach_hub.content.source import Source

from ..rigs.authoring import PRINTED
from ..rigs.courses import Files, lesson, prose
from ..rigs.repository import cell, notebook

MAKEFILE = "all: solver\nprofile:\n\tnsys profile -o timeline ./solver\nsolver: a.cu\n"


def found(files):
    findings = check(Files(files), Source("/course", "course"))
    return [f"{x.level} {x.code} {x.path}: {x.message}" for x in findings]


def linking(target, *cells):
    link = prose(f"[it](<{target}>)")
    return {"a.ipynb": notebook("# A", link, *cells), "src/Makefile": MAKEFILE, "src/a.cu": ""}


@pytest.mark.parametrize(
    ("target", "step"),
    [
        ("src/serial.nsys-rep", "!cd src && nsys profile --stats=true -o serial ./a"),
        ("run_12.sqlite", "!nsys profile --output=run_%p ./a"),
        ("report1.nsys-rep", "!nsys profile ./a"),
        ("kernel.ncu-rep", "!ncu --set full --export kernel ./a"),
        ("sum", "!nvcc a.cu -o sum"),
        ("log", "!./a 2> log"),
        ("new/a.cu", "%%writefile new/a.cu\nint main() {}"),
        ("my plot.png", "plt.savefig('my plot')"),
        ("frame_3.png", "plt.savefig(f'frame_{n}.png')"),
        ("results", "with open('results', 'w') as file: pass"),
        ("src/solver", "!make -C src"),
        ("src/timeline.nsys-rep", "!cd src && make profile"),
        ("typed.ncu-rep", prose("Type this:\n```sh\nncu -o typed ./a\n```")),
    ],
)
def test_a_file_that_the_lesson_makes_is_no_dead_link(target, step):
    assert found(linking(target, step)) == []
    assert len(found(linking(target))) == 1


@pytest.mark.parametrize(
    ("target", "step", "said"),
    [
        ("other.nsys-rep", "!nsys profile -o serial ./a", "doesn't exist"),
        ("results", "open('results').read()", "doesn't exist"),
        ("any.png", "plt.savefig(f'{name}.png')", "doesn't exist"),
        ("wrong/a.cu", "!nvcc src/a.cu", "Did you mean src/a.cu?"),
        ("www.example.org/a", "1", "Begin it with https://"),
    ],
)
def test_a_link_that_is_dead_is_still_found(target, step, said):
    (finding,) = found(linking(target, step))
    assert finding.startswith("error dead-link a.ipynb: Cell 2") and said in finding


def test_nvidias_conventions_are_not_asked_of_a_plain_course():
    files = {
        "1_a.ipynb": notebook("# 1. A\n<!-- [old](gone.ipynb) -->", cell("1") | PRINTED),
        "1_b.ipynb": lesson("Lesson 1: B"),
        "1_b_solution.ipynb": lesson("B"),
    }
    assert found(files) == []
    (finding,) = found(files | {"heat_solution.ipynb": lesson("Heat")})
    assert finding.startswith("warning solution-without-exercise heat_solution.ipynb")


def test_pages_are_checked_as_their_site_would_read_them():
    files = {
        "README.md": "[Old](old.md)",
        "book/conf.py": "",
        "book/index.rst": ".. toctree::\n\n  a\n  b\n  c",
        "book/a.rst": ".. literalinclude:: gone.cu\n\n.. image:: /x.png\n\n`Web <https://a.b/>`_",
        "book/b.md": "[label](intro) [built](a.html)\n```{figure} lost.png\n```",
        "book/x.png": "",
    }
    assert [each.partition(", which")[0] for each in found(files)] == [
        "warning dead-link README.md: It links to old.md",
        "error dead-link book/a.rst: It links to gone.cu",
        "error dead-link book/b.md: It links to lost.png",
        "error dead-entry book/index.rst: It lists c",
    ]


def test_declared_data_counts_as_there_unless_a_file_is_in_its_way():
    entry = f"data: [{{url: 'https://example.org/a.zip', sha256: {'a' * 64}, path: set}}]"
    files = linking("set/cat.png") | {"ach-hub.yml": entry}
    assert found(files) == []
    assert found(files | {"set": ""})[0].startswith("error data-in-the-way set")


@pytest.mark.parametrize("folder", ["", "tutorials/x/notebooks/"])
@pytest.mark.parametrize("name", ["{}.ipynb", "{}_solution.ipynb"])
def test_all_that_a_pasted_repository_has_parsed_is_within_one_budget(folder, name, monkeypatch):
    monkeypatch.setattr(reading, "MAX_COST", 30_000)
    files = {f"{folder}{n}.ipynb": lesson("A") for n in range(9)}
    files |= {folder + name.format(n): notebook(prose("![" * 200)) for n in range(9)}
    files |= {"tutorials/x/brev/compose.yml": "services: {jupyter: {image: a}}"} if folder else {}
    (finding,) = check(
        Files(files),
        ConfinedSource("https://example.org/a", "a", hosts=(), max_bytes=0, access=None),
    )
    assert finding.code == "too-large"


def test_one_file_of_nothing_but_marks_is_not_parsed_whole():
    assert len(markdown.searched("![" * 125_000)) < 40_000
    (finding,) = found({"a.ipynb": notebook(prose("![" * 125_000))})
    assert "too many lines, links and other marks" in finding
