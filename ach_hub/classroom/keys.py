"""Finds the exercises of a class's lessons, and their keys. It is asked at every learner's cell."""

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.names import digest
from ..catalog.model import Lesson, Tutorial
from ..classes.edition import Edition
from ..classes.model import Class
from ..content.mirror import Position
from ..exercises.key import Key
from ..exercises.key_store import Entry, KeyName, version_of
from ..exercises.lessons import PlannedLesson, plan_lessons
from ..exercises.plan import Plan
from ..gpu.model import Learner
from ..launch.model import Choice, Launch
from ..validation.model import Run
from . import launches
from .classroom import Classroom

Json = dict[str, Any]

LONG, BRIEF, MOMENT = 3600, 30, 1  # seconds for which things are remembered
PROGRESS = "keys' progress"
NO_IMAGE_YET = "Waiting for the class's image"
NOT_ITS_TURN = "Waiting for the keys of earlier lessons"
FROM_BEFORE = "The key from before the fix is used, while a new one is made."


@dataclass(frozen=True)
class Assignment:
    """A lesson, with the seat in which its key is made and answers to it are marked."""

    lesson: PlannedLesson
    launch: Launch
    image: str  # what the image is pinned to, or else its name

    @property
    def key_name(self) -> KeyName:
        launch = self.launch
        seat = self.image, str(bool(launch.gpus)), repr(launch.shares)
        family = digest(launch.repository, launch.folder, self.lesson.stamp, *seat)
        version = version_of(launch.repository, launch.folder, launch.commit)
        return KeyName(version, self.lesson.path, family)


@dataclass(frozen=True)
class Progress:
    """The keys that have been made or tried, and the runs that are making others, by id."""

    entries: dict[str, Entry]
    runs: dict[str, Run]
    newest: dict[str, Entry]  # the last key of each family

    def in_use(self, name: KeyName) -> Entry | None:
        """Until a key has been tried, one of the same lesson at another commit will do."""
        entry = self.entries.get(name.id) or self.newest.get(name.family)
        return entry if entry and entry.made else None


async def plans_of(classroom: Classroom, edition: Edition) -> dict[str, Plan]:
    """The plans of the taught lessons that have exercises, by path, in the syllabus's order."""
    lessons = await _lessons_of(classroom, edition) if classroom.exercises.enabled else {}
    return {path: lesson.plan for path, lesson in lessons.items()}


async def keys_of(
    classroom: Classroom, edition: Edition, paths: Collection[str], gpus: int | None = None
) -> dict[str, Key]:
    """Those lessons' keys, for a seat with that many GPUs, or else as many as the class has."""
    assignments, found = {}, {}
    if classroom.exercises.enabled:
        with contextlib.suppress(AchError):  # `states_of` says why there is none.
            assignments = await assignments_of(classroom, edition, gpus)
    now = await progress(classroom)
    for path in assignments.keys() & paths:
        if entry := now.in_use(assignments[path].key_name):
            read = partial(in_thread, classroom.keys.key, entry.id)
            if key := await classroom.remembered.get(("key", entry.id, entry.made), LONG, read):
                found[path] = key
    return found


async def states_of(
    classroom: Classroom, edition: Edition, gpus: int | None = None
) -> dict[str, Json]:
    """How far the key of each of `plans_of` is. A `detail` is for instructors alone."""
    plans, assignments = await plans_of(classroom, edition), {}
    otherwise = {"state": "waiting", "detail": NO_IMAGE_YET}
    try:
        assignments = await assignments_of(classroom, edition, gpus) if plans else {}
    except AchError as error:
        otherwise = {"state": "failed", "detail": error.message}
    now = await progress(classroom)
    return {
        path: {"exercises": len(plan.exercises), "unchecked": 0}
        | (_state(now, assignments[path].key_name) if path in assignments else otherwise)
        for path, plan in plans.items()
    }


async def assignments_of(
    classroom: Classroom, edition: Edition, gpus: int | None = None
) -> dict[str, Assignment]:
    """The taught lessons that have exercises, in order. None has, until the image is pinned."""
    class_, image = edition.class_, edition.member.image_in(edition.class_)
    gpus = 0 if gpus == 0 else class_.gpus

    async def launch() -> Launch:
        theirs = await launches.in_class(classroom, edition, Learner(""), gpus)
        return replace(theirs.outside_class(), syllabus=None)

    lessons, remembered = await _lessons_of(classroom, edition), classroom.remembered
    pinned = await remembered.get(
        image, MOMENT, partial(in_thread, classroom.host.pinned_id, image)
    )
    if pinned is None or not lessons:
        return {}
    seat = (
        "launch",
        class_.name,
        edition.original.commit,
        image,
        gpus,
        class_.exclusive,
        class_.job,
    )
    alike = await remembered.get(seat, BRIEF, launch), pinned or image.name
    return {path: Assignment(lesson, *alike) for path, lesson in lessons.items()}


async def assignment_in(
    classroom: Classroom, tutorial: Tutorial, lesson: Lesson, gpus: int | None = None
) -> Assignment:
    """A lesson that is a notebook, as a learner outside any class would get it."""
    choice = Choice(tutorial, None, gpus, False)
    launch = await launches.alone(classroom, choice, Learner(""), "This run")
    return Assignment(await _planned(classroom, tutorial, lesson), launch, launch.image)


async def progress(classroom: Classroom) -> Progress:
    def read() -> Progress:
        ordered = (run for run in classroom.runs.stepwise() if run.order.background)
        runs = {x.order.stepwise.key: x for x in ordered if x.order.stepwise}
        entries = classroom.keys.entries()
        made = sorted((x for x in entries.values() if x.made), key=lambda entry: entry.made or 0)
        runs.pop("", None)
        return Progress(entries, runs, {entry.family: entry for entry in made})

    return await classroom.remembered.get(PROGRESS, MOMENT, partial(in_thread, read))


def _state(now: Progress, name: KeyName) -> Json:
    run, own = now.runs.get(name.id), now.entries.get(name.id)
    if entry := now.in_use(name):
        return {
            "state": "ready",
            "detail": "" if own else FROM_BEFORE,
            "unchecked": entry.unchecked,
        }
    if run:
        return {"state": "making" if run.account else "waiting", "detail": run.step}
    if own:
        return {"state": "failed", "detail": own.failure}
    return {"state": "waiting", "detail": NOT_ITS_TURN}


async def _planned(classroom: Classroom, tutorial: Tutorial, lesson: Lesson) -> PlannedLesson:
    mirror = classroom.catalog.repository(tutorial.repository).mirror
    read = partial(in_thread, plan_lessons, mirror, tutorial.commit, [lesson])
    where = ("plan", tutorial.full_name, tutorial.commit, lesson.path)
    return (await classroom.remembered.get(where, LONG, read))[lesson.path]


async def _lessons_of(classroom: Classroom, edition: Edition) -> dict[str, PlannedLesson]:
    class_, commit = edition.class_, edition.original.commit
    commits = [*class_.commits]
    while commit in commits and commits[-1] != commit:  # This learner was rolled back.
        commits.pop()
    commits += [commit] * (commit not in commits)  # They try a fix before the class gets it.
    plan = partial(_plan_after, classroom, class_, commits)
    lessons = await classroom.remembered.get(_history(class_, commits), LONG, plan)
    taught = (lessons.get(each.path) for each in edition.lessons)
    return {each.path: each for each in taught if each and each.plan.exercises}


async def _plan_after(
    classroom: Classroom, class_: Class, commits: Sequence[str]
) -> dict[str, PlannedLesson]:
    """Plan the last commit, with the ids of those before. The same history gives the same ids.

    Each commit's plans are stored, so that a restart need not read the whole history again.
    """
    store, where = classroom.keys, (class_.repository, class_.folder)
    mirror = classroom.catalog.repository(class_.repository).mirror
    known, earlier = len(commits), None
    while earlier is None and (known := known - 1):
        earlier = await in_thread(store.plans, _history(class_, commits[:known]))
    lessons: dict[str, PlannedLesson] = {}
    for count, commit in enumerate(commits[known:], known + 1):
        try:
            tutorial = await classroom.catalog.at(*where, Position(commit, None))
        except AchError:
            if count == len(commits):
                raise
            continue
        by_key = {class_.key(path): plan for path, plan in (earlier or {}).items()}
        before = {
            x.path: by_key[key] for x in tutorial.lessons if (key := class_.key(x.path)) in by_key
        }
        lessons = await in_thread(plan_lessons, mirror, commit, tutorial.lessons, before)
        # A lesson that one fix breaks or drops gets its ids back when the next restores it.
        now = {path: each.plan for path, each in lessons.items() if each.plan.exercises}
        keys = {*map(class_.key, now)}
        earlier = {
            x: plan for x, plan in (earlier or {}).items() if class_.key(x) not in keys
        } | now
        stored = _history(class_, commits[:count]), version_of(*where, commit), earlier
        await in_thread(store.put_plans, *stored)
    return lessons


def _history(class_: Class, commits: Sequence[str]) -> str:
    return digest(class_.repository, class_.folder, *commits)
