"""What a seat is told about a lesson's exercises, and what it reports. It holds no answer.

A cell's number counts from 0 among all cells of the lesson as published.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from ...workspace.cells import Cell, match_cells, source
from ...workspace.code import digest, same_code, statements
from ...workspace.variables import names_in

Json = dict[str, Any]
OBSERVER = str(Path(__file__).with_name("observer.py"))
PAYLOAD = "ach-hub"  # the `source` of the observer's payload in an execute reply
MAX_PRINTED = 20_000  # characters: half from the start, and half from the end
MAX_ERROR = 300
CUT = "\n[…]\n"
COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


class Watch(TypedDict):
    """What to summarise when a cell runs."""

    inputs: list[str]  # variables, before it
    outputs: list[str]  # and after it
    asserts: str  # the author's own check, which runs after it
    related: list[str]  # variables of earlier exercises, which an answer may use
    given: list[str]  # statements of the lesson's that the expected result depends on


NOTHING = Watch(inputs=[], outputs=[], asserts="", related=[], given=[])


class Watched(TypedDict):
    cell: int
    exercise: str  # its id. Empty for a cell that only shows what earlier exercises do.
    watch: Watch


class Sheet(TypedDict):
    cells: list[Cell]  # the lesson's, with only `cell_type`, `source` and any `id`
    watched: list[Watched]


class Step(TypedDict):
    """One cell of a run without a browser. Only a step with a watch is reported."""

    source: str
    cell: int | None
    extra: bool
    edited: bool
    watch: Watch | None


@dataclass(frozen=True)
class Place:
    """Which of the lesson's cells a learner's cell is."""

    cell: int
    extra: bool = False  # The learner added it after that exercise, and may be answering in it.


def places(sheet: Sheet, cells: Sequence[Cell]) -> list[Place | None]:
    """Find each of a learner's cells in the lesson. None is a cell of their own."""
    published = {mine: theirs for theirs, mine in match_cells(sheet["cells"], cells).items()}
    exercises = {each["cell"] for each in sheet["watched"] if each["exercise"]}
    found: list[Place | None] = []
    last = None
    for index, cell in enumerate(cells):
        if index in published:
            last = published[index]
            found.append(Place(last))
        elif cell["cell_type"] == "code" and last is not None and last in exercises:
            found.append(Place(last, extra=True))
        else:
            found.append(None)
    return found


def step_at(sheet: Sheet, place: Place | None, code: str) -> Step:
    """Describe a learner's cell that has this code."""
    if place is None:
        return Step(source=code, cell=None, extra=False, edited=True, watch=None)
    watch = next((each["watch"] for each in sheet["watched"] if each["cell"] == place.cell), None)
    edited = place.extra or not same_code(code, source(sheet["cells"][place.cell]))
    return Step(source=code, cell=place.cell, extra=place.extra, edited=edited, watch=watch)


def arming_code(watch: Watch) -> str:
    """Python that has the next cell observed. Run it silently, just before that cell."""
    load = f"__import__('runpy').run_path({OBSERVER!r})"
    return f"({load}['observe_next'](get_ipython(), {watch!r}))"


def report(step: Step, reply: Json, outputs: Sequence[Json]) -> Json:
    """What the hub is told of a cell that ran, as an `ach_hub.exercises.model.Report`.

    `reply` is the content of the kernel's execute reply, and `outputs` are as in a notebook.
    """
    payloads = [each for each in reply.get("payload", ()) if each.get("source") == PAYLOAD]
    seen = payloads[-1]["seen"] if payloads else {}
    errors = [each for each in outputs if each["output_type"] == "error"]
    failed = reply if reply.get("status") == "error" else next(iter(errors), None)
    error = failed and f"{failed.get('ename')}: {failed.get('evalue')}"
    code, watch = step["source"], step["watch"] or NOTHING
    names = names_in(code)
    return {
        **seen,
        "code": digest(code),
        "uses": [name for name in watch["related"] if name in names.reads],
        "answers": not names.sets.isdisjoint(watch["outputs"]) or code.startswith("%%writefile"),
        "kept_given": statements(code).issuperset(watch["given"]),
        "observed": bool(payloads),
        "cell": step["cell"],
        "extra": step["extra"],
        "edited": step["edited"],
        "printed": _text(_stream(outputs, "stdout")),
        "warned": _text(_stream(outputs, "stderr")),
        "error": error and _text(error[:MAX_ERROR]),
    }


def _stream(outputs: Sequence[Json], name: str) -> str:
    text = "".join("".join(each["text"]) for each in outputs if each.get("name") == name)
    half = (MAX_PRINTED - len(CUT)) // 2
    return text if len(text) <= MAX_PRINTED else text[:half] + CUT + text[-half:]


def _text(text: str) -> str:
    return COLOURS.sub("", text).replace("\r\n", "\n").encode(errors="replace").decode()
