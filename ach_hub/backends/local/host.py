"""What the hub, the service and commands do for a seat on the local back end."""

import contextlib
import os
import shutil
import signal
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import Any

from ...base.background import from_thread, in_thread
from ...base.errors import AchError
from ...base.nsight import TOOLS
from ...base.processes import SEAT_VARIABLE, belongs_to, command_lines, kill_all
from ...base.state import State
from ...launch.build import BuildJob, result_folder
from ...launch.host import Host
from ...launch.work import ClassWork
from ...workspace.collection import HOME, WORKSPACE, collected
from . import environments, folders
from .streamers import LocalRunner


class LocalHost(Host):
    isolates = runs_images = False
    builds = keeps_spares = True

    def __init__(self, state: State, **kwargs: Any) -> None:
        super().__init__(state, **kwargs)
        self.runner = LocalRunner(state)

    async def processes(self, seat_id: str) -> dict[int, str]:
        return await in_thread(command_lines, seat_id)

    async def end_process(self, seat_id: str, pid: int) -> None:
        if await in_thread(belongs_to, pid, seat_id):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    async def clear(self, seat_id: str) -> None:
        await in_thread(kill_all, {SEAT_VARIABLE: seat_id})
        for tool in TOOLS:
            await self.runner.stop(seat_id, tool)

    async def discard(self, workspace: str, home: str) -> None:
        places = (folders.workspace, folders.links, folders.log)
        paths = [place(self.state, workspace) for place in places]
        for path in (folders.home(self.state, home), *paths):
            await in_thread(_delete, path)

    async def has_any(self, work: ClassWork) -> bool:
        return any((await in_thread(self._folders, work)).values())

    async def build(self, job: BuildJob) -> None:
        await environments.build(job)

    async def end_build(self, job: BuildJob) -> None:
        await environments.end(job)

    async def has_build(self, name: str) -> bool:
        folder = result_folder(self.state.path, name)
        return await in_thread((folder / environments.BUILT_FOR).exists)

    async def collect(self, work: ClassWork, bytes_each: int) -> AsyncGenerator[bytes, None]:
        chunks = collected(await in_thread(self._folders, work), bytes_each, work.only)
        async for chunk in from_thread(chunks):
            yield chunk

    def _folders(self, work: ClassWork) -> dict[str, dict[str, str]]:
        place = {WORKSPACE: folders.workspace, HOME: folders.home}
        return work.existing(lambda part, name: str(place[part](self.state, name)), os.path.lexists)


def _delete(folder: Path) -> None:
    try:
        if folder.is_symlink() or not folder.is_dir():
            folder.unlink(missing_ok=True)
        else:
            shutil.rmtree(folder)
    except OSError as error:
        raise AchError(
            f"Can't delete {folder}: {error.strerror}. Ask the operator to, then try again."
        ) from None
