"""A lesson with its exercises found. It holds the solution, so only its sheet leaves the hub."""

import hashlib
from functools import cached_property
from typing import Any, cast

from ..base.forms import Form
from ..server.exercises.sheet import Sheet, Watch, Watched
from .directives import Rules
from .model import Exercise


class CodeCell(Form):
    cell: int | None  # None if only the solution has it
    source: str  # in the lesson
    solved: str  # with its answer or its hidden tests
    exercise: str = ""  # its id, if it is one
    has_answer: bool = True
    about: str = ""  # an exercise's: the text above it
    asserts: str = ""  # an exercise's: the author's own check
    rules: Rules = Rules()
    tests: tuple[str, ...] = ()  # the exercises that it tests, if it is a test cell of nbgrader's
    points: float = 0  # a test cell's
    watch: dict[str, Any] | None = None
    needed: tuple[str, ...] = ()  # those of its outputs without which the lesson can't go on

    @property
    def watching(self) -> Watch | None:
        return cast(Watch | None, self.watch)


class Plan(Form):
    cells: tuple[dict[str, Any], ...]  # all of the lesson's, with type, source and any id
    code: tuple[CodeCell, ...]
    exercises: tuple[Exercise, ...]
    notes: tuple[str, ...] = ()  # sentences for the author

    def sheet(self) -> Sheet:
        watched = [
            Watched(cell=each.cell, exercise=each.exercise, watch=watch)
            for each in self.code
            if each.cell is not None and (watch := each.watching)
        ]
        return Sheet(cells=[*self.cells], watched=watched)

    @cached_property
    def digest(self) -> str:
        """It is the same for two plans if one key serves both."""
        parts = self.model_dump_json(include={"code", "exercises"})
        return hashlib.sha256(parts.encode()).hexdigest()
