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
NO_REPLY = (504, b"")


@dataclass(frozen=True)
class Window:
    shown: bool
    substitute: bool = False  # Nsight Compute stands in for Nsight Systems
    version: str = ""  # of the viewer, if it is known


async def health(instance: Instance, plan: Plan) -> int | None:
    """Return a streamer's HTTP status, or None if it is down. NVIDIA's outlive their Selkies."""
    status, _ = await _fetch(instance, instance.port, plan, "api/health" if plan.own else "health")
    return status if status < 500 else None


async def show_report(instance: Instance, plan: Plan) -> Window:
    if not plan.own:
        return Window(shown=True, version=tag_of(plan.image))
    fields = {"version": plan.request.version, "opening": plan.request.opening}
    request = json.dumps({"report": plan.report_in(instance.workspace), **fields})
    _, answer = await _fetch(instance, instance.control_port, plan, method="PUT", body=request)
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        reply = json.loads(answer)
        shown, substitute = bool(reply["shown"]), reply["program"] != f"{plan.tool}-ui"
        return Window(shown, substitute, str(reply.get("version", "")))
    return Window(shown=False)


async def _fetch(
    instance: Instance, port: int, plan: Plan, path: str = "", method: str = "GET", body: str = ""
) -> tuple[int, bytes]:
    """Return the reply's status and body, or NO_REPLY if it is late or over MAX_BYTES."""
    url, timeout = instance.url(port) + path, aiohttp.ClientTimeout(total=TIMEOUT)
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
                    return NO_REPLY
            return response.status, received
    return NO_REPLY
