"""Has a server refuse a token that the hub has revoked, and close the WebSockets that it opened."""

import asyncio
import os
from typing import Any
from weakref import WeakKeyDictionary

from jupyterhub.httpclient import fetch
from jupyterhub.singleuser.extension import JupyterHubIdentityProvider
from tornado.web import HTTPError
from tornado.websocket import WebSocketHandler
from traitlets import default

from ..base.background import repeat
from ..base.oauth import BrowserAuth

CHECK_SECONDS = 1
RETRY_SECONDS = 3
PATIENCE = 70  # The service answers within a minute.
POLICY_VIOLATION = 1008


class Logins(JupyterHubIdentityProvider):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._sockets: WeakKeyDictionary[WebSocketHandler, str] = WeakKeyDictionary()

    @default("hub_auth")
    def _browser_auth(self) -> BrowserAuth:
        # JupyterHub reads that variable as it is imported, which in a spare is too early.
        return BrowserAuth(parent=self, base_url=os.environ["JUPYTERHUB_SERVICE_PREFIX"])

    async def get_user(self, handler: Any) -> Any:
        user = await super().get_user(handler)
        if user and self._is_own_token_from_outside(handler, user):
            return None
        if user and isinstance(handler, WebSocketHandler) and "Upgrade" in handler.request.headers:
            self._sockets.setdefault(handler, self.hub_auth.token_of(user.hub_user))
        return user

    def _is_own_token_from_outside(self, handler: Any, user: Any) -> bool:
        """Whether the server's own token came through the proxy.

        Any visitor can copy that token, and it outlasts Done and a new password.
        """
        is_own = self.hub_auth.token_of(user.hub_user) == self.hub_auth.api_token
        return is_own and "X-Forwarded-For" in handler.request.headers

    async def watch(self) -> None:
        closing = repeat("Checking open sockets", self._close_dead_sockets, CHECK_SECONDS, self.log)
        await asyncio.gather(self._hear_of_revocations(), closing)

    async def _hear_of_revocations(self) -> None:
        """Long-poll the service for revocations, so that the hub is asked only after one."""
        heard = {"process": "", "count": 0}
        while True:
            try:
                news = await asyncio.wait_for(self._ask_for_news(heard), PATIENCE)
            except Exception as error:
                self.log.debug("No news of revocations: %r", error)
                await asyncio.sleep(RETRY_SECONDS)
                continue
            if news["process"] != heard["process"]:
                self.hub_auth.doubt_all()
            if news["count"] and news != heard:
                self.hub_auth.note_revocation()
            heard = news

    async def _ask_for_news(self, heard: dict[str, Any]) -> Any:
        url = f"{os.environ['ACH_SERVICE_URL']}api/revocations"
        headers = {"Authorization": f"Bearer {self.hub_auth.api_token}"}
        return await (await fetch(url, params=heard, headers=headers)).json()

    async def _close_dead_sockets(self) -> None:
        for socket, token in [*self._sockets.items()]:
            if socket.ws_connection and await self._is_dead(token):
                _cut_off(socket)

    async def _is_dead(self, token: str) -> bool:
        auth = self.hub_auth
        try:
            user = await auth.user_for_token(token, sync=False)
        except HTTPError:  # The hub is down.
            return False
        return not (user and auth.check_scopes(auth.access_scopes, user))


def _cut_off(socket: WebSocketHandler) -> None:
    """Close a socket at once. Tornado would take messages until the other side agreed."""
    if connection := socket.ws_connection:
        socket.close(POLICY_VIOLATION, "The login has ended.")
        if connection.stream:
            connection.stream.close()
