"""Finds seats that JupyterHub has no server for, as after its database was replaced."""

import json
import os
from collections.abc import AsyncIterator, Callable
from typing import Any

from tornado.httpclient import AsyncHTTPClient

from ..background import in_thread
from ..classroom import Classroom

SCOPES = ["list:users", "read:servers", "admin:server_state"]


class Orphans:
    """Clearing a seat ends a learner's server, so it must be missing twice in a row."""

    def __init__(self, classroom: Callable[[], Classroom]) -> None:
        self._classroom = classroom
        self._suspects: set[str] = set()

    async def clear(self) -> None:
        classroom, earlier = self._classroom(), self._suspects
        self._suspects = set()
        if not (seats := await in_thread(classroom.seats.all)):
            return
        known: set[object] = set()
        async for user in _active_users():
            for name, server in user["servers"].items():
                known |= {(user["name"], name), server["state"].get("seat")}
        missing = [seat for seat in seats if not {seat.id, (seat.user, seat.server)} & known]
        self._suspects = {seat.id for seat in missing}
        for seat in missing:
            if seat.id in earlier:
                classroom.log.warning("JupyterHub has no server for %s's seat.", seat.user)
                await classroom.vacate(seat)


async def _active_users() -> AsyncIterator[dict[str, Any]]:
    headers = {
        "Authorization": f"Bearer {os.environ['JUPYTERHUB_API_TOKEN']}",
        "Accept": "application/jupyterhub-pagination+json",
    }
    following: Any = {"offset": 0}
    while following:
        url = f"{os.environ['JUPYTERHUB_API_URL']}/users?state=active&offset={following['offset']}"
        page = json.loads((await AsyncHTTPClient().fetch(url, headers=headers)).body)
        for user in page["items"]:
            yield user
        following = page["_pagination"]["next"]
