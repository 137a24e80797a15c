"""Commands for tutorials' images."""

import asyncio
import sys
from dataclasses import asdict
from typing import Any

import click
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

from ..backends.base import backend_named
from ..backends.builder import Builder
from ..backends.choice import BUILDS_IMAGES
from ..base.errors import AchError
from ..classroom.classroom import Classroom
from ..launch.build import build_key
from ..launch.model import find_tutorial
from ..operations.image_list import listing
from ..operations.release import Pipeline
from .hub import backend_option
from .hub_content import fetch_tutorial, fetch_tutorials, hub_options, open_classroom
from .options import combined
from .output import Narrator, json_option, local_time, print_json, print_table, printable, warn
from .validation import print_report

common_options = combined(
    click.option("--repo", help="A Git URL or a path. Default: the hub's repositories."),
    hub_options,
    json_option,
)
variant_option = click.option("--variant", "variants", multiple=True, help="Only this variant.")


@click.group()
def images() -> None:
    """List, pull, build and release tutorials' images."""


@images.command("list")
@click.argument("tutorials", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="With earlier and withdrawn releases.")
@common_options
def list_(tutorials: tuple[str, ...], everything: bool, as_json: bool, **given: Any) -> None:
    """List the images that TUTORIALS, or all tutorials, use."""
    rows = [row for row in _listing(tutorials, given)[1] if everything or row["used"]]
    if as_json:
        print_json({"images": rows})
        return
    print_table(
        ["Tutorial", "For", "Image", "Here", "Release"],
        (
            [
                row["tutorial"],
                row["role"],
                row["image"],
                f"{row['bytes'] / 1e9:.1f} GB" if row["here"] else "no",
                _release(row),
            ]
            for row in rows
        ),
    )


@images.command()
@click.argument("tutorials", nargs=-1)
@click.option("--newest", is_flag=True, help="Also ask for newer copies of those that are here.")
@common_options
def pull(tutorials: tuple[str, ...], newest: bool, as_json: bool, **given: Any) -> None:
    """Download the images that TUTORIALS, or all tutorials, use."""
    builder, rows = _listing(tutorials, given)
    here = {row["image"]: row["here"] for row in rows if row["used"] and "build" not in row}
    for row in rows:
        if row["used"] and "build" in row and not row["here"]:
            warn(f"{row['tutorial']} is not built yet: ach-hub images build {row['tutorial']}")
    unpushed = {row["image"] for row in rows if not row.get("pushed", True)}
    wanted = [name for name in here if not here[name] or (newest and name not in unpushed)]
    failures = _pull(builder, wanted)
    if as_json:
        outcomes = [{"image": i, "ok": i not in failures, "failure": failures.get(i)} for i in here]
        print_json({"images": outcomes})
    else:
        for name in here:
            done = "downloaded" if name in wanted else "here already"
            click.echo(printable(failures.get(name, f"{name}: {done}.")))
    sys.exit(bool(failures))


@images.command()
@click.argument("names", nargs=-1)
@click.option("--again", is_flag=True, help="Build anew, on the newest base image that is here.")
@backend_option
@common_options
def build(names: tuple[str, ...], again: bool, as_json: bool, **given: Any) -> None:
    """Build the environments of all tutorials, or of NAMES: tutorials, or their builds' images."""
    classroom = open_classroom(given["repo"], given["backend"], given["state_dir"], given["config"])
    builds, narrator = classroom.builds, Narrator()
    found = []
    if not (names and all(map(build_key, names))):
        found = fetch_tutorials(classroom, given["repo"], given["ref"])
    wanted = {x: x if build_key(x) else builds.image_of(find_tutorial(found, x)) for x in names}
    shown = (each for each in found if not classroom.catalog.is_hidden(each))
    outcomes = []
    for name, image in (wanted or {each.name: builds.image_of(each) for each in shown}).items():
        failure, is_build = None, bool(build_key(image))
        try:
            if is_build and not builds.store.plan(image):
                raise AchError(f"This hub knows no build {image}. Check --state-dir.")
            if again and is_build:
                asyncio.run(classroom.rebuild(image, narrator.say))
            else:
                asyncio.run(builds.ensure(image, narrator.say, retry=True, by_operator=True))
        except AchError as error:
            failure = str(error)
        outcomes.append({"name": name, "image": image, "ok": not failure, "failure": failure})
        if not as_json:
            done = f"built, as {image}" if is_build else "nothing to build."
            click.echo(printable(f"{name}: {failure or done}"))
    if as_json:
        print_json({"builds": outcomes})
    sys.exit(any(each["failure"] for each in outcomes))


@images.command()
@click.argument("tutorial")
@variant_option
@click.option("--registry", help="Where to push. Default: c.Releases.registry.")
@common_options
def release(
    tutorial: str, variants: tuple[str, ...], registry: str | None, as_json: bool, **given: Any
) -> None:
    """Build, test and publish TUTORIAL's image, in each variant, from one commit."""
    pipeline = _pipeline(tutorial, given)
    if registry:
        pipeline.settings.registry = registry
    attempts, found = pipeline.release(pipeline.variants(variants)), pipeline.tutorial
    if as_json:
        outcomes = [asdict(each) | {"ok": not each.failure} for each in attempts]
        print_json({"commit": found.commit, "variants": outcomes, "seats": pipeline.seats()})
        sys.exit(any(each.failure for each in attempts))
    for each in attempts:
        if each.failure:
            click.secho(f"\n{each.variant} stopped at its {each.step} step.", bold=True)
            if each.test and not each.test["ok"]:
                print_report(each.test)
            else:
                click.echo(printable(each.failure))
    click.echo()
    for each in attempts:
        click.echo(f"{each.variant}: {each.image or 'not published'}")
    if any(each.image for each in attempts):
        _print_seats(pipeline)
    sys.exit(any(each.failure for each in attempts))


@images.command()
@click.argument("tutorial")
@variant_option
@common_options
def rollback(tutorial: str, variants: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Withdraw TUTORIAL's last release, and go back to the one before."""
    pipeline = _pipeline(tutorial, given)
    withdrawn, warnings = pipeline.roll_back(variants)
    current = pipeline.classroom.released(pipeline.tutorial)
    for warning in warnings:
        warn(warning)
    if as_json:
        gone, now = [*map(asdict, withdrawn)], [*map(asdict, current.values())]
        print_json({"withdrawn": gone, "current": now, "warnings": warnings})
        return
    click.echo(f"Release {withdrawn[0].release} is withdrawn.")
    _print_seats(pipeline)


def _print_seats(pipeline: Pipeline) -> None:
    click.echo()
    for kind, image in pipeline.seats().items():
        click.echo(f"A new server {kind} gets {image}")
    click.echo("A class keeps its image until its instructor publishes again.")


def _open(given: dict[str, Any]) -> tuple[Classroom, Builder]:
    classroom = open_classroom(given["repo"], BUILDS_IMAGES, given["state_dir"], given["config"])
    builder = backend_named(classroom.backend).builder(classroom.host)
    assert builder
    builder.check()
    return classroom, builder


def _pipeline(name: str, given: dict[str, Any]) -> Pipeline:
    (classroom, builder), narrator = _open(given), Narrator()
    return Pipeline(
        classroom,
        builder,
        fetch_tutorial(classroom, given["repo"], given["ref"], name),
        given["config"],
        lambda variant, step, detail: narrator.say(f"{variant}, {step}: {detail}"),
    )


def _listing(names: tuple[str, ...], given: dict[str, Any]) -> tuple[Builder, list[Any]]:
    classroom, builder = _open(given)
    found = fetch_tutorials(classroom, given["repo"], given["ref"])
    shown = [t for t in found if not classroom.catalog.is_hidden(t)]
    chosen = [find_tutorial(found, name) for name in names] or shown
    return builder, listing(classroom, builder, chosen)


def _release(row: dict[str, Any]) -> str:
    if "build" in row:
        return f"from {', '.join(row['sources'])}: {row['build']}"
    if "release" not in row:
        return "-"
    status = ", withdrawn" if row["withdrawn"] else "" if row["current"] else ", earlier"
    return f"{row['release']}, of {row['commit'][:7]}, {local_time(row['time'])}{status}"


def _pull(builder: Builder, names: list[str]) -> dict[str, str]:
    """Returns the failures. Where bars can't be drawn, it says each tenth."""
    console, failures, narrator = Console(stderr=True), {}, Narrator()
    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
    with Progress(*columns, console=console, disable=not console.is_terminal) as bars:
        for name in names:
            bar = bars.add_task(name, total=None)

            def watch(size: int, fraction: float, name: str = name, bar: Any = bar) -> None:
                bars.update(bar, total=size or None, completed=size * fraction)
                if not console.is_terminal:
                    narrator.say(f"{name}: {int(10 * fraction) * 10}%")

            try:
                builder.download(name, watch)
            except AchError as error:
                failures[name] = str(error)
            bars.remove_task(bar)
    return failures
