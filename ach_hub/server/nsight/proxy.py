"""Proxies nsys/ and ncu/ to this learner's streamers."""

import asyncio
import base64
import json
import os
import re
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server_proxy.handlers import ProxyHandler, RewritableResponse
from tornado import httputil, web
from tornado.httpclient import HTTPClientError

from ...base.background import in_thread
from ...base.errors import AchError
from ...base.nsight import BY_SOCKET
from ..pages import ShowsNotices, show_notice
from .link import StreamerLink

# Any other header may be a credential: front proxies add their own.
FORWARDED_HEADERS = re.compile(r"Accept(-.*)?|Content-.*|If-.*|Range|Host|User-Agent")
CREDENTIAL_ARGUMENTS = ("token", "_xsrf")
ICE_PATHS = ("turn", "api/turn")  # Selkies 1.x and 2.x
OWN_PAGE = "page"  # the viewer that opens nsys/ or ncu/ outside Lab
HOST_CANDIDATE = re.compile(r"^(\S+ \d+ udp .*) typ host\b", re.IGNORECASE)
# Up to Selkies 1.6.2, the page's script takes itself to be at the top of its site.
PAGE_SCRIPT = "app.js"
MADE_RELATIVE = {
    b'fetch("/turn")': b'fetch("./turn")',
    b'location.host + "/" + app.appName': b"location.host + location.pathname + app.appName",
}


def as_relayed(message: str) -> str:
    """Mark an ICE candidate as relayed, since Selkies 1.x's page may drop all others.

    With one relay for the hub, the streamer has only its own address to offer.
    """
    try:
        fields = json.loads(message)
        ice = fields["ice"]
        ice["candidate"] = HOST_CANDIDATE.sub(
            r"\1 typ relay raddr 0.0.0.0 rport 0", ice["candidate"]
        )
    except (ValueError, LookupError, TypeError):
        return message
    return json.dumps(fields)


def _without_logins(response: RewritableResponse) -> None:
    for name in ("Set-Cookie", "WWW-Authenticate"):
        response.headers.pop(name, None)


def _under_our_path(response: RewritableResponse, path: str) -> None:
    if path == PAGE_SCRIPT and response.body:
        for absolute, relative in MADE_RELATIVE.items():
            response.body = response.body.replace(absolute, relative)


class StreamerProxy(ShowsNotices, ProxyHandler):
    _holding: asyncio.Task[None] | None = None
    _link: StreamerLink

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(
            *args,
            host_allowlist=lambda *_: True,  # The address comes from the hub, never the request.
            rewrite_response=[_without_logins, _under_our_path],
            update_last_activity=False,
            **kwargs,
        )

    @web.authenticated
    @authorized(action="execute")
    async def get(self, tool: str, path: str) -> None:
        if path.rstrip("/") in ICE_PATHS and (ice := await self._ice()):
            self.set_header("Cache-Control", "no-store")
            self.finish(ice)
        elif await self._find_streamer(tool, is_page=not path):
            await ProxyHandler.get(self, tool, path)

    @web.authenticated
    @authorized(action="execute")
    async def post(self, tool: str, path: str) -> None:
        if await self._find_streamer(tool):
            await self.http_get(tool, path)

    head = put = patch = delete = options = post

    async def http_get(self, tool: str, path: str) -> None:
        try:
            await self.proxy(*self._address(), path)
        except OSError:
            self._link.ask_for()
            show_notice(self, AchError("The streamer has stopped.", status=502), reload=True)

    async def open(self, tool: str, path: str) -> None:
        self.set_nodelay(True)
        self._link.sockets.add(self)
        try:
            await self.proxy_open(*self._address(), path)
        except (OSError, HTTPClientError):
            self.close()
        if self in self._link.sockets and self.ws_connection:
            self._holding = asyncio.create_task(self._link.hold())
        else:
            self.on_close()  # The browser left before the streamer answered.

    def write_message(self, message: Any, binary: bool = False) -> Any:
        if self.ws_connection is None or self.ws_connection.is_closing():
            return None
        if self._status["relayed"] and not binary:
            message = as_relayed(message)
        return super().write_message(message, binary)

    def on_close(self) -> None:
        self._link.sockets.discard(self)
        if self._holding:
            self._holding.cancel()
        super().on_close()

    def proxy_request_headers(self) -> httputil.HTTPHeaders:
        given = self.request.headers.items()
        headers = httputil.HTTPHeaders({k: v for k, v in given if FORWARDED_HEADERS.fullmatch(k)})
        if self.path_args[1] == PAGE_SCRIPT:
            headers["Accept-Encoding"] = "identity"
        headers["Authorization"] = (
            f"Basic {base64.b64encode(self._status['login'].encode()).decode()}"
        )
        return headers

    def _address(self) -> tuple[str, int]:
        host, port = self._status["address"]
        if host != BY_SOCKET:
            return host, port
        self.unix_socket = f"{os.environ['ACH_SOCKETS']}/{port}"
        return "localhost", port

    async def _ice(self) -> Any:
        hub = self.settings["ach_session"].hub
        return (await in_thread(hub.ask, "GET", "relay", host=self.request.host_name))["ice"]

    async def _find_streamer(self, tool: str, is_page: bool = False) -> bool:
        self._link = self.settings["ach_streamers"][tool]
        if is_page:
            await self._link.claim(self.get_query_argument("viewer", OWN_PAGE))
            if "viewer" not in self.request.query_arguments:  # Reloading is its way to try again.
                self._link.forgive()
        self._status = await self._link.status_for_proxy()
        if not self._status["address"]:
            show_notice(self, AchError(self._status["step"] or "Starting", status=503), reload=True)
            return False
        self.proxy_base = tool
        arguments = self.request.query.split("&")
        kept = (each for each in arguments if each.partition("=")[0] not in CREDENTIAL_ARGUMENTS)
        self.request.query = "&".join(kept)
        return True
