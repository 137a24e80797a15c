"""What a class holds in a course whose solutions follow no one convention."""

from dataclasses import replace

import pytest

from ach_hub.classes.edition import ANYONE
from ach_hub.classes.holds import Hold, is_taught_by
from ach_hub.classes.model import Class
from tests.rigs.courses import contents_of, course_of, lesson, paths
from tests.rigs.repository import course

CLASS = Class("c", "C", "course", "course", "", (), (), hold_solutions=True)
LESSONS = ["0_intro.ipynb", "day/one.ipynb", "day/two.ipynb"]


def made(*names):
    return {name: lesson(name) if name.endswith(".ipynb") else "text" for name in names}


def held(files, **settings):
    hold = Hold(replace(CLASS, **settings), ANYONE, course_of(files))
    return {path for path in files if hold.holds_file(path)}


@pytest.mark.parametrize(
    "secrets",
    [
        ["solutions/two.ipynb", "solutions/two.html", "solutions/two.py"],
        ["solutions/two.md"],
        ["day/two_solution.py"],
        ["day/two_solution.ipynb", "day/two_solution-Copy1.ipynb", "day/two_solution (1).ipynb"],
        ["day/two_solution.ipynb", "day/two_solution.slides.html", "day/two_solution.tar.gz"],
        ["day/two_solution.ipynb", "_build/html/_sources/day/two_solution.ipynb.txt"],
        ["day/two_solution.py", "day/__pycache__/two_solution.cpython-311.pyc"],
    ],
)
def test_no_form_of_a_solution_comes_with_the_other_lessons(secrets):
    files, others = made(*LESSONS, "day/one_solution.ipynb", *secrets), tuple(LESSONS[:2])
    assert paths(course_of(files)) == LESSONS
    assert held(files, released=others) == {*secrets}
    assert held(files, released=others, lessons=others) == {*secrets}
    assert secrets[0] not in held(files, released=(LESSONS[2],))


def test_the_copies_of_a_solution_that_the_course_file_names_are_held_too():
    secrets = ["day/key.ipynb", "day/key.py", "day/key.html", "_build/html/day/key.html"]
    secrets += ["day/.ipynb_checkpoints/key-checkpoint.ipynb"]
    listed = "lessons: [{path: day/two.ipynb, solution: day/key.ipynb}, day/]"
    files = made(*LESSONS, *secrets, "day/key.csv") | {"ach-hub.yml": listed}
    assert paths(course_of(files)) == ["day/two.ipynb", "day/one.ipynb"]
    assert held(files) == held(files, released=("day/one.ipynb",)) == {*secrets}


def test_an_introduction_does_not_release_a_shared_folder_of_solutions():
    files = made("0_intro.md", "hw1/README.md", "hw2/README.md", "hw1/a.cu")
    files |= made("solutions/hw1/a.cu", "solutions/hw2/b.cu", "solutions/c.cu")
    assert len(held(files, released=("0_intro.md",))) == 3
    assert held(files, released=("hw1/README.md",)) == {"solutions/hw2/b.cu", "solutions/c.cu"}


def test_a_lesson_that_calls_itself_a_solution_is_pointed_out():
    files = made("a.ipynb", "a_sol.ipynb", "resolution.ipynb") | {"b.ipynb": lesson("3: Solution")}
    assert "no class holds them: a_sol.ipynb, b.ipynb." in " ".join(course_of(files).inferred)


def test_a_hold_follows_a_repository_that_changes_its_layout():
    pinned = contents_of(course()).tutorials[0]
    now = contents_of({x: text for x, text in course().items() if "brev/" not in x}).tutorials[0]
    assert now.is_plain and is_taught_by(replace(CLASS, folder=pinned.folder), pinned, now)
