"""Turns a request to validate into an order, and a run into a report."""

import posixpath
from collections.abc import Sequence
from dataclasses import replace

from ..base.background import in_thread
from ..base.errors import AchError
from ..catalog.lessons import is_notebook
from ..catalog.model import Lesson, Tutorial
from ..classes.model import Class
from ..gpu.model import Learner
from ..launch.model import NO_JOB_OPTIONS, Choice, JobOptions, Launch, check_syllabus
from ..launch.scope import Scope
from ..validation import verdict
from ..validation.model import Order, Run
from . import editions, launches
from .classroom import Classroom

SCRIPT = "test.bash"
LOOKED_BACK = 50


async def for_tutorial(
    classroom: Classroom,
    tutorial: Tutorial,
    scope: Scope,
    asker: str,
    *,
    image: str | None = None,
    lessons: Sequence[Lesson] = (),
    only: Sequence[str] = (),
    job: JobOptions = NO_JOB_OPTIONS,
) -> Order:
    """Order a run of the tutorial as a learner outside any class would get it.

    `lessons` take the place of a syllabus. `only` are parts of the paths of the solutions to run.
    """
    choice = Choice(tutorial, check_syllabus(tutorial, scope.syllabus), scope.gpus, False, job)
    launch = await launches.alone(classroom, choice, Learner(""), "This run", image=image)
    by_path = {lesson.path: lesson for lesson in tutorial.lessons}
    paths = next(
        (each.lessons for each in tutorial.syllabi if each.name == choice.syllabus), by_path
    )
    everything = not (lessons or choice.syllabus)
    lessons = lessons or [by_path[path] for path in paths]
    runs, left_out = _runs(lessons), []
    if everything:  # Renaming a lesson must not take its solution out of a release's test.
        runs |= {path: () for path in tutorial.solutions if is_notebook(path) and path not in runs}
        left_out = sorted({*tutorial.solutions} - {*runs}.union(*runs.values()))
    order = await _order(classroom, tutorial, launch, _chosen(runs, only), asker, scope.script)
    return order if only or scope.script is not None else replace(order, left_out=(*left_out,))


async def for_class(classroom: Classroom, class_: Class, asker: str) -> Order:
    """Order a run with the class's commit, image, GPUs and shared folders, and no holds."""
    edition = await editions.of_class(classroom, class_)
    launch = await launches.in_class(classroom, edition, Learner(""), class_.gpus)
    syllabus = None if class_.lessons else launch.syllabus
    launch = replace(launch.outside_class(), syllabus=syllabus)
    return await _order(classroom, edition.original, launch, [*_runs(edition.lessons)], asker, None)


def report(classroom: Classroom, run: Run) -> verdict.Json:
    """Describe a run, compared with the tutorial's earlier runs. It blocks."""
    launch = run.order.launch
    earlier = classroom.runs.history(launch.repository, launch.folder, LOOKED_BACK, run.id - 1)
    return verdict.describe(run, earlier, classroom.validation.slow_factor)


def history(
    classroom: Classroom, repository: str, folder: str, count: int, releases: bool = False
) -> list[verdict.Json]:
    """The reports of a tutorial's runs, newest first. It blocks."""
    runs = classroom.runs.history(repository, folder, count + LOOKED_BACK)
    shown = [n for n, run in enumerate(runs) if releases or not run.order.for_release][:count]
    factor = classroom.validation.slow_factor
    return [verdict.describe(runs[n], runs[n + 1 :][:LOOKED_BACK], factor) for n in shown]


def runs_on(classroom: Classroom, tutorial: Tutorial, image_id: str | None) -> list[Run]:
    """The runs on exactly this commit and image, however old, newest first. It blocks.

    `image_id` is what a class has pinned its image to.
    """
    where = (tutorial.repository, tutorial.folder, tutorial.commit)
    has_images = classroom.host.runs_images
    return [
        run
        for run in classroom.runs.at_commit(*where, 2 * LOOKED_BACK)
        if not run.order.for_release
        and (not has_images or verdict.was_on(run, tutorial.image, image_id))
    ]


def _runs(lessons: Sequence[Lesson]) -> dict[str, tuple[str, ...]]:
    """The notebooks to run, and the source solutions that each tries."""
    return {lesson.validated: lesson.validated_files for lesson in lessons if lesson.validated}


def _chosen(runs: dict[str, tuple[str, ...]], only: Sequence[str]) -> list[str]:
    def matching(part: str) -> set[str]:
        found = {path for path, files in runs.items() if any(part in x for x in (path, *files))}
        if not found:
            raise AchError(f"No solution has {part!r} in its path. Check --notebook.", status=400)
        return found

    wanted = {path for part in only for path in matching(part)}
    return [path for path in runs if path in wanted or not only]


async def _order(
    classroom: Classroom,
    tutorial: Tutorial,
    launch: Launch,
    paths: Sequence[str],
    asker: str,
    arguments: Sequence[str] | None,
) -> Order:
    folder = tutorial.setup or posixpath.join(tutorial.root, "tests")
    settings, script = classroom.validation, posixpath.join(folder, SCRIPT)
    readings = settings.declared_for(tutorial).readings
    if paths and arguments is None:
        answers = {x.path: x.answers for x in tutorial.lessons if x.answers and x.path in paths}
        timeout = settings.notebook_timeout
        return Order(launch, (*paths,), timeout, asker, readings=readings, answers=answers)
    mirror = classroom.catalog.repository(tutorial.repository).mirror
    if not await in_thread(mirror.has, f"{tutorial.commit}:{script}"):
        if tutorial.is_plain and arguments is None:
            raise AchError(
                "Validation runs notebooks, and none of these lessons is a notebook with code. To "
                f"test pages and source files, add the script {script}.",
                status=400,
            )
        lacks = "These lessons have no solutions, and there" if arguments is None else "There"
        raise AchError(f"{lacks} is no {script}. Add something to run.", status=400)
    return Order(launch, (script,), settings.script_timeout, asker, (*(arguments or ()),), readings)
