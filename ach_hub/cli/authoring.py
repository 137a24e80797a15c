"""Commands for authors."""

import shlex
import sys
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

import click

from ..authoring.checks import check as check_tree
from ..authoring.finding import Finding
from ..authoring.skeleton import create
from ..base.errors import AchError
from ..base.messages import counted
from ..content import lfs
from ..content.source import is_git, read_source
from ..content.working_copy import WorkingCopy
from .content import fetched
from .options import ref_option
from .output import json_option, print_json, printable

COLOURS = {"error": "red", "warning": "yellow"}


@click.command()
@click.argument("repository")
@ref_option
@click.option("--tutorial", help="Only this tutorial.")
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@json_option
def check(
    repository: str, ref: str | None, tutorial: str | None, strict: bool, as_json: bool
) -> None:
    """Find what is wrong in REPOSITORY: a Git URL, a path or "sample". Errors fail it.

    Without --ref, a folder is read as it is on disk.
    """
    source = read_source(repository)
    top = Path(source.url)
    if source.is_local and not (top / source.folder).is_dir() and not is_git(top):
        raise AchError(f"There is no folder {top / source.folder}. Give the repository's path.")
    is_checked_out = not (top / "HEAD").is_file() and any(top.glob("[!.]*"))
    if source.is_local and ref is None and is_checked_out:
        folder = WorkingCopy(top)
        files = lfs.Resolved(folder, folder.from_lfs)
        findings = check_tree(files, source, tutorial, folder.origin)
    else:
        with fetched(repository, ref) as mirror, mirror.tree(mirror.position().commit) as tree:
            findings = check_tree(lfs.resolved(mirror, tree), source, tutorial, source)
    errors = sum(finding.level == "error" for finding in findings)
    if as_json:
        print_json({"findings": [*map(asdict, findings)]})
    else:
        _print(findings)
        click.echo(f"{counted(errors, 'error')}, {counted(len(findings) - errors, 'warning')}.")
    sys.exit(bool(findings if strict else errors))


def _print(findings: list[Finding]) -> None:
    """Errors come last, where they stay on the screen."""
    broken = {finding.path for finding in findings if finding.level == "error"}
    for path, own in groupby(sorted(findings, key=lambda f: f.path in broken), lambda f: f.path):
        click.secho(printable(path), bold=True)
        for finding in own:
            level = click.style(f"{finding.level:<8}", fg=COLOURS[finding.level])
            click.echo(f"  {level}{printable(finding.message)} [{finding.code}]")


@click.command()
@click.argument("name")
@click.option(
    "--repo",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    help="The repository's folder, which is made if need be. Default: this one.",
)
@click.option("--title", help="Default: made from NAME.")
def new(name: str, repo: Path, title: str | None) -> None:
    """Start the tutorial NAME, with a lesson, its solution, a syllabus and an image."""
    folder, where = create(repo, name, title), shlex.quote(str(repo))
    commit_first = "\nThe last two read commits, so commit it first." * (repo / ".git").exists()
    click.echo(
        f"Made {folder}. Next:\n\n"
        f"  ach-hub check {where}\n"
        f"  ach-hub validate {where} --tutorial {name} --backend local\n"
        f"  ach-hub up --repo {where} --backend local\n{commit_first}"
    )
