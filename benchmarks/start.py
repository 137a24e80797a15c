"""From a learner's click to their first cell, beside JupyterHub, DockerSpawner and nbgitpuller.

It needs what the Docker tests need.

python -m benchmarks.start [--json]
"""

import contextlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import docker
import psutil

from ach_hub.backends.docker.engine import Engine as Client
from ach_hub.backends.docker.networks import host_address
from ach_hub.backends.labels import GUARD_LABEL
from ach_hub.cli.output import print_table
from ach_hub.hub.proxy import proxy_command
from tests.rigs import images
from tests.rigs.engine import Engine, exclusive_use
from tests.rigs.git_server import git_daemon

from .common import upstream_option
from .cores import cores_used
from .in_browser import visit
from .stacks import Ours, Peer, Stack, TunedPeer, build_peer_image, build_tuned_image
from .visitor import Visitor

TARGETS = {
    "walk_in": 0.1,
    "walk_in_burst": 0.15,
    "browser": 0.35,
    "cold": 0.5,
    "returning": 0.5,
    "prepared": 0.5,
    "burst_p50": 0.4,
    "burst_last": 0.65,
    "browser_cold": 0.65,
    "memory": 0.7,
    "disk": 0.3,
    "tuned_cold": 0.7,
}
# A peer has no spare seats, so these figures of ours stand beside its usual ones.
PEERS_KEYS = {
    "walk_in_burst": "burst_last",
    "walk_in_burst_p50": "burst_p50",
    "browser_cold": "browser",
    "browser_syllabus": "browser",
}
PARTS = ("single", "prepared", "walk_in", "browser", "burst", "walk_in_burst", "crowd", "floors")
REPEATS, FEWER_REPEATS, BURST, CROWD = 5, 3, 20, 100
API_P95_MS = 250
GROWTH = 1.2  # Like runs on a small machine differ by as much.
SETTLE_SECONDS, REST_SECONDS = 4, 60
FLOORS = """
import json, subprocess, sys, time, urllib.request
from jupyter_client.manager import start_new_kernel
began = time.monotonic()
manager, client = start_new_kernel()
client.execute_interactive("1 + 1", output_hook=lambda message: None)
kernel = time.monotonic() - began
manager.shutdown_kernel(now=True)
began = time.monotonic()
server = subprocess.Popen([sys.executable, "-m", "jupyterlab", "--no-browser", "--ip=127.0.0.1"])
while True:
    try:
        urllib.request.urlopen("http://127.0.0.1:8888/api")
        break
    except OSError:
        time.sleep(0.02)
print(json.dumps([time.monotonic() - began, kernel]))
server.kill()
"""

Figures = dict[str, float]


class Run:
    """One stack's part. Each generator yields after a start, so that stacks can take turns."""

    def __init__(self, stack: Stack, engine: docker.DockerClient) -> None:
        self.stack, self.engine, self.failures = stack, engine, 0
        self.figures: Figures = {}
        self.steps: dict[str, Figures] = {}
        self.at_rest: Figures = {}
        # The hub's one-time work, and the page cache, are no learner's cost.
        stack.arrive(Visitor(stack.url, "first"))
        stack.stop_all()

    def single(self) -> Iterator[None]:
        before = self._disk()
        yield from self._one_by_one("cold", "single")
        time.sleep(SETTLE_SECONDS)
        self.figures |= {"memory": self._memory(), "disk": (self._disk() - before) / REPEATS}
        yield
        self.stack.stop_all()
        yield from self._one_by_one("returning", "single")

    def prepared(self) -> Iterator[None]:
        link = self.stack.prepare([f"ahead{n}" for n in range(REPEATS)])
        time.sleep(SETTLE_SECONDS)
        yield
        yield from self._one_by_one("prepared", "ahead", link)

    def walk_in(self) -> Iterator[None]:
        with self.stack.open_door("walk-in", REPEATS) as link:
            if link:
                self.figures["spare_memory"] = self._memory()
            yield
            yield from self._one_by_one("walk_in", "walker", link)

    def walk_in_burst(self) -> Iterator[None]:
        with self.stack.open_door("walk-in-burst", BURST) as link:
            if link:  # Otherwise it would be `burst` again.
                meanwhile = cores_used(self.steps.setdefault("walk_in_burst, % of a core", {}))
                times = [took for _, took in self._at_once("walkers", BURST, meanwhile, link)]
                self.figures["walk_in_burst"] = max(times)
                self.figures["walk_in_burst_p50"] = statistics.median(times)
        yield

    def browser(self) -> Iterator[None]:
        with self.stack.open_door("browser", 2 * REPEATS + FEWER_REPEATS) as door:
            link = f"{door}?lesson={self.stack.lesson}" if door else self.stack.lesson_link()
            yield
            yield from self._in_chromium("browser", REPEATS, link)
            yield from self._in_chromium("browser_wifi", FEWER_REPEATS, link, on_wifi=True)
            if door:
                yield from self._in_chromium("browser_syllabus", REPEATS, door, by_syllabus=True)
            else:  # What is left if a server takes no time at all.
                running = f"{self.stack.url}hub/user-redirect/lab/tree/{self.stack.lesson}"
                names = (f"browser{n}" for n in range(FEWER_REPEATS))
                visits = (visit(self.stack.url, name, running, False) for name in names)
                self.figures["browser_floor"] = statistics.median(x.seconds for x in visits)
        if door:
            yield from self._in_chromium("browser_cold", REPEATS, self.stack.lesson_link())

    def _in_chromium(
        self, key: str, count: int, link: str, by_syllabus: bool = False, on_wifi: bool = False
    ) -> Iterator[None]:
        visits = []
        for n in range(count):
            visits.append(visit(self.stack.url, f"{key}{n}", link, by_syllabus, on_wifi))
            yield
        middle = sorted(visits, key=lambda each: each.seconds)[count // 2]
        self.figures[key] = middle.seconds
        if key == "browser":
            self.figures |= {"browser_requests": middle.requests, "browser_mb": middle.megabytes}

    def burst(self) -> Iterator[None]:
        times = [seconds for _, seconds in self._at_once("burst", BURST)]
        self.figures |= {"burst_p50": statistics.median(times), "burst_last": max(times)}
        self.stack.stop_all()
        yield

    def crowd(self) -> Iterator[None]:
        if not isinstance(self.stack, Ours):
            return
        waits: list[float] = []
        arrivals = self._at_once("crowd", CROWD, self._asking_the_hub(waits))
        ends = sorted(visitor.marks["cell"] for visitor, _ in arrivals)
        quarter = len(ends) // 4
        self.figures |= {
            "crowd_last": max(seconds for _, seconds in arrivals),
            "crowd_saw_a_place": sum(visitor.saw_a_place for visitor, _ in arrivals),
            "crowd_api_p95_ms": 1000 * statistics.quantiles(waits, n=20)[-1],
            "crowd_api_worst_ms": 1000 * max(waits),
            # Seconds between arrivals: what a start costs the machine.
            "crowd_pace_first_quarter": (ends[quarter] - ends[0]) / quarter,
            "crowd_pace_last_quarter": (ends[-1] - ends[-1 - quarter]) / quarter,
        }
        time.sleep(SETTLE_SECONDS)
        with cores_used(self.at_rest):
            time.sleep(REST_SECONDS)
        yield from self._one_by_one("cold_beside_the_crowd", "late")
        self.stack.stop_all()
        yield from self._one_by_one("cold_after_the_crowd", "later")

    def _one_by_one(self, key: str, prefix: str, link: str | None = None) -> Iterator[None]:
        visitors, times = [Visitor(self.stack.url, f"{prefix}{n}") for n in range(REPEATS)], []
        before = self.stack.phases()
        for visitor in visitors:
            times.append(self.stack.arrive(visitor, link))
            time.sleep(0.5)
            yield
        self.figures[key] = statistics.median(times)
        marks = visitors[times.index(self.figures[key])].marks
        self.steps[key] = {step: round(at - marks["click"], 2) for step, at in marks.items()}
        for phase, seconds in self.stack.phases().items():
            self.steps[key][f"mean {phase} phase"] = round((seconds - before[phase]) / REPEATS, 2)

    def _at_once(
        self,
        prefix: str,
        count: int,
        meanwhile: contextlib.AbstractContextManager | None = None,
        link: str | None = None,
    ) -> list[tuple[Visitor, float]]:
        def arrive(visitor: Visitor) -> tuple[Visitor, float] | None:
            try:
                return visitor, self.stack.arrive(visitor, link)
            except Exception as error:
                click.echo(f"{self.stack.name}: {visitor.name} failed: {error}", err=True)
                return None

        visitors = [Visitor(self.stack.url, f"{prefix}{n}") for n in range(count)]
        with meanwhile or contextlib.nullcontext(), ThreadPoolExecutor(count) as threads:
            arrivals = [each for each in threads.map(arrive, visitors) if each]
        self.failures += count - len(arrivals)
        return arrivals

    @contextlib.contextmanager
    def _asking_the_hub(self, waits: list[float]) -> Iterator[None]:
        """By the clock: waiting for each answer would leave the slow spells under-counted."""

        def ask() -> None:
            began = time.monotonic()
            try:
                self.stack.api("GET", "users/first", token).raise_for_status()
            finally:
                waits.append(time.monotonic() - began)

        def keep_asking() -> None:
            asked = []
            while not done.wait(0.5):
                asked.append(threads.submit(ask))
            self.failures += sum(each.exception() is not None for each in asked)

        # A user's own. JupyterHub hashes one from its config 16,384 times at each request.
        token = self.stack.api("POST", "users/first/tokens").json()["token"]
        done = threading.Event()
        with ThreadPoolExecutor(100) as threads:
            asking = threads.submit(keep_asking)
            try:
                yield
            finally:
                done.set()
            asking.result()

    def _memory(self) -> float:
        """MiB for each running learner, who has one kernel."""
        tops = [psutil.Process(c.attrs["State"]["Pid"]) for c in self._containers()]
        everyone = [process for top in tops for process in (top, *top.children(recursive=True))]
        return sum(process.memory_full_info().pss for process in everyone) / len(tops) / 2**20

    def _disk(self) -> float:
        """MiB in all volumes, and in containers' own layers."""
        folders = [v.attrs["Mountpoint"] for v in self.engine.volumes.list() if self._owns(v.name)]
        used = subprocess.run(["du", "-sck", *folders], capture_output=True, text=True, check=True)
        listed = self.engine.api.containers(size=True)
        layers = sum(c.get("SizeRw", 0) for c in listed if self._owns(c["Names"][0].lstrip("/")))
        return int(used.stdout.split()[-2]) / 1024 + layers / 2**20

    def _containers(self) -> list:
        running = self.engine.containers.list()
        return [x for x in running if self._owns(x.name) and GUARD_LABEL not in x.labels]

    def _owns(self, name: str) -> bool:
        return name.startswith(f"{self.stack.prefix}-")


def floors(engine: docker.DockerClient) -> Figures:
    """What the base image takes with no hub at all."""
    runs = []
    for _ in range(FEWER_REPEATS):
        began = time.monotonic()
        container = engine.containers.run(images.CPU, ["sleep", "99"], detach=True)
        started = time.monotonic() - began
        command, env = ["python", "-c", FLOORS], {"HOME": "/tmp"}
        runs.append(
            [
                started,
                *json.loads(container.exec_run(command, stderr=False, environment=env).output),
            ]
        )
        container.remove(force=True)
    medians = map(statistics.median, zip(*runs, strict=True))
    return dict(zip(("container", "server", "kernel"), medians, strict=True))


def measure(upstream: Path, parts: tuple[str, ...], stacks: list[Stack]) -> dict:
    proxy_command()  # It may need the network, which the engine's namespace lacks.
    with contextlib.ExitStack() as rigs:
        rigs.enter_context(exclusive_use())
        images.build_stale(set())
        with Engine(building=True) as builder:
            build_peer_image(builder.client)
            build_tuned_image(builder.client)
        engine = rigs.enter_context(Engine())
        rigs.enter_context(engine.network())
        os.environ["DOCKER_HOST"] = Engine.url
        gateway, runs = host_address(Client()), []
        url = rigs.enter_context(git_daemon(upstream, gateway))
        for stack in stacks:
            folder = Path(rigs.enter_context(tempfile.TemporaryDirectory()))
            runs.append(Run(rigs.enter_context(stack.running(folder, url, gateway)), engine.client))
        for part in (part for part in parts if part != "floors"):
            # Start by start, so that a slow spell of the machine falls on all.
            for _ in itertools.zip_longest(*(getattr(run, part)() for run in runs)):
                pass
            for run in runs:
                run.stack.stop_all()
                click.echo(f"{run.stack.name}, after {part}: {run.figures}", err=True)
        return {
            "failures": runs[-1].failures,
            "peer_failures": sum(run.failures for run in runs[:-1]),
            "figures": {run.stack.name: run.figures for run in runs},
            "steps": {run.stack.name: run.steps for run in runs},
            "crowd_at_rest": runs[-1].at_rest,
            "floors": floors(engine.client) if "floors" in parts else {},
        }


def report(result: dict) -> None:
    figures = result["figures"]
    ours, ratios = figures[Ours.name], result["ratios"]

    def row(key: str) -> Iterator[str]:
        yield from (key, f"{ours[key]:.2f}")
        for stack, name in ((Peer, key), (TunedPeer, f"tuned_{key}")):
            target = f" (at most {TARGETS[name]})" if name in TARGETS else ""
            yield f"{figures[stack.name][key]:.2f}" if name in ratios else ""
            yield f"{ratios[name]:.2f}{target}" if name in ratios else ""

    print_table(["Seconds, or MiB", "ach-hub", "Peer", "Ratio", "Tuned", "Ratio"], map(row, ours))
    click.echo(f"Failures: {result['failures']}, and the peers' {result['peer_failures']}.")
    for kind, share in result["crowd_at_rest"].items():
        click.echo(f"The crowd at rest, {kind}: {share}% of a core")
    for name, seconds in result["floors"].items():
        click.echo(f"Floor, {name}: {seconds:.2f} s")


@click.command()
@upstream_option
@click.option("--json", "as_json", is_flag=True)
@click.option("--part", "parts", multiple=True, type=click.Choice(PARTS), default=PARTS)
@click.option("--alone", is_flag=True, help="Leave the peers out.")
def main(upstream: Path, as_json: bool, parts: tuple[str, ...], alone: bool) -> None:
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):  # hubs' logs
        result = measure(upstream, parts, [Ours()] if alone else [Peer(), TunedPeer(), Ours()])
    ours, result["ratios"] = result["figures"][Ours.name], {}
    for prefix, stack in (("", Peer), ("tuned_", TunedPeer)):
        peer = result["figures"].get(stack.name, {})
        peer |= {key: peer[usual] for key, usual in PEERS_KEYS.items() if usual in peer}
        result["ratios"] |= {prefix + key: ours[key] / peer[key] for key in ours if key in peer}
    if as_json:
        click.echo(json.dumps(result, indent=1))
    else:
        report(result)
    missed = any(result["ratios"].get(key, 0) > target for key, target in TARGETS.items())
    if "crowd" in parts:
        growth = ours["cold_beside_the_crowd"] / ours["cold_after_the_crowd"]
        missed |= ours["crowd_api_p95_ms"] > API_P95_MS or growth > GROWTH
        missed |= not ours["crowd_saw_a_place"]
    sys.exit(missed or result["failures"] > 0)


if __name__ == "__main__":
    main()
