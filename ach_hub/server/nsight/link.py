"""This server's side of one streamer: what it should show, and who is watching."""

import asyncio
import secrets
import time
from dataclasses import asdict
from typing import Any

from tornado.websocket import WebSocketHandler

from ...base.background import SharedWork, in_thread
from ...base.errors import AchError
from ...base.nsight import TOOLS
from ..hub import Hub, HubUnreachable
from .reports import Offer

Json = dict[str, Any]

HANDOVER_SECONDS = 3
RECHECK_SECONDS = 1
ELSEWHERE = 423
FAILED_TO_RUN = (502, 504)


class StreamerLink:
    """Asks the hub for one streamer. The hub keeps it running until the asking stops."""

    def __init__(self, hub: Hub, tool: str) -> None:
        self._hub, self._tool = hub, tool
        self._request: dict[str, str] = {}
        self._status: Json | None = None
        self._heard = 0.0
        self._asking: SharedWork[Json] = SharedWork()
        self._failure: AchError | None = None
        self._viewer = ""
        self.report: str | None = None
        self.sockets: set[WebSocketHandler] = set()

    def show(self, path: str, offer: Offer) -> None:
        self.report = path
        self.ask_for(**asdict(offer), opening=secrets.token_hex(4))

    def ask_for(self, restart: bool = False, **changes: str) -> None:
        """Set what to ask the hub for, and forget its last answer."""
        self._request = (
            self._request | changes | ({"attempt": secrets.token_hex(4)} if restart else {})
        )
        self._status = self._failure = None

    def forgive(self) -> None:
        self._failure = None

    async def claim(self, viewer: str, take_over: bool = False) -> None:
        """Make this viewer the one that is served, since Selkies serves one at a time."""
        if viewer == self._viewer:
            return
        if self.sockets and not take_over:
            raise self._elsewhere()
        self._viewer, theirs = viewer, set(self.sockets)
        # A tab leaves when it next asks. Cut off before that, its page would connect again.
        deadline = time.monotonic() + HANDOVER_SECONDS
        while theirs & self.sockets and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        for socket in theirs & self.sockets:
            socket.close()

    def check(self, viewer: str) -> None:
        if viewer != self._viewer:
            raise self._elsewhere()

    async def status(self) -> Json:
        """Ask the hub how the streamer is. While it starts, that takes up to a second."""
        known, request = self._status, self._request
        if self._failure:
            raise self._failure.with_traceback(None)
        if known and known["ready"]:
            # An open socket shows that it lives.
            lasts = known["renew_seconds"] if self.sockets else RECHECK_SECONDS
            if time.monotonic() < self._heard + lasts:
                return known
        try:
            return await self._asking.join(id(request), lambda: self._ask(request))
        except AchError as error:
            if known and known["address"] and (self.sockets or isinstance(error, HubUnreachable)):
                return known  # Trouble at the hub need not end a stream that runs.
            if request is self._request and error.status in FAILED_TO_RUN:
                # The hub says so once, and would start over if anyone asked again. The report
                # may be the cause, so it must be asked for anew.
                self._request, self.report, self._failure = request | {"report": ""}, None, error
            raise

    async def status_for_proxy(self) -> Json:
        """Return the status as soon as Selkies' page can load, even if the report hasn't."""
        known = self._status
        if known and known["address"] and time.monotonic() < self._heard + RECHECK_SECONDS:
            return known
        return await self.status()

    async def hold(self) -> None:
        """Keep the streamer running, until cancelled."""
        while True:
            await asyncio.sleep(0.5)
            try:
                await self.status()
            except AchError:
                await asyncio.sleep(5)

    async def _ask(self, request: dict[str, str]) -> Json:
        status: Json = await in_thread(self._hub.ask, "POST", f"streamers/{self._tool}", **request)
        if request is self._request:
            self._status, self._heard = status, time.monotonic()
        return status

    def _elsewhere(self) -> AchError:
        return AchError(f"{TOOLS[self._tool]} is open in another tab.", status=ELSEWHERE)
