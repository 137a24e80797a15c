"""Asks a streamer how it is. A learner can run programs in one, so its answers are not trusted."""

import contextlib
import json
from dataclasses import dataclass
from typing import Any

from tornado.httpclient import HTTPClientError, HTTPResponse
from tornado.httputil import HTTPInputError
from tornado.simple_httpclient import SimpleAsyncHTTPClient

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


async def health(instance: Instance, plan: Plan) -> int | None:
    """Its HTTP status, unless it is down. NVIDIA's containers live on when Selkies has died."""
    response = await _fetch(instance, instance.port, plan, "api/health" if plan.own else "health")
    return response.code if response and response.code < 500 else None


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
    instance: Instance, port: int, plan: Plan, path: str = "", **request: Any
) -> HTTPResponse | None:
    # A client each, so that no probe queues behind another.
    client = SimpleAsyncHTTPClient(force_instance=True, max_body_size=MAX_BYTES)
    with contextlib.closing(client), contextlib.suppress(OSError, HTTPClientError, HTTPInputError):
        return await client.fetch(
            f"http://{instance.host}:{port}/{path}",
            auth_username=USER,
            auth_password=plan.password,
            raise_error=False,
            follow_redirects=False,
            decompress_response=False,
            request_timeout=TIMEOUT,
            **request,
        )
    return None
