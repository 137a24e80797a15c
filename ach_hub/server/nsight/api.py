"""The JSON routes behind the Nsight tabs."""

from jupyter_server.auth.decorator import authorized
from tornado import web

from ...base.background import in_thread
from ...base.errors import AchError
from ...base.nsight import WEBRTC, WEBSOCKET
from ..api import AchHandler
from . import reports
from .link import StreamerLink

SHOWN = ("instance", "ready", "step", "fraction", "note", "warning")


class Reports(AchHandler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        self.reply(await in_thread(reports.recent, self.session.workspace))


class Relay(AchHandler):
    @web.authenticated
    @authorized(action="execute")
    async def get(self) -> None:
        self.set_header("Cache-Control", "no-store")
        self.reply(
            await in_thread(self.session.hub.ask, "GET", "relay", host=self.request.host_name)
        )


class Streamer(AchHandler):
    @web.authenticated
    @authorized(action="execute")
    async def put(self, tool: str) -> None:
        link, viewer = self._link(tool), self.text("viewer")
        changes = {}
        if transport := self.option("transport", str):
            if transport not in (WEBRTC, WEBSOCKET):
                raise AchError(f'"transport" must be {WEBRTC} or {WEBSOCKET}.', status=400)
            changes["transport"] = transport
        path = self.option("report", str)
        workspace = self.session.workspace
        offer = await in_thread(reports.offer, workspace, path, tool) if path else None
        await link.claim(viewer, bool(self.option("take_over", bool)))
        if path and offer:
            link.show(path, offer)
        link.ask_for(bool(self.option("restart", bool)), **changes)
        await self._describe(link)

    @web.authenticated
    @authorized(action="execute")
    async def get(self, tool: str) -> None:
        link = self._link(tool)
        link.check(self.get_query_argument("viewer"))
        await self._describe(link)

    def _link(self, tool: str) -> StreamerLink:
        link: StreamerLink = self.settings["ach_streamers"][tool]
        return link

    async def _describe(self, link: StreamerLink) -> None:
        status = await link.status()
        ours = {"connected": bool(link.sockets), "report": link.report}
        self.reply({key: status[key] for key in SHOWN} | ours)
