"""Reads lessons and their solutions from a mirror, and finds their exercises. It blocks."""

import logging
import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from ..base.errors import AchError
from ..base.names import digest
from ..catalog.lessons import is_notebook
from ..catalog.model import Lesson
from ..catalog.reading import MAX_SOURCE_BYTES, too_large
from ..content import lfs
from ..content.mirror import Mirror
from ..content.tree import MAX_NOTEBOOK_BYTES, Files
from .finding import find
from .notebooks import Notebook, read_notebook
from .plan import Plan

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PlannedLesson:
    path: str
    plan: Plan
    kernel: str = ""
    language: str = ""
    fault: str = ""  # why it, or its solution, can't be read. It then has no exercises.

    @property
    def notes(self) -> list[str]:
        return [*filter(None, [self.fault]), *self.plan.notes]

    @cached_property
    def stamp(self) -> str:
        """A value that is equal if the same steps are run, for exercises of the same ids."""
        return digest(self.plan.digest, self.kernel, self.language)


def plan_lessons(
    mirror: Mirror, commit: str, lessons: Iterable[Lesson], earlier: Mapping[str, Plan] = {}
) -> dict[str, PlannedLesson]:
    """Plan the lessons that are notebooks, by path. Ids are carried over from `earlier` plans."""
    with mirror.tree(commit) as tree:
        files = lfs.resolved(mirror, tree)
        notebooks = (each for each in lessons if is_notebook(each.path))
        return {each.path: _planned(files, each, earlier.get(each.path)) for each in notebooks}


def _planned(files: Files, lesson: Lesson, earlier: Plan | None) -> PlannedLesson:
    folder = posixpath.dirname(f"/{lesson.path}")
    try:
        notebook, solved = _notebook(files, lesson.path), lesson.solution or ""
        solution = _notebook(files, solved).cells if is_notebook(solved) else None
        answers = {
            posixpath.relpath(f"/{exercise}", folder): _source(files, answer)
            for exercise, answer in lesson.answers.items()
        }
        plan = find(notebook.cells, solution, answers, earlier)
    except AchError as error:
        return PlannedLesson(lesson.path, find([], None), fault=error.message)
    except Exception as error:  # One strange lesson must not cost a class all its checks.
        log.exception("No exercises were found in %s", lesson.path)
        return PlannedLesson(lesson.path, find([], None), fault=f"ach-hub failed on it: {error!r}")
    return PlannedLesson(lesson.path, plan, notebook.kernel, notebook.language)


def _notebook(files: Files, path: str) -> Notebook:
    try:
        return read_notebook(_read(files, path, MAX_NOTEBOOK_BYTES))
    except AchError as error:
        raise AchError(f"{path}: {error.message}") from None


def _source(files: Files, path: str) -> str:
    try:
        return _read(files, path, MAX_SOURCE_BYTES).decode("utf-8-sig", "replace")
    except AchError as error:
        raise AchError(f"{path}: {error.message}") from None


def _read(files: Files, path: str, max_bytes: int) -> bytes:
    if files.entries[path].size > max_bytes:
        raise AchError(too_large(max_bytes))
    return files.read(path)
