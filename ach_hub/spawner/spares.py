"""Gives a newcomer a spare seat of their class, and tells its server whose it is now."""

import asyncio
import contextlib
import hmac
import secrets
from collections.abc import Mapping
from typing import Any

import aiohttp
from jupyterhub.app import JupyterHub
from jupyterhub.httpclient import fetch
from jupyterhub.spawner import Spawner
from jupyterhub.utils import fmt_ip_url

from ..base.background import in_thread
from ..classroom import editions
from ..classroom.classroom import Classroom
from ..classroom.spare_store import PREFIX, has_sound_gpus, owners_of_storage
from ..gpu.model import Learner
from ..gpu.pool import Occupancy
from ..launch.seats import Seat, as_stored

TIMEOUT = aiohttp.ClientTimeout(total=10, sock_connect=5)
_SECRET = secrets.token_bytes()  # No spare outlasts the hub's process.


async def take_spare(classroom: Classroom, seat: Seat, learner: Learner) -> Seat | None:
    """Move the learner into a spare, if one is ready and they have no work in the class yet."""
    launch = seat.launch
    others = await in_thread(classroom.seats.spares_of, name) if (name := launch.class_name) else []
    if not (others and classroom.keeps_spares):
        return None
    edition = await editions.for_seat(classroom, seat)
    if edition is None or edition.member.has_commit:
        return None
    revision = await editions.revision(classroom, launch, edition)
    wanted = as_stored(launch.as_spare()), revision.id  # with the very same lessons
    ready = [each for each in others if each.is_up and (each.launch, each.revision) == wanted]
    if not ready or await classroom.host.has_any(edition.class_.work_of([seat.user])):
        return None
    occupancy = await in_thread(classroom.pool.occupancy) if launch.gpus else Occupancy([], [])
    ready = [spare for spare in ready if has_sound_gpus(spare, occupancy)]
    # Learners who have borrowed a card's memory may have to give it back to a newcomer.
    ready.sort(key=lambda spare: sum(card.borrowed for card in occupancy.cards_of(spare.id)))
    most = classroom.pool.max_per_user
    return await in_thread(classroom.spares.take, seat, ready, learner, most, occupancy.obstacles)


async def take_over_server(
    classroom: Classroom, seat: Seat, spawner: Spawner
) -> tuple[str, int] | None:
    """Make the server of the spare that a learner took their `spawner`'s, and give its address."""
    account = JupyterHub.instance().users.get(seat.launch.stored_as)
    spare = account and account.spawners.get("")
    if not (spare and spare.server and await spare.poll() is None):
        return None
    ip, spawner.port, state = spare.server.ip, spare.server.port, spare.get_state()
    key = key_of(seat)
    if not await _hand_over(f"http://{fmt_ip_url(ip)}:{spawner.port}/", key, spawner.get_env()):
        return None
    spawner.load_state(state)
    return ip, spawner.port


async def has_handed_over(classroom: Classroom, user: str) -> bool:
    """Whether this was a spare, whose server is a learner's now. If not, it never will be."""
    if not user.startswith(PREFIX) or await in_thread(classroom.spares.withdraw, user):
        return False
    return user in owners_of_storage(await in_thread(classroom.classes.all))


def key_of(seat: Seat) -> str:
    """What a spare knows the hub by. The proxy leads anyone to its port."""
    return hmac.new(_SECRET, seat.id.encode(), "sha256").hexdigest()


async def _hand_over(url: str, key: str, variables: Mapping[str, Any]) -> bool:
    """Send a spare the variables that the learner's server would have started with."""
    body = {name: str(value) for name, value in variables.items() if value is not None}
    with contextlib.suppress(OSError, aiohttp.ClientError, asyncio.TimeoutError):
        headers = {"Authorization": f"Bearer {key}"}
        (await fetch(url, method="POST", json=body, headers=headers, timeout=TIMEOUT)).release()
        return True
    return False
