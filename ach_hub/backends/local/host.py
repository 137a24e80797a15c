"""What the hub, the service and commands do for a seat on the local back end."""

import os
import shutil
from collections.abc import AsyncGenerator, Iterable
from pathlib import Path
from typing import Any

from ...base.background import in_thread
from ...base.errors import AchError
from ...base.nsight import TOOLS
from ...base.processes import SEAT_VARIABLE, command_lines, kill_all
from ...base.state import State
from ...classes.model import Class
from ...launch.host import Host, work_of
from ...workspace.collection import HOME, WORKSPACE, collected
from .streamers import LocalRunner


class LocalHost(Host):
    def __init__(self, state: State, **kwargs: Any) -> None:
        super().__init__(state, **kwargs)
        self.runner = LocalRunner(state)

    async def processes(self, seat_id: str) -> dict[int, str]:
        return await in_thread(command_lines, seat_id)

    async def clear(self, seat_id: str) -> None:
        await in_thread(kill_all, {SEAT_VARIABLE: seat_id})
        for tool in TOOLS:
            await self.runner.stop(seat_id, tool)

    async def discard(self, workspace: str, home: str) -> None:
        state = self.state
        places = (state.local_workspace, state.local_links, state.local_log)
        for path in (state.local_home(home), *(place(workspace) for place in places)):
            await in_thread(_delete, path)

    async def collect(
        self, class_: Class, users: Iterable[str], bytes_each: int
    ) -> AsyncGenerator[bytes, None]:
        chunks = collected(await in_thread(self._folders, class_, users), bytes_each)
        while chunk := await in_thread(next, chunks, b""):
            yield chunk

    async def erase(self, class_: Class, users: Iterable[str]) -> None:
        for parts in (await in_thread(self._folders, class_, users)).values():
            for folder in parts.values():
                await in_thread(_delete, Path(folder))

    def _folders(self, class_: Class, users: Iterable[str]) -> dict[str, dict[str, str]]:
        place = {WORKSPACE: self.state.local_workspace, HOME: self.state.local_home}
        return {
            learner: {
                part: str(folder)
                for part, name in names.items()
                if os.path.lexists(folder := place[part](name))
            }
            for learner, names in work_of(class_, users).items()
        }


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
