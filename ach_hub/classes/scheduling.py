"""Makes a timetable of what a lecturer has typed or sent, and checks it. No I/O."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time
from itertools import pairwise

from ..base import clock
from ..base.errors import AchError
from ..base.messages import did_you_mean, some_of
from .dates import Order, as_text, order_shown_by, read_date, read_zone
from .forms import NewTimetable, TimetableRow
from .tables import refusal
from .timetable import OCCASIONS, Dates, Lab, Timetable
from .timetable_files import Sheet, read_timetable

MAX_LABS = 200
END_OF_DAY = time(23, 59)
HOURS = {"release": time(0), "deadline": END_OF_DAY, "solution": END_OF_DAY}  # where none is given
NO_HOUR = "A release with no time of day is at 00:00, and a deadline or a solution at 23:59."


@dataclass(frozen=True)
class Entry:
    """A lesson that a timetable can name."""

    key: str
    tutorial: str
    path: str
    title: str
    is_taught: bool = True


class UnknownLesson(AchError):
    pass


def find_lesson(entries: Sequence[Entry], name: str, tutorial: str | None = None) -> Entry:
    """By its path, by the end of that with or without the extension, or by its title."""
    typed = name.replace("\\", "/").removeprefix("./").strip("/").casefold()

    def is_meant(entry: Entry) -> bool:
        ends = (f"/{x}".casefold() for x in (entry.path, posixpath.splitext(entry.path)[0]))
        return typed == entry.title.casefold() or any(x.endswith(f"/{typed}") for x in ends)

    own = [x for x in entries if tutorial in (None, x.tutorial, x.tutorial.partition("/")[2])]
    found = [x for x in own if x.path == name] or [*filter(is_meant, own)]
    found = [x for x in found if x.is_taught] or found
    if len(found) == 1:
        return found[0]
    if found:
        options = some_of([f"{x.path} of {x.tutorial}" for x in found], 3)
        raise refusal(f"{name[:100]!r} could be {options}. Give its whole path and its tutorial.")
    guess = did_you_mean(name[:100], [x for each in own for x in (each.path, each.title)])
    where = f" in {tutorial[:100]}" if tutorial else ""
    message = f"The class has no lesson {name[:100]!r}{where}.{guess} Give its path or its title."
    raise UnknownLesson(message, status=400)


def timetable_from(
    form: NewTimetable, entries: Sequence[Entry], before: Timetable
) -> tuple[Timetable, list[str]]:
    """The timetable that takes the place of `before`, and notes on what was assumed."""
    if form.file is not None and form.lessons is not None:
        raise refusal("Give the timetable as lessons or as a file, not both.")
    sheet = Sheet({f"Row {n}": row for n, row in enumerate(form.lessons or (), 1)})
    if form.file is not None:
        sheet = read_timetable(form.file)
    table = Timetable(_zone(form, sheet, before), since=clock.now())
    if form.file is None and form.lessons is None:
        table = replace(table, lessons=before.lessons, labs=before.labs)
    texts = [x for row in (*sheet.rows.values(), *filter(None, [form.weekly])) for x in row.texts]
    order = form.date_order or order_shown_by(texts)
    for where, row in sheet.rows.items():
        try:
            entry = find_lesson(entries, row.lesson or "", row.tutorial)
            where = where if form.file else entry.title
            table = _with(table, entry.key, _read_row(row, table.zone, order))
        except AchError as error:
            raise type(error)(f"{where}: {error}", status=400) from None
    if form.weekly:
        table = _weekly(table, entries, form.weekly, _read_row(form.weekly, table.zone, order))
    if len(table.labs) > MAX_LABS:
        raise refusal(f"A timetable has {MAX_LABS} labs at most. Remove some.")
    dropped = [
        entry.title
        for entry in entries
        if (before.time_of(entry.key, "release") or 0) > table.since
        and not table.time_of(entry.key, "release")
    ]
    if dropped:  # A line that was forgotten must not give out the exam.
        raise refusal(
            f"These are held now, and would have no release date: {some_of(dropped, 4)}. Give them "
            "one. To release them at once, give today's."
        )
    has_no_hour = any(":" not in x and not x.lower().endswith("m") for x in texts)
    return table, sheet.notes + [NO_HOUR] * has_no_hour


def _zone(form: NewTimetable, sheet: Sheet, before: Timetable) -> str:
    zones = {*map(read_zone, sheet.zones or filter(None, [form.time_zone]))}
    if len(zones) > 1:
        raise refusal(f"A class has one time zone, and the file has {some_of(sorted(zones), 3)}.")
    if not zones and not before.since:
        raise refusal("Say which time zone the dates are in, like Europe/Berlin.")
    return zones.pop() if zones else before.zone


def _read_row(row: TimetableRow, zone: str, order: Order | None) -> Timetable:
    """One lesson's timetable, under the empty key."""

    def read(text: str, occasion: str) -> datetime:
        try:
            return read_date(text, zone, order, HOURS.get(occasion))
        except AchError as error:
            raise refusal(f"The {occasion} {error}") from None

    given = {x: read(text, x) for x in OCCASIONS if (text := getattr(row, x))}
    labs = tuple(Lab(read(text, "lab"), "") for text in row.labs if text)
    return Timetable(zone, {"": Dates(**given)}, labs)


def _with(table: Timetable, key: str, row: Timetable) -> Timetable:
    """Add one lesson's dates. A second row of a lesson may bring more labs."""
    dates: Mapping[str, datetime | None] = vars(table.lessons.get(key, Dates()))
    for occasion, at in vars(row.lessons[""]).items():
        if at and dates[occasion] not in (None, at):
            raise refusal(f"This lesson has another {occasion} in an earlier row. Keep one.")
        dates = {**dates, occasion: at or dates[occasion]}
    given = [(occasion, at) for occasion in OCCASIONS if (at := dates[occasion])]
    for (earlier, first), (later, second) in pairwise(given):
        if second < first or (second == first and later == "deadline"):
            raise refusal(
                f"The {later} ({as_text(second)}) must come after the {earlier} "
                f"({as_text(first)}). Correct one of them."
            )
    labs = {*table.labs, *(replace(lab, lesson=key) for lab in row.labs)}
    return replace(
        table,
        lessons=table.lessons | ({key: Dates(**dates)} if given else {}),
        labs=tuple(sorted(labs, key=lambda lab: (lab.begins, lab.lesson))),
    )


def _weekly(
    table: Timetable, entries: Sequence[Entry], row: TimetableRow, first: Timetable
) -> Timetable:
    """Give one lesson the `first` dates, and each that follows it the same a week later."""
    if not row.texts:
        raise refusal("Give at least one date for the first week.")
    keys = [entry.key for entry in entries if entry.is_taught]
    if row.lesson:
        if (key := find_lesson(entries, row.lesson, row.tutorial).key) not in keys:
            raise refusal(f"{row.lesson[:100]} is not in the class's syllabus. Name one that is.")
        keys = keys[keys.index(key) :]
    table = replace(
        table,
        lessons={key: dates for key, dates in table.lessons.items() if key not in keys},
        labs=tuple(lab for lab in table.labs if lab.lesson not in keys),
    )
    for week, key in enumerate(keys):
        table = _with(table, key, first.shifted(7 * week))
    return table
