"""What the `ach-hub class` commands share: their group, common options, and printing."""

import base64
import functools
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import click

from ...classes.tables import MAX_BYTES
from ..options import Command, combined, default_state, state_option
from ..output import json_option, print_json, print_table, printable
from ..service import Service

Json = dict[str, Any]


@click.group("class")
def classes() -> None:
    """Create and run classes, on a hub that is running."""


def command(*options: Callable[[Command], Command], name: str | None = None) -> Command:
    """Make a subcommand of a function that takes a `Service` first, and returns its JSON."""

    def register(function: Command) -> Command:
        @functools.wraps(function)
        def run(state_dir: Path | None, as_json: bool, **given: Any) -> None:
            click.get_current_context().meta["json"] = as_json
            result = function(Service(state_dir or default_state()), **given)
            for note in result.get("notes", ()):
                click.echo(printable(note), err=True)
            if as_json:
                print_json(result)

        verb = name or function.__name__.replace("_", "-")
        return classes.command(verb)(combined(*options, state_option, json_option)(run))

    return register


def say(text: object) -> None:
    if is_for_people():
        click.echo(printable(text))


def tabulate(headings: list[str], rows: list[list[object]]) -> None:
    if is_for_people() and rows:
        print_table(headings, rows)


def is_for_people() -> bool:
    return not click.get_current_context().meta["json"]


def switch(names: str, about: str) -> Callable[[Command], Command]:
    return click.option(names, default=None, help=about)


NAME = click.argument("name")
LEARNERS = click.option(
    "--learner", "learners", multiple=True, help="Only for these. Default: all."
)
LESSONS = click.option("--lesson", "lessons", multiple=True, help="A lesson's path. Repeat it.")
REF = click.option("--ref", help="A branch, tag or commit.")
ROSTER_CHOICES = combined(
    click.option("--column", "roster_column", help="The user names' heading, or their number."),
    click.option(
        "--heading-line",
        "roster_heading_line",
        type=click.IntRange(0),
        metavar="N",
        help="The line of the roster's headings; 0 if it has none.",
    ),
    click.option("--sheet", "roster_sheet", help="The workbook's sheet that is the roster."),
)
ROSTER_ONLY = switch("--roster-only/--anyone", "Who may join. Default: a roster's names only.")


def only_given(settings: Json) -> Json:
    given = {key: value for key, value in settings.items() if value not in (None, ())}
    return given | {key: None for key in ("syllabus", "gpus") if given.get(key) == ""}


def roster_body(file: IO[bytes] | None) -> Json:
    return {"roster_file": base64.b64encode(file.read(MAX_BYTES + 1)).decode()} if file else {}


def summarise(class_: Json) -> Json:
    link = class_["join_url"] + " (closed)" * (not class_["link_open"])
    link += " (for its roster only)" * (class_["link_open"] and class_["roster_only"])
    say(f"{class_['title']} ({class_['name']}){', ended' * class_['ended']}")
    for label, text in [
        ("Link", link),
        ("Content", f"{class_['tutorial']} at {class_['commit'][:7]}"),
        ("Image", class_["image"]["name"]),
        ("Instructors", ", ".join(class_["instructors"]) or "admins only"),
        ("Learners", len(class_["learners"])),
    ]:
        say(f"  {label:<12} {text}")
    return class_
