"""Reads a timetable from a CSV file or an Excel workbook, and writes one. It blocks."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..base.errors import AchError
from ..base.spreadsheets import as_csv
from .forms import TimetableRow
from .tables import MAX_BYTES, Row, read_sheets, refusal

# The first that matches a heading wins: "Solution release" is about the solution.
HEADINGS = {
    "zone": r"(time ?)?zone",
    "solution": r"(release of )?(solutions?|answers?)( released?)?",
    "deadline": r"deadlines?|due|hand ?in",
    "release": r"(lesson )?released?|opens?|available( from)?",
    "lab": r"labs?( \d+| begins| starts?)?",
    "tutorial": r"tutorial",
    "lesson": r"lessons?( path)?|path|notebook|file|assignment",
}
BLANK = ("", "-", "\N{EN DASH}", "\N{EM DASH}", "n/a", "none")


@dataclass
class Sheet:
    rows: dict[str, TimetableRow] = field(default_factory=dict)  # by where each is: "Line 2"
    zones: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def read_timetable(data: bytes) -> Sheet:
    if len(data) > MAX_BYTES:
        raise refusal(f"The timetable is over {MAX_BYTES >> 20} MiB. Keep only its own rows.")
    try:
        sheets = read_sheets(data)
    except AchError as error:
        raise refusal(str(error).replace("roster", "timetable")) from None
    found = {name: rows[n:] for name, rows in sheets.items() for n in _heading_lines(rows)[:1]}
    if not found:
        raise refusal(
            "The timetable has no line of headings. It needs Lesson, and any of Release, Deadline, "
            "Solution and Lab."
        )
    if len(found) > 1:
        raise refusal(f"The workbook has several timetables: {', '.join(found)}. Keep one.")
    ((heading, *rows),) = found.values()
    kinds, sheet = [*map(_kind, heading.cells)], Sheet()
    for kind in {*kinds} - {None, "lab"}:
        if kinds.count(kind) > 1:
            raise refusal(f"The timetable has two columns for the {kind}. Remove one.")
    if unread := [x[:40] for x, kind in zip(heading.cells, kinds, strict=True) if x and not kind]:
        sheet.notes.append(f"These columns were not read: {', '.join(unread)}.")
    for row in (row for row in rows if row.cells != heading.cells):
        if any(row.cells[len(kinds) :]):
            raise refusal(f"Line {row.line} has more cells than headings. Put its dates in quotes.")
        cells = [(k, x) for k, x in zip(kinds, row.cells, strict=False) if x.lower() not in BLANK]
        given: dict[str, Any] = {kind: x for kind, x in cells if kind and kind != "lab"}
        sheet.zones |= {given.pop("zone", "")} - {""}
        labs = [x for kind, cell in cells if kind == "lab" for x in re.split(r"\s*[;\n]\s*", cell)]
        if not (labs or given.keys() - {"lesson", "tutorial"}):
            sheet.notes.append(f"Line {row.line} has no dates: {row.text}")
        elif "lesson" not in given:
            raise refusal(f"Line {row.line} has dates but no lesson. Name one, or remove the line.")
        else:
            try:
                sheet.rows[f"Line {row.line}"] = TimetableRow.read(given | {"labs": labs})
            except AchError as error:
                raise refusal(f"Line {row.line}: {error}") from None
    if not sheet.rows:
        raise refusal("The timetable has no dates under its headings. Fill some in.")
    return sheet


def _heading_lines(rows: list[Row]) -> list[int]:
    kinds = ({*map(_kind, row.cells)} for row in rows)
    dated = {"release", "deadline", "solution", "lab"}
    return [number for number, each in enumerate(kinds) if "lesson" in each and each & dated]


def _kind(heading: str) -> str | None:
    words = re.sub(r"\(.*\)|[\W_]", " ", heading.lower()).split()
    text = " ".join(words).replace("time zone", "zone")
    text = re.sub(r"( (date|time|and|at|on|by))+$", "", text)
    return next((kind for kind, form in HEADINGS.items() if re.fullmatch(form, text)), None)


def as_file(zone: str, lessons: Iterable[Mapping[str, Any]]) -> bytes:
    """A file that `read_timetable` reads, of lessons as the API describes them."""
    fields = ("tutorial", "lesson", "release", "deadline", "solution")
    rows = ([*(x[name] or "" for name in fields), "; ".join(x["labs"]), zone] for x in lessons)
    return as_csv([*map(str.capitalize, fields), "Lab", "Time zone"], rows)
