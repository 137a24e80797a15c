"""The Help page: a learner's JupyterLab in a sandboxed frame."""

import os
from urllib.parse import urlencode

from ...base.background import in_thread
from ..web import Routes
from . import visits
from .pages import PersonalPage, Static
from .tunnel import SANDBOX


class HelpHandler(PersonalPage):
    async def get(self, name: str, learner: str) -> None:
        classroom, class_ = self.classroom, await self.own_class(name)
        seat = await in_thread(classroom.seats.of_learner, class_.name, learner)
        tunnel = visits.enter(seat, self.person.name, self.hub_auth.get_token(self))
        # In a layout of its own, so that the learner's tabs stay as they are.
        lab = f"{tunnel.root}lab/workspaces/help-{tunnel.seat.id}"
        to = {key: self.get_query_argument(key, "") or None for key in ("lesson", "exercise")}
        lab += await visits.address_in_lab(classroom, tunnel.seat, visits.Destination.read(to))
        self.set_header("Content-Security-Policy", "frame-ancestors 'none'; frame-src 'self'")
        query = urlencode({"base": self.root, "user": self.person.name})
        # If each user has a domain, the page needs no guard.
        guard = "" if os.environ.get("JUPYTERHUB_HOST") else f"{self.prefix}help-guard.js?{query}"
        addresses = {"root": tunnel.root, "lab": lab, "guard": guard}
        self.page("help.html", class_=class_, learner=learner, sandbox=SANDBOX, **addresses)


class GuardScriptHandler(Static):
    def set_extra_headers(self, path: str) -> None:
        super().set_extra_headers(path)
        self.set_header("Service-Worker-Allowed", "/")


ROUTES: Routes = [
    ("classes/([^/]+)/help/([^/]+)", HelpHandler),
    (r"(help-guard\.js)", GuardScriptHandler),
]
