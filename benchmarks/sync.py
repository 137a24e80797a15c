"""Times syncs of one real tutorial as a server makes them, beside nbgitpuller's.

    python -m benchmarks.sync [--json]

Ours go through a running hub, and include its look at the remote. Both read the remote from disk.
"""

import contextlib
import io
import itertools
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import click

from ach_hub.cli.output import print_json, print_table
from ach_hub.server.hub import Hub as Service
from ach_hub.server.session import Session
from tests.rigs.hub import Hub
from tests.rigs.repository import Repository, git

from .common import COMMIT, nbgitpuller, upstream_option

TUTORIAL = "accelerated-python"
ROUNDS = 9
TARGETS = {
    "first": 0.5,
    "nothing_to_do": 0.5,
    "disk": 0.3,
    "first_x10": 10,
    "nothing_to_do_x10": 10,
}
Sync = Callable[[Path], object]


def our_sync(hub: Hub, user: str, tutorial: str) -> Sync:
    server = hub.server(user).start(tutorial=tutorial)
    service = Service(*server.shell("echo $ACH_SERVICE_URL $JUPYTERHUB_API_TOKEN").split())
    seat = service.ask("GET", "seat")
    return lambda workspace: Session(service, workspace, seat, {}).update()


def measure(syncs: dict[str, Sync], folder: Path) -> dict[str, dict[str, float]]:
    """Medians. The contestants take turns, so that a busy moment costs them alike."""
    runs: dict[str, list[list[float]]] = {name: [] for name in syncs}
    for number, (name, sync) in itertools.product(range(ROUNDS), syncs.items()):
        workspace, figures = folder / f"{name}-{number}", []
        for _ in ("first", "nothing to do"):
            began = time.perf_counter()
            sync(workspace)
            figures.append((time.perf_counter() - began) * 1000)
        kibibytes = int(subprocess.check_output(["du", "-sk", workspace]).split()[0])
        runs[name].append([*figures, kibibytes / 1024])
    return {
        name: dict(zip(TARGETS, map(statistics.median, zip(*rows, strict=True)), strict=False))
        for name, rows in runs.items()
    }


def tenfold(upstream: Path, path: Path) -> Repository:
    """A repository whose tutorial `ten` has each of a workspace's files ten times, all distinct."""
    root = upstream / "tutorials" / TUTORIAL
    shown = [*upstream.glob("*.*"), *upstream.glob("brev/**/*"), *root.rglob("*")]
    files = {
        f"tutorials/ten/{copy}/{file.relative_to(upstream)}": file.read_bytes() + b" " * copy
        for copy, file in itertools.product(range(10), shown)
        if file.is_file() and "slides" not in file.parts
    }
    kept = ["brev/docker-compose.yml", "notebooks/libraries/22__cuml.ipynb"]
    return Repository(path, files | {f"tutorials/ten/{n}": (root / n).read_bytes() for n in kept})


@click.command(help=__doc__)
@upstream_option
@click.option("--json", "as_json", is_flag=True)
def main(upstream: Path, as_json: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        real = Repository(folder / "real")
        real.git("fetch", "-q", "--depth=1", upstream, COMMIT)
        git(
            real.path,
            "-c",
            "filter.lfs.process=git-lfs filter-process --skip",
            "reset",
            "--hard",
            COMMIT,
        )
        urls = [real.path.as_uri(), tenfold(real.path, folder / "big").path.as_uri()]
        config = f"c.Catalog.repositories = {urls}"
        with (
            contextlib.redirect_stdout(io.StringIO()),
            Hub(folder / "hub", "--backend", "local", config=config) as hub,
        ):
            syncs = {
                "ach-hub": our_sync(hub, "ada", TUTORIAL),
                "nbgitpuller": lambda workspace: nbgitpuller(real.path, workspace),
                "ach-hub, 10x files": our_sync(hub, "bo", "ten"),
            }
            figures = measure(syncs, folder)
    ours, peer, big = figures.values()
    ratios = {key: ours[key] / peer[key] for key in ours}
    ratios |= {f"{key}_x10": big[key] / ours[key] for key in ("first", "nothing_to_do")}
    if as_json:
        print_json({"figures": figures, "ratios": ratios})
    else:
        rows = [
            [name, *(f"{value:.1f}" for value in row.values())] for name, row in figures.items()
        ]
        print_table(["", "first (ms)", "nothing to do (ms)", "disk (MiB)"], rows)
        print_table(
            ["", "ratio", "at most"], [[k, f"{v:.2f}", TARGETS[k]] for k, v in ratios.items()]
        )
    raise SystemExit(any(ratios[key] > most for key, most in TARGETS.items()))


if __name__ == "__main__":
    main()
