"""A class as JSON: for its instructors, and what one of its learners may know."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from ..base import clock
from ..base.background import in_thread
from ..base.errors import AchError
from ..base.names import is_pasted
from ..catalog.model import Tutorial
from ..classes.edition import Edition
from ..classes.holds import Hold, is_taught_by
from ..classes.model import Class, Member
from ..classes.progress import Progress
from ..exercises.standings import standings
from ..gpu.model import Request
from ..launch.model import JOB_OPTIONS
from ..launch.seats import Seat
from . import editions, pasting, timetables
from .classroom import Classroom
from .room import Room
from .seating import Seating
from .taught import readable_lessons, short_name

Json = dict[str, Any]

BOARD_EVENTS, LEARNER_EVENTS = 50, 10
SETTINGS = (
    *("name", "title", "ref", "syllabus", "gpus", "exclusive", "instructors", "group", "code"),
    *("link_open", "class_only", "hold_solutions", "ended", "commits", "assistants", *JOB_OPTIONS),
    "head_count",
)
STEPS = {
    "": "Starting",
    "content": "Preparing the lessons",
    "room": "Waiting for room in the cluster",
    "image": "Fetching the image",
    "turn": "Waiting for its turn",
    "server": "Loading JupyterLab",
}


async def describe(classroom: Classroom, class_: Class, join_url: str) -> Json:
    """Describe a class without reading content, so that it works if the repository has gone."""
    everyone = await in_thread(classroom.classes.members, class_.name, removed_too=True)
    members = [member for member in everyone if not member.removed]
    image, plan = class_.images[-1], class_.current_plan(clock.now())
    return {
        **{name: getattr(class_, name) for name in SETTINGS},
        "roster_only": class_.is_roster_only,
        "tutorial": class_.tutorial,
        "tutorials": [
            _named(each)
            | {"commit": each.commits[-1], "image": each.images[-1].name}
            | {"removable": each.is_removable}
            for each in class_.on_each()
        ],
        "repository": await in_thread(pasting.of_class, classroom, class_),
        "composed": bool(class_.lessons),
        "commit": class_.commits[-1],
        "image": {"name": image.name, "id": await in_thread(classroom.host.pinned_id, image)},
        "images": [each.name for each in class_.images],
        "join_url": join_url,
        "running": await in_thread(classroom.seats.count, class_.name),
        "spares": sum(x.is_up for x in await in_thread(classroom.seats.spares_of, class_.name)),
        "preparation": plan and asdict(plan),
        "preparations": [*map(asdict, class_.plans)],
        "lms_courses": [*class_.lms_courses.values()],
        "learners": [*map(_about, members)],
        "removed": [member.name for member in everyone if member.removed],
    }


def _about(member: Member) -> Json:
    shown = ("name", "full_name", "section", "rostered", "joined")
    return {name: getattr(member, name) for name in shown}


def _named(class_: Class) -> Json:
    return {"name": class_.tutorial, "title": class_.tutorial_title or class_.folder}


def describe_deleted(class_: Class) -> Json:
    return {key: getattr(class_, key) for key in ("name", "title", "instructors", "kept_until")}


def describe_tutorial(tutorial: Tutorial) -> Json:
    shown = {"name", "title", "summary", "commit", "image", "gpus"}
    shown |= {"lessons", "syllabi", "solutions", "inferred"}
    described = {key: value for key, value in asdict(tutorial).items() if key in shown}
    return described | {"name": tutorial.full_name} if is_pasted(tutorial.repository) else described


async def describe_offered(classroom: Classroom, tutorial: Tutorial) -> Json:
    """Describe a tutorial with the image that a new class would get, and that image's build."""
    image = await in_thread(classroom.image_for, tutorial, None)
    build = await classroom.builds.status(image)
    return describe_tutorial(tutorial) | {"image": image, "build": build and asdict(build)}


async def unfinished_build(classroom: Classroom, class_: Class) -> Json | None:
    if await classroom.needs_build(image := class_.images[-1]):
        build = await classroom.builds.status(image.name)
        return asdict(build) if build and build.stage != "ready" else None
    return None


async def board(classroom: Classroom, seating: Seating, class_: Class, join_url: str) -> Json:
    about: Json = {"tutorial_title": class_.folder, "lessons": [], "problem": None}
    about["data_problems"] = []
    paths, held_by = {}, {}
    members = await in_thread(classroom.classes.members, class_.name)
    try:
        edition = await editions.of_class(classroom, class_)
        paths, about["tutorial_title"] = _paths(edition), edition.original.title
        is_held = edition.holds.is_held
        about["lessons"] = [asdict(x) | {"held": is_held(x)} for x in edition.lessons]
        held_by = await _held_elsewhere(classroom, edition, members)
        about["data_problems"] = await in_thread(classroom.data_sets.failures, edition.original)
        about["problem"] = _gpu_problem(classroom, edition)
    except AchError as error:
        about["problem"] = str(error)
    events = await in_thread(classroom.classes.events, class_.name, BOARD_EVENTS)
    taught = await readable_lessons(classroom, class_)
    progress = await in_thread(classroom.classes.progress, class_.name)
    rows = await in_thread(lambda: [*_rows(classroom, seating, class_, members, progress, paths)])
    room = Room(
        class_, taught, members, progress, await in_thread(standings, classroom.state, class_.name)
    )
    live = await in_thread(room.describe, about["lessons"], rows, time.time())
    build = await unfinished_build(classroom, class_)
    return {
        **await describe(classroom, class_, join_url),
        **about,
        **live,
        "build": build,
        "has_marks": any(dates.deadline for dates in class_.timetable.lessons.values())
        or await in_thread(classroom.hand_ins.has_any, class_.name),
        "image_step": None if build else seating.image_steps.get(class_.images[-1].pin),
        "learners": [row | {"held_by": held_by.get(row["name"], [])} for row in live["learners"]],
        "days_recoverable": classroom.class_settings.days_recoverable,
        "events": [*map(asdict, events)],
        "now": time.time(),
    }


def _gpu_problem(classroom: Classroom, edition: Edition) -> str | None:
    class_, occupancy = edition.class_, classroom.watch.occupancy
    need = edition.tutorial.need(class_.gpus, class_.exclusive)
    if class_.ended:
        return None
    obstacle = occupancy.obstacle_to(Request("", "", need, frozenset([class_.group])))
    return (
        obstacle
        and f"{obstacle} Learners who start must wait until that changes. Tell the operator."
    )


async def _held_elsewhere(
    classroom: Classroom, edition: Edition, members: list[Member]
) -> dict[str, list[str]]:
    """By learner, the other classes that hold this class's lessons or solutions from them."""
    class_, tutorial, store = edition.class_, edition.original, classroom.classes
    if all(each.name == class_.name for each in await in_thread(store.holding)):
        return {}
    holders = await in_thread(store.holders, [member.name for member in members])
    others = {(x.name, x.number): x for theirs in holders.values() for x, _ in theirs}
    rivals = {
        key
        for key, other in others.items()
        if other.name != class_.name
        and is_taught_by(other, await editions.pinned_tutorial(classroom, other), tutorial)
    }
    return {
        user: [
            other.name
            for other, member in theirs
            if (other.name, other.number) in rivals
            and Hold(other, member, tutorial).holds_any_of(edition.lessons)
        ]
        for user, theirs in holders.items()
    }


def for_learner(classroom: Classroom, seat: Seat, edition: Edition) -> Json:
    """What one learner is shown of their class, with nothing about anyone else. It blocks."""
    class_, member, store = edition.class_, edition.member, classroom.classes
    events = store.events_for(class_.name, member.name, LEARNER_EVENTS)
    return {
        "name": class_.name,
        "title": class_.title,
        "instructors": class_.staff,
        "tutorial": class_.tutorial,
        "tutorials": [*map(_named, class_.on_each())],
        "edition": edition.stamp,
        "yet_to_begin": class_.is_yet_to_begin(clock.now()),
        "hand": member.hand is not None,
        "timetable": timetables.for_learner(classroom, edition),
        "progress": _by_path(
            _paths(edition), store.progress(class_.name, member.name)[member.name]
        ),
        "visitors": [visit.visitor for visit in store.visits(member.name) if visit.seat == seat.id],
        "events": [*map(asdict, events)],
        "marks": classroom.marks.returned_to(class_.name, member.name),
    }


def progress_rows(
    classroom: Classroom, edition: Edition
) -> Iterator[tuple[str, str, str, Progress | None, str]]:
    """Yield each learner's progress in the syllabus, then in any other lesson. It blocks."""
    class_ = edition.class_
    progress = classroom.classes.progress(class_.name)
    known = {class_.key(each.path): (each.title, each.path) for each in edition.original.lessons}
    prefix, name = class_.key(""), short_name(class_)
    taught = [class_.key(lesson.path) for lesson in edition.lessons]
    for member in classroom.classes.members(class_.name, removed_too=True):
        own = {key: each for key, each in progress[member.name].items() if class_.has_key(key)}
        for key in dict.fromkeys([*taught, *own]):
            yield member.name, *known.get(key, ("", key.removeprefix(prefix))), own.get(key), name


def _rows(
    classroom: Classroom,
    seating: Seating,
    class_: Class,
    members: list[Member],
    progress: dict[str, dict[str, Progress]],
    paths: dict[str, str],
) -> Iterator[Json]:
    seats, visits = classroom.seats.all(), classroom.classes.visits()
    own = {seat.user: seat for seat in seats if seat.launch.class_name == class_.name}
    elsewhere = {s.user for s in seats if s.launch.class_name != class_.name and not s.server}
    for member in members:
        seat = own.get(member.name)
        if seat and seating.is_stopping(seat):
            state, detail = "stopping", ""
        elif seat:
            state, detail = seat_state(classroom, seat)
        elif seating.is_starting(class_, member.name):
            state, detail = "starting", STEPS["turn"]
        else:
            state, detail = _unseated(member, member.name in elsewhere)
        image, is_here = member.image_in(class_), member.tutorial == class_.number
        yield {
            **_about(member),
            "state": state,
            "detail": detail,
            "hand": member.hand,
            "gpus": classroom.gpu_memory.for_instructor(seat.id) if seat else [],
            "tutorial": class_.on(member.tutorial).tutorial,
            "commit": member.has_commit if is_here else None,
            "due_commit": member.commit_in(class_),
            "image": image.name if member.trial_in(class_).image else None,
            "old_image": bool(seat and is_here and seat.launch.pinned != image),
            "released": [paths[key] for key in member.released if key in paths],
            "lesson": paths.get(member.lesson or "") if is_here else None,
            "progress": _by_path(paths, progress[member.name]),
            "visitors": [visit.visitor for visit in visits if seat and visit.seat == seat.id],
        }


def seat_state(classroom: Classroom, seat: Seat) -> tuple[str, str]:
    if seat.is_up:
        return seat.phase, ""
    if not seat.phase and (place := classroom.watch.occupancy.place_of(seat.id)):
        occupancy = classroom.watch.occupancy
        cause = occupancy.obstacles.get(seat.id) or occupancy.due_for(seat.id)
        return "queued", cause or f"Number {place} for a GPU"
    if seat.phase == "room" and classroom.host.scheduler:
        return "queued", classroom.host.scheduler.why_waiting(seat.id)
    return "queued" if seat.phase == "room" else "starting", STEPS[seat.phase]


def _unseated(member: Member, elsewhere: bool) -> tuple[str, str]:
    if elsewhere:
        return "elsewhere", "They are running something else. The class's link offers the switch."
    if member.failure:
        return "failed", member.failure
    return "stopped" if member.joined else "absent", ""


def _paths(edition: Edition) -> dict[str, str]:
    return {edition.class_.key(lesson.path): lesson.path for lesson in edition.original.lessons}


def _by_path(paths: dict[str, str], progress: dict[str, Progress]) -> Json:
    return {paths[key]: each.describe() for key, each in progress.items() if key in paths}
