"""The command that lists a repository's exercises. It runs nothing."""

from pathlib import Path
from typing import Any

import click

from ..base.errors import AchError
from ..base.messages import counted
from ..catalog.course_file import relative
from ..catalog.repository import read_at
from ..content.working_copy import has_uncommitted
from ..exercises.lessons import PlannedLesson, plan_lessons
from ..launch.model import find_tutorial
from .content import course_option, fetched, source_of
from .options import ref_option
from .output import json_option, print_json, print_table, printable, warn


@click.command()
@click.argument("repository")
@ref_option
@click.option("--tutorial", help="Only this tutorial. Default: all.")
@course_option
@json_option
def exercises(
    repository: str, ref: str | None, tutorial: str | None, course: Path | None, as_json: bool
) -> None:
    """List the exercises in REPOSITORY: a Git URL, a path or "sample".

    They are found by comparing lessons with their solutions. Cells are counted from 0.
    """
    with fetched(source_of(repository, ref, course)) as mirror:
        contents = read_at(mirror, mirror.position())
        if not contents.tutorials:
            problems = "\n".join(map(str, contents.problems))
            raise AchError("No tutorial could be loaded.", log=problems)
        chosen = [find_tutorial(contents.tutorials, tutorial)] if tutorial else contents.tutorials
        planned = [(x, [*plan_lessons(mirror, x.commit, x.lessons).values()]) for x in chosen]
        if ref is None and any(has_uncommitted(mirror.source, each.root) for each in chosen):
            warn(
                f"This uses the commit {contents.commit[:7]}, without what you have changed since."
            )
    lessons = [lesson for _, each in planned for lesson in each]
    if as_json:
        notes = [{"lesson": x.path, "note": note} for x in lessons for note in x.notes]
        found = [each for lesson in lessons for each in _described(lesson)]
        print_json({"commit": contents.commit, "exercises": found, "notes": notes})
    for each, own in () if as_json else planned:
        click.secho(printable(each.title), bold=True)
        _print(own, each.root)
    for each in chosen:
        for problem in contents.problems_of(each.folder):
            warn(problem)
    if faults := sum(bool(lesson.fault) for lesson in lessons):
        raise AchError(f"{counted(faults, 'lesson')} could not be read. See the notes.")


def _described(lesson: PlannedLesson) -> list[dict[str, Any]]:
    return [{"lesson": lesson.path, **each.model_dump()} for each in lesson.plan.exercises]


def _print(lessons: list[PlannedLesson], root: str) -> None:
    rows = [
        [
            "" if number else relative(lesson.path, root),
            each.cell,
            each.title,
            "off" if each.off else f"{each.points:g}",
        ]
        for lesson in lessons
        for number, each in enumerate(lesson.plan.exercises)
    ]
    if rows:
        print_table(["Lesson", "Cell", "Exercise", "Points"], rows)
    for lesson in (each for each in lessons if each.notes):
        click.echo(printable("\n    ".join([f"\n{relative(lesson.path, root)}", *lesson.notes])))
    having = sum(bool(lesson.plan.exercises) for lesson in lessons)
    summary = (
        f"{counted(len(rows), 'exercise')} in {having} of {counted(len(lessons), 'notebook')}."
    )
    hint = " An exercise is a code cell that differs between a lesson and its solution."
    click.echo(f"\n{summary}{hint * (not rows)}\n")
