"""Decides how long a server, or the service, goes on admitting a token.

JupyterHub's client remembers each answer for five minutes, and takes any refusal at its word. But a
revoked token must stop working at once, and a hub whose disk is full refuses good ones.
"""

import asyncio
import contextlib
import math
import time
from dataclasses import dataclass
from typing import Any

from jupyterhub.services.auth import HubOAuth
from tornado.web import HTTPError

User = dict[str, Any]

RETRY_SECONDS = 5
# The hub notes a token's use twice a minute at most. Between times, it admits it with a full disk.
DOUBT_SECONDS = 40


@dataclass
class Login:
    token: str
    user: User
    admitted: float
    asked: float
    due: float
    refused: float = math.inf
    is_dead: bool = False


class RecheckingAuth(HubOAuth):
    """Remembers only admissions, and keeps them while the hub is down or failing."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._revoked: dict[str | None, float] = {}
        self._doubted = -math.inf

    def note_revocation(self, name: str | None = None) -> None:
        """Note that the hub has deleted a token of that user's or, with no name, of anyone's."""
        self._revoked[name] = time.monotonic()

    def doubt_all(self) -> None:
        """Have every token checked again, because a revocation may have been missed."""
        self._doubted = time.monotonic()

    def user_for_token(
        self, token: str, use_cache: bool = True, session_id: str = "", *, sync: bool = True
    ) -> Any:
        return self._call_coroutine(sync, self._user_for, token, use_cache)

    def token_of(self, user: User) -> str:
        """Return the token by which a request's user was admitted."""
        return next((str(key) for key, x in self.cache.values.items() if x.user is user), "")

    async def _user_for(self, token: str, use_cache: bool) -> User | None:
        now, login = time.monotonic(), self.cache.get(token)
        if login is None:
            if (user := await self._ask(token)) is None:
                return None
            login = Login(token, user, now, now, now + self.cache_max_age)
        elif not use_cache or now >= login.due or self._is_in_doubt(login):
            login.asked, login.due = now, now + RETRY_SECONDS
            with contextlib.suppress(HTTPError, asyncio.TimeoutError):
                await asyncio.wait_for(self._recheck(login), RETRY_SECONDS)
        if login.is_dead:
            self.cache.pop(token, None)
            return None
        self.cache[token] = login
        return login.user

    async def _recheck(self, login: Login) -> None:
        now = login.asked
        if user := await self._ask(login.token):
            login.user, login.admitted, login.refused = user, now, math.inf
            login.due = now + self.cache_max_age
        elif self._last_revocation(login) >= login.admitted:
            login.is_dead = True
        elif await self._ask(self.api_token):
            login.refused = min(login.refused, now)
            login.is_dead = now - login.refused > DOUBT_SECONDS
        else:  # It refuses everyone.
            login.refused = math.inf

    def _is_in_doubt(self, login: Login) -> bool:
        return max(self._last_revocation(login), self._doubted) >= login.asked

    def _last_revocation(self, login: Login) -> float:
        return max(self._revoked.get(name, -math.inf) for name in (login.user["name"], None))

    async def _ask(self, token: str) -> User | None:
        user: User | None = await super().user_for_token(token, use_cache=False, sync=False)
        return user
