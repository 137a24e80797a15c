"""The options that several `ach-hub class` commands take, and how they reach the API."""

import base64
from collections.abc import Callable
from typing import IO

import click

from ...classes.tables import MAX_BYTES
from ...launch.model import JOB_OPTIONS
from ..options import Command, combined
from .shared import Json


def switch(names: str, about: str) -> Callable[[Command], Command]:
    return click.option(names, default=None, help=about)


NAME = click.argument("name")
LEARNERS = click.option(
    "--learner", "learners", multiple=True, help="Only for these. Default: all."
)
LESSONS = click.option("--lesson", "lessons", multiple=True, help="A lesson's path. Repeat it.")
TUTORIAL = click.option("--tutorial", help="Which of the class's, if it has several.")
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
NO_PACKAGES = click.option(
    "--no-packages",
    "packages",
    flag_value=False,
    default=True,
    help="Use the default image, and build nothing from the repository.",
)
ROSTER_ONLY = switch("--roster-only/--anyone", "Who may join. Default: a roster's names only.")


def only_given(settings: Json) -> Json:
    given = {key: value for key, value in settings.items() if value not in (None, ())}
    given |= {"assistants": []} if given.get("assistants") == ("",) else {}
    optional = ("syllabus", "gpus", "head_count", *JOB_OPTIONS)
    return given | {key: None for key in optional if given.get(key) == ""}


def roster_body(file: IO[bytes] | None) -> Json:
    return {"roster_file": base64.b64encode(file.read(MAX_BYTES + 1)).decode()} if file else {}
