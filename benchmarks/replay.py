"""Replays every real notebook edit in upstream's history onto a learner who has worked in it.

    python -m benchmarks.replay [--json]

The learner has run every cell, and added a line to the first TODO cell (or, with none, the first
code cell). All of a commit's notebooks are replayed together, so a moved one has rivals.
"""

import contextlib
import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import click
from git import Repo

from ach_hub.cli.output import print_json, print_table
from ach_hub.workspace.notes import HEADINGS
from tests.rigs.command import as_json
from tests.rigs.repository import Repository, git
from tests.rigs.workspace import run_all

from .common import COMMIT, nbgitpuller, upstream_option

ANSWER = "# the learner's answer"
FAILURES = ("unreadable", "work not there", "stale twin", "wrong cells")
Sync = Callable[[Repository, Path], object]
MERGERS: dict[str, Sync] = {
    "ach-hub": lambda course, workspace: as_json("sync", course, workspace),
    "nbgitpuller": lambda course, workspace: nbgitpuller(course.path, workspace),
}


def sources(data: bytes) -> list[str]:
    return ["".join(cell["source"]) for cell in json.loads(data)["cells"]]


def work_in(data: bytes) -> tuple[str, str] | None:
    """The notebook after the learner's work, and the cell that they answered, as it was."""
    notebook = json.loads(run_all(data))
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    if not code:
        return None
    cell = next((cell for cell in code if "TODO" in "".join(cell["source"])), code[0])
    task = "".join(cell["source"])
    cell["source"] = f"{task}\n{ANSWER}".splitlines(keepends=True)
    return json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False) + "\n", task


def judge(
    workspace: Path, old: str, new: str, task: str, had: list[str], wanted: list[str], twin: bool
) -> str:
    try:
        found = sources((workspace / new).read_bytes())
    except (OSError, ValueError):
        return "unreadable"
    if f"{task}\n{ANSWER}" not in found:
        return "work not there"
    if twin and (workspace / old).exists():
        return "stale twin"
    others = [text for text in found if ANSWER not in text and not text.startswith(HEADINGS)]
    # The answer stands in for one cell: its own, or, where that changed too, its successor.
    stand_ins = [i for i, text in enumerate(wanted) if text == task or task not in wanted]
    allowed = [wanted[:i] + wanted[i + 1 :] for i in stand_ins] + [wanted] * (task not in wanted)
    if others in allowed:
        return "holds"
    shown = all(any(text in each for each in found) for text in wanted)
    return "old code kept" if shown and {*others} <= {*had, *wanted} else "wrong cells"


def history(upstream: Path) -> Iterator[tuple[str, list[list[str]]]]:
    notebooks = ("--", "tutorials/*.ipynb")
    for commit in git(upstream, "log", "--first-parent", "--format=%H", COMMIT, *notebooks).split():
        lines = git(upstream, "diff", "-M", "--name-status", f"{commit}^", commit, *notebooks)
        yield commit, [line.split("\t") for line in lines.splitlines()]


def read(upstream: Path, commit: str, paths: list[str]) -> dict[str, bytes]:
    """Some clones lack their largest files."""
    files = {}
    with Repo(upstream) as repo:
        for path in paths:
            with contextlib.suppress(ValueError):
                files[path] = repo.git.get_object_data(f"{commit}:{path}")[3]
    return files


def replay(
    upstream: Path, commit: str, diff: list[list[str]]
) -> Iterator[tuple[str, str, str, bool]]:
    before = read(upstream, f"{commit}^", [row[1] for row in diff if row[0] != "A"])
    after = read(upstream, commit, [row[-1] for row in diff if row[0] != "D"])
    edits = []
    for status, *paths in diff:
        old, new = paths[0], paths[-1]
        try:
            if status[0] in "MR" and (work := work_in(before[old])):
                edits.append((old, new, *work, sources(after[new])))
        except (KeyError, ValueError):
            click.echo(f"Left out, as missing or broken upstream: {commit[:8]} {new}", err=True)
    for name, sync in MERGERS.items() if edits else ():
        with tempfile.TemporaryDirectory() as folder:
            course, workspace = Repository(Path(folder, "course"), before), Path(folder, "work")
            sync(course, workspace)
            for old, _, worked, _, _ in edits:
                (workspace / old).write_text(worked)
            course.commit(dict.fromkeys(before) | after)
            try:
                sync(course, workspace)
            except subprocess.CalledProcessError:
                click.echo(f"{name} failed at {commit[:8]}", err=True)
            for old, new, _, task, wanted in edits:
                had = sources(before[old])
                verdict = judge(workspace, old, new, task, had, wanted, twin=old not in after)
                yield name, f"{commit[:8]} {new}", verdict, "TODO" in task


@click.command(help=__doc__)
@upstream_option
@click.option("--json", "as_json", is_flag=True)
def main(upstream: Path, as_json: bool) -> None:
    results = [
        each for commit, diff in history(upstream) for each in replay(upstream, commit, diff)
    ]
    counts = {
        f"{merger}, {group}": Counter(
            v for m, _, v, todo in results if m == merger and todo >= only
        )
        for group, only in (("every edit", False), ("with a TODO cell", True))
        for merger in MERGERS
    }
    failures = [f"{where}: {v}" for m, where, v, _ in results if m == "ach-hub" and v in FAILURES]
    if as_json:
        print_json({"counts": counts, "failures": failures})
    else:
        verdicts = ["holds", "old code kept", *FAILURES]
        rows = [[name, c.total(), *(c[v] for v in verdicts)] for name, c in counts.items()]
        print_table(["", "edits", *verdicts], rows)
        click.echo("\n".join(failures))
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
