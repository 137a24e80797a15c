"""A first start on the tests' Slurm cluster, beside batchspawner with nbgitpuller.

It needs what `scripts/test -m slurm` needs.

python -m benchmarks.slurm [--json]
"""

import contextlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import click

from ach_hub.cli.output import print_table
from tests.rigs import images
from tests.rigs.engine import Engine, exclusive_use
from tests.rigs.git_server import git_daemon
from tests.rigs.needs import program
from tests.rigs.supercomputer import ADDRESSES, SHARED, Supercomputer, apptainer, convert
from tests.rigs.tools import CACHE

from .common import upstream_option
from .stacks import PEER_IMAGE, Ours, Peer, Stack, build_peer_image
from .visitor import Visitor

TARGET, REPEATS = 0.6, 5
ACCOUNT, BEGAN = "ada", SHARED / "began"
NOTE_START = f'[ -z "$SLURM_JOB_ID" ] || date +%s.%N >{BEGAN}'
SERVER = "python -m batchspawner.singleuser jupyterhub-singleuser"


class Batchspawner(Peer):
    def __init__(self, name: str, command: str) -> None:
        self.name = name
        script = f"#!/bin/bash\n#SBATCH --output=/dev/null\n{NOTE_START}\ncd\n"
        script += f"GIT_LFS_SKIP_SMUDGE=1 {command}\n"  # The Git server has no LFS.
        self.spawner = {
            "JupyterHub.spawner_class": "batchspawner.SlurmSpawner",
            "SlurmSpawner.batch_script": script,
        }

    def newcomer(self, number: int) -> str:
        """It needs a Unix account for each learner, so one account starts afresh each time."""
        for each in (SHARED / "home" / ACCOUNT).iterdir():
            shutil.rmtree(each) if each.is_dir() else each.unlink()
        return ACCOUNT


class OursOnSlurm(Ours):
    backend = "slurm"

    def __init__(self, site: Supercomputer) -> None:
        self.config = (
            f"{site.hub_config}c.SlurmHost.prologue += {f'; {NOTE_START}'!r}\n"
            "del c.SlurmHost['poll_seconds']\n"
        )

    def newcomer(self, number: int) -> str:
        return f"guest{number}"


def start(stack: Stack, name: str) -> dict[str, float]:
    """Seconds to the first cell's result."""
    from_click = stack.arrive(Visitor(stack.url, name))
    return {"from_click": from_click, "once_running": time.time() - float(BEGAN.read_text())}


@contextlib.contextmanager
def counting_files(counts: dict[str, float]) -> Iterator[None]:
    """Count what is done on the shared file system, by anyone but Slurm's daemons."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [program("fatrace"), "--current-mount", f"--output={scratch}/events"]
        with subprocess.Popen(command, cwd=SHARED) as tracer:
            time.sleep(1)
            yield
            time.sleep(1)
            tracer.terminate()
        lines = Path(scratch, "events").read_text(errors="replace").splitlines()
    events = [x.partition("): ")[2].split(None, 1) for x in lines if "/ach-slurm-" not in x]
    opened = [each[-1] for each in events if "O" in each[0]]
    programs = [path for path in opened if any(x in path for x in ("/venv/", f"{SHARED}/ach/"))]
    counts |= {"opens": len(opened), "opens_of_programs": len(programs), "operations": len(events)}


def peer_image() -> Path:
    """One file for all stacks. ach-hub brings its own runtime to it, as to any image."""
    with exclusive_use():
        images.build_stale(set())
        with Engine(building=True) as builder:
            build_peer_image(builder.client, "batchspawner")
            file = CACHE / "sif" / f"peer-{builder.client.images.get(PEER_IMAGE).short_id[7:]}.sif"
        if not file.exists():
            convert(PEER_IMAGE, file)
    return file


def measure(upstream: Path) -> dict[str, dict[str, float]]:
    built, run = peer_image(), f"{apptainer()}/apptainer exec"
    with contextlib.ExitStack() as rigs:
        site = rigs.enter_context(Supercomputer({images.CPU: str(SHARED / "ach/peer.sif")}))
        os.environ["PATH"] += f":{site.programs}"
        image = shutil.copy(built, SHARED / "ach/peer.sif")
        BEGAN.touch()
        BEGAN.chmod(0o666)
        copy = ["--userns", "--bind", str(SHARED), image, "cp", "-a", "/opt/venv", SHARED]
        subprocess.run([*run.split(), *copy], check=True)
        contained = f"PATH=$PATH:{site.programs} {run} {image} {SERVER}"
        stacks = [
            Batchspawner("batchspawner, in Apptainer", contained),
            Batchspawner("batchspawner, no container", f"PATH={SHARED}/venv/bin:$PATH {SERVER}"),
            OursOnSlurm(site),
        ]
        url = rigs.enter_context(git_daemon(upstream, ADDRESSES["login"]))
        times: dict[str, list[dict[str, float]]] = {stack.name: [] for stack in stacks}
        for stack in stacks:
            folder = Path(rigs.enter_context(tempfile.TemporaryDirectory()))
            rigs.enter_context(stack.running(folder, url, ADDRESSES["login"]))
        for number in range(1 + REPEATS):  # The first has the hub's one-time work in it.
            for stack in stacks:
                times[stack.name].append(start(stack, stack.newcomer(number)))
                stack.stop_all()
        figures = {
            name: {key: statistics.median(x[key] for x in runs[1:]) for key in runs[0]}
            for name, runs in times.items()
        }
        for stack in stacks:
            name = stack.newcomer(1 + REPEATS)
            with counting_files(figures[stack.name]):
                start(stack, name)
            stack.stop_all()
    return figures


@click.command()
@upstream_option
@click.option("--json", "as_json", is_flag=True)
def main(upstream: Path, as_json: bool) -> None:
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):  # hubs' logs
        figures = measure(upstream)
    ours = figures[Ours.name]
    peers = {name: each for name, each in figures.items() if each is not ours}
    ratios = {name: ours["once_running"] / each["once_running"] for name, each in peers.items()}
    if as_json:
        click.echo(json.dumps({"figures": figures, "ratios": ratios}, indent=1))
    else:
        rows = ([name, *(f"{x:.4g}" for x in each.values())] for name, each in figures.items())
        print_table(["", *ours], rows)
        for name, ratio in ratios.items():
            click.echo(f"Once the job runs, {ratio:.2f} of the time of {name}. At most: {TARGET}.")
    sys.exit(max(ratios.values()) > TARGET)


if __name__ == "__main__":
    main()
