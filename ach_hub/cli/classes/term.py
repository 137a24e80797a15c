"""Commands for a class's timetable, extensions and hand-ins."""

import base64
from typing import IO, Any

import click

from ...classes.tables import MAX_BYTES
from ..service import Service
from .content import add_download
from .inputs import LEARNERS, NAME, TUTORIAL, only_given
from .shared import Json, command, say, tabulate

DATE_ORDER = click.option(
    "--date-order",
    type=click.Choice(["day-first", "month-first"]),
    help="How to read a date like 01/02/2027.",
)
LESSON = "A lesson's path or title."
WEEKLY = ("release", "deadline", "solution", "labs", "lesson", "tutorial")


@command(
    NAME,
    click.argument("file", type=click.File("rb"), required=False),
    click.option("--time-zone", help="Of the dates, like Europe/Berlin."),
    DATE_ORDER,
    click.option("--weekly", is_flag=True, help="Repeat the dates below, one lesson a week."),
    click.option("--release", metavar="DATE", help="The first week's release."),
    click.option("--deadline", metavar="DATE", help="The first week's deadline."),
    click.option("--solution", metavar="DATE", help="The first week's release of the solution."),
    click.option("--lab", "labs", metavar="DATE", multiple=True, help="A lab in the first week."),
    click.option("--from-lesson", "lesson", help=f"The first week's. {LESSON}"),
    TUTORIAL,
    click.option("--preview", is_flag=True, help="Show the result, and change nothing."),
    click.option("--remove", is_flag=True, help="Remove every date, and so release every lesson."),
)
def timetable(
    service: Service, name: str, file: IO[bytes] | None, weekly: bool, remove: bool, **given: Any
) -> Json:
    """Show a class's dates, or set them: from a CSV or Excel FILE, or weekly."""
    first_week = only_given({key: given.pop(key) for key in WEEKLY})
    if weekly != bool(first_week):
        raise click.UsageError("Give --weekly with the first week's dates, such as --release.")
    body = {key: value for key, value in given.items() if value}
    body |= {"weekly": first_week} if weekly else {}
    body |= {"file": base64.b64encode(file.read(MAX_BYTES + 1)).decode()} if file else {}
    if remove and body:
        raise click.UsageError("--remove takes no other option.")
    if body:
        found = service.ask("PUT", "classes", name, "timetable", body=body)
    else:
        found = service.ask("DELETE" if remove else "GET", "classes", name, "timetable")
    zone = found["time_zone"]
    say(f"Times are in {zone}, where it is {found['now']}." if zone else "It has no timetable.")
    dates = ("release", "deadline", "solution")
    rows = [
        [x["title"], *(x[key] or "" for key in dates), ", ".join(x["labs"])]
        for x in found["lessons"]
    ]
    tabulate(["Lesson", "Release", "Deadline", "Solution", "Labs"], rows)
    rows = [[x["learner"], x["title"], x["until"]] for x in found["extensions"]]
    tabulate(["Extension for", "Lesson", "Until"], rows)
    return found | {"notes": [*found.get("notes", ()), *filter(None, [found["problem"]])]}


@command(
    NAME,
    click.argument("learners", nargs=-1, required=True),
    click.option("--lesson", required=True, help=LESSON),
    TUTORIAL,
    click.option("--until", metavar="DATE", help="In the class's time zone."),
    DATE_ORDER,
    click.option("--cancel", is_flag=True, help="Take an extension back."),
)
def extend(service: Service, name: str, cancel: bool, until: str | None, **given: Any) -> Json:
    """Give learners a later deadline for one lesson."""
    if cancel == bool(until):
        raise click.UsageError("Give either --until or --cancel.")
    body = only_given(given) | {"until": until}
    found = service.ask("POST", "classes", name, "extensions", body=body)
    rows = [[x["learner"], x["title"], x["until"]] for x in found["extensions"]]
    tabulate(["Extension for", "Lesson", "Until"], rows)
    return found


add_download(
    "hand-ins",
    "hand-ins.zip",
    "{}-hand-ins.zip",
    "Write the kept versions as one archive, with a manifest.",
    *(LEARNERS, click.option("--lesson", help=f"{LESSON} Default: all."), TUTORIAL),
)
