"""Commands that publish content to a class, release its solutions, and download its files."""

from pathlib import Path
from typing import Any

import click

from ...base.errors import AchError
from ..service import Service
from .inputs import LEARNERS, LESSONS, NAME, NO_PACKAGES, REF, TUTORIAL, only_given
from .shared import Json, build_notes, command, say, summarise, tabulate

OUTPUT = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="The file to write."
)


@command(NAME, TUTORIAL, REF)
def changes(service: Service, name: str, **query: str | None) -> Json:
    """Preview what publishing would change."""
    found = service.ask("GET", "classes", name, "changes", **query)
    say(f"From {found['from'][:7]} to {found['commit']}, which names {found['image']}")
    for each in found["commits"]:
        say(f"  {each['commit'][:7]} {each['subject']}")
    rows = [[each["kind"], each["path"], each["opened_by"] or ""] for each in found["files"]]
    rows += [["", f"and {found['more_files']} more", ""]] * bool(found["more_files"])
    tabulate(["Change", "File", "Opened by"], rows)
    return found | {"notes": found["warnings"] + build_notes(found["build"])}


@command(NAME, TUTORIAL)
def build(service: Service, name: str, tutorial: str | None) -> Json:
    """Try again to build a class's environment."""
    found = service.ask("POST", "classes", name, "build", tutorial=tutorial)
    say(found["build"]["message"] if found["build"] else "There is nothing to build.")
    return found


@command(
    NAME,
    TUTORIAL,
    REF,
    click.option("--commit", help="The one that `changes` showed, in case the branch has moved."),
    click.option("--image", is_flag=True, help="Pin its image too, for later starts."),
    NO_PACKAGES,
    LEARNERS,
)
def publish(service: Service, name: str, tutorial: str | None, **given: Any) -> Json:
    """Give learners a newer commit."""
    class_ = service.ask(
        "POST", "classes", name, "publish", body=only_given(given), tutorial=tutorial
    )
    say(f"Published {class_['published'][:7]}.")
    return class_


@command(NAME, click.argument("what", type=click.Choice(["content", "image"])), TUTORIAL, LEARNERS)
def roll_back(service: Service, name: str, tutorial: str | None, **given: Any) -> Json:
    """Go back to the content or the image that was published before."""
    body = only_given(given)
    return summarise(
        service.ask("POST", "classes", name, "roll-back", body=body, tutorial=tutorial)
    )


def _add_solutions(verb: str, about: str) -> None:
    def run(service: Service, name: str, tutorial: str | None, **given: Any) -> Json:
        body = only_given(given) | {"released": verb == "release"}
        return service.ask("POST", "classes", name, "solutions", body=body, tutorial=tutorial)

    run.__doc__ = about
    command(NAME, TUTORIAL, LESSONS, LEARNERS, name=verb)(run)


def add_download(verb: str, route: str, default: str, about: str, *options: Any) -> None:
    def run(
        service: Service, name: str, output: Path | None, learners: Any = (), **query: Any
    ) -> Json:
        output = output or Path(default.format(name.replace("/", "")))
        if output.exists():
            raise AchError(f"{output} exists. Move it, or name another with -o.")
        service.download(output, "classes", name, route, learner=learners, **query)
        say(f"Wrote {output}")
        return {"path": str(output)}

    run.__doc__ = about
    command(NAME, OUTPUT, *options, name=verb)(run)


_add_solutions("release", "Give out the solutions of some lessons, or of all.")
_add_solutions("hold", "Take back solutions that were released.")
add_download("collect", "work.zip", "{}-work.zip", "Write learners' work as one archive.", LEARNERS)
add_download("progress", "progress.csv", "{}-progress.csv", "Write learners' progress as CSV.")
add_download("results", "results.csv", "{}-results.csv", "Write exercises' live results as CSV.")
add_download(
    "syllabus", "syllabus.ipynb", "{}.ipynb", "Write the syllabus as a notebook.", TUTORIAL
)
