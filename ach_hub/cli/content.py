"""Commands that read a repository with no hub."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

import click
from platformdirs import user_cache_path

from ..base.errors import AchError
from ..catalog.course_file import relative
from ..catalog.model import Tutorial
from ..catalog.reader import is_plain, tutorial_roots
from ..catalog.repository import read_at
from ..content.mirror import Mirror
from ..content.revisions import pack, revision_of
from ..content.source import Source, read_source
from ..launch.variants import on_image
from ..workspace.store import Store
from ..workspace.sync import sync as sync_workspace
from .options import ref_option
from .output import json_option, print_json, print_table, printable, warn

course_option = click.option(
    "--course",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A course file to use in place of the repository's own.",
)


def source_of(repository: str, ref: str | None, course: Path | None = None) -> Source:
    return read_source({"url": repository, "ref": ref, "course": course})


@contextmanager
def fetched(source: Source, *nearby: Path) -> Iterator[Mirror]:
    """A local repository is read in place. A remote one is mirrored in the user's cache."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) if source.is_local else user_cache_path("ach-hub") / "mirrors"
        mirror = Mirror(source, folder)
        if source.is_local:
            mirror.borrow_objects(Path(source.url), Path(source.url, ".git"), *nearby)
        fetch_or_warn(mirror)
        yield mirror


def fetch_or_warn(mirror: Mirror, ref: str | None = None) -> None:
    try:
        mirror.fetch()
    except AchError as failure:
        try:
            mirror.position(ref)
        except AchError:
            raise failure from None
        warn(f"Using the last good copy. {failure}")


@click.command()
@click.argument("repository")
@ref_option
@course_option
@json_option
def catalog(repository: str, ref: str | None, course: Path | None, as_json: bool) -> None:
    """List the tutorials in REPOSITORY: a Git URL, a path or "sample".

    What is broken is reported, and the rest is listed. It fails if no tutorial loads.
    """
    with fetched(source_of(repository, ref, course)) as mirror:
        contents = read_at(mirror, mirror.position())
    contents = replace(contents, tutorials=tuple(on_image(t, t.image) for t in contents.tutorials))
    if as_json:
        document = asdict(contents)
        for tutorial in document["tutorials"]:
            tutorial["streamer_images"] = tutorial["streamers"]
            tutorial["streamers"] = list(tutorial["streamers"])
        print_json(document)
    else:
        click.echo(f"Commit {contents.commit}")
        print_table(
            ["Tutorial", "Lessons", "Solutions", "Syllabi", "Streamers", "Image"],
            [
                [
                    tutorial.name,
                    len(tutorial.lessons),
                    len(tutorial.solutions),
                    "\n".join(syllabus.name for syllabus in tutorial.syllabi) or "-",
                    ", ".join(tutorial.streamers) or "-",
                    tutorial.image or "the hub's default",
                ]
                for tutorial in contents.tutorials
            ],
        )
        for tutorial in contents.tutorials if contents.is_plain else ():
            _explain(tutorial)
    for problem in contents.problems:
        warn(problem)
    if not contents.tutorials:
        raise AchError("No tutorial could be loaded.")


def _explain(tutorial: Tutorial) -> None:
    """Show what was inferred of a plain repository, and why."""

    def inside(path: str | None) -> str:
        return relative(path, tutorial.root) if path else "-"

    click.secho(f"\n{printable(tutorial.title)}", bold=True)
    rows = [
        [number, lesson.title, inside(lesson.path), inside(lesson.solution)]
        for number, lesson in enumerate(tutorial.lessons, 1)
    ]
    print_table(["#", "Lesson", "File", "Solution"], rows)
    click.echo()
    data = (f"The hub fetches {inside(each.path)} from {each.url}." for each in tutorial.data)
    for sentence in (*tutorial.inferred, *data):
        click.echo(printable(sentence))


@click.command()
@click.argument("repository")
@click.argument("workspace", type=click.Path(file_okay=False, path_type=Path))
@ref_option
@click.option("--tutorial", help="Only this tutorial, without slides. Default: everything.")
@json_option
def sync(
    repository: str, workspace: Path, ref: str | None, tutorial: str | None, as_json: bool
) -> None:
    """Create or update WORKSPACE from REPOSITORY, keeping the work in it."""
    with fetched(source_of(repository, ref), Store(workspace).path) as mirror:
        commit = mirror.position().commit
        revision = revision_of(mirror, commit, _root_of(mirror, commit, tutorial))

        def download(have: str | None) -> Iterator[bytes]:
            with open(pack(mirror, revision.id, have), "rb") as file:
                yield from iter(lambda: file.read(2**20), b"")

        changes = sync_workspace(workspace, revision.id, download, revision.lacking)
    for warning in revision.warnings:
        warn(warning)
    if as_json:
        changed = [asdict(change) for change in changes]
        print_json({"commit": commit, "changes": changed, "warnings": revision.warnings})
        return
    added = [change for change in changes if change.outcome == "added"]
    for change in changes:
        if len(added) <= 20 or change.outcome != "added":
            click.echo(printable(f"{change.path}: {change.describe()}"))
    summary = f"{len(changes)} changed, of which {len(added)} new" if changes else "nothing to do"
    click.echo(f"{workspace} is at {commit[:8]}: {summary}.")


def _root_of(mirror: Mirror, commit: str, tutorial: str | None) -> str | None:
    source = mirror.source
    if tutorial is None:
        return source.folder or None
    with mirror.tree(commit) as tree:
        return tutorial_roots(tree, source, is_plain(tree, source), tutorial)[tutorial]
