"""Commands for authors."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path

import click

from ..authoring import course_draft
from ..authoring.checks import check as check_tree
from ..authoring.finding import Finding
from ..authoring.skeleton import create
from ..base.errors import AchError
from ..base.messages import counted
from ..catalog.course_file import NAME as COURSE_FILE
from ..catalog.reader import read_contents
from ..content import lfs
from ..content.source import Source, is_git
from ..content.tree import Files
from ..content.working_copy import WorkingCopy
from .content import course_option, fetched, source_of
from .options import ref_option
from .output import json_option, print_json, printable, warn

COLOURS = {"error": "red", "warning": "yellow"}


@click.command()
@click.argument("repository")
@ref_option
@click.option("--tutorial", help="Only this tutorial.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@course_option
@json_option
def check(
    repository: str,
    ref: str | None,
    course: Path | None,
    tutorial: str | None,
    strict: bool,
    as_json: bool,
) -> None:
    """Find what is wrong in REPOSITORY: a Git URL, a path or "sample". Errors fail it.

    Without --ref, a folder is read as it is on disk.
    """
    source = source_of(repository, ref, course)
    with _as_authored(source) as (files, origin):
        findings = check_tree(files, source, tutorial, origin)
    errors = sum(finding.level == "error" for finding in findings)
    if as_json:
        print_json({"findings": [*map(asdict, findings)]})
    else:
        _print(findings)
        click.echo(f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}.")
    sys.exit(bool(findings if strict else errors))


@contextmanager
def _as_authored(source: Source) -> Iterator[tuple[Files, Source]]:
    """A folder's files as they are on disk, or else a commit's, and where they came from."""
    top = Path(source.url)
    if source.is_local and not (top / source.folder).is_dir() and not is_git(top):
        raise AchError(f"There is no folder {top / source.folder}. Give the repository's path.")
    if source.is_local and not (source.ref or (top / "HEAD").is_file()) and any(top.glob("[!.]*")):
        folder = WorkingCopy(top)
        yield lfs.Resolved(folder, folder.from_lfs), folder.origin
    else:
        with fetched(source) as mirror, mirror.tree(mirror.position().commit) as tree:
            yield lfs.resolved(mirror, tree), source


def _print(findings: list[Finding]) -> None:
    """Errors come last, where they stay on the screen."""
    broken = {finding.path for finding in findings if finding.level == "error"}
    for path, own in groupby(sorted(findings, key=lambda f: f.path in broken), lambda f: f.path):
        click.secho(printable(path), bold=True)
        for finding in own:
            level = click.style(f"{finding.level:<8}", fg=COLOURS[finding.level])
            click.echo(f"  {level}{printable(finding.message)} [{finding.code}]")


@click.command()
@click.argument("name", required=False)
@click.option(
    "--from",
    "existing",
    metavar="REPOSITORY",
    help=f"Write {COURSE_FILE} for a course that you have, from what the hub infers of it.",
)
@ref_option
@click.option(
    "--repo",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write in, which is made if need be. Default: this one, or with --from a "
    "path, that one.",
)
@click.option("--title", help="Default: made from NAME.")
def new(
    name: str | None, existing: str | None, ref: str | None, repo: Path | None, title: str | None
) -> None:
    """Start the tutorial NAME, with a lesson, its solution, a syllabus and an image.

    With --from, write the course file of a repository that you have instead.
    """
    if existing and not name:
        _write_course_file(existing, ref, repo, title)
        return
    if existing or ref or not name:
        raise click.UsageError("Give either a NAME, or --from REPOSITORY with an optional --ref.")
    repo = repo or Path()
    folder, where = create(repo, name, title), shlex.quote(str(repo))
    commit_first = "\nThe last two read commits, so commit it first." * (repo / ".git").exists()
    click.echo(
        f"Made {folder}. Next:\n\n"
        f"  ach-hub check {where}\n"
        f"  ach-hub validate {where} --tutorial {name} --backend local\n"
        f"  ach-hub up --repo {where} --backend local\n{commit_first}"
    )


def _write_course_file(address: str, ref: str | None, to: Path | None, title: str | None) -> None:
    source = source_of(address, ref)
    with _as_authored(source) as (files, _):
        course_draft.refuse_if_present(files, source.folder)
        contents = read_contents(files, source)
    problems = "\n".join(map(str, contents.problems))
    if not contents.is_plain:
        raise AchError(f"{source.url} is laid out like NVIDIA's, so it needs no course file.")
    if not contents.tutorials:
        raise AchError(f"No course could be read in {source.address}.", log=printable(problems))
    if problems:
        warn(problems)
    own = Path(source.url, source.folder)
    is_at_hand = source.is_local and own.is_dir() and not Path(source.url, "HEAD").is_file()
    tutorial = replace(contents.tutorials[0], title=title or contents.tutorials[0].title)
    file = course_draft.write(tutorial, to or (own if is_at_hand else Path()))
    if is_at_hand and file.parent.samefile(own):
        advice = "Edit it, and commit it."
    else:
        advice = "Commit it to the course's folder, or give it as the repository's `course`."
    click.echo(f"Wrote {file}, with {counted(len(tutorial.lessons), 'lesson')}. {advice}")
