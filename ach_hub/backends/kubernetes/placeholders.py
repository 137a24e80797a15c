"""Pods of low priority that keep nodes ready, with the image, for the newcomers a class expects.

An autoscaler adds nodes for them, and the scheduler evicts one for any server that needs its room.
"""

import itertools
import json
import math
import secrets
import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...base.background import in_thread
from ...base.names import digest
from ...launch.model import Launch
from ..labels import HUB_LABEL, PLACEHOLDER_LABEL
from . import pods
from .cluster import Body
from .waiting import has_ended

if TYPE_CHECKING:
    from .host import KubernetesHost

LOOK_SECONDS = 30  # while the same ones are wanted
LIFE_SECONDS = 3600  # Then it ends by itself, so a hub that is gone keeps no node running.


class Placeholders:
    def __init__(self, host: "KubernetesHost") -> None:
        self.host, self._pods = host, host.cluster.pods
        self._kept: Counter[str] = Counter()
        self._next_look = -math.inf

    async def keep(self, launches: Sequence[Launch]) -> None:
        """Have one for each of `launches`, and no others."""
        specs, kinds = {}, Counter[str]()
        for launch, alike in itertools.groupby(launches):
            spec = await in_thread(self._spec, launch)
            specs[kind := digest(json.dumps(spec, sort_keys=True))] = spec
            kinds[kind] += len([*alike])
        if kinds == self._kept and time.monotonic() < self._next_look:
            return
        self._kept, self._next_look = kinds, time.monotonic() + LOOK_SECONDS
        lacking = self._kept.copy()
        found = await self._pods.select(*self.host.ours(PLACEHOLDER_LABEL))
        for pod in sorted(found, key=lambda pod: "nodeName" not in pod["spec"]):
            about = pod["metadata"]
            kind = about["labels"][PLACEHOLDER_LABEL]
            if lacking[kind] and not has_ended(pod) and "deletionTimestamp" not in about:
                lacking[kind] -= 1
            else:
                await self._pods.delete(about["name"])
        for kind in lacking.elements():
            name = f"{self.host.name}-placeholder-{secrets.token_hex(4)}"
            labels = {HUB_LABEL: self.host.name, PLACEHOLDER_LABEL: kind}
            metadata = {"name": name, "labels": labels}
            await self._pods.create({"metadata": metadata, "spec": specs[kind]})

    def _spec(self, launch: Launch) -> Body:
        host = self.host
        gpus = {host.gpu_resource: str(launch.gpus)} if launch.gpus else {}
        container = {
            "image": (launch.pinned and host.pinned_id(launch.pinned)) or launch.image,
            "imagePullPolicy": "IfNotPresent",
            "command": ["/bin/sh", "-c", f"exec sleep {LIFE_SECONDS}"],
            "resources": {"requests": host.learners_requests, "limits": gpus},
        }
        where = pods.on_architectures(host.placement(bool(launch.gpus)), launch.architectures)
        own = {
            "priorityClassName": host.placeholder_priority_class,
            "terminationGracePeriodSeconds": 0,
        }
        return dict(pods.helper("", {}, container, where | own)["spec"])
