"""What a back end does for a seat outside the spawner, where the service and commands need it."""

from typing import Any

from traitlets.config import LoggingConfigurable

from .background import in_thread
from .nsight import TOOLS
from .processes import SEAT_VARIABLE, command_lines, kill_all
from .state import State
from .streamers.local import LocalRunner
from .streamers.model import Runner


class Host(LoggingConfigurable):
    runner: Runner

    def __init__(self, state: State, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state = state

    async def clear(self, seat_id: str) -> None:
        """End all that runs for a seat, or raise. Workspaces and homes stay."""
        raise NotImplementedError

    async def occupied_seats(self) -> set[str]:
        """Seats that something is left of, where a start can outlast its own cancellation."""
        return set()

    async def processes(self, seat_id: str) -> dict[int, str]:
        """The command lines of a seat's server, by the pids that the GPUs' machine has for them."""
        return {}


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
