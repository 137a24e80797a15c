"""Hears from the hub of each token that it deletes, and tells the servers that it concerns."""

import asyncio
import contextlib
import json
import secrets
from collections import Counter

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.token_cache import RecheckingAuth
from ..classroom.hub_api import COMMAND_TOKEN
from .handlers import SeatHandler
from .web import Handler, Routes

HELD_SECONDS = 50


class Revocations:
    """Counts revoked tokens by user. None stands for a user whose tokens open every server."""

    def __init__(self) -> None:
        self._process = secrets.token_hex(8)
        self._counts: Counter[str | None] = Counter()
        self._changed = asyncio.Event()

    def add(self, user: str | None) -> None:
        RecheckingAuth.instance().note_revocation(user)
        self._counts[user] += 1
        self._changed.set()  # It wakes those who wait now.
        self._changed.clear()

    async def news(self, user: str, heard: dict[str, str]) -> dict[str, str | int]:
        """Wait until the count differs from what a server has `heard`, for under a minute."""

        def latest() -> dict[str, str | int]:
            return {"process": self._process, "count": self._counts[user] + self._counts[None]}

        async def differs() -> None:
            while {key: str(value) for key, value in latest().items()} == heard:
                await self._changed.wait()

        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(differs(), HELD_SECONDS)
        return latest()


class NewsHandler(SeatHandler):
    async def get(self) -> None:
        heard = {key: self.get_query_argument(key, "") for key in ("process", "count")}
        with self.settings["listeners"].hold(self.seat.id):
            self.write(await self.settings["revocations"].news(self.seat.user, heard))


class RevokedHandler(Handler):
    async def post(self) -> None:
        token = await in_thread(self.classroom.state.recall, COMMAND_TOKEN)
        given = self.request.headers.get("Authorization", "")
        if not (token and secrets.compare_digest(given.encode(), f"Bearer {token}".encode())):
            raise AchError("This API is for the hub.", status=403)
        for user in json.loads(self.request.body)["users"]:
            self.settings["revocations"].add(user)
        self.write({})


ROUTES: Routes = [("api/revocations", NewsHandler), ("api/revoked", RevokedHandler)]
