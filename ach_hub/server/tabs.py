"""Ties each browser tab to one workspace, and saves the tabs' documents when the server stops.

All of a learner's servers have the same address, so a tab that is left open would otherwise
write into whichever workspace they start next.
"""

import asyncio
import contextlib
import json
import os
import signal
from collections.abc import Awaitable, Callable
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import JupyterHandler
from jupyter_server.base.websocket import WebSocketMixin
from jupyter_server.serverapp import ServerApp
from tornado import httputil, routing, web, websocket

from ..base.errors import AchError
from ..workspace.disk import MAX_MERGE_BYTES
from .drafts import Draft, save_draft

HEADER = "X-Ach-Workspace"
ARGUMENT = "ach-workspace"  # A browser can't give a WebSocket a header.
SAVING_SECONDS = 6  # Every back end kills a server ten seconds after asking it to stop.
WRONG_WORKSPACE = "This tab belongs to another workspace than the one that your server now has."


def tie_tabs_to_workspace(app: ServerApp) -> None:
    """Tell Lab's page which workspace this is, and refuse requests that name another."""
    workspace = os.environ["ACH_WORKSPACE_ID"]
    app.web_app.settings.setdefault("page_config_data", {})["achWorkspace"] = workspace
    router: Any = app.web_app.default_router
    router.rules.insert(0, routing.Rule(_NamesAnother(workspace), _WrongWorkspace))


class _NamesAnother(routing.Matcher):
    def __init__(self, workspace: str) -> None:
        self._workspace = workspace

    def match(self, request: httputil.HTTPServerRequest) -> dict[str, Any] | None:
        in_query = (each.decode("latin-1") for each in request.query_arguments.get(ARGUMENT, ()))
        named = {*request.headers.get_list(HEADER), *in_query}
        return {} if named - {self._workspace} else None


class _WrongWorkspace(web.RequestHandler):
    def check_xsrf_cookie(self) -> None:
        """Skip the check: this changes nothing, and the tab's token is of an earlier server."""

    def prepare(self) -> None:
        self.set_status(409)
        self.finish({"message": WRONG_WORKSPACE, "reason": "wrong-workspace"})


class Tabs:
    """The tabs that have this server open.

    JupyterHub takes a server's route away before it stops it, so by then a tab can no longer save
    in the usual way. A WebSocket that is open already still works.
    """

    def __init__(self, reason_for_stop: Callable[[], Awaitable[str]]) -> None:
        self.sockets: set[TabSocket] = set()
        self._reason_for_stop = reason_for_stop
        self._stopping: asyncio.Task[None] | None = None

    def save_before_stopping(self) -> None:
        """Hold back the signals that stop the server until the tabs have sent their drafts."""
        loop = asyncio.get_running_loop()
        usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

        def begin(number: int) -> None:
            self._stopping = loop.create_task(self._collect_drafts())
            self._stopping.add_done_callback(lambda _: signal.raise_signal(number))

        def on_signal(number: int, frame: object) -> None:
            for each, handler in usual.items():
                signal.signal(each, handler)
            loop.call_soon_threadsafe(begin, number)

        for number in usual:
            signal.signal(number, on_signal)

    async def _collect_drafts(self) -> None:
        if self.sockets:
            await asyncio.wait([asyncio.create_task(self._ask_all())], timeout=SAVING_SECONDS)

    async def _ask_all(self) -> None:
        reason = await self._reason_for_stop()
        await asyncio.gather(*(socket.say_stopping(reason) for socket in [*self.sockets]))


class TabSocket(WebSocketMixin, JupyterHandler, websocket.WebSocketHandler):
    """One tab's connection, which doesn't count as activity.

    The server sends {"stopping": REASON}. The tab sends each draft, is answered {"saved": WHERE} or
    {"saved": null}, and closes the socket when it has no more.
    """

    auth_resource = "ach"

    @property
    def max_message_size(self) -> int:
        return MAX_MERGE_BYTES

    @web.authenticated
    @authorized(action="write")
    async def get(self) -> None:  # type: ignore[override]
        self._closed = asyncio.Event()
        await super().get()

    def open(self, *args: str, **kwargs: str) -> None:
        super().open()
        self.settings["ach_tabs"].sockets.add(self)

    def on_close(self) -> None:
        self.settings["ach_tabs"].sockets.discard(self)
        self._closed.set()

    async def say_stopping(self, reason: str) -> None:
        """Tell the tab that the server is stopping, and wait until it has nothing to save."""
        self._send({"stopping": reason})
        await self._closed.wait()

    async def on_message(self, message: str | bytes) -> None:
        saved = None
        try:
            saved = await save_draft(self.contents_manager, Draft.from_json(json.loads(message)))
        except (ValueError, OSError, AchError, web.HTTPError) as error:
            self.log.warning("A tab's unsaved changes could not be saved: %s", error)
        self._send({"saved": saved})

    def _send(self, message: dict[str, Any]) -> None:
        with contextlib.suppress(websocket.WebSocketClosedError):
            self.write_message(message)
