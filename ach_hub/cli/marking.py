"""The command that marks a notebook."""

import asyncio
import difflib
import getpass
import posixpath
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ..base.errors import AchError
from ..base.messages import counted
from ..catalog.lessons import is_notebook
from ..catalog.model import Lesson, Tutorial
from ..classroom import keys
from ..classroom.marking import Marks, likelier_lesson
from ..content.tree import MAX_NOTEBOOK_BYTES
from ..exercises.lessons import PlannedLesson
from ..exercises.notebooks import Notebook, read_notebook
from ..operations.marking import mark_notebook
from .hub import backend_option
from .hub_content import fetch_files, fetch_tutorials, hub_options, open_classroom
from .output import Narrator, json_option, print_json, print_table, warn

Json = dict[str, Any]

VERDICTS = ("right", "wrong", "untouched", "unchecked")
NO_EXERCISES = "has no exercises, so there is nothing to mark. `ach-hub exercises` lists them all."


@click.command()
@click.argument("repository")
@click.argument("notebook", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--lesson", required=True, help="The lesson's path, from the repository's root.")
@click.option("--gpus", type=click.IntRange(0), help="Default: as the tutorial asks.")
@click.option("--timeout", type=click.IntRange(1, 86400), help="Seconds for each of its cells.")
@click.option("--new-key", is_flag=True, help="Make the key again, even if there is one.")
@backend_option
@hub_options
@json_option
def mark(repository: str, notebook: Path, lesson: str, config: Path | None, **given: Any) -> None:
    """Run NOTEBOOK in a fresh server, and mark it against a lesson's solution in REPOSITORY.

    REPOSITORY is a Git URL, a path or "sample". It fails if an exercise is wrong or untouched.
    """
    answers = _read(notebook)
    classroom = open_classroom(repository, given["backend"], given["state_dir"], config)
    tutorial, found = _find(fetch_tutorials(classroom, repository, given["ref"]), lesson)
    fetch_files(classroom, tutorial, given["ref"])
    assignment = asyncio.run(keys.assignment_in(classroom, tutorial, found, given["gpus"]))
    planned, marks = assignment.lesson, Marks({})
    if planned.fault:
        raise AchError(planned.fault)
    if other := likelier_lesson(classroom, tutorial, planned, answers):
        raise AchError(f"{notebook} is not {planned.path}, but {other}. Give that as --lesson.")
    if planned.plan.exercises:
        asker, say = f"{getpass.getuser()}, by command", Narrator().say
        options = {"new_key": given["new_key"], "cell_seconds": given["timeout"]}
        marks = mark_notebook(classroom, assignment, answers, asker, config, say, **options)
    report = _report(tutorial, planned, marks)
    for note in report["notes"]:
        warn(note)
    (print_json if given["as_json"] else _print)(report)
    sys.exit(not report["ok"])


def _read(file: Path) -> Notebook:
    try:
        with open(file, "rb") as stream:
            return read_notebook(stream.read(MAX_NOTEBOOK_BYTES + 1))
    except OSError as error:
        raise AchError(f"Can't read {file}: {error.strerror}. Check its permissions.") from None
    except AchError as error:
        raise AchError(f"{file}: {error.message}") from None


def _find(tutorials: Sequence[Tutorial], typed: str) -> tuple[Tutorial, Lesson]:
    known = {lesson.path: (each, lesson) for each in tutorials for lesson in each.lessons}
    path = typed if typed in known else posixpath.normpath(typed.strip().replace("\\", "/"))
    if path in known and not is_notebook(path):
        raise AchError(f"{path} is not a notebook, and only notebooks are marked.")
    if path in known:
        return known[path]
    wanted = f"/{path[-300:]}"
    alike = [x for x, (_, lesson) in known.items() if lesson.solution == path]
    alike += [x for x in known if f"/{x}".endswith(wanted) or wanted.endswith(f"/{x}")]
    alike += difflib.get_close_matches(wanted, known, n=1, cutoff=0)
    raise AchError(
        f"There is no lesson {typed[:200]!r}. Did you mean {alike[0]}? "
        "Give its path from the repository's root."
    )


def _report(tutorial: Tutorial, lesson: PlannedLesson, marks: Marks) -> Json:
    exercises = [
        {
            "cell": each.cell,
            **marks.results[each.id].model_dump(include={"verdict", "reason", "speed", "points"}),
            "max_points": each.points,
            "id": each.id,
            "title": each.title,
        }
        for each in lesson.plan.exercises
    ]
    counts = Counter(each["verdict"] for each in exercises)
    notes = [] if exercises else [f"{lesson.path} {NO_EXERCISES}"]
    if marks.cut_short:
        notes.append(f"The notebook did not run to its end. {marks.cut_short}")
    return {
        "lesson": lesson.path,
        "commit": tutorial.commit,
        "ok": not (notes or counts["wrong"] or counts["untouched"]),
        "exercises": exercises,
        "counts": {verdict: counts[verdict] for verdict in VERDICTS},
        "points": sum(each["points"] for each in exercises),
        "max_points": sum(each["max_points"] for each in exercises),
        "unchecked_points": sum(
            x["max_points"] - x["points"] for x in exercises if x["verdict"] == "unchecked"
        ),
        "notes": notes,
    }


def _print(report: Json) -> None:
    if not (exercises := report["exercises"]):
        return
    rows = (
        [
            each["cell"],
            each["title"],
            each["verdict"],
            f"{each['points']:g} of {each['max_points']:g}",
            " ".join(filter(None, [each["reason"], each["speed"]])),
        ]
        for each in exercises
    )
    print_table(["Cell", "Exercise", "Verdict", "Points", "Reason"], rows)
    counts = ", ".join(f"{count} {name}" for name, count in report["counts"].items() if count)
    left = report["unchecked_points"]
    click.secho(
        f"\n{counted(len(exercises), 'exercise')}: {counts}. "
        f"Points: {report['points']:g} of {report['max_points']:g}"
        + f", and {left:g} to be marked by hand" * bool(left)
        + ".",
        fg="green" if report["ok"] else "red",
    )
