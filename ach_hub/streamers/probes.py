"""Asks a streamer how it is. A learner can run programs in one, so its answers are not trusted."""

import asyncio
import base64
import contextlib
import json
from dataclasses import dataclass

import aiohttp

from ..launch.streamers import Instance, Plan
from .desktop import USER
from .nvidia import tag_of

TIMEOUT = 4
MAX_BYTES = 2**16


@dataclass(frozen=True)
class Window:
    shown: bool
    substitute: bool = False  # Nsight Compute stands in for Nsight Systems
    version: str = ""  # of the viewer, if it is known


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes


async def health(instance: Instance, plan: Plan) -> int | None:
    """Return a streamer's HTTP status, or None if it is down. NVIDIA's outlive their Selkies."""
    response = await _fetch(instance, instance.port, plan, "api/health" if plan.own else "health")
    return response.status if response and response.status < 500 else None


async def show_report(instance: Instance, plan: Plan) -> Window:
    if not plan.own:
        return Window(shown=True, version=tag_of(plan.image))
    fields = {"version": plan.request.version, "opening": plan.request.opening}
    request = json.dumps({"report": plan.report_in(instance.workspace), **fields})
    if response := await _fetch(instance, instance.control_port, plan, method="PUT", body=request):
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            reply = json.loads(response.body)
            shown, substitute = bool(reply["shown"]), reply["program"] != f"{plan.tool}-ui"
            return Window(shown, substitute, str(reply.get("version", "")))
    return Window(shown=False)


async def _fetch(
    instance: Instance, port: int, plan: Plan, path: str = "", method: str = "GET", body: str = ""
) -> Reply | None:
    """Return None unless a whole reply of at most MAX_BYTES comes in time."""
    url, timeout = f"http://{instance.host}:{port}/{path}", aiohttp.ClientTimeout(total=TIMEOUT)
    login = base64.b64encode(f"{USER}:{plan.password}".encode()).decode()
    headers = {"Authorization": f"Basic {login}", "Accept-Encoding": "identity"}
    with contextlib.suppress(OSError, aiohttp.ClientError, asyncio.TimeoutError):
        # A session each, so that no probe queues behind another.
        async with (
            aiohttp.ClientSession(headers=headers, timeout=timeout, auto_decompress=False) as http,
            http.request(method, url, data=body or None, allow_redirects=False) as response,
        ):
            received = b""
            async for chunk in response.content.iter_any():
                if len(received := received + chunk) > MAX_BYTES:
                    return None
            return Reply(response.status, received)
    return None
