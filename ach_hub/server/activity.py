"""Keeps Jupyter's record of last activity true, since idle servers are stopped by it."""

import asyncio
import contextlib
import math
import time
from datetime import datetime, timedelta, timezone
from typing import Any

from jupyter_server.serverapp import ServerApp
from tornado import httputil, web

from ..base.background import SharedWork, in_thread, repeat
from ..base.errors import AchError
from . import events
from .gpu_memory.holders import with_holders
from .jobs import Jobs
from .session import Json, Session

CLASS_SECONDS = 10
RETRY_SECONDS = 30
REASON_SECONDS = 2
# A kernel answers these while a cell runs, and Jupyter would take the answer for the cell's end.
BESIDE_A_CELL = (
    *("comm_open", "comm_msg", "comm_close"),
    *("create_subshell_request", "delete_subshell_request", "list_subshell_request"),
)


class ReadingIsNoActivity(web.OutputTransform):
    """Keeps an open Lab's polling from counting as activity. We count clicks and keys."""

    def __init__(self, request: httputil.HTTPServerRequest) -> None:
        if request.method in ("GET", "HEAD"):
            request.arguments["no_track_activity"] = [b"1"]


class Activity:
    def __init__(self, app: ServerApp, session: Session) -> None:
        self._app, self._session = app, session
        self._asking: SharedWork[None] = SharedWork()
        self._heard = self._as_of = -math.inf
        self._pause = 3.0  # between two questions to the service, until it says how long
        self._gpus: list[Json] = []
        self._class: Json | None = None
        self._disk: Json | None = None
        self._notices: list[Json] = []
        self._watched = False
        self._updating: asyncio.Task[None] | None = None
        self._idle: Json = session.seat["idle"]
        kernels: Any = app.kernel_manager
        if hasattr(kernels, "untracked_message_types"):  # From Jupyter Server 2.15.
            kernels.untracked_message_types = [*kernels.untracked_message_types, *BESIDE_A_CELL]

    async def status(self, fresh: bool = False) -> Json:
        """The GPUs, the disk, the class, and how long this server has left if nothing happens."""
        if fresh or not self._watched:
            self._watched = True
            with contextlib.suppress(AchError):
                await self._ask()
        await self._refresh()
        left = self._seconds_left()
        warned = self._idle["timeout"] and left < self._idle["warning"]
        stops_in = max(0, left) if warned else None
        return {
            "gpus": await with_holders(self._app, self._gpus),
            "disk": self._disk,
            "class": self._class,
            "notices": self._notices,
            "stops_in": stops_in,
        }

    async def report_progress(self, steps: Json | None) -> Json:
        """Tell the class of cells that have run, and return the status that follows from that."""
        self._watched = True
        await self._ask("POST", "progress", steps)
        return await self.status()

    async def reason_for_stop(self) -> str:
        """Ask the service why this server is stopping. It knows only of the stops that it makes."""
        with contextlib.suppress(AchError, asyncio.TimeoutError):
            asking = in_thread(self._session.hub.ask, "GET", "stop-reason")
            if reason := (await asyncio.wait_for(asking, REASON_SECONDS))["reason"]:
                return str(reason)
        return "idle" if self._idle["timeout"] and self._seconds_left() <= 0 else "asked"

    def _seconds_left(self) -> float:
        idle = _now() - self._app.web_app.last_activity()
        return float(self._idle["timeout"] - idle.total_seconds())

    async def follow(self) -> None:
        """Count running cells and programs as activity: they go on when the browser has left."""
        jobs = Jobs(by_device=any(gpu["uuid"] is None for gpu in self._session.seat["gpus"]))

        async def look() -> None:
            await self._refresh()
            if self._idle["timeout"] and await in_thread(jobs.are_at_work):
                self._record("ach-program", 0)

        def pause() -> float:
            in_class = self._session.seat.get("class")
            return float(min(self._idle["interval"], CLASS_SECONDS if in_class else math.inf))

        await repeat("Looking for activity", look, pause, self._app.log, wait_first=True)

    async def _refresh(self) -> None:
        kernels: Any = self._app.kernel_manager
        busy = any(kernel["execution_state"] == "busy" for kernel in kernels.list_kernels())
        if busy or self._session.seat["validation"]:
            self._record("ach-cell", 0)
        if time.monotonic() > self._heard + self._pause:
            with contextlib.suppress(AchError):  # The last answer serves while the hub restarts.
                await self._asking.join(None, self._ask)

    async def _ask(self, method: str = "GET", route: str = "status", body: Any = None) -> None:
        asked = time.monotonic()
        if method == "GET":  # Reports that keep failing, as on a full disk, must not put it off.
            self._heard = asked
        watched = "1" if self._watched else None
        status = await in_thread(self._session.hub.ask, method, route, body, watched=watched)
        if asked < self._as_of:  # It was overtaken.
            return
        self._as_of, self._heard, self._pause = asked, max(asked, self._heard), status["pause"]
        self._gpus, self._idle, self._class = status["gpus"], status["idle"], status.get("class")
        self._disk, self._notices = status.get("disk"), status.get("notices", [])
        if self._class:
            self._keep_up_with(self._class)
        if status["seconds_since_job"] is not None:
            self._record("ach-job", status["seconds_since_job"])

    def _keep_up_with(self, class_: Json) -> None:
        if class_["yet_to_begin"]:
            self._record("ach-class", 0)
        behind = self._session.failure or class_["edition"] != self._session.content["edition"]
        if behind and (self._updating is None or self._updating.done()):
            self._updating = asyncio.create_task(self._update())

    async def _update(self) -> None:
        """Sync the workspace when an instructor has published or released something."""
        try:
            await in_thread(self._session.update)
            events.announce_update(self._app.event_logger, self._session.content["commit"])
        except AchError as error:
            self._app.log.warning("The class's update failed: %s", error)
            await asyncio.sleep(RETRY_SECONDS)

    def _record(self, source: str, seconds_ago: float) -> None:
        # Jupyter counts every setting whose name ends like this.
        when = _now() - timedelta(seconds=seconds_ago)
        self._app.web_app.settings[f"{source}_last_activity"] = when


def _now() -> datetime:
    return datetime.now(timezone.utc)
