"""A class's marks as staff see them: the overview, one hand-in, and the files for an LMS."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.spreadsheets import inert
from ..classes import gradebooks
from ..classes.gradebooks import Column
from ..classes.logins import is_guest
from ..classes.marks import Version, Work
from ..classes.model import Class, Member
from . import editions
from .classroom import Classroom

Json = dict[str, Any]
WaitsFor = Callable[[int], str]

UNSEEN = "A later version has come in. Save the one that is to count."
NOT_READY = {
    "waiting": "The hub has not marked it yet.",
    "needs_person": "It needs a person.",
    "missing": "Nothing was handed in, and it has no points.",
}


@dataclass(frozen=True)
class Gradebook:
    class_: Class
    columns: list[Column]  # Their titles are the same in every export.
    members: list[Member]
    works: dict[tuple[str, str], Work]
    left_out: dict[str, str]  # of exports: why, by name

    def overview(self, waits_for: WaitsFor) -> Json:
        return {
            "lessons": [vars(each) for each in self.columns],
            "learners": [
                {
                    "name": member.name,
                    "full_name": member.full_name,
                    "section": member.section,
                    "marks": [
                        _summary(self.works.get((member.name, each.key)), waits_for)
                        for each in self.columns
                    ],
                }
                for member in self.members
            ],
            "left_out": self.left_out,
        }

    def as_csv(self, lms: str) -> bytes:
        if lms not in gradebooks.WRITERS:
            raise AchError("Say which LMS the file is for: canvas or moodle.", status=400)
        members = [each for each in self.members if each.name not in self.left_out]
        # Someone with an extension may have been given 0 at the class's deadline.
        works = {
            (member.name, x.key): work
            for member in members
            for x in self.columns
            if (work := self.works.get((member.name, x.key)))
            and (work.state == "returned" or not member.awaits_deadline(self.class_, x.key))
            and not member.is_extended(self.class_, x.key)
        }
        return gradebooks.WRITERS[lms](self.columns, members, works)


async def read(classroom: Classroom, class_: Class, lesson: str | None = None) -> Gradebook:
    """The lessons that have hand-ins, or the one of that key, path or title."""
    titles = await titles_of(classroom, class_)
    return await in_thread(_read, classroom, class_, titles, lesson)


async def titles_of(classroom: Classroom, class_: Class) -> dict[str, str]:
    """By key. The syllabus's lessons come first, in its order."""
    titles: dict[str, str] = {}
    for each in class_.on_each():
        if tutorial := await editions.pinned_tutorial(classroom, each):
            lessons = [*each.lessons_in(tutorial), *tutorial.lessons]
            titles |= {each.key(lesson.path): lesson.title for lesson in lessons}
    return titles


def _read(
    classroom: Classroom, class_: Class, titles: dict[str, str], lesson: str | None
) -> Gradebook:
    is_key = lesson in titles and bool(classroom.hand_ins.of_class(class_.name, None, lesson))
    works = classroom.marks.of_class(class_.name, lesson=lesson if is_key else None)
    maximums: dict[str, float] = {}
    for (_, key), work in works.items():
        mark = work.counting.mark  # If the hub could never read it, its maximum is made up.
        maximums[key] = max(maximums.get(key, 0), mark.max_points if mark.against else 0)
    titles = titles | {key: key.rpartition("/")[2] for key in maximums if key not in titles}
    # All lessons get a heading, so that none changes when another has its first hand-in.
    named = zip(titles, gradebooks.headings(titles.values()), strict=True)
    columns = [Column(key, title, maximums[key] or None) for key, title in named if key in maximums]
    if lesson is not None:
        known = ", ".join(each.title for each in columns) or "none"
        wanted = {lesson, *(each.key(lesson) for each in class_.on_each())}
        columns = [x for x in columns if x.key == lesson] or [
            x for x in columns if {x.key, x.title} & wanted
        ]
        if len(columns) != 1:
            message = f"{lesson[:200]!r} doesn't name one lesson with hand-ins. There are: {known}."
            raise AchError(message, status=400)
    everyone = classroom.classes.members(class_.name, removed_too=True)
    having = {user for user, _ in works}
    everyone = [each for each in everyone if not each.removed or each.name in having]
    left_out = {x.name: why for x in everyone if (why := _why_left_out(classroom, x))}
    members = [each for each in everyone if not each.removed]
    return Gradebook(class_, columns, members, works, left_out)


def _why_left_out(classroom: Classroom, member: Member) -> str:
    """One name that Moodle doesn't know stops its import, and a chosen one may be another's."""
    if member.removed:
        return "removed from the class"
    login = None if member.rostered else classroom.logins.find(member.name)
    if is_guest(member.name) or login and login.self_made is not None:
        return "a guest"
    if member.teaches and not member.rostered:
        return "staff"
    return "a spreadsheet would run this login" * (inert(member.name) != member.name)


def _summary(work: Work | None, waits_for: WaitsFor) -> Json | None:
    if work is None:
        return None
    own, state = work.counting, work.state
    return {
        "id": own.hand_in.id,
        "state": state,
        "points": work.points,
        "late": own.hand_in.late,
        "detail": UNSEEN if work.has_unseen_version else _detail(own, waits_for),
    }


def _detail(version: Version, waits_for: WaitsFor) -> str:
    mark = version.mark
    if mark.is_waiting:
        return waits_for(version.hand_in.id)
    open_ = sum(x.verdict == "unchecked" and x.id not in mark.points for x in mark.items)
    return (
        f"{mark.note} {f'The hub could not check {open_} of its exercises.' * bool(open_)}".strip()
    )


def describe(work: Work, id_: int, waits_for: WaitsFor) -> Json:
    """One version, with all that staff may change."""
    own = next(each for each in work.versions if each.hand_in.id == id_)
    hand_in, mark = own.hand_in, own.mark
    details = [UNSEEN * work.has_unseen_version, _detail(own, waits_for)]
    return {
        **mark.model_dump(include={"revision", "marker", "adjustment", "comment", "against"}),
        "id": id_,
        "learner": hand_in.user,
        "lesson": hand_in.lesson,
        "state": work.state,
        "detail": " ".join(filter(None, details)),
        "is_waiting": mark.is_waiting,
        "points": mark.total,
        "max_points": mark.max_points,
        "exercises": [
            {
                **each.model_dump(exclude={"points"}),
                "hub_points": mark.but(points={}).points_of(each),
                "points": mark.points.get(each.id),
                "comment": mark.comments.get(each.id, ""),
            }
            for each in mark.items
        ],
        "versions": [
            {key: getattr(each.hand_in, key) for key in ("id", "taken", "late", "by", "state")}
            | {"counts": each is work.counting, "points": each.mark.total}
            for each in work.versions
        ],
    }
