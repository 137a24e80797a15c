"""Waits for the two programs that a start depends on: the hub's service, and the new server."""

import asyncio
import contextlib
import time

import aiohttp
from jupyterhub.httpclient import fetch

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.state import State
from .failures import NO_SERVICE
from .progress import Progress

SERVICE_PATIENCE = 60
# A dead container's address doesn't refuse a connection: it says nothing.
PROBE_TIMEOUT = aiohttp.ClientTimeout(total=10, sock_connect=1)


async def wait_for_service(state: State, steps: Progress) -> None:
    """JupyterHub takes requests before it has started the service, where a server gets lessons."""
    deadline = time.monotonic() + SERVICE_PATIENCE
    while not await in_thread(state.hub_is_up):
        if time.monotonic() > deadline:
            raise AchError(NO_SERVICE, status=503)
        steps.report(8, "Waiting for the hub to finish starting")
        await asyncio.sleep(0.2)


async def answers(url: str) -> bool:
    """Whether a server replies at `url`, with any status."""
    with contextlib.suppress(OSError, aiohttp.ClientError, asyncio.TimeoutError):
        (await fetch(url, raise_for_status=False, timeout=PROBE_TIMEOUT)).release()
        return True
    return False
