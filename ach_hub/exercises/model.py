"""Exercises, what is seen when their cells run, and verdicts. All of it is stored as JSON.

A cell's number counts from 0 among all cells of the lesson as published.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from ..base.forms import Form
from ..server.exercises.sheet import MAX_ERROR, MAX_PRINTED

Verdict = Literal["right", "wrong", "untouched", "unchecked"]
Summary = dict[str, Any]  # of one value. See `ach_hub.server.exercises.summaries`.
MAX_NAMES = 40  # watched before a cell, and after it


class Report(Form):
    """What a seat saw when one cell ran."""

    cell: Annotated[int, Field(ge=0)]
    extra: bool = False  # It was a cell of the learner's own, after that one.
    edited: bool = False  # Its code is not as published.
    code: Annotated[str, Field(max_length=16)] = ""  # a digest of it
    uses: Annotated[list[str], Field(max_length=MAX_NAMES)] = []  # of the watch's `related`
    answers: bool = True  # Its code sets a watched variable.
    kept_given: bool = True  # Its code still has the watch's `given` statements.
    observed: bool = False  # False if the kernel is no IPython, or died.
    inputs: Annotated[dict[str, Summary], Field(max_length=MAX_NAMES)] = {}
    outputs: Annotated[dict[str, Summary], Field(max_length=MAX_NAMES)] = {}
    result: Summary | None = None
    printed: Annotated[str, Field(max_length=MAX_PRINTED)] = ""
    warned: Annotated[str, Field(max_length=MAX_PRINTED)] = ""  # standard error
    error: Annotated[str, Field(max_length=MAX_ERROR)] | None = None  # "Type: message"
    failed_assert: Annotated[str, Field(max_length=MAX_ERROR)] | None = None  # of the author's
    seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0


class Exercise(Form):
    id: str  # It stays the same when cells are added, moved or fixed.
    cell: int
    title: str  # the heading above it, or else what it defines
    points: float = 1
    off: bool = False  # Its author turned the check off.


class Result(Form):
    verdict: Verdict
    reason: str = ""  # a sentence that may be shown to the learner
    speed: str = ""  # a sentence, where the exercise is about speed
    waiting: bool = False  # It is `unchecked` only until the learner runs another cell.
    points: float = 0
    evidence: dict[int, str] = {}  # for `judge` alone: what each cell has shown
