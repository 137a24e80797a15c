"""JupyterHub's spawn page, extended for a learner whose server is running or starting.

JupyterHub ignores the options in their link, and refuses their form. We show the form, and pass
their choice to the service, which offers to switch.
"""

from typing import Any
from urllib.parse import quote, urlencode

from jupyterhub import handlers
from jupyterhub.handlers.pages import SpawnHandler
from jupyterhub.utils import maybe_future, url_escape_path, url_path_join
from tornado import web

from ..base.background import in_thread
from ..classroom.switching import title_of
from .services import SERVICE

NOT_OPTIONS = ("next", "display_name", "_xsrf")


def offer_switches() -> None:
    """Swap in our spawn page, which `extra_handlers` can't do: JupyterHub's routes come first."""
    handlers.default_handlers[:] = [
        (route[0], SpawnPage) if route[1] is SpawnHandler else route
        for route in handlers.default_handlers
    ]


class SpawnPage(SpawnHandler):
    _running: dict[str, str] | None = None  # for the notice above the form

    @web.authenticated
    async def get(self, user_name: str | None = None, server_name: str = "") -> None:
        spawner = self._own_active_server(user_name, server_name)
        names = (name for name in self.request.query_arguments if name not in NOT_OPTIONS)
        query = {name: self.get_query_arguments(name) for name in names}
        if spawner and query:
            self._offer_switch(server_name, self._get_user_options(query))
        elif spawner and not self.get_query_argument("next", ""):
            await self._show_form(spawner)
        else:
            await super().get(user_name, server_name)

    @web.authenticated
    async def post(self, user_name: str | None = None, server_name: str = "") -> None:
        if spawner := self._own_active_server(user_name, server_name):
            form = {name: self.get_body_arguments(name) for name in self.request.body_arguments}
            self._offer_switch(server_name, await maybe_future(spawner.run_options_from_form(form)))
        else:
            await super().post(user_name, server_name)

    @property
    def template_namespace(self) -> dict[str, Any]:
        return {**super().template_namespace, "ach_running": self._running}

    def _own_active_server(self, user_name: str | None, server_name: str) -> Any:
        """Return the spawner of the user's own active server. Return None for another user's."""
        user = self.current_user
        spawner = user.spawners.get(server_name) if user_name in (None, user.name) else None
        return spawner if spawner and spawner.active else None

    def _offer_switch(self, server_name: str, options: dict[str, Any]) -> None:
        query = {f"opt-{name}": "" if value is None else value for name, value in options.items()}
        if following := self.get_query_argument("next", ""):
            query["next"] = following
        service, server = self.services[SERVICE], quote(server_name, safe="")
        page = f"{service.host}{service.prefix}switch/{server}"
        self.redirect(f"{page}?{urlencode(query, doseq=True)}", status=303)

    async def _show_form(self, spawner: Any) -> None:
        user, classroom = self.current_user, spawner.classroom
        seats = await in_thread(classroom.seats.of_server, user.name, spawner.name, "")
        if seats and spawner.pending != "stop":
            server = url_escape_path(spawner.name)
            self._running = {
                "title": await title_of(classroom, seats[0].launch, user.name),
                "state": "running" if spawner.ready else "starting",
                "url": url_path_join(self.hub.base_url, "spawn-pending", user.escaped_name, server),
            }
        self.finish(await self._render_form(user, await spawner.get_options_form()))
