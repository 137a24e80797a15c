"""What a learner costs on the tests' cluster of two nodes. The peer is a bare pod of the image.

python -m benchmarks.cluster
"""

import contextlib
import os
import statistics
import tempfile
import time
from pathlib import Path

import click
import psutil

from ach_hub.backends.kubernetes import pods
from ach_hub.cli.output import print_table
from ach_hub.hub.proxy import proxy_command
from tests.rigs import images
from tests.rigs.cluster import Cluster, Namespace, push
from tests.rigs.engine import exclusive_use
from tests.rigs.hub import Hub
from tests.rigs.needs import eventually

from .common import upstream_option
from .stacks import TUTORIAL

LEARNERS, IDLE_SECONDS = 12, 30


def hubs_use(hub: Hub) -> tuple[float, float]:
    """Seconds of CPU so far, and MiB now: of the hub, its proxy and its services."""
    top = psutil.Process(hub.process.pid)
    everyone = [top, *top.children(recursive=True)]
    seconds = sum(sum(process.cpu_times()[:4]) for process in everyone)
    return seconds, sum(process.memory_full_info().pss for process in everyone) / 2**20


def idle_share(hub: Hub) -> float:
    before = hubs_use(hub)[0]
    time.sleep(IDLE_SECONDS)
    return (hubs_use(hub)[0] - before) / IDLE_SECONDS


def bare_pod(namespace: Namespace, number: int) -> float:
    pod = pods.helper(f"bare{number}", {"bare": ""}, {"image": images.CPU, "command": ["true"]}, {})
    pod["metadata"]["namespace"] = namespace.name
    began = time.monotonic()
    namespace.cluster.apply(pod | {"apiVersion": "v1", "kind": "Pod"})
    eventually(
        lambda: all(x["status"]["phase"] != "Pending" for x in namespace.get("pods", "bare"))
    )
    return time.monotonic() - began


def first_cell(hub: Hub, name: str) -> float:
    began = time.monotonic()
    assert hub.server(name).start(tutorial=TUTORIAL, gpus=0).execute("print(1)") == "1"
    return time.monotonic() - began


def measure(hub: Hub, namespace: Namespace) -> list[list[str]]:
    namespace.cluster.add_volumes(2 * LEARNERS + 2)
    first_cell(hub, "first")  # The hub's one-time work is no learner's cost.
    floor = statistics.median(bare_pod(namespace, number) for number in range(5))
    at_rest, (seconds, memory), began = idle_share(hub), hubs_use(hub), time.monotonic()
    start = statistics.median(first_cell(hub, f"learner{n}") for n in range(LEARNERS))
    after, grown = hubs_use(hub)
    seconds = after - seconds - at_rest * (time.monotonic() - began)
    return [
        ["A first start, to the first cell", f"{start:.1f} s"],
        ["A bare pod", f"{floor:.1f} s; the start takes {start / floor:.1f} times that"],
        ["The hub's CPU for a start", f"{seconds / LEARNERS:.2f} s"],
        ["The hub at rest", f"{at_rest:.1%} of a core, {memory:.0f} MiB"],
        [f"With {LEARNERS} more servers", f"{idle_share(hub):.1%} of a core, {grown:.0f} MiB"],
    ]


@click.command()
@upstream_option
def main(upstream: Path) -> None:
    proxy_command()  # It may need the network, which the cluster's namespace lacks.
    with contextlib.ExitStack() as rigs:
        nowhere = rigs.enter_context(open(os.devnull, "w"))
        rigs.enter_context(contextlib.redirect_stdout(nowhere))  # the hub's log
        rigs.enter_context(exclusive_use())
        images.build_stale(set())
        push([images.CPU])
        cluster = rigs.enter_context(Cluster())
        rigs.enter_context(cluster.network())
        namespace = Namespace(cluster, "restricted")
        env, config = namespace.outside_hub()
        config += f"""c.Spawner.poll_interval = 5
c.Catalog.overrides = { ({TUTORIAL: {"image": images.CPU}}) }"""
        folder = Path(rigs.enter_context(tempfile.TemporaryDirectory()))
        hub = Hub(folder, "--repo", upstream, "--backend", "kubernetes", config=config, env=env)
        rows = measure(rigs.enter_context(hub), namespace)
    print_table(["", "Measured"], rows)


if __name__ == "__main__":
    main()
