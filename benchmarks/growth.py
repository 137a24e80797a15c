"""What the hub and its service cost with 100 learners who report progress, and with 1,000.

python -m benchmarks.growth
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

import click
import psutil

from tests.rigs.classes import Caller
from tests.rigs.hub import Hub

from .board import add_results, config, milliseconds, seat_learners
from .common import upstream_option

WATCH_SECONDS, REFRESH_SECONDS = 40, 2
CALM_SECONDS = 20


def cost(hub: Hub, admin: Caller) -> dict[str, float]:
    """CPU is in percent of a core, with no board open. Memory is the proportional set size."""
    (service,) = hub.descendants("ach_hub.service")
    parts = {"hub": psutil.Process(hub.process.pid), "service": service}
    for process in parts.values():
        process.cpu_percent()
    time.sleep(WATCH_SECONDS)
    figures = {f"{name}_cpu": process.cpu_percent() for name, process in parts.items()}
    waits, until = [], time.monotonic() + WATCH_SECONDS
    while time.monotonic() < until:
        waits.append(milliseconds(lambda: admin("GET", "/large/board")))
        time.sleep(REFRESH_SECONDS)
    figures |= {f"{name}_mib": x.memory_full_info().pss / 2**20 for name, x in parts.items()}
    return figures | {"board_ms": statistics.median(waits)}


def measure(hub: Hub, sizes: tuple[int, int]) -> list[dict[str, float]]:
    admin, figures = Caller(hub), []
    admin.create("large", tutorial="accelerated-python", hold_solutions=True)

    for size in sizes:
        roster = [f"learner-{n + 1:04}" for n in range(size)]
        admin("POST", "/large/roster", roster=roster)
        seat_learners(admin, roster)
        add_results(hub, admin("GET", "/large/board"))
        time.sleep(CALM_SECONDS)
        figures.append(cost(hub, admin))
        click.echo(f"{size} learners: {figures[-1]}", err=True)
    return figures


@click.command()
@upstream_option
@click.option("--sizes", nargs=2, default=(100, 1000), help="The two numbers of learners.")
def main(upstream: Path, sizes: tuple[int, int]) -> None:
    settings = f"{config(sizes[1])}c.Classes.memory_per_learner = 0.01"
    arguments = ("--repo", upstream, "--backend", "local")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Hub(Path(scratch), *arguments, config=settings) as hub,
    ):
        few, many = measure(hub, sizes)
    growth = {name: round(many[name] / few[name], 1) for name in few}
    click.echo(json.dumps({sizes[0]: few, sizes[1]: many, "growth": growth}, indent=1))
    sys.exit(max(growth.values()) > sizes[1] / sizes[0])


if __name__ == "__main__":
    main()
