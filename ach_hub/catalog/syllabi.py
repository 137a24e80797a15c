"""Reads a syllabus: a notebook whose links name lessons, in the order to teach them."""

import re
from collections.abc import Collection, Mapping
from pathlib import PurePosixPath

from . import markdown
from .lessons import title_from_name
from .model import Problem, Syllabus

LENGTH = re.compile(
    r"(?<![a-z\d.])(\d+(?:\.\d+)?)[ _-]*(hours?|minutes?|days?)(?![a-z])", re.IGNORECASE
)


def spellings(notebooks: Collection[str]) -> dict[str, str]:
    """Those who write on Windows or macOS don't notice a link in the wrong case."""
    return {name.lower(): name for name in notebooks} | {name: name for name in notebooks}


def length_of(title: str, name: str) -> str | None:
    length = LENGTH.search(title) or LENGTH.search(name)
    return f"{length[1]} {length[2].lower()}" if length else None


def read_syllabus(
    path: str, cells: list[str], lessons: Collection[str], spelling: Mapping[str, str]
) -> tuple[Syllabus | None, list[Problem]]:
    """`spelling` is of all the tutorial's notebooks: a link to any other is reported."""
    problems, in_tables, anywhere = [], [], []
    for link in markdown.links(cells):
        target = markdown.linked_path(link.target, relative_to=path)
        if target is None or not target.lower().endswith(".ipynb"):
            continue
        found = spelling.get(target) or spelling.get(target.lower())
        if found is None:
            message = f"It links to {target}, which is not in this tutorial. Correct the link."
            problems.append(Problem(path, message, "dead-link"))
        elif found in lessons:
            anywhere.append(found)
            if link.in_table:
                in_tables.append(found)
    if not anywhere:
        message = "It links to no lesson. Add a table of lessons."
        return None, [*problems, Problem(path, message, "empty-syllabus")]
    name = PurePosixPath(path).stem
    title = markdown.title(cells) or title_from_name(path)
    syllabus = Syllabus(
        name=name,
        title=title,
        path=path,
        length=length_of(title, name),
        lessons=tuple(dict.fromkeys(in_tables or anywhere)),
    )
    return syllabus, problems
