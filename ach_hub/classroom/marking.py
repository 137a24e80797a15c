"""Orders the runs that make a key or mark a notebook, and reads their results. It all blocks.

`runs` may be those of another hub than the classroom's, which a command has started for them.
"""

import contextlib
import time
from dataclasses import dataclass, replace

from ..base.errors import AchError
from ..catalog.model import Tutorial
from ..exercises import judging, scripts
from ..exercises.key import Key, learn
from ..exercises.key_store import Entry
from ..exercises.lessons import PlannedLesson, plan_lessons
from ..exercises.model import Report, Result
from ..exercises.notebooks import Notebook
from ..server.exercises.sheet import Step
from ..validation.model import Order, Run, Stepwise
from ..validation.store import Runs
from ..workspace.cells import source
from .classroom import Classroom
from .keys import Assignment

UNTOUCHED, FIRST, SECOND = "the untouched lesson", "the solution", "the solution again"
ANSWERS = "the notebook"
CANCELLED = "Its run was cancelled."
# A marked cell may take this many times as long as the whole solution, and at least a minute.
SLOWER, LEAST_SECONDS = 10, 60


@dataclass(frozen=True)
class Errand:
    """A stepwise run that is ready to be placed."""

    order: Order
    steps: dict[str, list[Step]]  # by part

    def of_learner(self, class_name: str, learner: str) -> "Errand":
        assert self.order.stepwise
        stepwise = replace(self.order.stepwise, class_name=class_name, learner=learner)
        return replace(self, order=replace(self.order, stepwise=stepwise))

    def place(self, runs: Runs) -> Run:
        return runs.add(self.order, steps=self.steps)


@dataclass(frozen=True)
class Marks:
    results: dict[str, Result]  # by the exercise's id
    cut_short: str = ""  # why the notebook did not run to its end


def for_key(classroom: Classroom, assignment: Assignment, asker: str, background: bool) -> Errand:
    plan, seconds = assignment.lesson.plan, classroom.exercises.cell_timeout
    solved = scripts.solved(plan)
    steps = {UNTOUCHED: scripts.untouched(plan), FIRST: solved, SECOND: solved}
    return _errand(classroom, assignment, steps, seconds, asker, background, assignment.key_name.id)


def for_notebook(
    classroom: Classroom,
    assignment: Assignment,
    notebook: Notebook,
    asker: str,
    background: bool,
    cell_seconds: float | None = None,
) -> Errand:
    """Mark a notebook, in a seat that has no solutions. Make the assignment's key first."""
    entry = classroom.keys.entry(assignment.key_name.id)
    usual = max(LEAST_SECONDS, round(SLOWER * entry.seconds) if entry else 0)
    seconds = cell_seconds or min(usual, classroom.exercises.cell_timeout)
    steps = {ANSWERS: scripts.for_marking(assignment.lesson.plan, notebook.cells)}
    return _errand(classroom, assignment, steps, seconds, asker, background)


def likelier_lesson(
    classroom: Classroom, tutorial: Tutorial, lesson: PlannedLesson, notebook: Notebook
) -> str | None:
    """The path of another lesson, if the notebook is plainly a copy of that and not of `lesson`."""
    texts = {source(cell).strip() for cell in notebook.cells} - {""}

    def shared(each: PlannedLesson) -> int:
        return len(texts & {source(cell).strip() for cell in each.plan.cells})

    if 2 * shared(lesson) >= len(texts):
        return None
    mirror = classroom.catalog.repository(tutorial.repository).mirror
    best = max(plan_lessons(mirror, tutorial.commit, tutorial.lessons).values(), key=shared)
    return best.path if 2 * shared(best) >= max(len(texts), 4 * shared(lesson) + 1) else None


def take_key(
    classroom: Classroom, assignment: Assignment, runs: Runs, run: Run, keep: float = 0
) -> Entry:
    """Learn the key from a run that has its result, and store it, or else why there is none."""
    name, now = assignment.key_name, time.time()
    before = classroom.keys.entry(name.id) or Entry(
        id=name.id, family=name.family, tried=0, tries=0
    )
    failure = _failure(run)
    news, key = {"tried": now, "tries": before.tries + 1, "failure": failure}, None
    if not failure:
        untouched, first, second = (_reports(runs, run, x) for x in (UNTOUCHED, FIRST, SECOND))
        key = learn(assignment.lesson.plan, untouched, first, second, _card(run))
        news |= {
            "made": now,
            "is_whole": not any(report.error for report in (*first, *second)),
            "unchecked": len(key.unchecked),
            "seconds": max(each.seconds for each in run.outcomes if each.path != UNTOUCHED),
            "image_id": run.conditions.image_id,
        }
    classroom.keys.put(name, entry := before.model_copy(update=news), key, keep)
    runs.forget(run.id)
    return entry


def take_marks(key: Key, runs: Runs, run: Run) -> Marks:
    """Judge a notebook by a run that has its result. Raises if it failed with nothing to show."""
    steps, reports = [step for step, _ in runs.steps(run.id, ANSWERS)], _reports(runs, run, ANSWERS)
    runs.forget(run.id)
    if (failure := _failure(run)) and not reports:
        raise AchError(f"The notebook could not be marked. {failure}")
    return Marks(judging.mark(key, steps, reports, _card(run)), failure)


def _errand(
    classroom: Classroom,
    assignment: Assignment,
    steps: dict[str, list[Step]],
    cell_seconds: float,
    asker: str,
    background: bool,
    key: str = "",
) -> Errand:
    lesson, timeout = assignment.lesson, classroom.validation.notebook_timeout
    stepwise = Stepwise(lesson.path, lesson.kernel, lesson.language, cell_seconds, key)
    order = Order(
        assignment.launch, (*steps,), timeout, asker, stepwise=stepwise, background=background
    )
    return Errand(order, steps)


def _reports(runs: Runs, run: Run, part: str) -> list[Report]:
    """Which cell a report is of is for the hub to say. One that can't be read shows nothing."""
    reports = []
    for step, said in runs.steps(run.id, part):
        if said is not None and step["watch"] is not None and step["cell"] is not None:
            report = Report(cell=0)
            with contextlib.suppress(AchError):
                report = Report.read(said.encode())
            place = {"cell": step["cell"], "extra": step["extra"], "edited": step["edited"]}
            reports.append(report.model_copy(update=place))
    return reports


def _failure(run: Run) -> str:
    return run.failure or (CANCELLED if run.remaining else "")


def _card(run: Run) -> str:
    return next(iter(run.conditions.gpus), "")
