"""What can go wrong on the day. Each fault passes, or is repaired as a supervisor would."""

import contextlib
import os
import shutil
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

import docker
import psutil
import requests

from ..rigs.repository import LESSON, adding

FAULTS = []


@dataclass
class Day:
    hub: Any
    engine: Any
    repository: Any
    gpu_file: Path
    disk: Path
    random: Random
    newcomers: list = field(default_factory=list)  # who have yet to walk in
    present: list = field(default_factory=list)  # the newcomers who have

    def linger(self):
        time.sleep(self.random.uniform(1, 5))

    def processes(self, word):
        """Those outside containers, on the tests' network, whoever their parent is."""
        here, found = os.readlink("/proc/thread-self/ns/net"), []
        for each in psutil.process_iter(["cmdline"]):
            with contextlib.suppress(OSError):
                named = word in " ".join(each.info["cmdline"] or ())
                if named and os.readlink(f"/proc/{each.pid}/ns/net") == here:
                    found.append(each)
        return found

    def unanswered(self):
        """The connections that are still being made, and by which program."""
        command = ["ss", "--no-header", "--tcp", "--numeric", "--processes", "state", "syn-sent"]
        lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
        return [f"\n  connecting: {' '.join(line.split()[2:])}" for line in lines]

    def kill(self, word):
        for each in self.hub.descendants(word):
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()

    def to_a_server(self, act):
        servers = self.engine.client.api.containers(filters={"label": "ach-hub.seat"})
        if servers:
            chosen = self.random.choice(sorted(servers, key=lambda x: x["Labels"]["ach-hub.user"]))
            with contextlib.suppress(docker.errors.APIError):  # It went by itself.
                act(self.engine.client.containers.get(chosen["Id"]))


def fault(function):
    FAULTS.append(function)
    return function


@fault
def hub_killed(day):
    day.hub.kill()
    day.hub.start()


@fault
def service_killed(day):
    day.kill("ach_hub.service")


@fault
def proxy_killed(day):
    day.kill("configurable-http-proxy")


@fault
def coturn_killed(day):
    day.kill("turnserver")


@fault
def engine_restarted(day):
    with day.engine.stopped():
        day.linger()


@fault
def container_killed(day):
    day.to_a_server(lambda container: container.kill())


@fault
def container_removed(day):
    day.to_a_server(lambda container: container.remove(force=True))


@fault
def container_out_of_memory(day):
    # Many small ones, so that the kernel takes the server for the culprit.
    hog = "import time; held = b'x' * 40_000_000; time.sleep(8)"
    script = f'for i in $(seq 14); do python -c "{hog}" & done; wait'
    day.to_a_server(lambda container: container.exec_run(["sh", "-c", script], detach=True))
    day.linger()


@fault
def newcomer_walked_in(day):
    """It is no fault, but the next one may come just as they take a spare."""
    day.present.append(newcomer := day.newcomers.pop())
    newcomer.start()


@fault
def pull_stalled(day):
    with contextlib.suppress(requests.RequestException):
        day.hub.server("latecomer").ask_to_start(tutorial="waves", gpus=0)


@fault
def remote_down(day):
    away = day.repository.path.rename(day.repository.path.with_name("away"))
    day.linger()
    away.rename(day.repository.path)


@fault
def remote_force_pushed(day):
    (day.repository.path / LESSON).write_text(adding(f"print({day.random.random()})"))
    day.repository.git("commit", "-qa", "--amend", "--no-edit")


@fault
def disk_full(day):
    with open(ballast := day.disk / "ballast", "wb") as file:
        until = time.monotonic() + day.random.uniform(2, 6)
        while time.monotonic() < until:  # Whatever is freed is taken again.
            with contextlib.suppress(OSError):
                size = os.fstat(file.fileno()).st_size
                os.posix_fallocate(file.fileno(), size, shutil.disk_usage(day.disk).free or 1)
            time.sleep(0.05)
    ballast.unlink()


@fault
def gpu_lost(day):
    healthy = day.gpu_file.read_text()
    day.gpu_file.write_text(healthy.replace(" - ", " l ", 1))
    day.linger()
    day.gpu_file.write_text(healthy)
