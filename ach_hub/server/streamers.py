"""Proxies nsys/ and ncu/ to this learner's streamers, and keeps them running while in use."""

import asyncio
import contextlib
import time
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server_proxy.handlers import ProxyHandler
from tornado import httputil, web

from ..background import SharedWork, in_thread
from ..errors import AchError
from .hub import Hub
from .pages import show_notice

TITLES = {"nsys": "Nsight Systems", "ncu": "Nsight Compute"}
CREDENTIAL_HEADERS = ("Authorization", "Cookie", "Referer", "X-Xsrftoken", "X-Csrftoken")
CREDENTIAL_ARGUMENTS = ("token", "_xsrf")


class StreamerLink:
    """The hub starts a streamer when it is asked for, and stops it when the asking stops."""

    def __init__(self, hub: Hub, tool: str) -> None:
        self._hub, self._tool = hub, tool
        self._address: str | None = None
        self._renew_at = 0.0
        self._asking: SharedWork[None] = SharedWork()

    async def address(self) -> str | None:
        """None while the streamer starts."""
        if self._address and not await _accepts_connections(self._address):
            self._address = None
        if self._address is None:
            await self._asking.join(None, self._ask)
        elif time.monotonic() > self._renew_at:
            with contextlib.suppress(AchError):  # It still runs while the hub restarts.
                await self._asking.join(None, self._ask)
        return self._address

    async def hold(self) -> None:
        """Keep the streamer running, until cancelled."""
        while True:
            await asyncio.sleep(max(0.3, self._renew_at - time.monotonic()))
            with contextlib.suppress(AchError):
                await self.address()

    async def _ask(self) -> None:
        self._renew_at = time.monotonic() + 5
        reply = await in_thread(self._hub.ask, "POST", f"streamers/{self._tool}")
        self._address = reply["address"]
        self._renew_at = time.monotonic() + reply["renew_seconds"]


async def _accepts_connections(address: str) -> bool:
    host, _, port = address.rpartition(":")
    with contextlib.suppress(OSError, asyncio.TimeoutError):
        _, writer = await asyncio.wait_for(asyncio.open_connection(host, port), 2)
        writer.close()
        return True
    return False


class StreamerProxy(ProxyHandler):
    auth_resource = "ach"
    _holding: asyncio.Task[None] | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # The address comes from the hub, never from the request.
        super().__init__(
            *args, host_allowlist=lambda *_: True, update_last_activity=False, **kwargs
        )

    @web.authenticated
    @authorized(action="execute")
    async def get(self, tool: str, path: str) -> None:
        if await self._find_streamer(tool):
            await super().get(tool, path)

    async def http_get(self, tool: str, path: str) -> None:
        await self.proxy(self._host, self._port, path)

    @web.authenticated
    @authorized(action="execute")
    async def post(self, tool: str, path: str) -> None:
        if await self._find_streamer(tool):
            await self.proxy(self._host, self._port, path)

    head = put = patch = delete = options = post

    async def open(self, tool: str, path: str) -> None:
        await self.proxy_open(self._host, self._port, path)
        if self.ws_connection:
            self._holding = asyncio.create_task(self.settings["ach_streamers"][tool].hold())

    def on_close(self) -> None:
        if self._holding:
            self._holding.cancel()
        super().on_close()

    def proxy_request_headers(self) -> httputil.HTTPHeaders:
        headers: httputil.HTTPHeaders = super().proxy_request_headers()
        for name in CREDENTIAL_HEADERS:
            headers.pop(name, None)
        return headers

    async def _find_streamer(self, tool: str) -> bool:
        try:
            address = await self.settings["ach_streamers"][tool].address()
        except AchError as error:
            show_notice(self, error)
            return False
        if address is None:
            notice = f"{TITLES[tool]} is starting. The first time, its image must be downloaded."
            show_notice(self, AchError(notice, status=503), reload=True)
            return False
        self._host, _, self._port = address.rpartition(":")
        self.proxy_base = tool
        arguments = self.request.query.split("&")
        kept = (each for each in arguments if each.partition("=")[0] not in CREDENTIAL_ARGUMENTS)
        self.request.query = "&".join(kept)
        return True
