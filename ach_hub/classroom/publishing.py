"""Moving a class, or some of its learners, to other content or another image."""

from dataclasses import asdict, replace
from typing import Any, TypeVar

from ..base import clock
from ..base.background import in_thread
from ..base.errors import AchError
from ..base.messages import some_of
from ..base.names import is_pasted
from ..catalog.model import Tutorial
from ..catalog.repository import Repository
from ..classes import forms
from ..classes.changes import FileChange, changed_files, commits_between
from ..classes.edition import ANYONE, Edition
from ..classes.model import Class, Member
from ..launch.build import build_key
from ..launch.image import Image
from . import editions
from .classroom import Classroom
from .editions import tutorial_at
from .lifecycle import image_name, lesson_keys, new_image

T = TypeVar("T")

MAX_FILES = 500
STALE = "The repository can't be reached just now, so this is the hub's last good copy."
OTHER_PACKAGES = "It asks for other packages than the class has. Take its image too, to get them."


async def preview(classroom: Classroom, class_: Class, ref: str | None) -> dict[str, Any]:
    repository = classroom.catalog.repository(class_.repository)
    now = await editions.of_class(classroom, class_)
    tutorial = await tutorial_at(classroom, class_, ref)
    span = (repository.mirror, class_.commits[-1], tutorial.commit, tutorial.root)
    files = await in_thread(changed_files, *span)
    then = Edition(replace(class_, moves=_moves(class_, tutorial, files)), ANYONE, tutorial)
    titles = {each.path: each.title for each in (*now.original.lessons, *tutorial.lessons)}
    progress = (await in_thread(classroom.classes.progress, class_.name)).values()
    image = await in_thread(classroom.image_for, tutorial, class_.gpus)
    build = await classroom.builds.status(image)
    warnings = _staleness(class_, repository) + _losses(now, then) + _undated(now, then)
    if build_key(image) and image != class_.images[-1].name:
        warnings.append(OTHER_PACKAGES)
    return {
        "from": class_.commits[-1],
        "commit": tutorial.commit,
        "commits": await in_thread(commits_between, *span),
        "files": [
            asdict(each)
            | {
                "lesson": titles.get(each.path),
                "opened_by": sum(then.class_.key(each.path) in lessons for lessons in progress),
            }
            for each in files[:MAX_FILES]
        ],
        "more_files": max(0, len(files) - MAX_FILES),
        "image": image,
        "build": build and asdict(build),
        "warnings": warnings,
    }


async def publish(
    classroom: Classroom, class_: Class, form: forms.Publication, users: list[str] | None
) -> str:
    """Move the class, or only `users`, to another commit, and return that commit."""
    tutorial = await tutorial_at(classroom, class_, form.ref, form.commit)
    mirror = classroom.catalog.repository(class_.repository).mirror
    span = (mirror, class_.commits[-1], tutorial.commit, tutorial.root)
    moves = _moves(class_, tutorial, await in_thread(changed_files, *span))
    # Built first, so that a commit that can't be served changes nothing.
    edition = await editions.with_tutorial(
        classroom, replace(class_, moves=moves), ANYONE, tutorial
    )
    await editions.revision(classroom, tutorial, edition)
    images: tuple[Image, ...] = ()
    if form.image or not form.packages:
        images = (await _ready_image(classroom, class_, tutorial, form.packages),)

    def advance(class_: Class) -> Class:
        class_ = replace(
            class_, moves=class_.moves | moves, every_image=class_.every_image + images
        )
        if users is not None:
            return class_
        commits = (tutorial.commit,) if tutorial.commit != class_.commits[-1] else ()
        return replace(
            class_,
            ref=form.ref or class_.ref,
            tutorial_title=tutorial.title,
            commits=class_.commits + commits,
            images=class_.images + images,
        )

    def follow(member: Member) -> Member:
        own = member.trial_in(class_).image
        if users is None:
            return member.trying(class_, commit=None, image=None if images else own)
        if member.name in users:
            return member.trying(class_, commit=tutorial.commit, image=next(iter(images), own))
        return member

    await in_thread(classroom.classes.change, class_.name, advance, follow, on=class_.number)
    return tutorial.commit


async def _ready_image(
    classroom: Classroom, class_: Class, tutorial: Tutorial, packages: bool
) -> Image:
    """Raise if the image has yet to be built, so that the class keeps its last good one."""
    name = await image_name(classroom, tutorial, class_.gpus, packages)
    build = await classroom.builds.start(name, retry=True)
    if build and build.stage == "refused":
        raise build.error
    if build and build.stage != "ready":
        raise AchError(f"{build.message} Publish again when it is built.", status=409)
    return new_image(name, newest=True)


async def roll_back(
    classroom: Classroom, class_: Class, what: str, users: list[str] | None
) -> None:
    """Go back to what was published before. What only some learners got is undone first."""
    own, published = ("commit", "commits") if what == "content" else ("image", "images")
    history = getattr(class_, published)
    members = await in_thread(classroom.classes.members, class_.name)
    members = [member for member in members if users is None or member.name in users]
    chosen = {member.name: getattr(member.trial_in(class_), own) for member in members}
    earlier = {name: _before(at or history[-1], history) for name, at in chosen.items()}
    on_trial = {name for name, at in chosen.items() if at and at not in history}
    if users is None and not on_trial and len(history) > 1:
        await in_thread(
            classroom.classes.change,
            class_.name,
            lambda now: replace(now, **{published: history[:-1]}),
            lambda member: member.trying(class_, **{own: None}),
            on=class_.number,
        )
        return
    moved = {
        name: None if to == history[-1] else to
        for name, to in earlier.items()
        if to and (users is not None or name in on_trial)
    }
    if not moved:
        raise AchError(f"There is no earlier {what} to go back to.", status=409)
    await in_thread(
        classroom.classes.change_members,
        class_.name,
        moved,
        lambda member: member.trying(class_, **{own: moved[member.name]}),
    )


async def release(
    classroom: Classroom, class_: Class, form: forms.Release, users: list[str] | None
) -> list[str]:
    """Release or hold the solutions of some lessons, and return those lessons' titles."""
    if not class_.holds_back:
        raise AchError("This class holds no solutions back. Set hold_solutions first.", status=409)
    edition = await editions.of_class(classroom, class_)
    paths = [each.path for each in edition.lessons] if form.lessons is None else form.lessons
    keys = {*lesson_keys(class_, edition.original, paths)}
    if users and not form.released and keys & {*class_.released}:
        raise AchError("The whole class has that solution. Hold it for everyone.", status=409)

    if objection := await in_thread(_timetables_objection, classroom, edition, form, keys, users):
        raise AchError(objection, status=409)

    def changed(released: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(sorted({*released} | keys if form.released else {*released} - keys))

    def for_member(member: Member) -> Member:
        concerned = not form.released if users is None else member.name in users
        return replace(member, released=changed(member.released)) if concerned else member

    def for_class(class_: Class) -> Class:
        return replace(class_, released=changed(class_.released)) if users is None else class_

    await in_thread(classroom.classes.change, class_.name, for_class, for_member)
    return [each.title for each in edition.original.lessons if each.path in paths]


def _timetables_objection(
    classroom: Classroom,
    edition: Edition,
    form: forms.Release,
    keys: set[str],
    users: list[str] | None,
) -> str | None:
    """Why the timetable would leave a release of named lessons, or a hold, with no effect."""
    class_, now = edition.class_, clock.now()
    members = [x for x in classroom.classes.members(class_.name) if x.name in (users or ())]
    for lesson in (x for x in edition.original.lessons if class_.key(x.path) in keys):
        key = class_.key(lesson.path)
        if not form.released:
            unreleased = replace(edition, class_=replace(class_, released=()))
            if lesson.solution and not unreleased.holds.is_held(lesson):
                return f"The timetable gives out the solution of {lesson.title}. Change its date."
        elif form.lessons and (class_.timetable.time_of(key, "release") or 0) > now:
            return f"{lesson.title} is not released yet itself. Change its date in the timetable."
        elif extended := [x.name for x in members if x.is_extended(class_, key)]:
            return f"{some_of(extended)} can still hand in {lesson.title}. End the extension first."
    return None


def _undated(now: Edition, then: Edition) -> list[str]:
    table, class_ = now.class_.timetable, then.class_
    known = {now.class_.key(lesson.path) for lesson in now.original.lessons}
    return [
        f"{lesson.title} is new and has no release date, so learners would get it at once."
        for lesson in (then.original.lessons if table.keys else ())
        if (key := class_.key(lesson.path)) not in known and not table.time_of(key, "release")
    ]


def _staleness(class_: Class, repository: Repository) -> list[str]:
    """The cause is the instructor's to know only if the repository is theirs."""
    if is_pasted(class_.repository) and repository.failure:
        return [f"{STALE} {repository.failure.message}"]
    return [STALE] * repository.is_stale


def _before(current: T, history: tuple[T, ...]) -> T | None:
    if current not in history:
        return history[-1]
    last = max(index for index, each in enumerate(history) if each == current)
    return history[last - 1] if last else None


def _moves(class_: Class, tutorial: Tutorial, files: list[FileChange]) -> dict[str, str]:
    lessons = {lesson.path for lesson in tutorial.lessons}
    return class_.moves | {
        each.path: class_.key(each.moved_from)
        for each in files
        if each.moved_from and each.path in lessons
    }


def _losses(now: Edition, then: Edition) -> list[str]:
    if now.syllabus and not then.syllabus:
        return [f"The syllabus {now.syllabus} is gone, so the class would get all lessons."]
    kept = {then.class_.key(lesson.path) for lesson in then.lessons}
    return [
        f"{lesson.title} would leave the syllabus."
        for lesson in now.lessons
        if now.class_.key(lesson.path) not in kept
    ]
