"""Keeps Jupyter's record of last activity true, since idle servers are stopped by it."""

import asyncio
import contextlib
import time
from datetime import datetime, timedelta, timezone
from typing import Any

from jupyter_server.serverapp import ServerApp
from tornado import httputil, web

from ..background import SharedWork, in_thread
from ..errors import AchError
from .session import Json, Session

FRESH_SECONDS = 3
# A kernel answers these while a cell runs, and Jupyter would take the answer for the cell's end.
BESIDE_A_CELL = (
    *("comm_open", "comm_msg", "comm_close"),
    *("create_subshell_request", "delete_subshell_request", "list_subshell_request"),
)


class ReadingIsNoActivity(web.OutputTransform):
    """An open Lab polls for ever. Our extension reports clicks and keys instead."""

    def __init__(self, request: httputil.HTTPServerRequest) -> None:
        if request.method in ("GET", "HEAD"):
            request.arguments["no_track_activity"] = [b"1"]


class Activity:
    def __init__(self, app: ServerApp, session: Session) -> None:
        self._app, self._session = app, session
        self._asking: SharedWork[None] = SharedWork()
        self._heard = float("-inf")
        self._gpus: list[Json] = []
        self._idle: Json = session.seat["idle"]
        kernels: Any = app.kernel_manager
        if hasattr(kernels, "untracked_message_types"):  # From Jupyter Server 2.15.
            kernels.untracked_message_types = [*kernels.untracked_message_types, *BESIDE_A_CELL]

    async def status(self) -> Json:
        """The GPUs, and how long this server has left if nothing happens."""
        await self._refresh()
        left = self._idle["timeout"] - (_now() - self._app.web_app.last_activity()).total_seconds()
        warned = self._idle["timeout"] and left < self._idle["warning"]
        return {"gpus": self._gpus, "stops_in": max(0, left) if warned else None}

    async def follow(self) -> None:
        """A cell or a job goes on when the browser has left."""
        while True:
            await asyncio.sleep(self._idle["interval"])
            await self._refresh()

    async def _refresh(self) -> None:
        kernels: Any = self._app.kernel_manager
        if any(kernel["execution_state"] == "busy" for kernel in kernels.list_kernels()):
            self._record("ach-cell", 0)
        if time.monotonic() > self._heard + FRESH_SECONDS:
            with contextlib.suppress(AchError):  # The last answer serves while the hub restarts.
                await self._asking.join(None, self._ask)

    async def _ask(self) -> None:
        self._heard = time.monotonic()
        status = await in_thread(self._session.hub.ask, "GET", "status")
        self._gpus, self._idle = status["gpus"], status["idle"]
        if status["seconds_since_job"] is not None:
            self._record("ach-job", status["seconds_since_job"])

    def _record(self, source: str, seconds_ago: float) -> None:
        # Jupyter counts every setting whose name ends like this.
        when = _now() - timedelta(seconds=seconds_ago)
        self._app.web_app.settings[f"{source}_last_activity"] = when


def _now() -> datetime:
    return datetime.now(timezone.utc)
