"""The life of Nsight streamers: started on use, and stopped when use ends."""

import asyncio
import contextlib
import time
from typing import Any

from tornado.httpclient import AsyncHTTPClient, HTTPClientError
from traitlets import Float
from traitlets.config import LoggingConfigurable

from .background import SharedWork
from .errors import AchError
from .host import Host
from .seats import Seat


class Streamers(LoggingConfigurable):
    idle_timeout = Float(
        600, min=1, help="Seconds without use after which a streamer is stopped."
    ).tag(config=True)

    start_timeout = Float(
        120, min=1, help="Seconds that a streamer has to answer, once its container runs."
    ).tag(config=True)

    def __init__(self, host: Host, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.host = host
        self._starts: SharedWork[str] = SharedWork()
        self._last_use: dict[tuple[str, str], float] = {}
        self._failures: dict[tuple[str, str], AchError] = {}

    async def use(self, seat: Seat, tool: str, patience: float) -> str | None:
        """The streamer's address, or None if it is still starting after `patience` seconds."""
        if tool not in seat.launch.streamers:
            raise AchError(f"{seat.launch.tutorial} has no {tool} streamer.", status=404)
        key = seat.id, tool
        self._last_use[key] = time.monotonic()
        try:
            if key in self._failures:  # It failed while nobody was waiting.
                raise self._failures[key]
            with contextlib.suppress(asyncio.TimeoutError):
                start = self._starts.join(key, lambda: self._start(seat, tool))
                return await asyncio.wait_for(start, patience)
            return None
        finally:
            self._failures.pop(key, None)

    async def stop_idle(self) -> None:
        for key in await self.host.running_streamers():
            self._last_use.setdefault(key, time.monotonic())  # One from before a restart.
        for key in list(self._last_use):
            if time.monotonic() > self._last_use[key] + self.idle_timeout:
                del self._last_use[key]
                self._failures.pop(key, None)
                await self.host.stop_streamer(*key)

    async def _start(self, seat: Seat, tool: str) -> str:
        try:
            address = await self.host.start_streamer(seat, tool)
            deadline = time.monotonic() + self.start_timeout
            while not await _answers(address):
                self._last_use[seat.id, tool] = time.monotonic()
                await self.host.check_streamer(seat.id, tool)
                if time.monotonic() > deadline:
                    await self.host.stop_streamer(seat.id, tool)
                    raise AchError("The streamer did not answer in time. Try again.", status=504)
                await asyncio.sleep(0.2)
            return address
        except AchError as error:
            self._failures[seat.id, tool] = error
            raise


async def _answers(address: str) -> bool:
    with contextlib.suppress(OSError, HTTPClientError):
        response = await AsyncHTTPClient().fetch(
            f"http://{address}/health", raise_error=False, follow_redirects=False, request_timeout=3
        )
        return response.code < 500
    return False
