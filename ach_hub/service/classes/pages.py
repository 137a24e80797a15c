"""The pages of classes. They extend JupyterHub's own, and do their work through the API."""

import json
import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import segno
from jinja2 import ChoiceLoader, Environment, FileSystemLoader, PackageLoader, PrefixLoader
from jupyterhub._data import DATA_FILES_PATH
from jupyterhub.services.auth import HubOAuthCallbackHandler
from tornado import web
from tornado.httputil import url_concat

from ...base.background import in_thread
from ...base.errors import AchError
from ...classes.admission import check_joining
from ...classes.codes import tidy_code
from ...classes.model import Class
from ...classroom import enrolment, hub_api, stops
from ...classroom.classroom import Classroom
from ..web import Handler, Routes
from .access import Forbidden, Person, PersonHandler

STATIC = Path(__file__).with_name("static")
_stock = FileSystemLoader(Path(DATA_FILES_PATH, "templates"))
_templates = Environment(
    loader=ChoiceLoader(
        [
            PrefixLoader({"templates": _stock}),
            PackageLoader(__package__),
            PackageLoader("ach_hub.hub"),
        ]
    ),
    autoescape=True,
)


class Page(Handler):
    def initialize(self) -> None:
        super().initialize()
        self.root = os.environ["JUPYTERHUB_BASE_URL"]
        self.hub = f"{os.environ.get('JUPYTERHUB_HOST', '')}{self.root}hub/"
        self.prefix = os.environ["JUPYTERHUB_SERVICE_PREFIX"]
        # With a domain for each user, the service has one too.
        has_domain = os.environ.get("JUPYTERHUB_HOST")
        self.service = os.environ["JUPYTERHUB_PUBLIC_URL"] if has_domain else self.prefix

    def page(self, template: str, **values: Any) -> None:
        person: Person | None = getattr(self, "person", None)
        user = person and {"name": person.name, "json_escaped_name": _in_script(person.name)}
        text = _templates.get_template(template).render(
            base_url=self.hub,
            prefix=self.root,
            login_url=f"{self.hub}login",
            logout_url=f"{self.hub}logout",
            static_url=lambda path, **_: f"{self.root}hub/static/{path}",
            no_spawner_check=True,
            services=[{"name": "ach", "host": "", "prefix": self.service}],
            user=user,
            expanded_scopes=person.scopes if person else (),
            xsrf_token=self.xsrf_token.decode() if person else "",
            ach=self.prefix,
            **values,
        )
        self.finish(text)

    @property
    def lesson_query(self) -> dict[str, str]:
        """A class's link may name the lesson to open. Each step on the way passes that on."""
        lesson = self.get_query_argument("lesson", "")
        return {"lesson": lesson} if lesson else {}

    def show_error(self, error: AchError) -> None:
        self.page("notice.html", error=error)


def _in_script(text: str) -> str:
    return json.dumps(text)[1:-1].replace("<", "\\u003c")


class PersonalPage(Page, PersonHandler):
    def hub_page(self, page: str, server: str = "") -> str:
        """Return the address of one of JupyterHub's pages for this person's server."""
        names = (quote(name, safe="@") for name in (self.person.name, server) if name)
        return "/".join([self.hub + page, *names])

    def turn_away(self) -> None:
        # A server's token, and a form without its XSRF token, have no use for a login page.
        if self.request.method != "GET" or "Authorization" in self.request.headers:
            super().turn_away()
        self.redirect(self.get_login_url())

    def show_error(self, error: AchError) -> None:
        by_cookie = "Authorization" not in self.request.headers and self.request.method == "GET"
        if isinstance(error, Forbidden) and by_cookie and not self.get_query_argument("again", ""):
            # The cookie has the scopes that they had when it was set. They may have more now.
            self.hub_auth.clear_cookie(self)
            query = "&".join(filter(None, [self.request.query, "again=1"]))
            self.redirect(f"{self.request.path}?{query}")
        else:
            super().show_error(error)


class Home(PersonalPage):
    async def get(self) -> None:
        self.require_in_person()
        store, person = self.classroom.classes, self.person
        self.page(
            "home.html",
            teaching=[*filter(person.runs, await in_thread(store.all))],
            deleted=[*filter(person.owns, await in_thread(store.deleted))],
            learning=(await in_thread(store.memberships, person.name)).values(),
            may_create=person.may_create,
            own_logins=self.classroom.own_logins,
            join_url=f"{self.hub_url}join/",
        )


def _class_fields(classroom: Classroom) -> dict[str, Any]:
    """What a class's settings may offer on this hub."""
    scheduler = classroom.host.scheduler
    return {
        "has_images": classroom.host.runs_images,
        "keeps_spares": classroom.keeps_spares,
        "seats_per_gpu": classroom.pool.seats_per_gpu,
        "job_choices": scheduler.choices() if scheduler else {},
    }


class New(PersonalPage):
    async def get(self) -> None:
        self.require_creator()
        adding_to = self.get_query_argument("class", "")
        self.page(
            "new.html",
            class_=await self.owned_class(adding_to) if adding_to else None,
            hosts=self.classroom.catalog.pasted_hosts,
            **_class_fields(self.classroom),
        )


class Board(PersonalPage):
    async def get(self, name: str) -> None:
        self.page(
            "board.html",
            class_=await self.own_class(name),
            may_create=self.person.may_create,
            own_logins=self.classroom.own_logins,
            **_class_fields(self.classroom),
        )


class Projector(PersonalPage):
    async def get(self, name: str) -> None:
        class_ = await self.own_class(name)
        url = self.join_url(class_)
        picture = segno.make_qr(url, error="m").svg_data_uri(scale=10, light="white")
        self.page("projector.html", class_=class_, url=url, picture=picture)


class Slips(PersonalPage):
    async def get(self, name: str) -> None:
        class_ = await self.owned_class(name)
        learners, instructors = await in_thread(enrolment.slips, self.classroom, class_)
        self.page(
            "slips.html",
            class_=class_,
            url=self.join_url(class_),
            board_url=f"{self.hub_url}services/ach/classes/{class_.name}",
            learners=learners,
            instructors=instructors,
        )


class ShortLink(Page):
    """Sends HUB/join/CODE on to the login page, without saying whether the code is right."""

    def get(self, typed: str | None = None) -> None:
        code = quote(tidy_code(typed or self.get_query_argument("code", "")), safe="")
        if not code:
            self.page("code.html")
        elif self.get_query_argument("in", ""):
            self.redirect(url_concat(f"{self.service}join/{code}", self.lesson_query))
        else:  # By way of the login page, where the code lets a newcomer make a login.
            back = url_concat(f"{self.root}join/{code}?in=1", self.lesson_query)
            self.redirect(url_concat(f"{self.hub}login", {"next": back}))


class Enter(PersonalPage):
    """Takes a member of a class to their seat, even if the link is closed or was renewed."""

    async def get(self, key: str) -> None:
        class_ = await self.admit(key)
        running = await self._running()
        default = f"{self.root}user/{quote(self.person.name, safe='@')}/"
        start = self._then_lesson(f"{self.hub_page('spawn')}?opt-class={class_.name}", default)
        if own := next((s for s in running.values() if _is_in(class_, s)), None):
            pending = self._then_lesson(self.hub_page("spawn-pending", own["name"]), own["url"])
            self.redirect(own["url"] if own["ready"] and not self.lesson_query else pending)
        elif running:
            may_keep = "" not in running and not class_.class_only
            names = {name: _tutorial_of(server) for name, server in running.items()}
            self.page("switch.html", title=class_.title, running=names, keep_url=may_keep and start)
        else:
            self.redirect(start)

    async def post(self, key: str) -> None:
        """Stop the learner's other servers, so that they can enter the class."""
        class_ = await self.admit(key)
        for name, server in (await self._running()).items():
            if not _is_in(class_, server):
                await stops.stop(self.person.name, name, "switch")
        self.redirect(url_concat(self.request.path, self.lesson_query), status=303)

    async def admit(self, key: str) -> Class:
        self.require_in_person()
        memberships = await in_thread(self.classroom.classes.memberships, self.person.name)
        if key not in memberships:
            raise AchError("You are not in that class. Join it by its link.", status=403)
        class_, member = memberships[key]
        check_joining(class_, member)
        await enrolment.join(self.classroom, class_, self.person)
        return class_

    def _then_lesson(self, page: str, server_url: str) -> str:
        """Have one of JupyterHub's pages lead on to the link's lesson, if it names one."""
        lesson = url_concat(f"{server_url}ach/open", self.lesson_query)
        return url_concat(page, {"next": lesson}) if self.lesson_query else page

    async def _running(self) -> dict[str, hub_api.Json]:
        """Return the learner's servers by name, after waiting for any that are stopping."""
        user = self.person.name
        servers = await hub_api.servers_of(user)
        for name in [name for name in servers if servers[name]["pending"] == "stop"]:
            await hub_api.stop_server(user, name)
            del servers[name]
        return servers


class Join(Enter):
    async def admit(self, key: str) -> Class:
        self.require_in_person()
        user, store = self.person.name, self.classroom.classes
        self.settings["guess_limit"].count(user)
        class_ = await in_thread(store.with_code, tidy_code(key))
        if class_ is None:
            raise AchError(
                "No class has that code. Check it, or ask your instructor: it may have been "
                "renewed. Classes that you are in already are on the Classes page.",
                status=404,
            )
        self.settings["guess_limit"].forgive(user)
        _, member = (await in_thread(store.memberships, user)).get(class_.name, (None, None))
        if class_.ended or not self.person.runs(class_):
            check_joining(class_, member)
        await enrolment.join(self.classroom, class_, self.person)
        return class_


def _option(server: hub_api.Json, name: str) -> object:
    value = (server["user_options"] or {}).get(name)
    return value[0] if isinstance(value, list) and value else value


def _is_in(class_: Class, server: hub_api.Json) -> bool:
    return _option(server, "class") == class_.name


def _tutorial_of(server: hub_api.Json) -> object:
    return _option(server, "class") or _option(server, "tutorial")


class Static(web.StaticFileHandler):
    def initialize(self) -> None:  # type: ignore[override]
        super().initialize(str(STATIC))

    def set_extra_headers(self, path: str) -> None:
        self.set_header("Cache-Control", "no-cache")  # An upgrade changes them under their names.


SHORT_ROUTES: Routes = [("join/?", ShortLink), ("join/([^/]+)/?", ShortLink)]
ROUTES: Routes = [
    ("classes/?", Home),
    ("new", New),
    ("classes/([^/]+)", Board),
    ("classes/([^/]+)/projector", Projector),
    ("classes/([^/]+)/slips", Slips),
    ("classes/([^/]+)/enter", Enter),
    ("join/([^/]+)", Join),
    ("oauth_callback", HubOAuthCallbackHandler),
    ("static/(.+)", Static),
]
