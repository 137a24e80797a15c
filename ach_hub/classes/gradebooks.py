"""Writes marks in the shapes that Canvas and Moodle import. No I/O."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..base.spreadsheets import inert
from .marks import Work
from .model import Member

Works = Mapping[tuple[str, str], Work]

CANVAS_COLUMNS = ("Student", "ID", "SIS User ID", "SIS Login ID", "Section")
MOODLE_COLUMNS = ("Login", "Full name", "Section")
RESERVED = (
    *CANVAS_COLUMNS,
    *MOODLE_COLUMNS,
    "LastName",
    "FirstName",
    "Integration ID",
    "Root Account",
)
# Canvas drops a column whose heading has one of these in it, and takes a last "(12)" for an id.
CANVAS_TOTALS = re.compile(r"(Current|Final|Override) (?=Score|Points|Grade)")
CANVAS_ID = re.compile(r"\((\d+)\)$")
MAXIMUMS = "Points Possible"


@dataclass(frozen=True)
class Column:
    key: str
    title: str
    max_points: float | None


def headings(titles: Iterable[str]) -> list[str]:
    """Headings that differ, and that Canvas takes for assignments."""
    taken, found = {each.casefold() for each in RESERVED}, []
    for title in titles:
        plain = " ".join(inert(title).split())[:200].strip() or "Lesson"
        heading = plain = CANVAS_ID.sub(r"[\1]", CANVAS_TOTALS.sub(r"\1-", plain))
        number = 1
        while heading.casefold() in taken:
            heading = f"{plain} - {(number := number + 1)}"
        taken.add(heading.casefold())
        found.append(heading)
    return found


def for_canvas(columns: Sequence[Column], members: Sequence[Member], works: Works) -> bytes:
    rows = [
        [*CANVAS_COLUMNS, *(each.title for each in columns)],
        [MAXIMUMS, "", "", "", "", *(_number(each.max_points) for each in columns)],
    ]
    for each in members:
        # Canvas takes any row with those words in its first cell for the maximums.
        name = inert(each.full_name or each.name).replace(MAXIMUMS, MAXIMUMS.lower())
        own = (works.get((each.name, column.key)) for column in columns)
        points = (_number(work.points if work else None) for work in own)
        rows.append([name, "", "", each.name, inert(each.section), *points])
    return _csv(rows)


def for_moodle(columns: Sequence[Column], members: Sequence[Member], works: Works) -> bytes:
    titles = (text for each in columns for text in (each.title, f"Feedback: {each.title}"))
    rows = [[*MOODLE_COLUMNS, *headings(titles)]]
    for each in members:
        rows.append(row := [each.name, inert(each.full_name), inert(each.section)])
        for work in (works.get((each.name, column.key)) for column in columns):
            if work and work.points is not None:
                row += [_number(work.points), inert(work.counting.mark.comment)]
            else:
                row += ["-", ""]  # For a new grade item, only this means "no grade".
    return _csv(rows)


WRITERS = {"canvas": for_canvas, "moodle": for_moodle}


def _number(points: float | None) -> str:
    return "" if points is None else f"{points:.2f}".rstrip("0").rstrip(".")


def _csv(rows: Iterable[Sequence[str]]) -> bytes:
    """With no byte order mark, which Canvas's importer does not expect."""
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode(errors="replace")
