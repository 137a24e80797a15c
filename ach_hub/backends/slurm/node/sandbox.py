"""How a job's programs are run: in Apptainer, or straight on the site's modules."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from .order import Order

PROGRAM = "node.pyz"
JOB = "/opt/ach-job"  # in a container
# Nothing of the node's is mounted but what we name, whatever the site's apptainer.conf says.
CONTAINED = ("--containall", "--no-eval", "--no-mount", "hostfs,bind-paths,cwd")
NO_NETWORK = ("--net", "--network", "none")
# A site's module may set others, such as APPTAINER_BIND, which would open its file systems.
FOR_APPTAINER = ("PATH", "LD_LIBRARY_PATH", "HOME")


class Containers:
    def __init__(self, order: Order, scratch: Path) -> None:
        self._order, self._scratch = order, scratch
        self.sockets, self.program = f"{JOB}/sockets", f"{JOB}/{PROGRAM}"
        self.environment = {name: os.environ[name] for name in FOR_APPTAINER if name in os.environ}

    def seen(self, path: str) -> str:
        """Where a program finds what the hub takes to be at `path`."""
        return path

    def for_server(self, folder: Path) -> list[str]:
        order, home = self._order, self._order.variables["HOME"]
        binds = [
            f"{self._scratch / Path(order.bundle).name}:{order.runtime}:image-src=/,ro",
            *(f"{path}:{at}" for at, path in order.own_folders.items() if at != home),
            *(f"{path}:{at}:ro" for at, path in order.shared_folders.items()),
        ]
        options = ["--home", f"{order.own_folders[home]}:{home}", *["--nv"] * order.has_gpus]
        return self._command(order.image, folder, options, binds)

    def for_streamer(self, folder: Path, image: str) -> tuple[list[str], str]:
        """Also return the streamer's home."""
        order, home = self._order, self._order.variables["HOME"]
        workspace = order.variables["ACH_WORKSPACE"]
        binds = [f"{order.own_folders[workspace]}:{workspace}"]
        return self._command(image, folder, ["--home", f"{folder}/home:{home}"], binds), home

    def _command(self, image: str, folder: Path, options: list[str], binds: list[str]) -> list[str]:
        ours = (
            f"{self._scratch}/sockets:{self.sockets}",
            f"{self._scratch}/{PROGRAM}:{self.program}:ro",
        )
        return [
            *(self._order.apptainer, "--quiet", "exec", *CONTAINED),
            *(NO_NETWORK if self._order.private_network else ()),
            *("--workdir", str(folder), *options),
            *(word for bind in (*ours, *binds) for word in ("--bind", bind)),
            image,
        ]


class Modules:
    """Nothing is contained, so only the job's own account keeps others out."""

    def __init__(self, order: Order, scratch: Path) -> None:
        os.chdir(scratch / "sockets")  # A socket's path must be short, and $TMPDIR may be long.
        self.sockets, self.program = f"/proc/{os.getpid()}/cwd", str(scratch / PROGRAM)
        (runtime := scratch / "runtime").mkdir()
        subprocess.run(["tar", "-xf", scratch / Path(order.bundle).name, "-C", runtime], check=True)
        self._places = {order.runtime: str(runtime), **order.own_folders}
        for at, path in order.shared_folders.items():
            (link := scratch / at.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path)
            self._places |= {at: str(link), os.path.dirname(at): str(link.parent)}
        (scratch / "tmp").mkdir()
        self.environment = {**os.environ, "TMPDIR": str(scratch / "tmp")}

    def seen(self, path: str) -> str:
        """Where a program finds what the hub takes to be at `path`."""
        for at in sorted(self._places, key=len, reverse=True):
            if f"{path}/".startswith(f"{at}/"):
                return self._places[at] + path[len(at) :]
        return path

    def for_server(self, folder: Path) -> list[str]:
        return []

    def for_streamer(self, folder: Path, image: str) -> tuple[list[str], str]:
        """Also return the streamer's home."""
        return [], str(folder / "home")
