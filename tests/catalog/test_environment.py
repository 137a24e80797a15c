import hashlib

import pytest

from ach_hub.catalog.environment import find_environment
from ach_hub.content.tree import FILE, Entry


class Files:
    commit = "0" * 40

    def __init__(self, files):
        self.data = {k: v if isinstance(v, bytes) else v.encode() for k, v in files.items()}
        self.entries = {
            path: Entry(FILE, hashlib.sha1(data).hexdigest(), len(data))
            for path, data in self.data.items()
        }

    def read(self, path):
        return self.data[path]


def find(files, root="", named=None, withheld=()):
    environment, notes = find_environment(Files(files), root, named, withheld)
    return environment, " ".join(notes)


@pytest.mark.parametrize(
    ("files", "root", "sources"),
    [
        (["requirements.txt"], "", ["requirements.txt"]),
        (["Requirements.txt"], "", ["Requirements.txt"]),
        (["requirements.txt", "Dockerfile"], "", ["Dockerfile"]),
        (["Dockerfile", ".binder/apt.txt"], "", [".binder/apt.txt"]),
        (["requirements.txt", "day/requirements.txt"], "day", ["day/requirements.txt"]),
        (["requirements.txt", "other/requirements.txt"], "day", ["requirements.txt"]),
        (["docs/requirements.txt", "runtime.txt"], "", None),
    ],
)
def test_the_usual_files_are_found_where_binder_looks(files, root, sources):
    environment, notes = find(dict.fromkeys(files, "from numpy\n"), root)
    assert (environment and environment.sources) == sources
    assert (sources[0] if sources else "default image") in notes


def test_what_is_not_safe_to_guess_is_named_and_can_be_asked_for():
    files = {"requirements.txt": "Sphinx\nmyst_nb  # pages\n", "lab_Dockerfile": "FROM a:1"}
    environment, notes = find(files)
    assert environment is None
    assert "requirements.txt lists only tools" in notes and "lab_Dockerfile" in notes
    assert find(files, named="requirements.txt")[0].requirements == "requirements.txt"
    assert find(files, named="./lab_Dockerfile")[0].dockerfile == "lab_Dockerfile"
    assert find({"requirements.txt": "jupyter-book\nnumba"})[0]
    environment, notes = find({"requirements.txt": "numba", "runtime.txt": "python-3.7"})
    assert environment.sources == ["requirements.txt"] and "runtime.txt is not used" in notes
    assert find({"requirements.txt": "numba"}, named=False) == (None, "")


def test_conda_takes_the_place_of_requirements_and_says_so():
    conda = "dependencies: [numpy, {pip: ['-r more.txt']}]"
    environment, notes = find({"environment.yml": conda, "requirements.txt": "a", "more.txt": "b"})
    assert environment.files == ("environment.yml", "more.txt")
    assert "requirements.txt is not used" in notes


COURSE = {"1.ipynb": "{}", "intro.md": "# A", "solutions/a.cu": "", "lib/a.py": "", "notes": ""}


@pytest.mark.parametrize(
    ("own", "others"),
    [
        ({"requirements.txt": "numpy\nlib\n"}, []),
        ({"requirements.txt": "-r x/a.txt", "x/a.txt": "-r ../requirements.txt"}, []),
        ({"requirements.txt": "./lib[gpu]"}, ["lib/a.py"]),
        ({"requirements.txt": "-e ."}, ["lib/a.py", "notes"]),
        ({"binder/postBuild": "python lib/a.py solutions # notes"}, ["lib/a.py"]),
        ({"binder/Dockerfile": "FROM a\nCOPY --chown=1 \\\n # why\n l*b /x"}, ["lib/a.py"]),
        ({"Dockerfile": "FROM a\rCOPY lib/${NAME}.py /x"}, ["lib/a.py"]),
        ({"Dockerfile": 'FROM a\ncopy [".", "/x"]'}, ["lib/a.py", "notes"]),
        ({"Dockerfile": "FROM a\nCOPY . /x", ".dockerignore": "lib\n!.d*"}, ["notes"]),
    ],
)
def test_a_build_reads_what_is_named_but_no_lesson_or_solution(own, others):
    def digest(changed):
        files = COURSE | own
        files = {path: f"{text}\n#" if path in changed else text for path, text in files.items()}
        return find(files, withheld=["intro.md", "solutions/a.cu"])[0]

    assert {*digest([]).files} == {*own, *others}
    assert digest(COURSE.keys() - others).digest == digest([]).digest
    assert all(digest([path]).digest != digest([]).digest for path in (*own, *others))


def test_a_copy_of_only_lessons_finds_an_empty_file():
    recipe = "FROM a\nCOPY *.ipynb solutions lib gone /x/"
    environment, _ = find(COURSE | {"Dockerfile": recipe}, withheld=["solutions/a.cu"])
    assert environment.blanks == ("1.ipynb", "solutions/a.cu")
    assert environment.files == ("Dockerfile", "lib/a.py")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_from_windows_say_the_same(encoding):
    files = {"apt.txt": "# tools\r\ngcc \r\n\r\ng++", "runtime.txt": "Python-3.11.4\r\n"}
    environment, _ = find({path: text.encode(encoding) for path, text in files.items()})
    assert (environment.apt_packages, environment.python) == (("gcc", "g++"), "3.11")


@pytest.mark.parametrize(
    ("files", "named", "fault"),
    [
        ({"requirements.txt": "-r gone.txt"}, None, "requirements.txt: It names gone.txt"),
        ({"requirements.txt": "-r solution.txt", "solution.txt": ""}, None, "or a solution"),
        ({"requirements.txt": b"caf\xe9"}, None, "not UTF-8"),
        ({"requirements.txt": "a\n" * 2**19}, None, "over the limit"),
        ({"environment.yml": "dependencies:\n\t- a"}, None, "at line 2"),
        ({"environment.yml": "name: a"}, None, "no list of `dependencies`"),
        ({"apt.txt": "gcc; reboot"}, None, "'gcc;' is not a package"),
        ({"Dockerfile": ""}, None, "no FROM line"),
        ({}, "reqs.txt", "reqs.txt: The course file names it"),
    ],
)
def test_a_broken_file_is_a_fault_and_is_never_passed_over(files, named, fault):
    assert fault in find(files, named=named, withheld=["solution.txt"])[0].fault
