"""Has the keys that classes need made in the background, and deletes those that none needs."""

import contextlib
import math
import time
from collections.abc import Callable
from dataclasses import replace

from ..base.background import in_thread
from ..base.errors import AchError
from ..classes.edition import ANYONE
from ..classes.model import Class, Member
from ..exercises.key_store import Entry, version_of
from ..validation.model import Run
from . import editions, keys, marking
from .classroom import Classroom
from .keys import Assignment

ASKER = "the hub, for a key"
REVIEW_SECONDS = 15
COMMITS_KEPT = 3  # of a class, so that it can be rolled back with its keys

Variant = tuple[Member, int | None]  # a learner who differs from their class, and their GPUs


class KeyMaker:
    """Orders one run at a time for each of classes' tutorials. A restart loses nothing."""

    def __init__(
        self, classroom: Callable[[], Classroom], also: Callable[[], list[Assignment]] = list
    ) -> None:
        """`also` gives those that hand-ins need, which may be of old commits or ended classes."""
        self._classroom, self._also = classroom, also
        self._variants: dict[tuple[str, int], list[Variant]] = {}  # by class and tutorial
        self._reviewed = -math.inf

    async def advance(self) -> None:
        classroom = self._classroom()
        if time.monotonic() > self._reviewed + REVIEW_SECONDS:
            self._variants = await in_thread(_review, classroom)
            self._reviewed = time.monotonic()
        series = await self._wanted(classroom) if classroom.exercises.enabled else []
        wanted = {each.key_name.id: each for assignments in series for each in assignments}
        classroom.remembered.forget(keys.PROGRESS)
        now = await keys.progress(classroom)
        entries, runs = {**now.entries}, {**now.runs}
        for id_, run in now.runs.items():
            if id_ not in wanted:
                await in_thread(classroom.runs.forget, runs.pop(id_).id)
            elif run.has_result:
                entries[id_] = await in_thread(_take, classroom, wanted[id_], runs.pop(id_))
        for assignments in series:
            ids = [each.key_name.id for each in assignments]
            due = [x for x in ids if x not in entries or entries[x].next_try <= time.time()]
            if due and runs.keys().isdisjoint(ids):
                # Lessons that learners have no key for come first, and among them the untried.
                id_ = min(due, key=lambda x: (bool(now.in_use(wanted[x].key_name)), x in entries))
                errand = await in_thread(marking.for_key, classroom, wanted[id_], ASKER, True)
                runs[id_] = await in_thread(errand.place, classroom.runs)

    async def _wanted(self, classroom: Classroom) -> list[list[Assignment]]:
        series = []
        classes = await in_thread(classroom.classes.all)
        for class_ in (part for each in classes if not each.ended for part in each.on_each()):
            variants = self._variants.get((class_.name, class_.number), [])
            for member, gpus in [(ANYONE, None), *variants]:
                with contextlib.suppress(AchError):  # The class's board shows it.
                    edition = await editions.of_class(classroom, class_, member)
                    series.append([*(await keys.assignments_of(classroom, edition, gpus)).values()])
        current = {each.key_name.id for assignments in series for each in assignments}
        return [*series, [each for each in self._also() if each.key_name.id not in current]]


def _take(classroom: Classroom, assignment: Assignment, run: Run) -> Entry:
    try:
        entry = marking.take_key(classroom, assignment, classroom.runs, run)
    except Exception as error:  # Otherwise this run would hold up all other keys.
        classroom.log.exception("The key of %s could not be learnt", assignment.lesson.path)
        failed = replace(run, failure=f"ach-hub failed on its results: {error!r}")
        entry = marking.take_key(classroom, assignment, classroom.runs, failed)
    if entry.failure:
        classroom.log.warning("No key was made for %s. %s", assignment.lesson.path, entry.failure)
    return entry


def _review(classroom: Classroom) -> dict[tuple[str, int], list[Variant]]:
    """Prune, and find the learners who need other keys than their classes. It blocks."""
    found, versions = {}, set()
    for whole in classroom.classes.all(deleted_too=True):
        members = [] if whole.ended else classroom.classes.members(whole.name)
        for class_ in whole.on_each():
            found[class_.name, class_.number] = variants = _variants(classroom, class_, members)
            commits = [*class_.commits[-COMMITS_KEPT:], *(x.commit_in(class_) for x, _ in variants)]
            commits += classroom.marks.commits_awaited(class_.name)
            versions |= {version_of(class_.repository, class_.folder, x) for x in commits}
    classroom.keys.prune(versions)
    classroom.runs.prune()
    return found


def _variants(classroom: Classroom, class_: Class, members: list[Member]) -> list[Variant]:
    """One learner for each commit or image on trial, and for each that is used with no GPU."""
    seats = classroom.seats.of_class(class_.name).values() if members else ()
    here = (x for x in seats if f"{x.launch.repository}/{x.launch.folder}" == class_.tutorial)
    on_cpu = {seat.user for seat in here if not seat.launch.gpus}
    variants: list[Variant] = [(x, 0 if x.name in on_cpu else None) for x in members]
    return [*{(x.trial_in(class_), gpus): (x, gpus) for x, gpus in variants}.values()]
