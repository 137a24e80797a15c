from dataclasses import replace

import pytest

from ach_hub.classes.edition import ANYONE, Edition

from ..rigs.classes import CLASS
from ..rigs.courses import course_of, lesson


@pytest.mark.parametrize("top", ["", "course/"])
def test_released_notebooks_are_the_lessons_and_all_else_of_nbgraders_is_held(top):
    given = [f"{top}release/{x}" for x in ("ps1/problem1.ipynb", "ps2/problem1.ipynb", "ps1/a.csv")]
    sources = [path.replace("release/", "source/") for path in given]
    others = ["source/ps3/x.ipynb", "source/header.ipynb", "submitted/ada/ps1/problem1.ipynb"]
    others = [top + path for path in (*others, "feedback/ada/ps1/problem1.html", "gradebook.db")]
    files = dict.fromkeys([*given, *sources, *others], lesson("Problem"))
    tutorial = course_of(files)
    assert [(x.path, x.solution) for x in tutorial.lessons] == [*zip(given, sources, strict=True)][
        :2
    ]
    holding = replace(CLASS, hold_solutions=True)
    assert {*Edition(holding, ANYONE, tutorial).files(files)} == {*sources, *others}
    held = Edition(replace(holding, released=(given[0],)), ANYONE, tutorial).files(files)
    assert sources[0] not in held and {sources[1], *others} <= {*held}


def test_a_folder_called_source_alone_holds_lessons():
    assert course_of({"source/ps1/x.ipynb": lesson("X")}).solutions == ()
