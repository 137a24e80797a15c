"""Makes what a seat needs besides its container, and tells which containers run."""

import asyncio
import math
import time
from functools import partial
from typing import TYPE_CHECKING

from ...base.background import SharedWork
from ...launch.seats import Seat
from ..labels import CLASS_LABEL, HUB_LABEL, TUTORIAL_LABEL, USER_LABEL
from .engine import Engine
from .networks import create_network

if TYPE_CHECKING:
    from .host import DockerHost


async def create_network_and_volumes(host: "DockerHost", seat: Seat) -> None:
    """Make the seat's network, and the learner's volumes unless they have them."""
    owner = {HUB_LABEL: host.name, USER_LABEL: seat.user}
    if class_name := seat.launch.class_name or seat.launch.spare_for:
        owner[CLASS_LABEL] = class_name
    tutorial = {TUTORIAL_LABEL: f"{seat.launch.repository}/{seat.launch.folder}"}
    create = partial(host.engine.call, "create_volume", driver_opts=await host.quotas.options())
    results = await asyncio.gather(
        create(host.home(seat), labels=owner),
        create(host.workspace(seat), labels=owner | tutorial),
        create_network(
            host.engine,
            host.name,
            host.network(seat.id),
            host.subnet_pool,
            host.labels(seat),
            host.hub_interface,
        ),
        return_exceptions=True,  # All must have ended before a failure is cleared up.
    )
    for result in results:
        if isinstance(result, BaseException):
            raise result


class RunningContainers:
    """A recent list of the hub's running containers, so that one request answers every poll."""

    def __init__(self, engine: Engine, hub: str) -> None:
        self._engine, self._filters = engine, {"label": f"{HUB_LABEL}={hub}"}
        self._listing: SharedWork[None] = SharedWork()
        self._names: set[str] = set()
        self._listed_at = -math.inf

    async def has(self, name: str, max_age: float) -> bool:
        if time.monotonic() > self._listed_at + max_age:
            await self._listing.join(None, self._list)
        return f"/{name}" in self._names

    async def _list(self) -> None:
        began = time.monotonic()
        found = await self._engine.call("containers", filters=self._filters)
        self._names, self._listed_at = {name for each in found for name in each["Names"]}, began
