"""Logins for a workshop with no identity provider: every name has a password of its own."""

import re
from functools import cached_property, partial
from typing import Any
from urllib.parse import unquote, urlparse

from jupyterhub.auth import Authenticator
from jupyterhub.utils import maybe_future
from tornado import ioloop, web

from ..base.background import in_thread, repeat
from ..base.errors import AchError
from ..base.limits import RateLimit
from ..base.state import State
from ..classes.admission import check_joining
from ..classes.codes import tidy_code
from ..classes.logins import GUEST, Logins, is_guest
from ..classes.store import ClassStore
from .logout import carry_out_logouts

CHOSEN_NAME = re.compile(r"\w[\w.@+-]*( [\w.@+-]+)*")
MAX_NAME = 64
LOGOUT_SECONDS = 0.25
TAKEN = (
    "That name is taken, and this is not its password. If you are on the class's roster, ask your "
    "instructor for your slip. Otherwise, choose another name."
)


class _Guesses:
    def __init__(self, from_one_address: int, from_all: int, excess: str) -> None:
        self._one, self._all = RateLimit(from_one_address, excess), RateLimit(from_all, excess)

    def count(self, address: str, key: str = "") -> None:
        self._one.count(f"{address} {key}")
        self._all.count(key)

    def forgive(self, address: str, key: str = "") -> None:
        self._one.forgive(f"{address} {key}")
        self._all.forgive(key)


class WorkshopAuthenticator(Authenticator):
    """Checks issued passwords, and lets a learner with a class's link claim an unused name."""

    offers_sign_up = True  # for the login page
    marks_guests = False  # The hub has real accounts too, so a new name ends in `GUEST`.
    only_guests = False  # Not even the operator's logins have other names.

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        # By address, so that one person can't lock others out; and overall, since the header that
        # gives the address can be forged. A whole room may share one.
        self._passwords = _Guesses(10, 100, "That name has had {} wrong passwords")
        self._codes = _Guesses(120, 6000, "The hub has been given {} wrong class codes")
        self._claims = RateLimit(300, "The hub has made {} logins")
        if db := getattr(self.parent, "db", None):  # Its parent is the hub.
            job = ("Logging users out", partial(carry_out_logouts, self.logins, db), LOGOUT_SECONDS)
            ioloop.IOLoop.current().spawn_callback(repeat, *job, self.log, wait_first=True)

    @cached_property
    def logins(self) -> Logins:
        return Logins(State(config=self.config))

    async def authenticate(self, handler: Any, data: dict[str, Any] | None) -> str | None:
        typed, password = (str((data or {}).get(key, "")) for key in ("username", "password"))
        name = self.normalize_username(typed[:300].encode(errors="replace").decode())
        is_marked = is_guest(name) or not self.marks_guests
        if not is_marked and (self.only_guests or not await in_thread(self.logins.find, name)):
            typed = name = name + GUEST
        link = re.search(r"/join/([^/]+)/?$", urlparse(handler.get_argument("next", "")).path)
        try:
            if await self._is_known(handler.request.remote_ip, name, password):
                return typed
            if link:
                await self._claim(handler, name, password, tidy_code(unquote(link[1])))
                return typed
        except AchError as error:
            raise web.HTTPError(error.status, "%s", error.message) from None
        return None

    async def delete_user(self, user: Any) -> None:
        await in_thread(self.logins.revoke, user.name)
        super().delete_user(user)

    async def _is_known(self, address: str, name: str, password: str) -> bool:
        if (login := await in_thread(self.logins.find, name)) is None:
            return False
        self._passwords.count(address, name)
        if right := await in_thread(self.logins.verify, login, password):
            self._passwords.forgive(address, name)
        return right

    async def _claim(self, handler: Any, name: str, password: str, code: str) -> None:
        address, store = handler.request.remote_ip, ClassStore(self.logins.state)
        self._codes.count(address)
        class_ = await in_thread(store.with_code, code)
        if class_ is None:
            raise AchError("No class has the code in your link. Check it.", status=403)
        self._codes.forgive(address)
        if handler.find_user(name) or await in_thread(self.logins.find, name):
            raise AchError(TAKEN, status=403)
        check_joining(class_, None)
        await self._check_name(name)
        self._claims.count()
        if not await in_thread(self.logins.claim, name, password, class_.name):
            raise AchError(TAKEN, status=403)

    async def _check_name(self, name: str) -> None:
        if not (len(name) <= MAX_NAME and CHOSEN_NAME.fullmatch(name)):
            raise AchError(f"Choose a name of up to {MAX_NAME} letters and digits.", status=400)
        allowed = self.allow_all or await maybe_future(self.check_allowed(name))
        unblocked = await maybe_future(self.check_blocked_users(name))
        if not (allowed and unblocked and self.validate_username(name)):
            raise AchError("This hub doesn't admit that name. Ask your instructor.", status=403)
