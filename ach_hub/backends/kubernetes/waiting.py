"""Follows a pod until its first container has begun, and says why if it never will."""

import asyncio
import math
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum

from ...base.errors import AchError
from .cluster import Body, Cluster
from .pods import SERVER

POLL_SECONDS, EVENT_SECONDS = 0.25, 10
PULL_PATIENCE = 45  # A registry may be turning a whole room away for a moment.
PULL_FAILED = ("ErrImagePull", "ImagePullBackOff")
HOPELESS = ("InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError")
NO_SUCH_IMAGE = re.compile(r"not found|denied|unauthorized|manifest unknown", re.IGNORECASE)
NODE_IS_OUT = re.compile(r"were unschedulable|node\.kubernetes\.io/(not-ready|unreachable)")
DELETED = "Its pod was deleted as it started. Try again."


class Cause(Enum):
    """What a pod waits for, and what is said if that doesn't come."""

    GPU = "No GPU came free. Try again later."
    ROOM = "The cluster has no room for it. Try again later, or tell the operator."
    PLACE = "No node of the cluster can take it. Show this to the operator."
    NODE = "Its node did not get it ready. Show this to the operator."
    REGISTRY = "Can't download the image {image}. The operator can push it, or name another."
    NOTHING = "Kubernetes can't start the image {image}. Show this to the operator."


@dataclass(frozen=True)
class Wait:
    cause: Cause
    detail: str = ""
    hopeless: bool = False
    is_long: bool = False

    @property
    def has_nodes_out(self) -> bool:
        """Whether the scheduler passed over a node that is cordoned or down."""
        return bool(NODE_IS_OUT.search(self.detail))


def wait_of(pod: Body, gpu_resource: str) -> Wait | None:
    """Say what a pod waits for, or return None once one of its containers has begun."""
    status = pod.get("status", {})
    if status.get("phase") == "Failed" and not containers(pod):  # Its node turned it away.
        return Wait(Cause.NODE, status.get("message", ""), hopeless=True)
    if not pod["spec"].get("nodeName"):
        said = " ".join(each.get("message", "") for each in status.get("conditions", ()))
        lacking = {name.rstrip(".,") for name in re.findall(r"Insufficient (\S+)", said)}
        is_full = lacking or "Too many pods" in said or "max volume count" in said
        return Wait(
            Cause.GPU if gpu_resource in lacking else Cause.ROOM if is_full else Cause.PLACE, said
        )
    state = containers(pod)[0]["state"] if containers(pod) else {"waiting": {}}
    if "waiting" not in state:
        return None
    return _wait_in(state["waiting"])


def dead_end(pod: Body) -> Wait | None:
    """Say why one of a pod's containers will never begin, if that is so."""
    waits = (_wait_in(each["state"].get("waiting", {})) for each in containers(pod))
    return next((wait for wait in waits if wait.hopeless), None)


def _wait_in(waiting: Body) -> Wait:
    reason, said = waiting.get("reason"), waiting.get("message", "")
    if reason in PULL_FAILED:
        return Wait(Cause.REGISTRY, said, hopeless=bool(NO_SUCH_IMAGE.search(said)))
    return Wait(Cause.NOTHING, said, hopeless=True) if reason in HOPELESS else Wait(Cause.NODE)


def containers(pod: Body) -> list[Body]:
    """Return the statuses of a pod's containers, in the order that they start."""
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]


def digest_of(status: Body) -> str | None:
    """Return the name, with its digest, by which any node can pull a container's very image."""
    digest: str = status.get("imageID", "").rpartition("://")[2]
    # An image that was put on a node by hand has no such name.
    return digest if "@" in digest and "/import-" not in digest else None


def has_ended(pod: Body) -> bool:
    """Whether a server's pod, or the server in it, has ended."""
    states = {each["name"]: each["state"] for each in containers(pod)}
    is_over = pod["status"]["phase"] in ("Succeeded", "Failed")
    return is_over or "terminated" in states.get(SERVER, {})


def address_of(pod: Body) -> str:
    return str(pod.get("status", {}).get("podIP") or "")


@dataclass(frozen=True)
class Waiting:
    cluster: Cluster
    gpu_resource: str
    placement_timeout: float
    pull_timeout: float

    async def until_begun(
        self,
        look: Callable[[], Awaitable[Body | None]],
        report: Callable[[Wait], Awaitable[None]] | None = None,
        limits: Mapping[Cause, float] | None = None,
    ) -> Body:
        limit = {Cause.GPU: math.inf, Cause.NODE: self.pull_timeout, Cause.REGISTRY: PULL_PATIENCE}
        limit |= limits or {}
        cause, since, asked = None, 0.0, 0.0
        while (pod := await look()) and "deletionTimestamp" not in pod["metadata"]:
            if not (wait := wait_of(pod, self.gpu_resource)):
                return pod
            now = time.monotonic()
            if wait.cause != cause:
                cause, since = wait.cause, now
            if wait.hopeless or now > since + limit.get(cause, self.placement_timeout):
                if wait.hopeless or not await self._is_being_seen_to(pod, cause):
                    raise failure(pod, wait)
                since = now
            # A long download is normal. A volume that won't mount shows only in events.
            if cause is Cause.NODE and now > max(
                since + self.placement_timeout, asked + EVENT_SECONDS
            ):
                asked, event = now, await self.cluster.last_event(pod)
                if event.get("type") == "Warning":
                    raise failure(pod, Wait(cause, event["message"]))
            if report:
                await report(replace(wait, is_long=now > since + self.placement_timeout))
            await asyncio.sleep(POLL_SECONDS if now < since + 10 else 4 * POLL_SECONDS)
        raise AchError(DELETED, status=503)

    async def _is_being_seen_to(self, pod: Body, cause: Cause) -> bool:
        """Whether a new pull or a new node is on its way. The pod still shows its failure."""
        remedy = {Cause.REGISTRY: "Pulling", Cause.PLACE: "TriggeredScaleUp"}.get(cause)
        return bool(remedy) and (await self.cluster.last_event(pod)).get("reason") == remedy


def failure(pod: Body, wait: Wait) -> AchError:
    message = wait.cause.value.format(image=pod["spec"]["containers"][0]["image"])
    return AchError(message, status=502, log=wait.detail)
