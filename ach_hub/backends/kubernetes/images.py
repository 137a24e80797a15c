"""Pins an image by its digest, and pulls it to the nodes. Both by running it, to do nothing."""

import asyncio
import json
import logging
import math
import secrets
import time
from functools import partial
from typing import TYPE_CHECKING

from ...base.background import SharedWork, in_thread
from ...base.errors import AchError
from ...launch.host import Report
from ...launch.image import Image
from ..labels import HUB_LABEL, PULL_LABEL
from . import pods
from .cluster import Body
from .waiting import Cause, containers, digest_of, wait_of

if TYPE_CHECKING:
    from .host import KubernetesHost

POLL_SECONDS = 1
ASK_SECONDS = 300  # between questions to a registry about one tag
PATIENCE_SECONDS = 5

log = logging.getLogger(__name__)


class Images:
    def __init__(self, host: "KubernetesHost") -> None:
        self.host, self.cluster, self.state = host, host.cluster, host.state
        self._pinning: SharedWork[str] = SharedWork()
        self._digests: dict[str, str] = {}  # by name
        self._asked: dict[str, float] = {}
        self._asking: SharedWork[None] = SharedWork()
        self._seen: set[tuple[str, str]] = set()

    async def newest(self, image: str, content: str) -> str:
        """Return the digest that a moving tag last had, or else the image's name.

        A pod with `imagePullPolicy: Always` would not start while the registry is down. So another
        pod asks, and a start waits for it only briefly, and only with new `content`.
        """
        if "@" in image:
            return image
        is_new = (image, content) not in self._seen
        is_due = time.monotonic() > self._asked.get(image, -math.inf) + ASK_SECONDS
        if is_new:
            await asyncio.wait([self._asking_about(image)], timeout=PATIENCE_SECONDS)
            self._seen.add((image, content))
        elif is_due:
            self._asking_about(image)
        return self._digests.get(image, image)

    def _asking_about(self, image: str) -> asyncio.Future[None]:
        return self._asking.start(image, lambda: self._ask(image))

    async def _ask(self, image: str) -> None:
        try:
            self._digests[image] = await self._digest(image, "Always")
        except AchError as error:
            log.warning("Can't look for a newer %s. %s", image, error)
        finally:
            self._asked[image] = time.monotonic()

    def pinned(self, image: Image) -> str | None:
        """Read an image's pinned digest from the state database. This blocks."""
        known = self.state.recall(image.fact)
        return json.loads(known)["digest"] or None if known else None

    async def pin(self, image: Image) -> str:
        """Pin an image and return its digest. If two processes try, the first decides."""

        async def first() -> str:
            if image.newest:
                await asyncio.wait([self._asking_about(image.name)])
                digest = self._digests.get(image.name, image.name)
            else:
                digest = await self.newest(image.name, image.pin)
            if digest == image.name:
                digest = await self._digest(image.name, "IfNotPresent")
            mine = json.dumps({"id": digest, "digest": digest})
            pin = json.loads(await in_thread(self.state.remember, image.fact, mine))
            return str(pin["digest"] or image.name)

        return await in_thread(self.pinned, image) or await self._pinning.join(image.pin, first)

    async def spread(self, image: str, with_gpu: bool, report: Report) -> None:
        pod = self._pod(image, "exec sleep 86400", self.host.placement(with_gpu))
        name, labels = pod["metadata"].pop("name"), pod["metadata"]["labels"]
        pod["spec"]["restartPolicy"] = "Always"
        spec = {"selector": {"matchLabels": labels}, "template": pod}
        try:
            body = {"metadata": {"name": name, "labels": labels}, "spec": spec}
            await self.cluster.daemon_sets.create(body)
            await self._until_everywhere(image, name, labels[PULL_LABEL], report)
        finally:
            await self.cluster.daemon_sets.delete(name, propagationPolicy="Background")

    async def drop_abandoned(self) -> None:
        """Delete the DaemonSets that a service which died was pulling images with."""
        for each in await self.cluster.daemon_sets.metadata(*self.host.ours(PULL_LABEL)):
            await self.cluster.daemon_sets.delete(each["name"], propagationPolicy="Background")

    async def _digest(self, image: str, policy: str) -> str:
        pod = self._pod(image, ":", self.host.placement(None))
        pod["spec"]["containers"][0]["imagePullPolicy"] = policy
        name = pod["metadata"]["name"]
        try:
            await self.cluster.pods.create(pod)
            begun = await self.host.waiting.until_begun(partial(self.cluster.pods.find, name))
        finally:
            await self.cluster.pods.delete(name)
        return digest_of(containers(begun)[0]) or image

    async def _until_everywhere(self, image: str, name: str, token: str, report: Report) -> None:
        began, waiting = time.monotonic(), self.host.waiting
        while True:
            await asyncio.sleep(POLL_SECONDS)
            status = (await self.cluster.daemon_sets.find(name) or {}).get("status", {})
            found = await self.cluster.pods.select(f"{PULL_LABEL}={token}")
            waits = [wait for pod in found if (wait := wait_of(pod, waiting.gpu_resource))]
            done, nodes = len(found) - len(waits), status.get("desiredNumberScheduled", 0)
            if status.get("observedGeneration") and done >= nodes:
                return
            report(f"The image is on {done} of {nodes} nodes")
            pulling = any(wait.cause is Cause.NODE for wait in waits)
            limit = waiting.pull_timeout if pulling else waiting.placement_timeout
            if time.monotonic() > began + limit or (waits and all(w.hopeless for w in waits)):
                cause = next((wait.detail for wait in waits if wait.detail), "")
                raise AchError(f"{image} is on only {done} of {nodes} nodes. {cause}".strip())

    def _pod(self, image: str, script: str, placement: Body) -> Body:
        token = secrets.token_hex(4)
        labels = {HUB_LABEL: self.host.name, PULL_LABEL: token}
        command = ["/bin/sh", "-c", script]
        container = {"image": image, "imagePullPolicy": "IfNotPresent", "command": command}
        return pods.helper(f"{self.host.name}-pull-{token}", labels, container, placement)
