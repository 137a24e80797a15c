"""Streamers as processes, for the local back end."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from ...base.background import in_thread
from ...base.files import read_tail, write_whole
from ...base.ports import free_port
from ...base.processes import SEAT_VARIABLE, belongs_to, kill_all
from ...base.state import State
from ...launch.streamers import Instance, Plan, Progress, Runner
from ...streamers import desktop
from ...streamers.settings import PROGRAMS, desktop_settings
from . import folders

TOOL_VARIABLE = "ACH_STREAMER"
LOOPBACK = "127.0.0.1"


class LocalRunner(Runner):
    runs_nvidias = False

    def __init__(self, state: State) -> None:
        self.state = state
        self._path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])

    def lacking(self) -> dict[str, str]:
        return {x: how for x, how in PROGRAMS.items() if not shutil.which(x, path=self._path)}

    async def start(self, plan: Plan, progress: Progress) -> None:
        await in_thread(self._start, plan)

    async def find(self, seat_id: str, tool: str) -> Instance | None:
        return await in_thread(self._find, seat_id, tool)

    async def log_tail(self, seat_id: str, tool: str) -> str:
        return await in_thread(read_tail, self._record(seat_id, tool).with_suffix(".log"))

    async def stop(self, seat_id: str, tool: str) -> None:
        await in_thread(self._stop, seat_id, tool)

    async def all(self) -> set[tuple[str, str]]:
        records = await in_thread(list[Path], (self.state.path / "streamers").glob("*.json"))
        return {(seat, tool) for seat, tool in (each.stem.split("-") for each in records)}

    def _record(self, seat_id: str, tool: str) -> Path:
        return self.state.path / "streamers" / f"{seat_id}-{tool}.json"

    def _start(self, plan: Plan) -> None:
        record = self._record(plan.seat.id, plan.tool)
        record.parent.mkdir(exist_ok=True)
        workspace = str(folders.workspace(self.state, plan.seat.workspace))
        settings = desktop_settings(
            plan, workspace, LOOPBACK, free_port(LOOPBACK), free_port(LOOPBACK)
        )
        home = tempfile.mkdtemp(prefix="ach-")  # Short, since it will hold sockets.
        environment = {
            "PATH": self._path,
            "HOME": home,
            "LANG": "C.UTF-8",
            SEAT_VARIABLE: plan.seat.id,
            TOOL_VARIABLE: plan.tool,
            desktop.SETTINGS_VARIABLE: json.dumps(asdict(settings)),
        }
        with open(record.with_suffix(".log"), "wb") as log:
            process = subprocess.Popen(
                [sys.executable, "-I", desktop.__file__],
                env=environment,
                cwd=home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        ports = settings.port, settings.control_port
        instance = Instance(plan.key, time.time(), True, LOOPBACK, *ports, workspace)
        write_whole(record, json.dumps({"pid": process.pid, "home": home, **asdict(instance)}))

    def _find(self, seat_id: str, tool: str) -> Instance | None:
        with contextlib.suppress(FileNotFoundError):
            fields = json.loads(self._record(seat_id, tool).read_bytes())
            fields["alive"] = belongs_to(fields.pop("pid"), seat_id)
            del fields["home"]
            return Instance(**fields)
        return None

    def _stop(self, seat_id: str, tool: str) -> None:
        record = self._record(seat_id, tool)
        with contextlib.suppress(FileNotFoundError):
            home = json.loads(record.read_bytes())["home"]
            kill_all({SEAT_VARIABLE: seat_id, TOOL_VARIABLE: tool})
            shutil.rmtree(home, ignore_errors=True)
            record.with_suffix(".log").unlink(missing_ok=True)
            record.unlink()
