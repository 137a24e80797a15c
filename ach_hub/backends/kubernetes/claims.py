"""Learners' volume claims. Only one that nothing has ever run on goes with its seat."""

import asyncio
import time
from collections.abc import Mapping

from ...base.errors import AchError
from ..labels import HUB_LABEL, UNUSED_LABEL
from .cluster import SECONDS_TO_END, Body, Cluster

KIND = "persistentvolumeclaims"


class Claims:
    def __init__(self, cluster: Cluster, hub: str) -> None:
        self.cluster, self.hub = cluster, hub

    def name(self, part: str, name: str) -> str:
        return f"{self.hub}-{part}-{name}"

    async def ensure(self, name: str, seat_id: str, spec: Body, about: Mapping[str, str]) -> None:
        labels = {HUB_LABEL: self.hub, UNUSED_LABEL: seat_id}
        body = {"metadata": {"name": name, "labels": labels, "annotations": about}, "spec": spec}
        deadline = time.monotonic() + SECONDS_TO_END
        # A home may be another seat's too, and that seat must no longer delete it.
        while not (await self.keep(name) or await self.cluster.create(KIND, body)):
            if time.monotonic() > deadline:
                raise AchError(f"The claim {name} is being deleted. Tell the operator.", status=503)
            await asyncio.sleep(0.5)

    async def keep(self, name: str) -> bool:
        """False if it doesn't exist, or is on its way out."""
        used = {"metadata": {"labels": {UNUSED_LABEL: None}}}
        claim = await self.cluster.call("PATCH", KIND, name, body=used, harmless=[404])
        return bool(claim) and "deletionTimestamp" not in claim["metadata"]

    async def drop_unused(self, seat_id: str) -> None:
        for claim in await self.cluster.metadata(KIND, f"{UNUSED_LABEL}={seat_id}"):
            unchanged = {"resourceVersion": claim["resourceVersion"]}
            await self.cluster.delete(KIND, claim["name"], preconditions=unchanged)

    async def existing(self) -> set[str]:
        return {
            each["name"] for each in await self.cluster.metadata(KIND, f"{HUB_LABEL}={self.hub}")
        }

    async def delete(self, name: str) -> None:
        await self.cluster.delete(KIND, name)
