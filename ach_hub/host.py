"""What a back end does for a seat outside the spawner, where the service and commands need it."""

import contextlib
from typing import Any

import psutil
from traitlets.config import LoggingConfigurable

from .background import in_thread
from .errors import AchError
from .seats import Seat
from .state import State

SEAT_VARIABLE = "ACH_SEAT"


class Host(LoggingConfigurable):
    def __init__(self, state: State, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state = state

    async def clear(self, seat_id: str) -> None:
        """End all that runs for a seat, or raise. Workspaces and homes stay."""
        raise NotImplementedError

    async def occupied_seats(self) -> set[str]:
        """Seats that something is left of, where a start can outlast its own cancellation."""
        return set()

    async def start_streamer(self, seat: Seat, tool: str) -> str:
        """Start the streamer unless it runs, and return its address."""
        raise NotImplementedError

    async def check_streamer(self, seat_id: str, tool: str) -> None:
        """Raise if the streamer has died."""

    async def stop_streamer(self, seat_id: str, tool: str) -> None:
        """Do nothing if it is not running."""

    async def running_streamers(self) -> set[tuple[str, str]]:
        """As (seat id, tool)."""
        return set()


class LocalHost(Host):
    async def clear(self, seat_id: str) -> None:
        await in_thread(self._kill_all, seat_id)

    async def start_streamer(self, seat: Seat, tool: str) -> str:
        raise AchError(
            "Nsight runs in a container, and this hub runs without Docker. Download the report "
            "and open it on your own machine, or ask the operator for the Docker back end.",
            status=501,
        )

    @staticmethod
    def _kill_all(seat_id: str) -> None:
        """Kernels and background jobs leave the server's process group, but keep its variables."""
        for process in psutil.process_iter():
            if belongs_to(process.pid, seat_id):
                with contextlib.suppress(psutil.Error):
                    process.kill()


def belongs_to(pid: int, seat_id: str) -> bool:
    try:
        return psutil.Process(pid).environ().get(SEAT_VARIABLE) == seat_id
    except psutil.Error:
        return False
