"""Sets and describes a class's timetable, and gives extensions."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

from ..base import clock
from ..base.background import in_thread
from ..base.errors import AchError
from ..base.messages import some_of
from ..catalog.model import Tutorial
from ..classes import forms
from ..classes.dates import as_text, read_date
from ..classes.edition import Edition
from ..classes.hand_ins import HandIn, counted
from ..classes.model import Class, Member
from ..classes.scheduling import END_OF_DAY, Entry, UnknownLesson, find_lesson, timetable_from
from ..classes.timetable import OCCASIONS, Dates, Timetable
from . import editions
from .classroom import Classroom

Json = dict[str, Any]

SOON_SECONDS = 120  # before a deadline, in which Lab saves often
SHOWN_FILES, SHOWN_RECEIPTS = 20, 5


async def entries_of(classroom: Classroom, class_: Class, newest: bool = False) -> list[Entry]:
    """The lessons that its timetable can name, those of its syllabus first.

    With `newest`, a lesson that is yet to be published is among them, so it can be dated before.
    """
    entries: list[Entry] = []
    for each in class_.on_each():
        edition = await editions.of_class(classroom, each)
        found = {
            each.key(x.path): Entry(each.key(x.path), each.tutorial, x.path, x.title)
            for x in edition.lessons
        }
        versions: list[Tutorial] = [edition.original]
        if newest:
            versions.append(await editions.tutorial_at(classroom, each, None))
        others = {each.key(x.path): (x.path, x.title) for y in versions[::-1] for x in y.lessons}
        for key in filter(each.has_key, class_.timetable.keys):
            others.setdefault(key, (key.removeprefix(each.key("")),) * 2)
        entries += found.values()
        entries += [Entry(k, each.tutorial, *x, False) for k, x in others.items() if k not in found]
    return sorted(entries, key=lambda entry: not entry.is_taught)


async def read(
    classroom: Classroom, class_: Class, form: forms.NewTimetable
) -> tuple[Timetable, list[str]]:
    """Check a timetable, and return it with notes on what it will do. Nothing is stored."""
    entries = await entries_of(classroom, class_)
    try:
        table, notes = await in_thread(timetable_from, form, entries, class_.timetable)
    except UnknownLesson:
        entries = await entries_of(classroom, class_, newest=True)
        table, notes = await in_thread(timetable_from, form, entries, class_.timetable)
    members = await in_thread(classroom.classes.members, class_.name)
    return table, notes + _consequences(class_, table, entries, members)


async def change(classroom: Classroom, class_: Class, form: forms.NewTimetable) -> list[str]:
    table, notes = await read(classroom, class_, form)
    await store(classroom, class_, table)
    return notes


async def store(classroom: Classroom, class_: Class, table: Timetable) -> None:
    def apply(now: Class) -> Class:
        if now.last_number != class_.last_number or len(now.others) != len(class_.others):
            raise AchError("Someone has just changed the class's tutorials. Try again.", status=409)
        return replace(now, timetable=table)

    await in_thread(classroom.classes.change, class_.name, apply)


def _consequences(
    class_: Class, table: Timetable, entries: list[Entry], members: list[Member]
) -> list[str]:
    before, now = class_.timetable, clock.now()

    def note(text: str, chosen: Iterable[Entry]) -> list[str]:
        titles = [entry.title for entry in chosen]
        return [f"{text}: {some_of(titles, 4)}."] if titles else []

    def is_ahead(of: Timetable, entry: Entry, occasion: Any) -> bool:
        return (of.time_of(entry.key, occasion) or 0) > now

    notes = []
    if any(is_ahead(table, x, "release") for x in entries):
        undated = (x for x in entries if not table.time_of(x.key, "release"))
        notes += note("These have no release date, so learners have them now", undated)
    if any(member.has_commit for member in members):
        had = (x for x in entries if not is_ahead(before, x, "release"))
        again = (x for x in had if is_ahead(table, x, "release"))
        notes += note("Learners who have started had these already, and keep them in Git", again)
    moved = [
        x
        for x in entries
        if table.time_of(x.key, "deadline") not in (None, before.time_of(x.key, "deadline"))
    ]
    past = (x for x in moved if not is_ahead(table, x, "deadline"))
    notes += note("These deadlines have passed, so work that is not yet kept is kept now", past)
    reopened = (x for x in moved if any(x.key in member.kept for member in members))
    reopened = (x for x in reopened if is_ahead(table, x, "deadline"))
    return notes + note("These were due already, so learners may have seen a solution", reopened)


async def extend(
    classroom: Classroom, class_: Class, members: list[Member], form: forms.Extension
) -> tuple[str, list[str]]:
    """Give learners a deadline of their own, or take it back. Returns a line to log, and notes."""
    entry = find_lesson(await entries_of(classroom, class_), form.lesson, form.tutorial)
    table, key, until = class_.timetable, entry.key, None
    if form.until is not None:
        if (deadline := table.time_of(key, "deadline")) is None:
            raise AchError(f"{entry.title} has no deadline to extend.", status=409)
        until = read_date(form.until, table.zone, form.date_order, END_OF_DAY)
        if table.instant(until) <= (least := max(deadline, clock.now())):
            what = "the class's deadline" if least == deadline else "the present"
            at = as_text(table.local(least).replace(second=0))
            raise AchError(f"An extension must end after {what}, {at}.", status=400)
    edition = await editions.of_class(classroom, class_.on_key(key))
    solved = [x for x in edition.original.lessons if x.path == entry.path and x.solution]
    seen = [
        member.name
        for member in members
        if until and solved and not replace(edition, member=member).holds.is_held(solved[0])
    ]

    def give(member: Member) -> Member:
        others = {name: at for name, at in member.extensions.items() if name != key}
        return replace(member, extensions=others | ({key: until} if until else {}))

    await in_thread(classroom.classes.change_members, class_.name, [x.name for x in members], give)
    note = f"The solution had been released to {some_of(seen, 4)}, who may have seen it."
    line = f"{entry.title}, until {as_text(until)}" if until else f"{entry.title}, taken back"
    return line, [note] * bool(seen)


async def describe(classroom: Classroom, class_: Class) -> Json:
    """The timetable for staff. Its lessons can be sent back as they are."""
    table, now = class_.timetable, clock.now()
    entries = [x for x in await entries_of(classroom, class_) if x.is_taught or x.key in table.keys]
    members = await in_thread(classroom.classes.members, class_.name)
    tallies = await in_thread(_tallies, classroom, class_, members)
    plans, lessons = {plan.begins: plan for plan in class_.plans}, []
    own = {each.tutorial: await editions.of_class(classroom, each) for each in class_.on_each()}
    for entry in entries:
        dates, key = table.lessons.get(entry.key, Dates()), entry.key
        labs = [lab.begins for lab in table.labs if lab.lesson == key]
        prepared = (plan for lab in labs if (plan := plans.get(table.instant(lab))))
        is_released = (table.time_of(key, "release") or 0) <= now
        files = [] if is_released else sorted(own[entry.tutorial].belongings.only_of([entry.path]))
        due = [x for x in members if (x.deadline_in(class_, key) or now + 1) <= now]
        lessons.append(
            {"lesson": entry.path, "tutorial": entry.tutorial, "title": entry.title}
            | {name: _text(getattr(dates, name)) for name in OCCASIONS}
            | {
                "labs": [*map(as_text, labs)],
                "lab_problems": [plan.detail for plan in prepared if plan.state == "failed"],
                "released": is_released,
                "held_files": files[:SHOWN_FILES],
                "more_held_files": len(files[SHOWN_FILES:]),
                "hand_ins": {name: tallies[key][name] for name in ("on_time", "late", "empty")}
                | {"being_kept": sum(x.awaits_deadline(class_, key) for x in due)},
            }
        )
    extensions = [
        {"learner": member.name, "lesson": x.path, "tutorial": x.tutorial, "title": x.title}
        | {"until": as_text(member.extensions[x.key])}
        for member in members
        for x in (entries if member.extensions else ())
        if x.key in member.extensions
    ]
    return {
        "time_zone": table.zone if table.since else None,
        "now": as_text(table.local(now).replace(second=0)),
        "lessons": lessons,
        "extensions": extensions,
    }


def _text(local: datetime | None) -> str | None:
    return as_text(local) if local else None


def _tallies(classroom: Classroom, class_: Class, members: list[Member]) -> dict[str, Counter[str]]:
    """By lesson's key, how many learners' counted versions are on time, late or empty."""
    versions, names = defaultdict(list), {member.name for member in members}
    for each in classroom.hand_ins.of_class(class_.name):
        if each.user in names:
            versions[each.lesson, each.user].append(each)
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for one in filter(None, map(counted, versions.values())):
        kind = "empty" if one.state == "empty" else "late" if one.late else "on_time"
        tallies[one.lesson][kind] += 1
    return tallies


def for_learner(classroom: Classroom, edition: Edition) -> Json | None:
    """One learner's dates and receipts, with no word of a lesson that is held. It blocks."""
    class_, member, table = edition.class_, edition.member, edition.class_.timetable
    if not table.keys:
        return None
    now, lessons = clock.now(), list[Json]()
    kept = classroom.hand_ins.of_class(class_.name, member.name)
    for lesson in edition.original.lessons:
        key = class_.key(lesson.path)
        deadline, solution = member.deadline_in(class_, key), table.time_of(key, "solution")
        versions = [each for each in kept if each.lesson == key]
        if (deadline or solution or versions) and not edition.holds.hides(lesson):
            best = counted(versions)
            shown = [x for x in versions if x is best or x in versions[-SHOWN_RECEIPTS:]]
            is_awaited = solution and lesson.solution and edition.holds.is_held(lesson)
            lessons.append(
                {
                    "path": lesson.path,
                    "title": lesson.title,
                    "deadline": deadline,
                    "extended": deadline != table.time_of(key, "deadline"),
                    "past": bool(deadline and deadline <= now),
                    "solution": max(solution or 0, deadline or 0) if is_awaited else None,
                    "receipts": [receipt(x) | {"counts": x is best} for x in shown[::-1]],
                }
            )
    releases = (table.time_of(key, "release") or 0 for key in table.lessons)
    labs = (table.instant(lab.begins) for lab in table.labs)
    return {
        "time_zone": table.zone,
        "next_release": min((at for at in releases if at > now), default=None),
        "due_soon": any(0 < (x["deadline"] or 0) - now < SOON_SECONDS for x in lessons),
        "next_lab": min((at for at in labs if at > now), default=None),
        "lessons": sorted(lessons, key=lambda each: each["deadline"] or each["solution"] or 0),
    }


def receipt(hand_in: HandIn) -> Json:
    shown = ("id", "path", "taken", "deadline", "by", "late", "state", "digest", "left_out")
    return {name: getattr(hand_in, name) for name in shown}
