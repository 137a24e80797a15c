"""Writes a course file that says what the hub has inferred of a plain repository."""

import os
from pathlib import Path
from typing import Any

import yaml

from ..base.errors import AchError
from ..catalog.course_file import NAME, NAMES, found_in, relative
from ..catalog.model import Tutorial
from ..content.tree import Files

INTRODUCTION = "# How ach-hub serves this course. Every setting is optional. Paths start from here."
EXAMPLES = """
# image: registry.example.org/my-course:1.0   # Default: the hub's own.
# environment: requirements.txt               # Default: the one that is found. Or false.
# gpus: 1
# gpu_memory: 8g
# compute_capability: 8.0
# data:                                       # The hub fetches it once, for all learners.
#   - url: https://example.org/digits.zip
#     sha256: WHAT sha256sum PRINTS
#     path: data/digits
"""


def refuse_if_present(files: Files, root: str) -> None:
    for path in found_in(files, root):
        raise AchError(f"The course has {path} already. Edit that, or delete it first.")


def write(tutorial: Tutorial, folder: Path) -> Path:
    file = folder / NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in filter(NAMES.fullmatch, os.listdir(folder)):
            raise AchError(f"{folder / name} exists already. Edit that, or delete it first.")
        with open(file, "x", encoding="utf-8") as stream:
            stream.write(draft(tutorial))
    except OSError as error:
        raise AchError(f"Can't write {file}: {error.strerror}. Choose another --repo.") from None
    return file


def draft(tutorial: Tutorial) -> str:
    def inside(path: str) -> str:
        written = relative(path, tutorial.root)
        return f"./{written}" if written[0] in "~ " else written

    first = tutorial.lessons[0].path
    document: dict[str, Any] = {"title": tutorial.title}
    document |= {"summary": tutorial.summary} if tutorial.summary else {}
    document |= {"start": inside(tutorial.landing)} if tutorial.landing != first else {}
    document["lessons"] = [{"path": inside(x.path), "title": x.title} for x in tutorial.lessons]
    for each in tutorial.syllabi:
        start = {"start": inside(each.path)} if each.path != each.lessons[0] else {}
        syllabus = {"title": each.title, **start, "lessons": [*map(inside, each.lessons)]}
        document.setdefault("syllabi", {})[each.name] = syllabus
    settings = yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=100)
    return f"{INTRODUCTION}\n\n{settings}{EXAMPLES}"
