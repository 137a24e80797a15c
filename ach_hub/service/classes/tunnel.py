"""Carries an instructor's requests to a learner's server, for the length of a visit.

The learner controls all that their server sends, and sees all that it is sent. So only the headers
that are listed here pass, no cookie among them, and every answer is sandboxed: the browser gives it
no origin, and so no hold on the hub's pages or the instructor's login. The learner can learn the
tunnel's address and its token, and both lead only to their own server.
"""

import asyncio
import contextlib
import os
import re
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import aiohttp
from tornado import httputil, iostream, routing, web, websocket
from yarl import URL

from ...base.background import in_thread
from ...base.errors import AchError
from ...base.limits import ConcurrencyLimit, RateLimit
from ...launch.seats import Seat
from ..web import Handler

FOLDER = "help/"  # under the service's prefix
SANDBOX = "allow-scripts allow-forms allow-modals allow-downloads"
SENT = re.compile(r"Accept|Content-Type|If-.*|Range|X-Ach-.*", re.IGNORECASE)
RETURNED = re.compile(
    r"Accept-Ranges|Content-(Disposition|Range|Type)|ETag|Last-Modified|X-Ach-.*", re.IGNORECASE
)
# The answers that hold the server's own path, which must become the tunnel's.
LAB_PAGE = re.compile(r"(lab|doc)(/(tree|workspaces)(/.*)?)?/?")
KERNELS = "api/kernelspecs"
NSIGHT = re.compile(r"(ach/api/streamers|ncu|nsys)/.*")
_SANDBOX_SCRIPT = (Path(__file__).with_name("static") / "sandbox.js").read_text()
PRELUDE = f"<head><script>{_SANDBOX_SCRIPT}</script>".encode()

MAX_PAGE_BYTES = 2 * 2**20
MAX_MESSAGE_BYTES = 16 * 2**20
MAX_SENDING_BYTES = 128 * 2**20  # in all of a visit's requests that are under way
MAX_SOCKETS = 50
REQUESTS_PER_MINUTE = 3000

OVER = "This visit is over. Press Help on the board for another."

_by_key: dict[str, "Tunnel"] = {}


class Tunnel:
    """The way to a seat's server. `origin` is where that listens, and `path` its base URL."""

    def __init__(self, seat: Seat, origin: str, path: str, token: str) -> None:
        self.seat, self.origin, self.path, self.token = seat, origin, path, token
        self.key = secrets.token_urlsafe(24)
        self.root = f"{os.environ['JUPYTERHUB_SERVICE_PREFIX']}{FOLDER}{self.key}/"
        self.login: str | None = None  # the token with which the visitor opened the Help page
        self.sending = 0
        self.requests = RateLimit(REQUESTS_PER_MINUTE, "This visit has made {} requests")
        self.sockets = ConcurrencyLimit(MAX_SOCKETS, "This visit has {} connections open")
        tracing = aiohttp.TraceConfig()
        tracing.on_request_redirect.append(_refuse_redirect)
        self.client = aiohttp.ClientSession(
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=["Accept-Encoding", "Content-Type"],
            timeout=aiohttp.ClientTimeout(connect=30),
            trace_configs=[tracing],
        )
        _by_key[self.key] = self

    async def close(self) -> None:
        """Cuts off all that is under way, WebSockets included."""
        _by_key.pop(self.key, None)
        await self.client.close()


class TunnelHandler(Handler):
    tunnel: Tunnel
    path: str  # what is asked for, below the tunnel's root

    def set_default_headers(self) -> None:
        super().set_default_headers()
        self.set_header("Content-Security-Policy", f"sandbox {SANDBOX}; frame-ancestors 'self'")
        self.clear_header("Cross-Origin-Opener-Policy")  # It can't be had with a sandbox.
        self.set_header("Referrer-Policy", "no-referrer")
        self.set_header("Access-Control-Allow-Origin", "*")  # A sandboxed page has no origin.
        self.set_header("Access-Control-Expose-Headers", "*")

    async def enter(self) -> None:
        key = self.path_args[0]
        if key not in _by_key:
            raise AchError(OVER, status=410)
        self.tunnel = _by_key[key]
        self.tunnel.requests.count()
        self.path = self.request.path.partition(f"/{key}/")[2]
        # A tab's own page may lead the tab anywhere, out of its sandbox too. A frame's may not.
        if self.request.headers.get("Sec-Fetch-Dest") == "document":
            raise AchError("This opens only inside the Help page.", status=403)
        if NSIGHT.fullmatch(self.path):
            raise AchError("Nsight doesn't open during Help. Reports still download.", status=400)
        # Its address may have passed to another learner's server.
        if not await in_thread(self.classroom.seats.is_open, self.tunnel.seat):
            raise AchError("The learner's server has stopped.", status=410)

    @property
    def target(self) -> URL:
        query = f"?{self.request.query}" * bool(self.request.query)
        return URL(f"{self.tunnel.origin}{self.tunnel.path}{self.path}{query}", encoded=True)

    @property
    def forwarded(self) -> dict[str, str]:
        ours = {"Authorization": f"token {self.tunnel.token}", "X-Ach-Visit": "1"}
        return _matching(SENT, self.request.headers.items()) | ours

    @contextlib.contextmanager
    def asking(self) -> Iterator[None]:
        if self.tunnel.client.closed:
            raise AchError(OVER, status=410)
        try:
            yield
        except (aiohttp.ClientError, asyncio.TimeoutError, OSError, ValueError):
            raise AchError("The learner's server doesn't answer properly.", status=502) from None


@web.stream_request_body
class TunnelRequestHandler(TunnelHandler):
    """Forwards one request. Its body may be a notebook, so it has a larger limit than others."""

    async def prepare(self) -> None:
        self._reserved, self._body = 0, bytearray()
        if self.request.method == "OPTIONS":
            return
        await self.enter()
        length = self.request.headers.get("Content-Length", "")
        size = int(length) if length.isdecimal() and len(length) < 20 else 0
        if self.tunnel.sending + size > MAX_SENDING_BYTES:
            limit = MAX_SENDING_BYTES // 2**20
            raise AchError(f"Help can't save more than {limit} MiB at a time.", status=413)
        self._reserved = size
        self.tunnel.sending += size
        connection: Any = self.request.connection
        connection.set_max_body_size(size)

    def data_received(self, chunk: bytes) -> None:
        self._body += chunk

    def on_finish(self) -> None:
        if self._reserved:
            self.tunnel.sending -= self._reserved
        self._reserved = 0

    def on_connection_close(self) -> None:
        super().on_connection_close()
        self.on_finish()

    def show_error(self, error: AchError) -> None:
        self.set_header("Connection", "close")  # Tornado hangs up if it has not read the body.
        super().show_error(error)

    def options(self, key: str) -> None:
        self.set_header("Access-Control-Allow-Methods", "*")
        self.set_header("Access-Control-Allow-Headers", "*, Authorization")

    async def get(self, key: str) -> None:
        with self.asking():
            async with self.tunnel.client.request(
                str(self.request.method),
                self.target,
                headers=self.forwarded,
                data=self._body or None,
                allow_redirects=False,
            ) as answer:
                if "Location" in answer.headers and 300 <= answer.status < 400:
                    self._follow(answer.headers["Location"])
                    return
                self._copy_head(answer)
                if answer.status == 200 and (self.path == KERNELS or LAB_PAGE.fullmatch(self.path)):
                    self.write(self._adapted(await _whole(answer)))
                else:
                    await self._copy_body(answer)

    head = post = put = patch = delete = get

    def compute_etag(self) -> None:
        """Make no ETag, because the learner's server's own is passed on."""

    def _follow(self, location: str) -> None:
        below = location.removeprefix(self.tunnel.path)
        if below == location or ".." in unquote(below.partition("?")[0]):
            raise AchError("The learner's server refuses this visit. Press Help again.", status=403)
        self.redirect(self.tunnel.root + below)

    def _copy_head(self, answer: aiohttp.ClientResponse) -> None:
        self.set_status(answer.status if 200 <= answer.status < 600 else 502)
        for name, value in _matching(RETURNED, answer.headers.items()).items():
            self.set_header(name, value)
        if self.path.startswith("files/"):  # Lab's Download would show it in Lab's place.
            self.set_header("Content-Disposition", "attachment")

    async def _copy_body(self, answer: aiohttp.ClientResponse) -> None:
        try:
            async for chunk in answer.content.iter_chunked(2**16):
                self.write(chunk)
                await self.flush()
        except (aiohttp.ClientError, iostream.StreamClosedError):
            self.detach().close()  # What was cut short must not look whole.
            self.on_finish()

    def _adapted(self, text: bytes) -> bytes:
        """Replace the server's address by the tunnel's in a page, and remove the token."""
        tunnel = self.tunnel
        text = text.replace(f'"{tunnel.path}'.encode(), f'"{tunnel.root}'.encode())
        return text.replace(tunnel.token.encode(), b"").replace(b"<head>", PRELUDE, 1)


class TunnelSocketHandler(TunnelHandler, websocket.WebSocketHandler):
    max_message_size = MAX_MESSAGE_BYTES
    ping_interval = 30  # Proxies drop a connection that is silent.

    def check_origin(self, origin: str) -> bool:
        """Accept any origin. The sandboxed page has none, and its secret address admits it."""
        return True

    async def get(self, key: str) -> None:
        await self.enter()
        offered = self.request.headers.get("Sec-WebSocket-Protocol", "").split(",")
        with self.tunnel.sockets.hold(key), self.asking():
            async with self.tunnel.client.ws_connect(
                self.target,
                headers=self.forwarded,
                protocols=[each.strip() for each in offered if each],
                max_msg_size=MAX_MESSAGE_BYTES,
            ) as self._server:
                await super().get(key)

    def select_subprotocol(self, subprotocols: list[str]) -> str | None:
        return self._server.protocol

    def open(self, *args: str, **kwargs: str) -> None:
        self._returning = asyncio.create_task(self._return_messages())

    async def on_message(self, message: str | bytes) -> None:
        with contextlib.suppress(ConnectionError):
            if isinstance(message, str):
                await self._server.send_str(message)
            else:
                await self._server.send_bytes(message)

    async def _return_messages(self) -> None:
        with contextlib.suppress(websocket.WebSocketClosedError):
            async for message in self._server:
                if isinstance(message.data, str | bytes):
                    await self.write_message(message.data, isinstance(message.data, bytes))
        self.close()


class _UpgradingHandler(routing.PathMatches):
    def match(self, request: httputil.HTTPServerRequest) -> dict[str, Any] | None:
        is_socket = request.headers.get("Upgrade", "").lower() == "websocket"
        return super().match(request) if is_socket else None


def routes(prefix: str) -> list[Any]:
    pattern = f"{prefix}{FOLDER}([A-Za-z0-9_-]+)/.*"
    return [(_UpgradingHandler(pattern), TunnelSocketHandler), (pattern, TunnelRequestHandler)]


async def _refuse_redirect(*details: object) -> None:
    """Refuse a redirect of a WebSocket's handshake. aiohttp would follow it to any address."""
    raise aiohttp.ClientError("redirected")


def _matching(names: re.Pattern[str], headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name: value for name, value in headers if names.fullmatch(name)}


async def _whole(answer: aiohttp.ClientResponse) -> bytes:
    text = b""
    while chunk := await answer.content.read(2**16):
        if len(text := text + chunk) > MAX_PAGE_BYTES:
            raise AchError("The learner's server sent too large a page.", status=502)
    return text
