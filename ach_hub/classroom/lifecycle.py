"""Making a class, and changing its settings."""

import secrets
import time
from dataclasses import replace
from typing import Any

from ..base import clock
from ..base.background import in_thread
from ..base.errors import AchError
from ..base.names import is_pasted
from ..catalog.model import Lesson, Tutorial
from ..classes import forms
from ..classes.codes import new_code
from ..classes.model import MAX_TUTORIALS, Class, Part
from ..classes.people import Person
from ..gpu.model import Learner
from ..launch.image import Image
from ..launch.model import JOB_OPTIONS, Choice, check_syllabus, find_tutorial
from ..launch.variants import CPU, on_image, variant_of
from . import editions, enrolment, launches, pasting, timetables
from .classroom import Classroom
from .rosters import roster_in

STAFF = {"instructors", "assistants"}
RESOURCES = {"gpus", "exclusive", *JOB_OPTIONS}


async def find_tutorials(
    classroom: Classroom, ref: str | None, max_age: float = 0
) -> list[Tutorial]:
    await classroom.catalog.refresh(max_age)
    return await in_thread(classroom.catalog.tutorials_at, ref)


async def offered(
    classroom: Classroom,
    person: Person,
    name: str,
    ref: str | None,
    shared: bool = False,
    max_age: float = 0,
) -> Tutorial:
    """Find one of the hub's tutorials, or one in a repository that `person` has pasted.

    If it may be `shared`, the repository of a class that they run will do too.
    """
    repository, _, folder = name.partition("/")
    if not is_pasted(repository):
        return find_tutorial(await find_tutorials(classroom, ref, max_age), name)
    return await pasting.tutorial_in(classroom, person, repository, folder, ref, shared)


async def image_name(
    classroom: Classroom, tutorial: Tutorial, gpus: int | None, packages: bool
) -> str:
    if packages:
        return await in_thread(classroom.image_for, tutorial, gpus)
    return await in_thread(classroom.builds.image_of, tutorial, packages=False)


def new_image(name: str, newest: bool = False) -> Image:
    return Image(name, secrets.token_hex(8), newest)


async def create(classroom: Classroom, person: Person, form: forms.NewClass) -> list[str]:
    """Create a class, or nothing if a step fails. Returns notes on what was assumed."""
    await in_thread(classroom.classes.check_name, form.name)
    tutorial = await offered(classroom, person, form.tutorial, form.ref)
    roster = await in_thread(roster_in, form)
    class_ = Class(
        name=form.name,
        title=form.name,
        code=new_code(),
        has_roster=bool(roster.names),
        created=time.time(),
        **vars(await _pinned(classroom, tutorial, 0, form, form.gpus)),
    )
    given = form.model_dump(include={*forms.Settings.model_fields})
    class_ = replace(class_, **await _checked(classroom, class_, tutorial, given))
    for more in form.more_tutorials:
        class_ = await _with_tutorial(classroom, person, class_, more)
    class_ = class_.on(0)
    notes: list[str] = []
    if form.timetable:  # Before it is stored, so that nobody can join and get every lesson.
        table, of_table = await timetables.read(classroom, class_, form.timetable)
        class_, notes = replace(class_, timetable=table), notes + of_table
    creator = [person.name] if person.is_user else []
    async with (
        enrolment.accounts_for(classroom, form.instructors) as instructors,
        enrolment.accounts_for(classroom, form.assistants) as assistants,
        enrolment.accounts_for(classroom, roster.names) as learners,
    ):
        staff = instructors.names + assistants.names
        await in_thread(enrolment.check_instructors, classroom, person, class_, staff)
        owners = tuple(dict.fromkeys([*creator, *instructors.names]))
        class_ = _with_one_role_each(
            replace(class_, instructors=owners, assistants=(*assistants.names,))
        )
        await in_thread(classroom.classes.create, class_)
    await pasting.leave_to_classes(classroom, class_.repositories)
    await enrolment.issue_logins(classroom, class_, instructors)
    await enrolment.issue_logins(classroom, class_, assistants)
    return notes + await enrolment.enrol(classroom, class_, learners, roster)


def _with_one_role_each(class_: Class) -> Class:
    assistants = tuple(name for name in class_.assistants if name not in class_.instructors)
    return replace(class_, assistants=assistants)


async def add_tutorial(
    classroom: Classroom, person: Person, class_: Class, form: forms.NewTutorial
) -> Class:
    """Give a class one more tutorial, and return the class on that one."""
    wanted = await _with_tutorial(classroom, person, class_, form)
    first = await editions.pinned_tutorial(classroom, class_.on(0))

    def add(now: Class) -> Class:
        if now.last_number != class_.last_number:
            raise AchError("Someone has just added a tutorial. Look again.", status=409)
        if first and not now.tutorial_title:  # Earlier releases stored none.
            now = replace(now, tutorial_title=first.title)
        others = (*now.others, wanted.on(0).others[-1])
        return replace(now, others=others, last_number=wanted.number)

    after = await in_thread(classroom.classes.change, class_.name, add)
    await pasting.leave_to_classes(classroom, {wanted.repository})
    return after.on(wanted.number)


async def _with_tutorial(
    classroom: Classroom, person: Person, class_: Class, form: forms.NewTutorial
) -> Class:
    """The class with one more tutorial, and on that one. Nothing is stored."""
    tutorial, had = await offered(classroom, person, form.tutorial, form.ref), class_.on_each()
    if any(each.tutorial == tutorial.full_name for each in had):
        raise AchError(f"The class has {tutorial.title} already. Choose another.", status=409)
    if len(had) >= MAX_TUTORIALS:
        message = f"A class has {MAX_TUTORIALS} tutorials at most. Create a second class."
        raise AchError(message, status=409)
    part = await _pinned(classroom, tutorial, class_.last_number + 1, form, class_.gpus)
    class_ = replace(class_, others=(*class_.others, part), last_number=part.number).on(part.number)
    given = {"syllabus": form.syllabus, "lessons": form.lessons, "gpus": class_.gpus}
    return replace(class_, **await _checked(classroom, class_, tutorial, given))


async def _pinned(
    classroom: Classroom, tutorial: Tutorial, number: int, form: forms.NewTutorial, gpus: int | None
) -> Part:
    name = await image_name(classroom, tutorial, gpus, form.packages)
    if (build := await classroom.builds.status(name)) and build.stage == "refused":
        raise build.error
    images = (new_image(name),)
    where = (tutorial.repository, tutorial.folder, tutorial.title)
    return Part(number, *where, (tutorial.commit,), images, images, form.ref)


async def change(
    classroom: Classroom, person: Person, class_: Class, given: dict[str, Any]
) -> Class:
    fields = dict(given)
    if given.keys() - {"ended", "hold_solutions"}:  # Its content may have gone.
        tutorial = (await editions.of_class(classroom, class_)).original
        fields = await _checked(classroom, class_, tutorial, given)
    if for_gpus := {key: given[key] for key in given.keys() & RESOURCES}:
        for other in (each for each in class_.on_each() if each.number != class_.number):
            tutorial = (await editions.of_class(classroom, other)).original
            await _checked(classroom, other, tutorial, for_gpus)
    variants = {}
    if given.get("gpus", class_.gpus) != class_.gpus:
        variants = {
            x.number: await _variant_for(classroom, x, given["gpus"]) for x in class_.on_each()
        }
    for role in STAFF & given.keys():
        async with enrolment.accounts_for(classroom, given[role]) as staff:
            await in_thread(enrolment.check_instructors, classroom, person, class_, staff.names)
            fields[role] = tuple(staff.names)
        await enrolment.issue_logins(classroom, class_, staff)
    if given.get("ended"):
        fields["preparations"] = ()
    if given.get("hold_solutions") and not class_.hold_solutions:
        fields["released"] = ()
        members = await in_thread(classroom.classes.members, class_.name, removed_too=True)
        everyone = [member.name for member in members]
        await in_thread(classroom.classes.set_members, class_.name, everyone, released=())

    def apply(now: Class) -> Class:
        for number, images in variants.items():
            now = replace(now.on(number), **images)
        if now.ended and given.get("ended") is False and now.timetable.labs:  # None was missed.
            now = replace(now, timetable=replace(now.timetable, since=clock.now()))
        return _with_one_role_each(replace(now.on(class_.number), **fields))

    after = await in_thread(classroom.classes.change, class_.name, apply)
    if STAFF & given.keys():
        before, now = {*class_.staff}, {*after.staff}
        await in_thread(classroom.classes.set_members, after.name, before - now, teaches=False)
        await enrolment.withdraw_logins(classroom, after, before - now)
        await enrolment.renew_withdrawn(classroom, person, after, now - before)
    return after


async def _variant_for(classroom: Classroom, class_: Class, gpus: int | None) -> dict[str, Any]:
    """Choose the class's image again when its GPUs change: a CPU variant can't use a GPU."""
    if variant_of(class_.images[-1].name) != CPU:
        return {}
    tutorial = await editions.tutorial_at(classroom, class_, None, class_.commits[-1])
    image = new_image(await in_thread(classroom.image_for, tutorial, gpus))
    if variant_of(image.name) == CPU:
        return {}
    return {"images": (*class_.images, image), "every_image": (*class_.every_image, image)}


def lesson_keys(class_: Class, tutorial: Tutorial, paths: list[str]) -> tuple[str, ...]:
    return tuple(class_.key(lesson.path) for lesson in lessons_at(tutorial, paths))


def lessons_at(tutorial: Tutorial, paths: list[str]) -> list[Lesson]:
    by_path = {lesson.path: lesson for lesson in tutorial.lessons}
    for path in paths:
        if path not in by_path:
            raise AchError(
                f"{tutorial.folder} has no lesson {path[:200]!r}. Give its path from the "
                f"repository's root, like {tutorial.lessons[0].path}.",
                status=400,
            )
    return [by_path[path] for path in dict.fromkeys(paths)]


async def _checked(
    classroom: Classroom, class_: Class, tutorial: Tutorial, given: dict[str, Any]
) -> dict[str, Any]:
    """Check the given settings, and return them as fields of a `Class`."""
    fields = {name: value for name, value in given.items() if name not in STAFF}
    syllabus, lessons = given.get("syllabus"), given.get("lessons", [])
    if syllabus and lessons:
        raise AchError("Give a syllabus or lessons, not both.", status=400)
    if {"syllabus", "lessons"} & given.keys():
        fields["syllabus"] = check_syllabus(tutorial, syllabus)
        fields["lessons"] = lesson_keys(class_, tutorial, lessons)
    if "title" in given and not given["title"]:
        titles: dict[object, str] = {each.name: each.title for each in tutorial.syllabi}
        fields["title"] = titles.get(fields.get("syllabus", class_.syllabus), tutorial.title)
    if RESOURCES & given.keys():
        wanted, on_it = replace(class_, **fields), on_image(tutorial, class_.images[-1].name)
        choice = Choice(on_it, None, wanted.gpus, wanted.exclusive, wanted.job)
        learner = Learner("").joining(class_.group)
        launch = await launches.checked(classroom, choice, learner, False, "Each learner")
        if wanted.job != class_.job and classroom.host.scheduler:
            await classroom.host.scheduler.check(launch.job)
    return fields
