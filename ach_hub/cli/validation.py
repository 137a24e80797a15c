"""Commands that validate a tutorial, and show earlier runs."""

import asyncio
import getpass
import posixpath
import sys
import textwrap
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from ..backends.choice import BUILDS_IMAGES, FALLBACK
from ..base.errors import AchError
from ..catalog.compose import image_name
from ..classroom import orders
from ..launch.model import JOB_OPTIONS, JobOptions
from ..launch.scope import Scope
from ..operations.validation import run_validation
from ..validation.junit import junit
from .hub import backend_option, config_option
from .hub_content import fetch_tutorial, hub_options, open_classroom
from .options import job_options, state_option
from .output import Narrator, json_option, local_time, print_json, print_table, printable

Json = dict[str, Any]

SHOWN_LINES = 15
STATES = {"needs_gpu": "needs a GPU"}
COUNTED = {"failed": "failed", "needs_gpu": "stopped at the GPU"}
COLOURS = {"passed": "green", "needs_gpu": "yellow"}


@click.command()
@click.argument("repository")
@click.argument("arguments", nargs=-1, metavar="[-- ARGUMENTS]")
@click.option("--tutorial", required=True)
@click.option("--syllabus", help="Only this syllabus's lessons.")
@click.option("--notebook", "only", multiple=True, help="Only solutions with this in their path.")
@click.option("--script", is_flag=True, help="Run the tutorial's test.bash, as ARGUMENTS do too.")
@click.option("--gpus", type=click.IntRange(0), help="Default: as the tutorial asks.")
@click.option("--image", help="Default: the one that learners get.")
@click.option(
    "--timeout", type=click.IntRange(1, 7 * 86400), help="Seconds for each notebook or script."
)
@click.option("--junit", type=click.File("wb", lazy=False), help="Write JUnit XML to this file.")
@job_options
@backend_option
@hub_options
@json_option
def validate(repository: str, tutorial: str, config: Path | None, **given: Any) -> None:
    """Run the solutions in REPOSITORY, a Git URL, a path or "sample", in a learner's server.

    With no solutions, or with ARGUMENTS for it, it runs the tutorial's test.bash.
    """
    script = [*given["arguments"]] if given["arguments"] or given["script"] else None
    if script is not None and (given["only"] or given["syllabus"]):
        raise click.UsageError("The script chooses what to run. Leave out --syllabus, --notebook.")
    classroom = open_classroom(repository, given["backend"], given["state_dir"], config)
    if given["image"] and not classroom.host.runs_images:
        raise click.UsageError(
            f"The {classroom.backend} back end runs no image. Add --backend {BUILDS_IMAGES}."
        )
    ordering = orders.for_tutorial(
        classroom,
        fetch_tutorial(classroom, repository, given["ref"], tutorial),
        Scope(syllabus=given["syllabus"], script=script, gpus=given["gpus"]),
        f"{getpass.getuser()}, by command",
        image=given["image"] and image_name(given["image"]),
        only=given["only"],
        job=JobOptions(*(given[name] for name in JOB_OPTIONS)),
    )
    order, narrator = asyncio.run(ordering), Narrator()
    order = replace(order, timeout=given["timeout"] or order.timeout)
    run = run_validation(classroom, order, config, lambda run: narrator.say(run.step))
    report = orders.report(classroom, run)
    if given["junit"]:
        given["junit"].write(junit(report))
    (print_json if given["as_json"] else print_report)(report)
    sys.exit(not report["ok"])


@click.command()
@click.argument("tutorial")
@click.argument("run", type=click.IntRange(1, 10**15), required=False)
@click.option("--last", type=click.IntRange(1, 10**6), default=20, show_default=True)
@state_option
@config_option
@json_option
def runs(tutorial: str, run: int | None, last: int, as_json: bool, **given: Any) -> None:
    """List TUTORIAL's validation runs, from any repository, or show the one numbered RUN."""
    classroom = open_classroom(None, FALLBACK, given["state_dir"], given["config"])
    named, _, folder = tutorial.rpartition("/")
    if run:
        report = orders.report(classroom, classroom.runs.get(run))
        if report["tutorial"] != folder:
            raise AchError(f"Run {run} is of {report['tutorial']}, not {folder}.")
        (print_json if as_json else print_report)(report)
        return
    found = (
        report
        for repository in ([named] if named else classroom.runs.repositories(folder))
        for report in orders.history(classroom, repository, folder, last, releases=True)
    )
    reports = sorted(found, key=lambda report: -report["id"])[:last]
    if as_json:
        print_json({"runs": reports})
    elif not reports:
        click.echo(printable(f"{classroom.state.path} has no run of {tutorial}."))
    else:
        headings = ["Run", "When", "Result", "Seconds", "Commit", "On", "Asked by", "Read"]
        print_table(headings, map(_row, reports))


def print_report(report: Json) -> None:
    notebooks = report["notebooks"]
    names = Counter(posixpath.basename(each["path"]) for each in notebooks)

    def name(path: str) -> str:
        is_unique = names[posixpath.basename(path)] == 1
        return posixpath.basename(path) if is_unique else path.split("/", 3)[-1]

    print_table(
        ["Notebook", "Result", "Seconds", "Usually"],
        (
            [
                name(each["path"]),
                _result(each),
                f"{each['seconds']:.1f}",
                "-" if each["usual_seconds"] is None else f"{each['usual_seconds']:.1f}",
            ]
            for each in notebooks
        ),
    )
    for each in notebooks:
        if each["result"] == "failed":
            click.secho(printable(f"\n{each['path']}: {_result(each)}"), bold=True)
            lines = [*each["source"].splitlines()[:SHOWN_LINES], each["error"]]
            if not each["cell"]:
                lines[:0] = each["output"].splitlines()[-SHOWN_LINES:]
            click.echo(textwrap.indent(printable("\n".join(lines).expandtabs()), "    "))
    left_out = "\n    ".join(report["left_out"])
    left_out = (
        left_out and f"No lesson runs these solutions, so they were not tried:\n    {left_out}"
    )
    for paragraph in filter(None, [left_out, _read(report), *report["notes"], report["failure"]]):
        click.echo(f"\n{printable(paragraph)}")
    results = Counter(each["result"] for each in notebooks)
    counts = [f"{results['passed']} of {report['total']} passed"]
    counts += [f"{results[result]} {words}" for result, words in COUNTED.items() if results[result]]
    state = STATES.get(report["state"], report["state"])
    slowly = ", but slowly" * (report["ok"] and report["slow"])
    click.secho(
        printable(
            f"\nRun {report['id']} {state}{slowly} at {report['commit'][:7]}, on "
            f"{_machine(report)}: {', '.join(counts)}."
        ),
        fg="yellow" if slowly else COLOURS.get(report["state"], "red"),
    )


def _row(report: Json) -> list[object]:
    return [
        report["id"],
        local_time(report["asked"]),
        STATES.get(report["state"], report["state"]) + ", slow" * report["slow"],
        f"{report['seconds']:.1f}",
        report["commit"][:7],
        _machine(report),
        report["asker"],
        _read(report) or "-",
    ]


def _result(notebook: Json) -> str:
    if notebook["ok"]:
        return "passed, slowly" if notebook["slow"] else "passed"
    where = f" in cell {notebook['cell']}" if notebook["cell"] else ""
    return COUNTED.get(notebook["result"], "not run") + where


def _machine(report: Json) -> str:
    gpus = " and ".join(report["gpus"]) or "no GPU"
    driver = f", driver {report['driver']}" if report["driver"] else ""
    partition = f", in {report['partition']}" if report["partition"] else ""
    return f"{report['image'] or 'no image'} with {gpus}{driver}{partition}"


def _read(report: Json) -> str:
    return ", ".join(f"{k} = {v}" for k, v in (report["parameters"] | report["metrics"]).items())
