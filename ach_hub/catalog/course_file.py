"""Reads the course file, in which a repository says what can't be inferred."""

import posixpath
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

from ..base.errors import AchError
from ..content.source import Source
from ..content.tree import Files
from . import fields
from .data import placed, read_data
from .model import Problem, Tutorial
from .overrides import SETTINGS
from .reading import Reading
from .yaml_files import MAX_BYTES, load_yaml

NAME = "ach-hub.yml"
NAMES = re.compile(r"\.?ach[-_]?hub\.ya?ml(\.txt)?", re.IGNORECASE)
OPERATORS = "The operator's course file"  # stands for its path in a problem
INVALID = "invalid-course-file"  # a problem's code
MAX_LESSONS, MAX_SYLLABI = 1000, 100
FOR_NVIDIAS_LAYOUT = ("gpus", "gpu_memory", "compute_capability", "data")
KEYS = ("title", "summary", "start", "lessons", "syllabi", "image", "environment")
KEYS_OF_PLAIN = (*KEYS, *FOR_NVIDIAS_LAYOUT)


@dataclass(frozen=True)
class Entry:
    """A line of a table of contents."""

    path: str
    title: str = ""
    solution: str = ""


@dataclass(frozen=True)
class Track:
    """A syllabus, before its lessons have been looked up."""

    name: str
    title: str
    start: str  # the page that opens, or "" for its first lesson
    entries: tuple[Entry, ...]


@dataclass(frozen=True)
class CourseFile:
    """Paths are from the repository's root."""

    path: str = ""  # empty if there is no such file
    start: str = ""
    lessons: tuple[Entry, ...] = ()
    syllabi: tuple[Track, ...] | None = None
    environment: str | bool | None = None
    stated: dict[str, Any] = field(default_factory=dict)  # fields of `Tutorial`

    def applied_to(self, tutorial: Tutorial) -> Tutorial:
        return replace(tutorial, **self.stated)


def found_in(tree: Files, root: str) -> list[str]:
    prefix = f"{root}/" if root else ""
    inside = (path for path in tree.entries if path.startswith(prefix))
    return [path for path in inside if NAMES.fullmatch(path, len(prefix))]


def unread(tree: Files, source: Source) -> list[str]:
    """The course files that mean nothing in a repository that is laid out like NVIDIA's."""
    return [OPERATORS] * bool(source.course) + (found_in(tree, "") if not source.folder else [])


def read_in(
    reading: Reading, root: str, operators: bytes = b"", allowed: Collection[str] = KEYS_OF_PLAIN
) -> CourseFile | None:
    """The operator's course file, or else the one in `root`. None if it is broken."""
    path, *others = [OPERATORS] if operators else found_in(reading.tree, root) or [""]

    def parse(data: bytes) -> CourseFile:
        if others:
            raise AchError(f"There is also {others[0]}. Keep one course file.")
        if not (operators or reading.tree.entries[path].is_file):
            raise AchError("It is a link. Put a copy of the file in its place.")
        return replace(read_course_file(data, root, allowed), path=path)

    if not operators:
        return reading.parse(path, parse, MAX_BYTES, INVALID) if path else CourseFile()
    try:
        return parse(operators)
    except AchError as error:
        reading.problems.append(Problem(path, error.message, INVALID))
        return None


def read_course_file(data: bytes, root: str, allowed: Collection[str]) -> CourseFile:
    document = load_yaml(data, strict=True) or {}
    for key in document if isinstance(document, dict) else ():
        if key in SETTINGS and key not in KEYS_OF_PLAIN:
            raise AchError(f"Only the operator can set `{key}`, in c.Catalog.overrides. Remove it.")
    readers: dict[str, Callable[[Any], object]] = {
        "title": _line,
        "summary": _line,
        "start": lambda value: fields.path_from(root, value),
        "lessons": lambda value: _entries(value, root, ("path", "title", "solution")),
        "syllabi": lambda value: _syllabi(value, root),
        "environment": lambda value: _environment(value, root),
        "gpus": _gpus,
        "data": lambda value: placed(read_data(value), root),
    }
    read: dict[str, Any] = {}
    for key, value in fields.settings(document, allowed).items():
        with fields.within(f"`{key}`"):
            read[key] = readers[key](value) if key in readers else SETTINGS[key](fields.text(value))
    own = {
        key: read.pop(key) for key in ("start", "lessons", "syllabi", "environment") & read.keys()
    }
    return CourseFile(**own, stated=read)


def _line(value: object) -> str:
    return " ".join(fields.text(value).split())


def _gpus(value: object) -> int:
    if not re.fullmatch("[0-9]{1,3}", count := fields.text(value)):
        raise AchError(f"{count[:40]!r} is not a number of GPUs. Write 0, 1 or more.")
    return int(count)


def _environment(value: object, root: str) -> str | bool | None:
    if fields.text(value).lower() in fields.YES + fields.NO:
        return None if fields.yes_or_no(value) else False
    return fields.path_from(root, value)


def _entries(value: object, root: str, keys: Collection[str]) -> tuple[Entry, ...]:
    found = []
    for number, each in enumerate(fields.listed(value, MAX_LESSONS), 1):
        with fields.within(f"entry {number}"):
            given = fields.settings(
                {"path": each} if isinstance(each, str) else each, keys, ["path"]
            )
            solution = fields.path_from(root, given["solution"]) if "solution" in given else ""
            title = _line(given.get("title", ""))
            found.append(Entry(fields.path_from(root, given["path"]), title, solution))
    return tuple(found)


def _syllabi(value: object, root: str) -> tuple[Track, ...]:
    if value != [] and not (isinstance(value, dict) and len(value) <= MAX_SYLLABI):
        raise AchError(f"It must have up to {MAX_SYLLABI} names, each like `day-1:` with a list.")
    found = []
    for name, each in value.items() if isinstance(value, dict) else ():
        with fields.within(f"`{str(name)[:60]}`"):
            if not name or not re.fullmatch(r"[^/\\]{1,200}", name := _line(name)):
                raise AchError("Give it a name of up to 200 characters, with no slash.")
            each = {"lessons": each} if isinstance(each, list) else each
            given = fields.settings(each, ("lessons", "title", "start"), ["lessons"])
            start = fields.path_from(root, given["start"]) if "start" in given else ""
            entries = _entries(given["lessons"], root, ["path"])
            found.append(Track(name, _line(given.get("title", "")), start, entries))
    return tuple(found)


def relative(path: str, root: str) -> str:
    """As a course file in the folder `root` writes it."""
    return posixpath.relpath(f"/{path}", f"/{root}")
