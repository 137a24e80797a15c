"""The stacks that `start` compares, behind one interface."""

import contextlib
import os
import re
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path
from urllib.parse import urlencode

import docker
import requests

from ach_hub.base.ports import free_port
from ach_hub.classroom.classroom import Classroom
from ach_hub.hub.proxy import proxy_command
from tests.rigs import images
from tests.rigs.classes import Caller
from tests.rigs.hub import Hub
from tests.rigs.needs import eventually

from .visitor import Visitor

TUTORIAL = "accelerated-python"
SYLLABUS = "cuda_python__cupy_cudf_cccl_kernels__8_hours"
LESSON = f"tutorials/{TUTORIAL}/notebooks/fundamentals/01__numpy_intro__ndarray_basics.ipynb"
PEER_IMAGE, TUNED_IMAGE = "ach-bench-peer:1", "ach-bench-tuned:1"
PEER_FILES = Path(__file__).with_name("peer")


def build_peer_image(client: docker.DockerClient, *more: str) -> None:
    names = ("jupyterhub", "nbgitpuller", *more)
    packages = " ".join(f"{x}=={metadata.version(x)}" for x in names)
    images.build(client, PEER_IMAGE, PEER_FILES, base=images.CPU, arguments={"PACKAGES": packages})


def build_tuned_image(client: docker.DockerClient) -> None:
    images.build(client, TUNED_IMAGE, PEER_FILES, base=PEER_IMAGE, dockerfile="tuned.Dockerfile")


class Stack:
    name: str
    prefix: str  # of its containers' and volumes' names
    url: str
    token: str
    lesson: str  # as its servers name it

    def link(self) -> str:
        raise NotImplementedError

    def lesson_link(self) -> str:
        """One that opens the lesson itself."""
        return self.link()

    def arrive(self, visitor: Visitor, link: str | None = None) -> float:
        """Seconds from the click to a cell's result."""
        visitor.click(link or self.link())
        return visitor.run_a_cell(self.lesson)

    def prepare(self, names: list[str]) -> str:
        """Start their servers ahead, and return the link to them."""
        raise NotImplementedError

    @contextlib.contextmanager
    def open_door(self, name: str, expected: int) -> Iterator[str | None]:
        """Get ready for so many unknown people. Give their link, if it is not the usual one."""
        yield None

    def api(self, method: str, path: str, token: str | None = None) -> requests.Response:
        headers = {"Authorization": f"token {token or self.token}"}
        return requests.request(method, f"{self.url}hub/api/{path}", headers=headers, timeout=900)

    def phases(self) -> dict[str, float]:
        """The seconds that all starts so far have spent in each."""
        return {}

    def stop_all(self) -> None:
        def active() -> list[str]:
            return [user["name"] for user in self.api("GET", "users?state=active&limit=200").json()]

        with ThreadPoolExecutor(20) as threads:
            list(threads.map(lambda name: self.api("DELETE", f"users/{name}/server"), active()))
        eventually(lambda: not active(), 600)


class Peer(Stack):
    """JupyterHub, DockerSpawner and nbgitpuller, with time-outs that no start will meet."""

    name = prefix = "peer"
    lesson = f"content/{LESSON}"
    spawner: dict[str, object] = {
        "JupyterHub.spawner_class": "docker",
        "DockerSpawner.image": PEER_IMAGE,
        "DockerSpawner.prefix": prefix,
        "DockerSpawner.remove": True,
        "DockerSpawner.use_internal_ip": True,
        "DockerSpawner.volumes": {"peer-{username}": "/home/jovyan"},
    }

    @contextlib.contextmanager
    def running(self, folder: Path, repository: str, gateway: str) -> Iterator["Peer"]:
        port, self.token = free_port("127.0.0.1"), secrets.token_hex(16)
        self.url = f"http://127.0.0.1:{port}/"
        self.query = {"repo": repository, "branch": "main", "targetpath": "content"}
        settings = {
            "JupyterHub.bind_url": self.url,
            "JupyterHub.hub_ip": gateway,
            "JupyterHub.hub_port": free_port(gateway),
            "ConfigurableHTTPProxy.api_url": f"http://127.0.0.1:{free_port('127.0.0.1')}",
            "JupyterHub.authenticator_class": "dummy",
            "JupyterHub.log_level": "WARN",
            "JupyterHub.services": [{"name": "bench", "api_token": self.token}],
            "JupyterHub.load_roles": [
                {"name": "bench", "services": ["bench"], "scopes": ["admin:users", "servers"]}
            ],
            "Authenticator.allow_all": True,
            "ConfigurableHTTPProxy.command": proxy_command(),
            **self.spawner,
            "Spawner.start_timeout": 900,
            "Spawner.http_timeout": 900,
        }
        config = "".join(f"c.{name} = {value!r}\n" for name, value in settings.items())
        (folder / "jupyterhub_config.py").write_text(config)
        with open(folder / "hub.log", "w") as log:
            command = [sys.executable, "-m", "jupyterhub"]
            env = os.environ | {"PYTHONPATH": str(PEER_FILES)}
            process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
        try:
            eventually(self._answers)
            yield self
        finally:
            process.terminate()
            process.wait()

    def _answers(self) -> bool:
        with contextlib.suppress(requests.ConnectionError):
            return self.api("GET", "user").ok
        return False

    def link(self) -> str:
        query = urlencode(self.query | {"urlpath": f"lab/tree/{self.lesson}"})
        return f"{self.url}hub/user-redirect/git-pull?{query}"

    def arrive(self, visitor: Visitor, link: str | None = None) -> float:
        visitor.click(link or self.link())
        if link is None:
            self._pull(visitor)
            visitor.request("GET", f"{visitor.server}lab/tree/{self.lesson}")
        return visitor.run_a_cell(self.lesson)

    def prepare(self, names: list[str]) -> str:
        """Their content is pulled ahead too, and the link doesn't look for more."""
        for name in names:
            visitor = Visitor(self.url, name)
            visitor.click(self.link())
            self._pull(visitor)
            self.after_preparing(visitor)
        return f"{self.url}hub/user-redirect/lab/tree/{self.lesson}"

    def after_preparing(self, visitor: Visitor) -> None:
        pass

    def _pull(self, visitor: Visitor) -> None:
        for event in visitor.events(f"{visitor.server}git-pull/api", **self.query):
            if event["phase"] == "error":
                raise RuntimeError(event["message"])
            if event["phase"] == "finished":
                visitor.mark("content")
                return


class TunedPeer(Peer):
    """The peer as a good operator would set it up. `peer/` has its image and its spawner."""

    name, prefix = "tuned peer", "tuned"
    spawner = Peer.spawner | {
        "JupyterHub.spawner_class": "paced_spawner.PacedSpawner",
        "DockerSpawner.image": TUNED_IMAGE,
        "DockerSpawner.prefix": prefix,
        "DockerSpawner.volumes": {"tuned-{username}": "/home/jovyan"},
    }

    def after_preparing(self, visitor: Visitor) -> None:
        """A prepared server of ach-hub's has its first kernel running too."""
        visitor.run_a_cell(self.lesson)


class Ours(Stack):
    """With its default settings."""

    name, prefix = "ach-hub", "ach"
    lesson = LESSON
    backend, config = "docker", ""

    @contextlib.contextmanager
    def running(self, folder: Path, repository: str, gateway: str) -> Iterator["Ours"]:
        (folder / "config.py").write_text(
            'c.JupyterHub.authenticator_class = "dummy"\n'
            f"c.Catalog.overrides = { ({TUTORIAL: {'image': images.CPU}}) }\n{self.config}"
        )
        arguments = ["--repo", repository, "--backend", self.backend, "-f", folder / "config.py"]
        with Hub(folder, *arguments, config=None) as self.hub:
            self.url, self.token = self.hub.url, self.hub.token
            yield self

    def link(self) -> str:
        return f"{self.url}hub/spawn?opt-tutorial={TUTORIAL}&opt-syllabus={SYLLABUS}"

    def phases(self) -> dict[str, float]:
        metrics = self.hub.request("GET", "hub/metrics").text
        found = re.findall(r'ach_start_phase_seconds_sum{phase="(\w+)"} (\S+)', metrics)
        return {phase: float(seconds) for phase, seconds in found}

    def lesson_link(self) -> str:
        return f"{self.link()}&{urlencode({'next': f'/hub/user-redirect/lab/tree/{LESSON}'})}"

    def prepare(self, names: list[str]) -> str:
        admin = Caller(self.hub)
        settings = {"tutorial": TUTORIAL, "syllabus": SYLLABUS, "head_count": len(names)}
        class_ = admin.create("ahead", roster=names, **settings)
        admin("PUT", "/ahead/preparation")
        admin.wait_for("ahead", **dict.fromkeys(names, "ready"))
        self._wait_for_quiet()
        return class_["join_url"]

    @contextlib.contextmanager
    def open_door(self, name: str, expected: int) -> Iterator[str]:
        """A class with no roster, which its instructor has prepared for that head count."""
        admin = Caller(self.hub)
        settings = {"tutorial": TUTORIAL, "syllabus": SYLLABUS, "head_count": expected}
        link = admin.create(name, **settings)["join_url"]
        admin("PUT", f"/{name}/preparation", anyway=True)
        eventually(lambda: admin("GET", f"/{name}")["spares"] == expected, 900)
        self._wait_for_quiet()
        yield link
        admin("PATCH", f"/{name}", ended=True)
        self.stop_all()

    def _wait_for_quiet(self) -> None:
        """A new class has its exercises' keys made in the background."""
        classroom, calm = Classroom.published_in(self.hub.state), 0
        while calm < 5:
            time.sleep(1)
            is_starting = any(x.launch.is_followed and not x.is_up for x in classroom.seats.all())
            calm = 0 if is_starting or classroom.runs.unfinished() else calm + 1
