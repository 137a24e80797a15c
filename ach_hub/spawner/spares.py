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

from ..base.background import in_thread
from ..base.state import State
from ..classroom import editions
from ..classroom.classroom import Classroom
from ..gpu.model import Learner
from ..launch.seats import Seat

TIMEOUT = aiohttp.ClientTimeout(total=10, sock_connect=1)


async def take_spare(classroom: Classroom, seat: Seat, learner: Learner) -> Seat | None:
    """Move the learner into a spare, if one is ready and they have no work in the class yet."""
    launch = seat.launch
    if not (launch.class_name and await in_thread(classroom.seats.spares_of, launch.class_name)):
        return None
    edition = await editions.for_seat(classroom, seat)
    if edition is None or edition.member.has_commit:
        return None
    revision = await editions.revision(classroom, launch, edition)
    ready = await in_thread(classroom.spares.ready_for, seat, revision.id)
    if not ready or await classroom.host.has_any(edition.class_.work_of([seat.user])):
        return None
    most = classroom.pool.max_per_user
    return await in_thread(classroom.spares.take, seat, ready, learner, most)


def spawner_of(account: str) -> Any:
    """The spawner that started a spare, or None if JupyterHub has lost it."""
    user = JupyterHub.instance().users.get(account)
    return user and user.spawners.get("")


def key_of(state: State, seat: Seat) -> str:
    """What a spare knows the hub by. The proxy leads anyone to its port. It blocks."""
    secret = state.recall("spare secret") or state.remember("spare secret", secrets.token_hex(32))
    return hmac.new(secret.encode(), seat.id.encode(), "sha256").hexdigest()


async def hand_over(url: str, key: str, variables: Mapping[str, Any]) -> bool:
    """Send a spare the variables that the learner's server would have started with."""
    body = {name: str(value) for name, value in variables.items() if value is not None}
    with contextlib.suppress(OSError, aiohttp.ClientError, asyncio.TimeoutError):
        headers = {"Authorization": f"Bearer {key}"}
        (await fetch(url, method="POST", json=body, headers=headers, timeout=TIMEOUT)).release()
        return True
    return False
