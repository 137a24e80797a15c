"""What the `ach-hub class` commands share: their group, and printing."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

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


def build_notes(build: Json | None) -> list[str]:
    return [*build["lines"], build["message"]] if build and build["stage"] != "ready" else []


def summarise(class_: Json) -> Json:
    link = class_["join_url"] + " (closed)" * (not class_["link_open"])
    link += " (for its roster only)" * (class_["link_open"] and class_["roster_only"])
    say(f"{class_['title']} ({class_['name']}){', ended' * class_['ended']}")
    for label, text in [
        ("Link", link),
        *(
            line
            for each in class_["tutorials"]
            for line in [
                ("Content", f"{each['name']} at {each['commit'][:7]}"),
                ("Image", each["image"]),
            ]
        ),
        ("Instructors", ", ".join(class_["instructors"]) or "admins only"),
        *[("Assistants", ", ".join(class_["assistants"]))] * bool(class_["assistants"]),
        ("Learners", len(class_["learners"])),
    ]:
        say(f"  {label:<12} {text}")
    return class_
