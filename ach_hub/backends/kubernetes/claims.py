"""Learners' volume claims. A claim outlasts its seat, unless nothing has ever run on it."""

import asyncio
import time
from collections.abc import Mapping

from ...base.errors import AchError
from ..labels import HUB_LABEL, UNUSED_LABEL
from .cluster import SECONDS_TO_END, Body, Cluster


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
        while not (await self.keep(name) or await self.cluster.claims.create(body)):
            if time.monotonic() > deadline:
                raise AchError(f"The claim {name} is being deleted. Tell the operator.", status=503)
            await asyncio.sleep(0.5)

    async def keep(self, name: str) -> bool:
        """Mark a claim as used. Return False if it doesn't exist, or is being deleted."""
        used = {"metadata": {"labels": {UNUSED_LABEL: None}}}
        claim = await self.cluster.claims.patch(name, used)
        return bool(claim) and "deletionTimestamp" not in claim["metadata"]

    async def drop_unused(self, seat_id: str) -> None:
        """Delete the claims that this seat made, if nothing has run on them."""
        for claim in await self.cluster.claims.select(f"{UNUSED_LABEL}={seat_id}"):
            unchanged = {"resourceVersion": claim["metadata"]["resourceVersion"]}
            await self.cluster.claims.delete(claim["metadata"]["name"], preconditions=unchanged)

    async def existing(self) -> set[str]:
        found = await self.cluster.claims.metadata(f"{HUB_LABEL}={self.hub}")
        return {each["name"] for each in found}
