"""Keeps learners' versions of a lesson: at its deadline, and when they hand it in."""

import asyncio
import contextlib
import math
import posixpath
import tempfile
import time
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import IO

from ..base import clock
from ..base.background import SharedWork, in_thread
from ..base.errors import AchError
from ..catalog.notebooks import unreleased_note
from ..catalog.plain.names import SOURCE_TYPES
from ..classes.edition import Edition
from ..classes.hand_ins import HandIn, HandIns
from ..classes.model import Class, Member
from ..content.mirror import Position
from ..launch.work import ClassWork
from ..workspace.archive import LEFT_OUT, portable
from ..workspace.collection import HOME, WORKSPACE, Selection
from . import editions
from .classroom import Classroom

MAX_BYTES = 50 * 2**20  # of one version
MAX_BY_LEARNER = 30  # versions of one lesson
MAX_NAMED = 30  # of the files that are left out of one version
BATCH, BATCHES_AT_ONCE, LEARNERS_AT_ONCE = 50, 4, 8
RETRY_SECONDS = 15
START_PATIENCE = 20

Awaited = tuple[str, str, str]  # a class's name, a lesson's key and a learner


class Deadlines:
    """What is due is read from the classes' records, so a restart misses nothing."""

    def __init__(self, classroom: Callable[[], Classroom]) -> None:
        self._classroom = classroom
        self._work: SharedWork[None] = SharedWork()
        self._busy: set[Awaited] = set()
        self._failures: dict[Awaited, tuple[float, str]] = {}  # when to try again, and the cause
        self._batches = asyncio.Semaphore(BATCHES_AT_ONCE)
        self._learners = asyncio.Semaphore(LEARNERS_AT_ONCE)

    def problem_of(self, name: str) -> str | None:
        failed = {each: why for each, (_, why) in self._failures.items() if each[0] == name}
        if not failed:
            return None
        count, why = len({user for _, _, user in failed}), next(iter(failed.values()))
        return f"The work of {count} of the learners is not kept yet. The hub keeps trying. {why}"

    async def look(self) -> None:
        """Begin to keep every version that is due."""
        classroom, now = self._classroom(), clock.now()
        busy, awaited = {*self._busy}, set[Awaited]()  # One may end while the records are read.
        for class_ in await in_thread(classroom.classes.all):
            table = class_.timetable
            keys = [x for x in table.lessons if (table.time_of(x, "deadline") or now + 1) <= now]
            members = await in_thread(classroom.classes.members, class_.name) if keys else []
            for key in keys:
                due = {
                    (class_.name, key, x.name): x for x in members if _is_due(class_, key, x, now)
                }
                awaited |= due.keys()
                for batch in self._in_batches([x for x in due if x not in busy]):
                    self._busy.update(batch)
                    keep = partial(self._keep, class_.on_key(key), key, {x: due[x] for x in batch})
                    self._work.start(object(), keep)
        self._failures = {x: each for x, each in self._failures.items() if x in awaited}

    def _in_batches(self, due: list[Awaited]) -> Iterator[list[Awaited]]:
        """Those of a batch that failed are tried singly, so that one can't hold up the rest."""
        fresh = [each for each in due if each not in self._failures]
        size = max(BATCH, math.ceil(len(fresh) / (2 * BATCHES_AT_ONCE)))  # Each may be a container.
        yield from (fresh[at : at + size] for at in range(0, len(fresh), size))
        now = time.monotonic()
        yield from ([x] for x in due if x in self._failures and self._failures[x][0] < now)

    async def _keep(self, class_: Class, key: str, batch: dict[Awaited, Member]) -> None:
        classroom = self._classroom()
        try:
            async with self._batches:
                written = await _take(classroom, class_, key, [*batch.values()])
                await in_thread(classroom.hand_ins.record, written)
        except Exception as error:
            expected = isinstance(error, AchError | OSError)
            if not any(each in self._failures for each in batch):
                message = "Keeping work for a deadline of %s failed: %s"
                classroom.log.warning(message, class_.name, error, exc_info=not expected)
            why = str(error) if expected else "Ask the operator to look at the hub's log."
            self._failures |= dict.fromkeys(batch, (time.monotonic() + RETRY_SECONDS, why))
        finally:
            self._busy -= batch.keys()

    async def wait_for(self, class_: Class, member: Member) -> None:
        """Hold up a server's start, for a while, until its learner's overdue versions are kept."""
        store, until = self._classroom().classes, time.monotonic() + START_PATIENCE
        while time.monotonic() < until and member.name and not member.removed:
            if not any(_is_due(class_, x, member, clock.now()) for x in class_.timetable.lessons):
                return
            await asyncio.sleep(0.5)
            now = await in_thread(store.memberships, member.name)
            class_, member = now.get(class_.name, (class_, member))

    async def hand_in(self, edition: Edition, path: str) -> HandIn:
        """Keep a learner's version now, at their own request."""
        classroom, class_, member = self._classroom(), edition.class_, edition.member
        key, asked = class_.key(path), clock.now()
        deadline = member.deadline_in(class_, key)
        if deadline is None or path not in [lesson.path for lesson in edition.tutorial.lessons]:
            raise AchError(f"{path[:200]!r} is no lesson with a deadline.", status=404)
        if class_.ended or member.removed:
            raise AchError("Your class has ended, so nothing can be handed in.", status=409)
        earlier = await in_thread(classroom.hand_ins.of_class, class_.name, member.name, key)
        if sum(each.by == "learner" for each in earlier) >= MAX_BY_LEARNER:
            raise AchError(
                f"You have handed this lesson in {MAX_BY_LEARNER} times, which is the most. The "
                "hub still keeps your work at the deadline. After it, ask for an extension.",
                status=409,
            )
        async with self._learners:
            (taken,) = await _take(classroom, class_, key, [member])
        if taken.state == "empty":
            cause = " ".join(taken.left_out[:3])
            raise AchError(f"Nothing was handed in. {cause}", status=409)
        taken = replace(taken, by="learner", taken=asked, late=asked > deadline)
        if not (recorded := await in_thread(classroom.hand_ins.record, [taken])):
            raise AchError("You are not in this class any more.", status=409)
        return recorded[0]


def _is_due(class_: Class, key: str, member: Member, now: float) -> bool:
    return member.kept.get(key, 0) < (member.deadline_in(class_, key) or 0) <= now


@dataclass(frozen=True)
class _Lesson:
    """A lesson as one commit has it."""

    commit: str
    path: str
    selection: Selection


async def _take(
    classroom: Classroom, class_: Class, key: str, members: Sequence[Member]
) -> list[HandIn]:
    """Collect the learners' versions of a lesson and write their files. Nothing is recorded."""
    groups, written = defaultdict(list), []
    for member in members:
        # A server that was stopped before a fix has the version from before it.
        is_known = member.tutorial == class_.number and member.has_commit in class_.commits
        groups[member.has_commit if is_known else None, member.commit_in(class_)].append(member)
    for commits, group in groups.items():
        lesson = await _lesson_in(classroom, class_, key, [*filter(None, commits)])
        places = (class_.storage_of(member.name) for member in group)
        storage = {str(n): {WORKSPACE: x[0], HOME: x[1]} for n, x in enumerate(places)}
        images = class_.work_of([])
        work = ClassWork(storage, images.every_image, images.image, lesson.selection)
        with tempfile.TemporaryFile() as file:
            async with contextlib.aclosing(classroom.host.collect(work, MAX_BYTES)) as chunks:
                async for chunk in chunks:
                    await in_thread(file.write, chunk)
            about = (
                key,
                "/".join(map(portable, lesson.path.split("/"))),
                lesson.commit,
                clock.now(),
            )
            blank = [
                HandIn(class_.name, x.name, *about, x.deadline_in(class_, key), "deadline")
                for x in group
            ]
            written += await in_thread(_unpack, classroom.hand_ins, file, blank)
    return written


async def _lesson_in(classroom: Classroom, class_: Class, key: str, commits: list[str]) -> _Lesson:
    """The lesson in the first of the commits that has it. If none has, its file may still be."""
    for commit in commits:
        position = Position(commit, None)
        tutorial = await classroom.catalog.at(class_.repository, class_.folder, position)
        for path in (x.path for x in tutorial.lessons if class_.key(x.path) == key):
            belongings = await editions.belongings(classroom, tutorial)
            files = {path, *belongings.work[path]}
            folders = {*map(posixpath.dirname, files)}
            others = {x for x in belongings.course if posixpath.dirname(x) in folders} - files
            selection = Selection(
                lesson=path, files=sorted(files), others=sorted(others), endings=[*SOURCE_TYPES]
            )
            return _Lesson(commit, path, selection)
    path = key.removeprefix(class_.key(""))
    return _Lesson(commits[-1], path, Selection(lesson=path, files=[path], others=[], endings=[]))


def _unpack(store: HandIns, collection: IO[bytes], blank: list[HandIn]) -> list[HandIn]:
    """Write each learner's part of a collection, in which their folder is their number."""
    written = []
    with zipfile.ZipFile(collection) as archive:
        names = archive.namelist()
        lines = archive.read(LEFT_OUT).decode().splitlines() if LEFT_OUT in names else []
        for number, hand_in in enumerate(blank):
            top = f"{number}/{WORKSPACE}"
            own = (x for x in names if x.startswith(f"{top}/") and not x.endswith("/"))
            files = {name.removeprefix(f"{top}/"): archive.read(name) for name in own}
            # Their server has not run since the release.
            files = {path: data for path, data in files.items() if data != unreleased_note(path)}
            left_out = [x.removeprefix(top).lstrip("/: ") for x in lines if x.startswith(top)]
            if hand_in.path not in files and not any(x.startswith(hand_in.path) for x in left_out):
                left_out.insert(0, f"{hand_in.path}: the workspace doesn't have it")
            if more := len(left_out[MAX_NAMED:]):
                left_out[MAX_NAMED:] = [f"and {more} more"]
            written.append(store.write(replace(hand_in, left_out=tuple(left_out)), files))
    return written
