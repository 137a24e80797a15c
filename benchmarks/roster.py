"""What a large roster costs the hub, beside making its users and group by JupyterHub's bulk API.

python -m benchmarks.roster
"""

import contextlib
import json
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path

import click
import psutil

from tests.rigs.classes import OWN_LOGINS, Caller
from tests.rigs.hub import Hub

AIMS = {"first": 1.5, "again": 0.1, "second_class": 0.5}


def measure(hub: Hub, work: Callable[[], object]) -> dict[str, float]:
    """The hub's CPU time, and the longest that another request waits meanwhile."""
    process, waits = psutil.Process(hub.process.pid), [0.0]
    before = sum(process.cpu_times()[:2])
    with ThreadPoolExecutor() as pool:
        working = pool.submit(work)
        while wait([working], timeout=0.25).not_done:
            began = time.monotonic()
            hub.request("GET", "hub/health")
            waits.append(time.monotonic() - began)
        working.result()
    return {"cpu_s": sum(process.cpu_times()[:2]) - before, "longest_wait_s": max(waits)}


def in_bulk(hub: Hub, names: list[str]) -> None:
    hub.request("POST", "hub/api/users", json={"usernames": names}).raise_for_status()
    hub.request("POST", "hub/api/groups/peer", json={"users": names}).raise_for_status()


@click.command()
@click.option("--learners", default=1000)
def main(learners: int) -> None:
    names, figures = [f"Learner{n}" for n in range(learners)], {}
    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.redirect_stdout(None),  # The rig prints the hub's log.
        Hub(Path(scratch), "--backend", "local", config=OWN_LOGINS) as hub,
    ):
        admin = Caller(hub)
        tutorial = admin.request("GET", "api/tutorials").json()["tutorials"][0]["name"]
        for name in ("a", "b"):
            admin.create(name, tutorial=tutorial, gpus=0)
        figures["peer"] = measure(hub, partial(in_bulk, hub, [f"peer-{x}" for x in names]))
        for case, name in zip(AIMS, "aab", strict=True):
            found = measure(hub, partial(admin, "POST", f"/{name}/roster", roster="\n".join(names)))
            figures[case] = found | {"ratio": found["cpu_s"] / figures["peer"]["cpu_s"]}
    shown = {case: {k: round(v, 2) for k, v in found.items()} for case, found in figures.items()}
    click.echo(json.dumps(shown, indent=1))
    sys.exit(any(figures[case]["ratio"] > aim for case, aim in AIMS.items()))


if __name__ == "__main__":
    main()
