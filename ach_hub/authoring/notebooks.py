"""Checks of one notebook by itself."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import nbformat

from ..base.errors import AchError
from ..catalog import lessons, markdown
from ..catalog.reading import Budget
from ..content.text import decoded
from .finding import Finding, error, warning

VALIDATION = 400  # what one cell or output costs, if its notebook has a fault
REPAIR = "Repair it, and save it from Jupyter."
# "3. Loops" and "Lesson 03: Loops" are numbered. "3D plots" and "10 ways" are not.
TITLE_NUMBER = re.compile(
    r"(?:(?:lesson|exercise|notebook|chapter|part|lab)\W*(?P<named>\d[\d.]*)\b"
    r"|(?P<bare>\d+(?:\.\d+)+\b|0\d+\b|\d+(?=\s*[.:)–—-]\s)))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Cell:
    number: int  # from 1
    kind: str
    source: str
    has_outputs: bool


@dataclass(frozen=True)
class Notebook:
    document: dict[str, Any]
    cells: list[Cell]
    is_plain_utf8: bool


def read(data: bytes, budget: Budget) -> Notebook:
    budget.spend(markdown.read_cells(data).cost)  # It explains what is no notebook at all.
    document = json.loads(text := decoded(data))
    try:
        cells = [
            Cell(number, cell["cell_type"], "".join(cell["source"]), bool(cell.get("outputs")))
            for number, cell in enumerate(document["cells"], 1)
        ]
        outputs = (cell.get("outputs") for cell in document["cells"])
        budget.spend(VALIDATION * sum(1 + len(x) if isinstance(x, list) else 1 for x in outputs))
    except (KeyError, TypeError):
        raise AchError(f"It is not a notebook: a cell has no text. {REPAIR}") from None
    return Notebook(document, cells, text.encode() == data)


def check_format(path: str, notebook: Notebook) -> Iterator[Finding]:
    if not notebook.is_plain_utf8:
        cause = "Jupyter can't open its encoding or byte order mark, so learners get it converted."
        yield warning(path, "invalid-notebook", f"{cause} Save it as plain UTF-8.")
    document = notebook.document
    minor = document.get("nbformat_minor")
    if document.get("nbformat") != 4 or type(minor) is not int or minor < 0:
        yield error(path, "invalid-notebook", f"It doesn't say that it is format 4. {REPAIR}")
        return
    try:
        faults = [*nbformat.validator.iter_validate(document, version=4, version_minor=minor)]
    except (RecursionError, TypeError):
        yield error(path, "invalid-notebook", f"Its structure is not a notebook's. {REPAIR}")
        return
    # Jupyter fills in missing ids, and only grumbles at keys that it doesn't know.
    harmless = re.compile(r"'id' is a required|Additional properties")
    if fault := min(faults, key=lambda each: bool(harmless.match(each.message)), default=None):
        place = [*fault.absolute_path]
        where = f"Cell {place[1] + 1}" if place[:1] == ["cells"] and place[1:] else "It"
        report = warning if harmless.match(fault.message) else error
        message = f"{where} breaks the notebook format: {fault.message[:200]}. {REPAIR}"
        yield report(path, "invalid-notebook", message)


def check_exercise(path: str, notebook: Notebook) -> Iterator[Finding]:
    yield from _check_title(path, notebook)
    if left := [cell.number for cell in notebook.cells if cell.has_outputs]:
        more = f", and {len(left) - 1} more" if left[1:] else ""
        yield warning(
            path,
            "outputs-in-exercise",
            f"Outputs are left in cell {left[0]}{more}. Clear all outputs, and save it.",
        )


def check_solution(path: str, notebook: Notebook) -> Iterator[Finding]:
    yield from _check_title(path, notebook)
    has_code = any(cell.kind == "code" and cell.source.strip() for cell in notebook.cells)
    if has_code and not any(cell.has_outputs for cell in notebook.cells):
        yield warning(
            path,
            "solution-without-outputs",
            "It has no outputs, so learners can't compare theirs. Run all cells, and save it.",
        )


def _check_title(path: str, notebook: Notebook) -> Iterator[Finding]:
    """A title's "1." may only number the notebook's own sections, so it must be the file's."""
    title = markdown.title(cell.source for cell in notebook.cells if cell.kind == "markdown") or ""
    if match := TITLE_NUMBER.match(title):
        written = (match["named"] or match["bare"]).rstrip(".")
        is_section = match["bare"] and written in ("0", "1") and lessons.number(path) > (1,)
        if lessons.number(path) and not is_section:
            yield warning(
                path,
                "number-in-title",
                f"Its title holds the number {written}, which renumbering would make wrong. Keep "
                "the number in the file's name alone.",
            )
