"""Finds out who is making a request."""

import os
from typing import Any

from jupyterhub.services.auth import HubOAuthenticated
from jupyterhub.utils import get_browser_protocol

from ...base.background import in_thread
from ...base.errors import AchError
from ...classes.model import Class
from ...classes.people import Person
from ...classroom.seating import Seating
from ..web import Handler


class Forbidden(AchError):
    """The caller lacks a scope that the request needs."""

    def __init__(self, message: str) -> None:
        super().__init__(message, status=403)


class PersonHandler(HubOAuthenticated, Handler):
    person: Person

    async def prepare(self) -> None:
        await self.hub_auth.get_user(self, sync=False)  # So that the next line doesn't block.
        # JupyterHub is asked anew each time, so that a logout or a lost right counts at once.
        token = self.current_user and self.hub_auth.get_token(self)
        user = token and await self.hub_auth.user_for_token(token, use_cache=False, sync=False)
        if not (user and self.hub_auth.check_scopes(self.hub_auth.access_scopes, user)):
            self.turn_away()
            return
        # JupyterHub lets any page of this origin read with our cookie, and a learner's may be one.
        if self.request.headers.get("Sec-Fetch-Mode") == "no-cors":
            raise AchError("Send this request with a token.", status=403)
        scopes, groups = frozenset(user["scopes"]), tuple(user.get("groups", ()))
        self.person = Person(user["name"], scopes, user["kind"] == "user", groups)
        self.settings["person_limit"].count(f"{user['kind']} {user['name']}")

    def turn_away(self) -> None:
        raise AchError("Log in again, or send a JupyterHub token.", status=403)

    @property
    def seating(self) -> Seating:
        seating: Seating = self.settings["seating"]
        return seating

    def require_creator(self) -> None:
        if not self.person.may_create:
            raise Forbidden("Only instructors create classes. Ask the operator to make you one.")

    def require_in_person(self) -> None:
        if not self.person.is_in_person:
            raise Forbidden("This is for a user who is logged in, or has a token of their own.")

    async def own_class(self, name: str, deleted: bool = False) -> Class:
        store = self.classroom.classes
        class_ = await in_thread(store.get_deleted if deleted else store.get, name.lower())
        if not self.person.runs(class_):
            raise Forbidden(f"You are not an instructor of {class_.name}. Ask one to add you.")
        return class_

    async def owned_class(self, name: str, deleted: bool = False) -> Class:
        self.require_owner_of(class_ := await self.own_class(name, deleted))
        return class_

    def require_owner_of(self, class_: Class) -> None:
        if not self.person.owns(class_):
            raise Forbidden(f"Assistants can't do this. Ask an owner of {class_.name}.")

    @property
    def hub_url(self) -> str:
        """The hub's root as this caller reaches it, or as people do if they came by no proxy."""
        request = self.request
        told = os.environ.get("JUPYTERHUB_PUBLIC_HUB_URL") or os.environ.get("JUPYTERHUB_HOST")
        if told or "X-Forwarded-For" not in request.headers:
            return self.classroom.public_url
        base_url = os.environ["JUPYTERHUB_BASE_URL"]
        return f"{get_browser_protocol(request)}://{request.host}{base_url}"

    def join_url(self, class_: Class) -> str:
        return f"{self.hub_url}join/{class_.code}"

    async def log(self, class_: Class, kind: str, text: str, learners: Any = None) -> None:
        store = self.classroom.classes
        await in_thread(store.log, class_.name, self.person.name, kind, text, learners)
