"""The `ach-hub class` commands for marks."""

from pathlib import Path

import click

from ...base.messages import counted
from ..service import Service
from .inputs import LEARNERS, NAME, only_given
from .shared import Json, command, say, tabulate

LESSON = click.argument("lesson")
STATES = {"needs_person": "needs a person"}


@command(
    NAME,
    click.option("--lesson", help="Only this one, by its title or path."),
    click.option(
        "--for",
        "lms",
        type=click.Choice(["canvas", "moodle"], case_sensitive=False),
        help="Write a file that this LMS imports.",
    ),
    click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Where to write it. Default: NAME-marks-LMS.csv.",
    ),
)
def marks(
    service: Service, name: str, lesson: str | None, lms: str | None, output: Path | None
) -> Json:
    """Show a class's marks, or export them for Canvas or Moodle."""
    if output and not lms:
        raise click.UsageError("Say which LMS the file is for, with --for.")
    book = service.ask("GET", "classes", name, "marks", lesson=lesson)
    if not book["lessons"]:
        return book | {"notes": ["Nothing has been handed in yet."]}
    if not lms:
        rows = [[each["name"], *map(_in_words, each["marks"])] for each in book["learners"]]
        tabulate(["Learner", *(each["title"] for each in book["lessons"])], rows)
        return book
    file = output or Path(f"{name}-marks-{lms}.csv")
    service.download(file, "classes", name, "marks.csv", lesson=lesson, **{"for": lms})
    say(f"Wrote {file}.")
    notes = [f"Left out {user}: {why}." for user, why in book["left_out"].items()]
    included = (each for each in book["learners"] if each["name"] not in book["left_out"])
    if blank := sum(not x or x["points"] is None for each in included for x in each["marks"]):
        notes.append(f"No points for {counted(blank, 'piece')} of missing or unmarked work.")
    return {"file": str(file), "left_out": book["left_out"], "notes": notes}


def _in_words(mark: Json | None) -> str:
    if mark is None:
        return ""
    points = "" if mark["points"] is None else f"{mark['points']:g}, "
    return f"{points}{STATES.get(mark['state'], mark['state'])}{', late' * mark['late']}"


@command(NAME, LESSON, LEARNERS)
def return_marks(service: Service, name: str, **given: object) -> Json:
    """Show learners their marks for a LESSON, which is a title or a path."""
    done = service.ask("POST", "classes", name, "marks", "return", body=only_given(given))
    say(f"Returned to {counted(len(done['returned']), 'learner')}.")
    return done


@command(NAME, LESSON, LEARNERS)
def mark_again(service: Service, name: str, **given: object) -> Json:
    """Mark a LESSON's hand-ins against what is published now. Points set by staff stay."""
    done = service.ask("POST", "classes", name, "marks", "again", body=only_given(given))
    say(f"The work of {counted(len(done['learners']), 'learner')} will be marked again.")
    return done
