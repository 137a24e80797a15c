"""Has every hand-in marked in the background. A restart loses nothing."""

import logging
import posixpath
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ..base.background import in_thread
from ..base.errors import AchError
from ..catalog.lessons import is_notebook
from ..classes.edition import ANYONE, Edition
from ..classes.hand_ins import HandIn
from ..classes.marks import WHOLE, WHOLE_POINTS, Item, Mark
from ..classes.model import Class
from ..content.tree import Files
from ..exercises import scripts
from ..exercises.model import Result
from ..exercises.notebooks import Notebook, read_notebook
from ..exercises.plan import Plan
from ..server.exercises.sheet import places
from ..validation.model import Run
from ..workspace.cells import source
from . import editions, keys, marking
from .classroom import Classroom
from .keys import Assignment

ASKER = "the hub, for hand-in "  # and its id, which is how a run is known again
READ_AT_ONCE = 50  # new hand-ins of a class, in one round
RETRY_SECONDS = (60, 600)  # after a run has failed. After one more failure, a person marks it.
MAX_COMPARED_BYTES = 2**20
ITS_TURN = "Waiting for its turn"
RETRYING = "Its run failed, and will be tried again."
NO_EXERCISES = "This lesson has no exercises that the hub can check. Mark it by hand."
NOT_RUN = "They changed {}, but the hub marks only the notebook. Check it, and save."
ELSEWHERE = "The lesson is untouched, but their work may be in {}, which was not kept."

log = logging.getLogger("ach-hub")


@dataclass(frozen=True)
class Standard:
    """The version of a lesson that a hand-in is marked against."""

    edition: Edition
    path: str
    plan: Plan | None  # None if it has no exercises


class HandInMarker:
    """Orders one run at a time for each class."""

    def __init__(self, classroom: Callable[[], Classroom]) -> None:
        self._classroom = classroom
        self._why: dict[int, str] = {}
        self.assignments: list[Assignment] = []  # whose keys it needs

    def waits_for(self, id_: int) -> str:
        return self._why.get(id_, ITS_TURN)

    async def advance(self) -> None:
        classroom = self._classroom()
        waiting = await in_thread(classroom.marks.waiting)
        classes = {x.name: x for x in await in_thread(classroom.classes.all)} if waiting else {}
        waiting = [each for each in waiting if each[0].class_name in classes]
        queued, runs = {x.id for x, mark in waiting if mark.stage == "queued"}, {}
        for run in await in_thread(classroom.runs.stepwise):
            if run.order.background and run.order.asker.startswith(ASKER):
                if (id_ := int(run.order.asker.removeprefix(ASKER))) in queued:
                    runs[id_] = run
                else:  # Its hand-in is erased, or is to be marked anew.
                    await in_thread(classroom.runs.forget, run.id)
        rounds = []
        for name in dict.fromkeys(hand_in.class_name for hand_in, _ in waiting):
            rounds.append(round_ := _Round(classroom, classes[name], runs))
            await round_.go([each for each in waiting if each[0].class_name == name])
        self._why = {id_: why for each in rounds for id_, why in each.why.items()}
        self.assignments = [x for each in rounds for x in each.assignments.values()]


class _Round:
    """Takes the waiting hand-ins of one class a step further."""

    def __init__(self, classroom: Classroom, class_: Class, runs: Mapping[int, Run]) -> None:
        self._classroom, self._class, self._runs = classroom, class_, runs
        self._standards: dict[tuple[str, str], Standard] = {}
        self._obstacles: dict[tuple[str, str], str] = {}
        self._is_busy = False
        self.assignments: dict[tuple[str, str], Assignment] = {}
        self.why: dict[int, str] = {}

    async def go(self, waiting: list[tuple[HandIn, Mark]]) -> None:
        runs = (self._runs.get(hand_in.id) for hand_in, _ in waiting)
        self._is_busy = any(run and not run.has_result for run in runs)
        new = [each for each in waiting if each[1].stage == "new"][:READ_AT_ONCE]
        for hand_in, mark in [*new, *(each for each in waiting if each[1].stage == "queued")]:
            if time.time() < mark.retry_at:
                self.why[hand_in.id] = f"{RETRYING} {mark.note}"
                continue
            try:
                await (self._read if mark.stage == "new" else self._run)(hand_in, mark)
            except Exception as error:  # One strange hand-in must not hold up the others.
                is_expected = isinstance(error, AchError)
                log.warning("Hand-in %s: %s", hand_in.id, error, exc_info=not is_expected)
                cause = str(error) if is_expected else f"ach-hub failed on it: {error!r}"
                if run := self._runs.get(hand_in.id):
                    await in_thread(self._classroom.runs.forget, run.id)
                await self._store(hand_in, mark, _failed, cause)

    async def _store(
        self, hand_in: HandIn, before: Mark, change: Callable[..., Mark], *given: object
    ) -> None:
        def unless_ordered_anew(mark: Mark) -> Mark:
            is_same = (mark.stage, mark.against) == (before.stage, before.against)
            return change(mark, *given) if is_same else mark

        await in_thread(self._classroom.marks.change, [hand_in.id], unless_ordered_anew)

    async def _standard(self, key: str, commit: str) -> Standard:
        if (key, commit) not in self._standards:
            class_ = replace(self._class.on_key(key), lessons=(), syllabus=None)
            member = ANYONE.trying(class_, commit=commit)
            edition = await editions.of_class(self._classroom, class_, member)
            paths = (x.path for x in edition.original.lessons if class_.key(x.path) == key)
            path, plans = next(paths, ""), await keys.plans_of(self._classroom, edition)
            self._standards[key, commit] = Standard(edition, path, plans.get(path))
        return self._standards[key, commit]

    async def _read(self, hand_in: HandIn, mark: Mark) -> None:
        """List its exercises, and decide it at once if it needs no run."""
        classroom, class_ = self._classroom, self._class.on_key(hand_in.lesson)
        commit = mark.against or hand_in.commit
        if (
            commit not in class_.commits
        ):  # It is on trial, was rolled back, or is the learner's word.
            _, member = (await in_thread(classroom.classes.memberships, hand_in.user))[class_.name]
            commit = member.commit_in(class_)
        standard = await self._standard(hand_in.lesson, commit)
        found = (await in_thread(_first_look, classroom, hand_in, standard)).but(against=commit)
        if found.stage == "queued" and not mark.against:
            work = await in_thread(classroom.marks.work_of, hand_in)
            alike = (x.mark for x in work.versions if x.hand_in.digest == hand_in.digest)
            found = next((x for x in alike if (x.stage, x.against) == ("done", commit)), found)
        news = found.model_dump(include={"stage", "against", "note", "has_hidden_tests"})
        await self._store(hand_in, mark, lambda now: now.judged(found.items, tries=0, **news))

    async def _run(self, hand_in: HandIn, mark: Mark) -> None:
        """Order its run, or take the result."""
        classroom, run = self._classroom, self._runs.get(hand_in.id)
        which = hand_in.lesson, mark.against
        if which not in self._obstacles:
            self._obstacles[which] = await self._obstacle(*which)
        if why := self._obstacles[which] or (run and not run.has_result and run.step):
            self.why[hand_in.id] = why
            return
        assignment = self.assignments[which]
        if run:
            marks = await in_thread(_take, classroom, assignment, run)
            changed = await in_thread(_changed_files, classroom, hand_in, self._standards[which])
            await self._store(hand_in, mark, _after_run, marks, changed)
        elif not self._is_busy:
            await in_thread(_order, classroom, assignment, hand_in)
            self._is_busy = True

    async def _obstacle(self, key: str, commit: str) -> str:
        """What all hand-ins of this version of a lesson wait for, if anything."""
        standard = await self._standard(key, commit)
        if standard.plan is None:
            raise AchError(NO_EXERCISES)
        try:
            assignments = await keys.assignments_of(self._classroom, standard.edition)
        except AchError as error:
            return f"No server can be started for it. {error.message}"
        if standard.path not in assignments:
            return keys.NO_IMAGE_YET
        self.assignments[key, commit] = assignment = assignments[standard.path]
        entry = await in_thread(self._classroom.keys.entry, id_ := assignment.key_name.id)
        if entry and entry.made:
            return ""
        if run := (await keys.progress(self._classroom)).runs.get(id_):
            return f"Waiting for the lesson's key. {run.step}"
        if entry:
            return f"The lesson's key could not be made, and will be tried again. {entry.failure}"
        return "Waiting for the lesson's key"


def _first_look(classroom: Classroom, hand_in: HandIn, standard: Standard) -> Mark:
    plan, data = standard.plan, classroom.hand_ins.notebook(hand_in)
    worth = sum(each.points for each in plan.exercises) if plan else WHOLE_POINTS
    if hand_in.state == "empty":
        return Mark(stage="missing", items=_whole(worth))
    if plan is None:
        return Mark(stage="done", items=_whole(worth), note=NO_EXERCISES)
    try:
        if data is None:
            raise AchError("It is not among the files that were kept.")
        notebook = read_notebook(data)
    except AchError as error:
        note = f"The notebook can't be marked. {error.message}"
        return Mark(stage="done", items=_whole(worth), note=note)
    has_hidden = any(each.tests and each.solved != each.source for each in plan.code)
    mark = Mark(stage="queued", items=_items(plan, notebook), has_hidden_tests=has_hidden)
    steps = scripts.for_marking(plan, notebook.cells)
    if any(step["edited"] and step["source"].strip() for step in steps):
        return mark
    untouched = marking.Marks({each.id: Result(verdict="untouched") for each in plan.exercises})
    mark = _after_run(mark, untouched, _changed_files(classroom, hand_in, standard))
    paths = (line.partition(": ")[0] for line in hand_in.left_out)
    if own := [posixpath.basename(path) for path in paths if is_notebook(path)]:
        return mark.but(note=f"{mark.note} {ELSEWHERE.format(', '.join(own[:5]))}".strip())
    return mark


def _whole(points: float) -> tuple[Item, ...]:
    return (Item(id=WHOLE, title="The whole lesson", max_points=points),)


def _items(plan: Plan, notebook: Notebook) -> tuple[Item, ...]:
    found = enumerate(places(plan.sheet(), notebook.cells))
    theirs = {place.cell: at for at, place in found if place and not place.extra}
    return tuple(
        Item(id=x.id, title=x.title, max_points=x.points, cell=theirs.get(x.cell))
        for x in plan.exercises
    )


def _changed_files(classroom: Classroom, hand_in: HandIn, standard: Standard) -> list[str]:
    """The course's files that the learner has edited outside the notebook. No run sees that."""
    tutorial, cells = standard.edition.original, standard.plan.cells if standard.plan else ()
    writers = [x.partition("\n")[0] for x in map(source, cells) if x.startswith("%%writefile")]

    def is_changed(published: Files, path: str, data: bytes) -> bool:
        if path not in published.entries or published.entries[path].size > MAX_COMPARED_BYTES:
            return False
        is_written = any(posixpath.basename(path) in line for line in writers)
        before = published.read(path)
        is_pointer = before.startswith(b"version https://git-lfs")
        return not (is_notebook(path) or is_written or is_pointer) and before != data

    commit = (
        hand_in.commit if hand_in.commit in standard.edition.class_.commits else tutorial.commit
    )
    with classroom.catalog.repository(tutorial.repository).mirror.tree(commit) as tree:
        files = classroom.hand_ins.files(hand_in).items()
        return [posixpath.basename(path) for path, data in files if is_changed(tree, path, data)]


def _order(classroom: Classroom, assignment: Assignment, hand_in: HandIn) -> None:
    notebook = read_notebook(classroom.hand_ins.notebook(hand_in) or b"")
    asker = f"{ASKER}{hand_in.id}"
    errand = marking.for_notebook(classroom, assignment, notebook, asker, background=True)
    errand.of_learner(hand_in.class_name, hand_in.user).place(classroom.runs)


def _take(classroom: Classroom, assignment: Assignment, run: Run) -> marking.Marks:
    if not (key := classroom.keys.key(assignment.key_name.id)):
        raise AchError("The lesson's key has to be made again.")
    return marking.take_marks(key, classroom.runs, run)


def _after_run(mark: Mark, marks: marking.Marks, changed: list[str]) -> Mark:
    if marks.cut_short and not mark.tries:  # The cause may be the notebook, or the hub.
        return _failed(mark, marks.cut_short)
    items = []
    for item in mark.items:
        if result := marks.results.get(item.id):
            item = item.model_copy(
                update=result.model_dump(include={"verdict", "reason", "points"})
            )
        items.append(item)
    notes = [f"The notebook did not run to its end. {marks.cut_short}"] * bool(marks.cut_short)
    notes += [NOT_RUN.format(", ".join(changed[:5]))] * bool(changed)
    return mark.but(stage="done", items=tuple(items), note=" ".join(notes))


def _failed(mark: Mark, cause: str) -> Mark:
    if mark.tries < len(RETRY_SECONDS):
        retry_at = time.time() + RETRY_SECONDS[mark.tries]
        return mark.but(tries=mark.tries + 1, retry_at=retry_at, note=cause)
    note = f"The hub tried {mark.tries + 1} times, and gave up. {cause}"
    items = [each.model_copy(update={"verdict": "", "reason": ""}) for each in mark.items]
    return mark.judged(items or _whole(WHOLE_POINTS), stage="done", note=note)
