"""Finds seats that JupyterHub has no server for, as after its database was replaced."""

from collections.abc import Callable

from ..base.background import in_thread
from ..classroom.classroom import Classroom
from ..classroom.hub_api import Json, pages, servers_of
from ..launch.seats import Seat


class OrphanedSeats:
    """Clears a seat once JupyterHub has lacked its server at two checks in a row."""

    def __init__(self, classroom: Callable[[], Classroom]) -> None:
        self._classroom = classroom
        self._suspects: set[str] = set()

    async def clear(self) -> None:
        classroom, earlier = self._classroom(), self._suspects
        self._suspects = set()
        if not (seats := await in_thread(classroom.seats.all)):
            return
        users = [user async for page in pages("users", state="active") for user in page]
        known = {key for user in users for key in _keys(user["name"], user["servers"])}
        missing = [seat for seat in seats if not _is_among(seat, known)]
        self._suspects = {seat.id for seat in missing}
        for seat in (seat for seat in missing if seat.id in earlier):
            # The list comes in pages, and skips someone if a server stops between two.
            if not _is_among(seat, _keys(seat.user, await servers_of(seat.user))):
                classroom.log.warning("JupyterHub has no server for %s's seat.", seat.user)
                await classroom.vacate(seat)


def _keys(user: str, servers: dict[str, Json]) -> set[object]:
    """What identifies a user's servers: names during a start, and seat ids after a renaming."""
    return {(user, name) for name in servers} | {s["state"].get("seat") for s in servers.values()}


def _is_among(seat: Seat, keys: set[object]) -> bool:
    return bool({seat.id, (seat.user, seat.server)} & keys)
