"""Runs a learner's server and streamers, and ends them when the hub or Slurm says so."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import shutil
import signal
import socket
import sys
import threading
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .control import serve_control
from .network import Exits
from .order import Order
from .program import Program
from .relay import connect_inside, forward, in_background
from .sandbox import PROGRAM, Containers, Modules
from .scratch import delete, scratch_folder

SAVING_SECONDS = 10  # that a server has to save its tabs' work
HUB_PATIENCE = 60
PATHS = ("HOME", "ACH_WORKSPACE", "ACH_SHARED", "ACH_SHARED_LAYERS", "ACH_DATA")


class Job:
    def __init__(self, order: Order, scratch: Path, ending: threading.Event) -> None:
        self._order, self._scratch, self._ending = order, scratch, ending
        self._ended = threading.Event()
        self._streamers: dict[str, Program] = {}
        self._changing = threading.Lock()
        (scratch / "sockets").mkdir()
        shutil.copyfile(sys.argv[0], scratch / PROGRAM)
        self._sandbox = (Containers if order.image else Modules)(order, scratch)

    def run(self) -> int:
        """Return the server's exit status, or 0 if it was told to stop."""
        (folder := self._scratch / "server").mkdir()
        server = self._program(self._sandbox.for_server(folder), folder)
        try:
            self._open_ports()
            self._begin(server)
            in_background(self._end_with, server)
            self._ending.wait()
            return server.process.poll() or 0
        finally:
            server.end(SAVING_SECONDS)
            print(server.log_tail(), flush=True)
            with self._changing:
                self._ended.set()
                for streamer in self._streamers.values():
                    streamer.end()

    def _end_with(self, server: Program) -> None:
        server.process.wait()
        self._ending.set()

    def _open_ports(self) -> None:
        """Listen for the hub, and tell it where. It asks Slurm for all else."""
        sockets, both = self._scratch / "sockets", socket.has_dualstack_ipv6()
        family = socket.AF_INET6 if both else socket.AF_INET
        front, control = (
            socket.create_server(("", 0), family=family, dualstack_ipv6=both) for _ in range(2)
        )
        forward(front, lambda: connect_inside(sockets / "server"))
        serve_control(control, self._order.secret, sockets, self._answer)
        self._report({"port": front.getsockname()[1], "control_port": control.getsockname()[1]})

    def _report(self, ports: dict[str, int]) -> None:
        variables, deadline = self._order.variables, time.monotonic() + HUB_PATIENCE
        url = urlsplit(variables["ACH_SERVICE_URL"])
        login = {"Authorization": f"Bearer {variables['JUPYTERHUB_API_TOKEN']}"}
        while True:
            try:
                with contextlib.closing(http.client.HTTPConnection(url.netloc, timeout=30)) as hub:
                    hub.request("POST", f"{url.path}api/arrival", json.dumps(ports), login)
                    reply = hub.getresponse()
                    status, said = reply.status, reply.read(2000).decode(errors="replace")
                if status == 200:
                    return
                if status < 500:
                    sys.exit(f"The hub does not want this job: {said}")
            except (OSError, http.client.HTTPException) as error:
                said = str(error)
            if time.monotonic() > deadline or self._ending.wait(1):
                node = os.uname().nodename
                sys.exit(f"The node {node} gets no answer from the hub at {url.netloc}: {said}")

    def _begin(self, server: Program) -> None:
        order, seen, exits = self._order, self._sandbox.seen, Exits(self._order)
        variables = {**order.variables, **exits.variables, **_gpu_variables(order.has_gpus)}
        variables |= {x: ":".join(map(seen, variables[x].split(":"))) for x in PATHS}
        variables["ACH_SOCKETS"] = self._sandbox.sockets
        variables["JUPYTER_RUNTIME_DIR"] = f"{self._sandbox.sockets}/jupyter"
        if not order.private_network:
            variables["ACH_SHARED_NETWORK"] = "1"
        exits.open(server.begin([*map(seen, order.command)], variables, exits.ports))

    def _answer(self, method: str, route: str, body: Any) -> Any:
        if route == "server":
            self._ending.set()
            return self._ended.wait(2 * SAVING_SECONDS)
        tool = route.removeprefix("streamers/")
        with self._changing:
            if method != "GET" and (old := self._streamers.pop(tool, None)):
                old.end()
                delete(self._scratch / tool)
            if method == "PUT" and not self._ended.is_set():
                self._start_streamer(tool, body["image"], body["settings"])
            streamer = self._streamers.get(tool)
            return streamer and {
                "alive": streamer.process.poll() is None,
                "log": streamer.log_tail(),
            }

    def _start_streamer(self, tool: str, image: str, settings: dict[str, Any]) -> None:
        sandbox, folder = self._sandbox, self._scratch / tool
        (folder / "home").mkdir(parents=True)
        for port in (settings["port"], settings["control_port"]):
            with contextlib.suppress(OSError):
                (self._scratch / "sockets" / str(port)).unlink()
        paths = {x: settings[x] and sandbox.seen(settings[x]) for x in ("folder", "report")}
        settings = {**settings, **paths, "address": sandbox.sockets}
        around, home = sandbox.for_streamer(folder, image)
        variables = {"HOME": home, "LANG": "C.UTF-8", "ACH_DESKTOP": json.dumps(settings)}
        streamer = self._streamers[tool] = self._program(around, folder)
        command = [*self._order.python, "-I", sandbox.program, "desktop"]
        in_background(streamer.begin, command, {**variables, **_gpu_variables(False)})

    def _program(self, around: list[str], folder: Path) -> Program:
        inside = [*self._order.python, "-I", "-S", self._sandbox.program, "inside"]
        return Program([*around, *inside], self._sandbox.environment, folder.with_suffix(".log"))


def _gpu_variables(has_gpus: bool) -> dict[str, str]:
    """Slurm sets no variable for a job without GPUs, and CUDA then offers all of the node's."""
    if not has_gpus:
        return {"CUDA_VISIBLE_DEVICES": "", "ACH_GPUS": ""}
    given = {k: v for k, v in os.environ.items() if k.startswith(("CUDA_VISIBLE_", "CUDA_MPS_"))}
    return {**given, "ACH_GPUS": given.get("CUDA_VISIBLE_DEVICES") or "assigned"}


def run() -> None:
    ending = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: ending.set())
    order = Order(**json.load(sys.stdin))
    try:
        for folder in map(Path, order.own_folders.values()):
            folder.mkdir(parents=True, exist_ok=True)
            folder.chmod(folder.stat().st_mode | 0o700)  # Its learner may have locked it.
        with scratch_folder(order.seat, Path(order.bundle)) as scratch:
            status = Job(order, scratch, ending).run()
    except OSError as error:
        sys.exit(f"The job can't start on {os.uname().nodename}: {error}")
    sys.exit(status)
