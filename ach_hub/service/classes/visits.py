"""An instructor's visit to a learner's server: its record, its token and its tunnel."""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import Callable
from urllib.parse import quote, urlencode

from jupyterhub.services.auth import HubOAuth

from ...base.background import in_thread
from ...base.errors import AchError
from ...base.forms import Form
from ...classes.forms import Word
from ...classes.model import Class, Member, Visit
from ...classroom import editions, hub_api
from ...classroom.classroom import Classroom
from ...launch.seats import Seat
from .access import Person
from .tunnel import OVER, Tunnel

VISIT_SECONDS = 3600


# By seat and visitor. A visit that is on record and not here is over, and has yet to be cleared up.
_open: dict[tuple[str, str], Tunnel] = {}
_changing: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)  # by learner


class Destination(Form):
    """Where a visit opens. By default, that is the lesson that the learner is in."""

    lesson: Word | None = None  # its path
    exercise: Word | None = None  # its id


async def begin(
    classroom: Classroom, class_: Class, member: Member, visitor: str, to: Destination
) -> str:
    """Opens a visit, or gives it another hour, and returns where to go."""
    user, store = member.name, classroom.classes
    seat = await in_thread(classroom.seats.of_learner, class_.name, user)
    server = seat and seat.is_up and (await hub_api.servers_of(user)).get(seat.server)
    if not (seat and server):
        raise AchError(f"{user} has no server running in this class. Start it first.", status=409)
    # Or putting someone on a roster would be a way into a server that runs in their name.
    if not member.joined:
        raise AchError(f"{user} has not joined yet. You can help once they have.", status=409)
    in_lab = await address_in_lab(classroom, seat, to)
    if visitor != user:
        visit = Visit(seat.id, class_.name, user, seat.server, visitor, time.time() + VISIT_SECONDS)
        async with _changing[user]:
            await in_thread(store.add_visit, visit)  # It is on record before it is possible.
            await _open_tunnel(visit, seat)
        await in_thread(store.log, class_.name, visitor, "visit", "", [user])
    await in_thread(store.set_members, class_.name, [user], hand=None)
    if visitor == user:
        return f"{server['url']}lab{in_lab}" if to.lesson else str(server["url"])
    page = f"{os.environ['JUPYTERHUB_SERVICE_PREFIX']}classes/{class_.name}/help/"
    query = urlencode(to.model_dump(exclude_none=True))
    return page + quote(user, safe="") + f"?{query}" * bool(query)


async def address_in_lab(classroom: Classroom, seat: Seat, to: Destination) -> str:
    """The end of Lab's address, which opens a lesson and scrolls to an exercise."""
    if edition := await editions.for_seat(classroom, seat):
        key = edition.class_.key
        wanted = key(to.lesson) if to.lesson else edition.member.lesson
        for lesson in edition.original.lessons:
            if key(lesson.path) == wanted:
                query = f"?{urlencode({'ach-exercise': to.exercise})}" if to.exercise else ""
                return f"/tree/{quote(lesson.path)}{query}"
    if to.lesson:
        advice = "They are in another tutorial, or on another commit."
        raise AchError(f"{seat.user} doesn't have that lesson just now. {advice}", status=409)
    return ""


def enter(seat: Seat | None, visitor: str, login: str) -> Tunnel:
    """Gives a visitor their tunnel, which from now on lasts only as long as that login."""
    if not (tunnel := seat and _open.get((seat.id, visitor))):
        raise AchError(OVER, status=410)
    tunnel.login = login
    return tunnel


async def end_those(classroom: Classroom, class_: Class, which: Callable[[Visit], bool]) -> None:
    visits = await in_thread(classroom.classes.visits)
    await _end(classroom, [v for v in visits if v.class_name == class_.name and which(v)])


async def end_lapsed(classroom: Classroom, user: str | None = None) -> None:
    """Ends the visits whose hour, seat, tunnel or visitor's right to teach has gone."""
    visits = await in_thread(classroom.classes.visits, user)
    if not (visits or _open):
        return
    seats = {seat.id for seat in await in_thread(classroom.seats.all) if not seat.closing}
    for key in [key for key in _open if key[0] not in seats]:  # Its record may have gone too.
        await _close_tunnel(key)
    await _end(classroom, [visit for visit in visits if await _has_lapsed(classroom, visit)])


async def _has_lapsed(classroom: Classroom, visit: Visit) -> bool:
    if not (tunnel := _open.get((visit.seat, visit.visitor))):
        return not _changing[visit.user].locked()
    if time.time() > visit.until:
        return True
    if tunnel.login is None:
        return False
    user = await HubOAuth.instance().user_for_token(tunnel.login, use_cache=False, sync=False)
    class_ = await in_thread(classroom.classes.get, visit.class_name)
    return not (user and Person(user["name"], frozenset(user["scopes"])).runs(class_))


async def _end(classroom: Classroom, visits: list[Visit]) -> None:
    """Close the visits' tunnels, then clear up at the hub. `end_lapsed` retries the latter."""
    closed = [visit for visit in visits if await _close_tunnel((visit.seat, visit.visitor))]
    for visit in visits:
        async with _changing[visit.user]:
            await _close_tunnel((visit.seat, visit.visitor))  # One that was opened meanwhile.
            if visit not in closed:  # Earlier releases made a visit a JupyterHub share.
                share = ("shares", visit.user, visit.server)
                await hub_api.call("PATCH", *share, body={"user": visit.visitor}, harmless=[404])
            await _revoke_tokens(visit)
            await in_thread(classroom.classes.remove_visit, visit)


async def _open_tunnel(visit: Visit, seat: Seat) -> None:
    """Open a tunnel with a token of the learner's for this one server, which they may see."""
    origin, path = await _address(seat)
    scopes = [f"access:servers!server={seat.user}/{seat.server}"]
    body = {"note": _note(visit), "scopes": scopes, "expires_in": VISIT_SECONDS}
    token = (await hub_api.call("POST", "users", seat.user, "tokens", body=body))["token"]
    if tunnel := _open.get((seat.id, visit.visitor)):
        tunnel.token = token
    else:
        _open[seat.id, visit.visitor] = Tunnel(seat, origin, path, token)


async def _close_tunnel(key: tuple[str, str]) -> bool:
    if tunnel := _open.pop(key, None):
        await tunnel.close()
    return tunnel is not None


async def _revoke_tokens(visit: Visit) -> None:
    tokens = ("users", visit.user, "tokens")
    for token in (await hub_api.call("GET", *tokens, harmless=[404]) or {}).get("api_tokens", []):
        if token["note"] == _note(visit):
            await hub_api.call("DELETE", *tokens, token["id"], harmless=[404])


def _note(visit: Visit) -> str:
    return f"Help from {visit.visitor} (seat {visit.seat})"


async def _address(seat: Seat) -> tuple[str, str]:
    """Where the proxy finds a seat's server, and under which path."""
    async for page in hub_api.pages("proxy"):
        for spec, route in page.items():
            data = route["data"]
            if (data.get("user"), data.get("server_name")) == (seat.user, seat.server):
                return route["target"].rstrip("/"), spec[spec.index("/") :]
    raise AchError(f"The server of {seat.user} has just stopped. Start it again.", status=409)
