"""The local back end: servers are processes of the hub's own user. It isolates nothing."""

import getpass
import io
import os
import shutil
import site
import subprocess
import sys
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Any

from jupyterhub.spawner import LocalProcessSpawner
from traitlets import Bool, default

from ...base.background import in_thread
from ...base.files import read_tail
from ...base.processes import belongs_to
from ...content.data_store import DataStore
from ...launch.lab_assets import Copy
from ...launch.seats import Seat
from ...launch.sharing import missing
from ...server import BOOT, lab_assets
from ...spawner.base import TutorialSpawner
from ...spawner.environment import server_command
from . import folders
from .exposure import check_exposure


class LocalTutorialSpawner(TutorialSpawner, LocalProcessSpawner):
    backend = "local"

    allow_remote_access = Bool(
        False,
        help="""Let the hub be reached from other machines. Whoever logs in can then run anything as
        the hub's user, and read everyone's work and the hub's secrets.""",
    ).tag(config=True)

    cmd: list[str]
    popen_kwargs: dict[str, Any]

    @default("interrupt_timeout")
    def _interrupt_timeout_default(self) -> int:
        return 10

    @property
    def home(self) -> Path:
        return folders.home(self.classroom.state, self.seat.home)

    @property
    def workspace(self) -> Path:
        return folders.workspace(self.classroom.state, self.seat.workspace)

    @property
    def shared(self) -> Path:
        return folders.links(self.classroom.state, self.seat.workspace)

    def log_file(self, seat: Seat) -> Path:
        return folders.log(self.classroom.state, seat.workspace)

    async def prepare(self) -> None:
        check_exposure(self.config, self.handler and self.handler.request)
        for folder in (self.home, self.workspace):
            await in_thread(folders.make_usable, folder)
        await in_thread(self.log_file(self.seat).parent.mkdir, parents=True, exist_ok=True)
        await in_thread(self._link_shared_data)

    def _link_shared_data(self) -> None:
        shares = self.seat.launch.shares
        for folder in shares.folders:
            if not os.path.exists(folder):
                raise missing(folder)
        shutil.rmtree(self.shared, ignore_errors=True)
        for name, folder in shares.data.items():
            self.shared.mkdir(parents=True, exist_ok=True)
            (self.shared / name).symlink_to(folder)

    async def find_lab_assets(self) -> Copy | None:
        async def pack() -> AsyncGenerator[bytes, None]:
            await in_thread(lab_assets.pack, packed := io.BytesIO())
            yield packed.getvalue()

        return await self.classroom.lab_assets.find(sys.prefix, pack)

    async def start_server(self) -> tuple[str, int]:
        self.cmd = server_command(self.cmd, [sys.executable], str(BOOT))
        with await in_thread(open, self.log_file(self.seat), "wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.popen_kwargs = self.popen_kwargs | streams | {"cwd": self.home}
            ip, port = await LocalProcessSpawner.start(self)
        if self.gpus:
            await in_thread(self.classroom.pool.record_server, self.seat_id, self.pid)
        return ip, port

    async def log_tail(self, seat: Seat) -> str:
        return await in_thread(read_tail, self.log_file(seat))

    async def poll(self) -> int | None:
        # After a reboot, the number is some other process's.
        if self.proc is None and self.pid and not belongs_to(self.pid, self.seat_id):
            self.clear_state()
        return await super().poll()

    def make_preexec_fn(self, name: str) -> None:
        return None

    def user_env(self, env: dict[str, Any]) -> dict[str, Any]:
        if not self.seat_id:
            return env
        programs = str(Path(sys.executable).parent)
        env = env | {
            "HOME": str(self.home),
            "USER": getpass.getuser(),
            "SHELL": os.environ.get("SHELL", "/bin/bash"),
            "PATH": os.pathsep.join([programs, env.get("PATH", os.defpath)]),
            "ACH_WORKSPACE": str(self.workspace),
            "ACH_LAYER": "local",
            "ACH_SHARED_LAYERS": os.pathsep.join(self.seat.launch.shares.layers),
            "ACH_SHARED": str(self.shared),
            "ACH_DATA": str(DataStore(self.classroom.state.path).path),
            "CUDA_VISIBLE_DEVICES": ",".join(self.gpus),
        }
        if BOOT.is_relative_to(hubs_packages := site.getusersitepackages()):
            # After `pip install --user`, the server's own packages are in the hub's home.
            env["PYTHONPATH"] = os.pathsep.join(
                filter(None, [hubs_packages, env.get("PYTHONPATH")])
            )
            env["JUPYTER_PATH"] = f"{site.getuserbase()}/share/jupyter"
            env["JUPYTERLAB_DIR"] = f"{site.getuserbase()}/share/jupyter/lab"
        return env
