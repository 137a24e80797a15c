"""Lets several tabs of one browser log in to a server, or to the service, at the same moment.

JupyterHub's client gives their logins one state cookie, so that each makes the other fail. Each
would also get a token of its own, and the later one would void the other tab's XSRF token.
"""

import secrets
import time
from typing import Any

from .token_cache import RecheckingAuth

MOST_UNFINISHED = 20  # Their cookies last ten minutes, and a request's headers are limited.
SAME_MOMENT_SECONDS = 10


class BrowserAuth(RecheckingAuth):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._suffix = ""  # of the login that is being begun
        self._recent: dict[object, tuple[str, float]] = {}  # by browser: a token, and its end

    @property
    def state_cookie_name(self) -> str:
        return f"{super().state_cookie_name}{self._suffix}"

    def set_state_cookie(self, handler: Any, *args: Any, **kwargs: Any) -> Any:
        names = (name.startswith(self.state_cookie_name) for name in handler.request.cookies)
        if sum(names) >= MOST_UNFINISHED:
            super().clear_oauth_state_cookies(handler)
        self._suffix = f"-{secrets.token_hex(4)}"
        try:
            return super().set_state_cookie(handler, *args, **kwargs)
        finally:
            self._suffix = ""

    def generate_state(self, next_url: str | None = None, **extra_state: Any) -> Any:
        extra_state["cookie_name"] = self.state_cookie_name
        return super().generate_state(next_url, **extra_state)

    def clear_oauth_state_cookies(self, handler: Any) -> None:
        """Clear only the cookie of the login that this request completes."""
        name = self.get_state_cookie_name(handler.get_argument("state", ""))
        if name in handler.request.cookies:
            # A browser takes no change to a __Host- cookie unless the change is marked secure.
            secure = {"secure": True} if name.startswith("__Host-") else {}
            handler.clear_cookie(name, path=self.cookie_path, **secure)

    def set_cookie(self, handler: Any, access_token: str) -> None:
        now, login = time.monotonic(), self.cache.get(access_token)
        self._recent = {
            browser: (token, until)
            for browser, (token, until) in self._recent.items()
            if now < until and self.cache.get(token)
        }
        if login and (session := login.user.get("session_id")):
            browser = (login.user["name"], session, frozenset(login.user["scopes"]))
            first = self._recent.setdefault(browser, (access_token, now + SAME_MOMENT_SECONDS))
            access_token = first[0]
        super().set_cookie(handler, access_token)
