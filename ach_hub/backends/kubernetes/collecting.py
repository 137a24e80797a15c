"""Collects a class's work: a pod for each learner, since their claims may be on any node."""

import asyncio
import contextlib
import json
import secrets
import tempfile
import time
import zipfile
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from functools import partial
from itertools import islice
from typing import IO, TYPE_CHECKING

import aiohttp
from jupyterhub.utils import fmt_ip_url

from ...base.background import in_thread
from ...base.errors import AchError
from ...launch.work import ClassWork
from ...workspace.collection import HOME, Merger
from ..labels import COLLECTOR_LABEL, HUB_LABEL
from . import arrival, collector, pods
from .waiting import address_of

if TYPE_CHECKING:
    from .host import KubernetesHost

AHEAD = 8  # pods that start while an earlier one is read
SECONDS_TO_LISTEN, SECONDS_TO_LIVE = 60, 6 * 3600
PATIENT = aiohttp.ClientTimeout(sock_connect=2, sock_read=300)


async def collect(
    host: "KubernetesHost", work: ClassWork, bytes_each: int
) -> AsyncGenerator[bytes, None]:
    learners = work.existing(host.claims.name, (await host.claims.existing()).__contains__)
    image, merger, batch = await host.helper(), Merger(), secrets.token_hex(4)
    labels = {HUB_LABEL: host.name, COLLECTOR_LABEL: batch}
    start = partial(_start, host, image, labels, {"bytes_each": bytes_each, "only": work.only})
    coming = (asyncio.create_task(start(*each)) for each in learners.items() if each[1])
    started = deque(islice(coming, AHEAD))
    try:
        while started:
            learner, name, url, password = await started[0]
            started.popleft()
            started.extend(islice(coming, 1))
            async with _explained(learner):
                with tempfile.TemporaryFile() as file:
                    await _download(url, password, file)
                    await host.cluster.pods.delete(name)
                    chunks = merger.add(file)
                    while chunk := await in_thread(next, chunks, b""):
                        yield chunk
        yield merger.finish()
    finally:
        for task in started:
            task.cancel()
        await asyncio.gather(*started, return_exceptions=True)
        for pod in await host.cluster.pods.metadata(f"{COLLECTOR_LABEL}={batch}"):
            await host.cluster.pods.delete(pod["name"])


async def _start(
    host: "KubernetesHost",
    image: str,
    labels: dict[str, str],
    wanted: Mapping[str, object],
    learner: str,
    claims: Mapping[str, str],
) -> tuple[str, str, str, str]:
    name, password = f"{host.name}-collector-{secrets.token_hex(4)}", secrets.token_hex(16)
    folders = {part: f"/collected/{part}/{arrival.FOLDER}" for part in claims}
    plan = {"learners": {learner: folders}, **wanted, "password": password}
    container = {
        "image": image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["python", "-m", collector.__name__],
        "env": pods.variables({collector.PLAN_VARIABLE: json.dumps(plan)}),
        "volumeMounts": [
            {"name": part, "mountPath": f"/collected/{part}", "readOnly": True} for part in claims
        ],
    }
    async with _explained(learner):
        spec = pods.on_node(host.placement(None), await host.node_with(claims.get(HOME, "")))
        spec["volumes"] = [pods.claimed(part, claim) for part, claim in claims.items()]
        spec["activeDeadlineSeconds"] = SECONDS_TO_LIVE
        await host.cluster.pods.create(pods.helper(name, labels, container, spec))
        pod = await host.waiting.until_begun(partial(host.cluster.pods.find, name))
    return learner, name, f"http://{fmt_ip_url(address_of(pod))}:{collector.PORT}/", password


async def _download(url: str, password: str, file: IO[bytes]) -> None:
    login, deadline = {"Authorization": f"Bearer {password}"}, time.monotonic() + SECONDS_TO_LISTEN
    async with aiohttp.ClientSession(headers=login, timeout=PATIENT) as http:
        while True:
            try:
                response = await http.get(url, raise_for_status=True)
                break
            except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
                if time.monotonic() > deadline:
                    raise
                await asyncio.sleep(0.2)
        async for chunk in response.content.iter_chunked(2**20):
            await in_thread(file.write, chunk)


@contextlib.asynccontextmanager
async def _explained(learner: str) -> AsyncIterator[None]:
    try:
        yield
    except (
        AchError,
        OSError,
        aiohttp.ClientError,
        asyncio.TimeoutError,
        zipfile.BadZipFile,
    ) as error:
        message = f"{learner}'s work can't be collected, and all work is as it was."
        raise AchError(f"{message} Show this to the operator.", log=str(error)) from None
