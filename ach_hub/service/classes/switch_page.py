"""Offers to switch when a learner asks for a start, and has a server already."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from ...base.background import in_thread
from ...base.errors import AchError
from ...classroom import hub_api, launches, stops
from ...classroom.switching import asks_for_other_gpus, excludes, has_same_workspace, title_of
from ...gpu.model import Learner
from ...launch.model import Choice, Launch
from ..web import Routes
from .pages import PersonalPage


class Switch(PersonalPage):
    """The page, with the spawn page's query. Only a POST, with its XSRF token, stops a server."""

    async def get(self, name: str) -> None:
        await self._switch(name, confirmed=False)

    async def post(self, name: str) -> None:
        await self._switch(name, confirmed=True)

    async def _switch(self, name: str, confirmed: bool) -> None:
        self.require_in_person()
        user, options = self.person.name, self._options
        # First, so that no server is stopped for a start that would be refused.
        choice, wanted = await self._decide(options)
        servers = await hub_api.servers_of(user)
        launches = {each: await self._launch_of(servers[each]) for each in servers}
        # The server that is in the way may be another than the one named.
        name = next((n for n, x in launches.items() if x and excludes(x, wanted)), name)
        server, running = servers.get(name), launches.get(name)
        is_same = running and has_same_workspace(running, wanted)
        if server is None or server["pending"] == "stop":
            if server:
                await hub_api.stop_server(user, name)
            self._start(name)
        elif running and is_same and not asks_for_other_gpus(running, wanted, options):
            await self._keep(server, running, choice)
        elif confirmed:
            await stops.stop(user, name, "switch")
            self._start(name)
        else:
            title = await title_of(self.classroom, wanted, user)
            if is_same:
                title += f" {_with_gpus(wanted)}"
            await self._ask(server, running, title)

    async def _keep(self, server: hub_api.Json, running: Launch, choice: Choice | None) -> None:
        """Keep the running server. At most its syllabus differs, which needs no restart."""
        if choice and "syllabus" in self._options:
            # The panel may have changed it since the start.
            last = await in_thread(self.classroom.seats.last_syllabi, self.person.name)
            if choice.syllabus != last.get(choice.tutorial.full_name, running.syllabus):
                titles = {each.name: each.title for each in choice.tutorial.syllabi}
                query = urlencode({"syllabus": choice.syllabus or ""})
                url = self._server_url(server["name"], next=f"{server['url']}ach/open?{query}")
                await self._ask(
                    server, running, titles.get(choice.syllabus or "", "all lessons"), url
                )
                return
        following = self.get_query_argument("next", "")
        self.redirect(self._server_url(server["name"], next=following), status=303)

    async def _ask(
        self, server: hub_api.Json, running: Launch | None, title: str, syllabus_url: str = ""
    ) -> None:
        current = running and await title_of(self.classroom, running, self.person.name)
        self.page(
            "switch_tutorial.html",
            title=title,
            running={server["name"]: current},
            state="running" if server["ready"] else "starting",
            has_gpus=bool(running and running.gpus),
            syllabus_url=syllabus_url,
            back_url=self._server_url(server["name"]),
        )

    @property
    def _options(self) -> dict[str, list[str]]:
        return {
            name.removeprefix("opt-"): self.get_query_arguments(name)
            for name in self.request.query_arguments
            if name.startswith("opt-")
        }

    async def _decide(self, options: Mapping[str, Any]) -> tuple[Choice | None, Launch]:
        person, is_admin = self.person, bool(self.current_user.get("admin"))
        learner = Learner(person.name, frozenset(person.groups), is_admin)
        return await launches.decide(self.classroom, learner, options)

    async def _launch_of(self, server: hub_api.Json) -> Launch | None:
        of_server = self.classroom.seats.of_server
        if seats := await in_thread(of_server, self.person.name, server["name"], ""):
            return seats[0].launch
        try:  # It has no seat in its first moments, as after a double click on Start.
            return (await self._decide(server["user_options"] or {}))[1]
        except AchError:
            return None

    def _start(self, name: str) -> None:
        self.redirect(f"{self.hub_page('spawn', name)}?{self.request.query}", status=303)

    def _server_url(self, name: str, next: str = "") -> str:
        """The page that waits for the server, and then leads to it."""
        query = f"?{urlencode({'next': next})}" if next else ""
        return self.hub_page("spawn-pending", name) + query


def _with_gpus(launch: Launch) -> str:
    if not launch.gpus:
        return "with no GPU"
    count = "a GPU" if launch.gpus == 1 else f"{launch.gpus} GPUs"
    return f"with {count}{' of your own' if launch.exclusive else ''}"


ROUTES: Routes = [("switch/([^/]*)", Switch)]
