"""Reads a syllabus: a notebook whose links name lessons, in the order to teach them."""

import posixpath
import re
from collections.abc import Collection
from pathlib import PurePosixPath
from urllib.parse import unquote

from . import markdown
from .lessons import title_from_name
from .model import CHECKOUT, Problem, Syllabus

LENGTH = re.compile(
    r"(?<![a-z\d.])(\d+(?:\.\d+)?)[ _-]*(hours?|minutes?|days?)(?![a-z])", re.IGNORECASE
)


def read_syllabus(
    path: str, cells: list[str], lessons: Collection[str], notebooks: Collection[str]
) -> tuple[Syllabus | None, list[Problem]]:
    """`notebooks` are all of the tutorial's: a link to any other is reported and left out."""
    spelling = {name.lower(): name for name in notebooks} | {name: name for name in notebooks}
    problems, in_tables, anywhere = [], [], []
    for link in markdown.links(cells):
        target = _notebook_path(link.target, relative_to=path)
        if target is None:
            continue
        found = spelling.get(target) or spelling.get(target.lower())
        if found is None:
            message = f"It links to {target}, which is not in this tutorial. Correct the link."
            problems.append(Problem(path, message))
        elif found in lessons:
            anywhere.append(found)
            if link.in_table:
                in_tables.append(found)
    if not anywhere:
        return None, [*problems, Problem(path, "It links to no lesson. Add a table of lessons.")]
    name = PurePosixPath(path).stem
    title = markdown.title(cells) or title_from_name(path)
    length = LENGTH.search(title) or LENGTH.search(name)
    syllabus = Syllabus(
        name=name,
        title=title,
        path=path,
        length=f"{length[1]} {length[2].lower()}" if length else None,
        lessons=tuple(dict.fromkeys(in_tables or anywhere)),
    )
    return syllabus, problems


def _notebook_path(link: str, relative_to: str) -> str | None:
    if re.match(r"[a-zA-Z][\w+.-]*:|//", link):
        return None
    target = unquote(re.split(r"[?#]", link)[0]).replace("\\", "/")
    if not target.lower().endswith(".ipynb"):
        return None
    joined = posixpath.join(posixpath.dirname(relative_to), target)
    return posixpath.normpath(joined).removeprefix(f"{CHECKOUT}/").lstrip("/")
