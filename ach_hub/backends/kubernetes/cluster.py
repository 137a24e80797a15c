"""One namespace of a cluster, through kubernetes_asyncio as KubeSpawner has configured it.

Objects are plain JSON, as they are in KubeSpawner's watch, and failures are errors that can be
shown. The client is imported late, so that a hub without the `kubernetes` extra can import this.
"""

import asyncio
import contextlib
import json
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import aiohttp

from ...base.errors import AchError

Body = dict[str, Any]

METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
TIMEOUT, SECONDS_TO_END = 60, 90
LOG_LINES, LOG_BYTES = 30, 4000
NO_ANSWER = "Kubernetes doesn't answer. Try again, or tell the operator."


class Cluster:
    def __init__(self, namespace: str, connection: Mapping[str, Any]) -> None:
        self.namespace, self._connection = namespace, connection
        self.pods = Objects(self, "CoreV1Api", "pod")
        self.events = Objects(self, "CoreV1Api", "event")
        self.claims = Objects(self, "CoreV1Api", "persistent_volume_claim")
        self.daemon_sets = Objects(self, "AppsV1Api", "daemon_set")
        self.network_policies = Objects(self, "NetworkingV1Api", "network_policy")

    def api(self, name: str) -> Any:
        """KubeSpawner's client of that API, so the service and commands connect as the hub does."""
        from kubernetes_asyncio.config import ConfigException
        from kubespawner.clients import load_config, shared_client

        try:
            load_config(**self._connection)
        except ConfigException as error:
            message = "The hub is not in a cluster, and has no kubeconfig. Set KUBECONFIG."
            raise AchError(message, status=503, log=str(error)) from None
        return shared_client(name)

    async def end_pods(self, *labels: str) -> None:
        """Delete the pods that have these labels, and wait until their nodes have ended them."""
        deadline = time.monotonic() + SECONDS_TO_END
        while pods := [pod["metadata"] for pod in await self.pods.select(*labels)]:
            for pod in pods:
                if "deletionTimestamp" not in pod:
                    await self.pods.delete(pod["name"], gracePeriodSeconds=1)
            if time.monotonic() > deadline:
                raise AchError(
                    f"The pod {pods[0]['name']} doesn't end. Ask the operator to look at its node.",
                    status=503,
                )
            await asyncio.sleep(0.3)

    async def log_tail(self, pod: str, container: str) -> str:
        """The end of a container's log, or nothing if it can't be read."""
        with contextlib.suppress(AchError):
            read = self.api("CoreV1Api").read_namespaced_pod_log
            log = await _send(read, pod, self.namespace, container=container, tail_lines=LOG_LINES)
            return log.decode(errors="replace").strip()[-LOG_BYTES:]
        return ""

    async def last_event(self, pod: Body) -> Body:
        events = await self.events.select(fields=f"involvedObject.uid={pod['metadata']['uid']}")
        return max(events, key=lambda event: event.get("lastTimestamp") or "", default={})

    async def may(self, verb: str, group: str, resource: str) -> bool:
        """Whether the hub's account has that right. `resource` is like `pods` or `pods/log`."""
        kind, _, subresource = resource.partition("/")
        act = {"namespace": self.namespace, "verb": verb, "group": group, "resource": kind}
        review = {"spec": {"resourceAttributes": act | {"subresource": subresource}}}
        ask = self.api("AuthorizationV1Api").create_self_subject_access_review
        return bool(json.loads(await _send(ask, review))["status"]["allowed"])


@dataclass(frozen=True)
class Objects:
    """The objects of one kind in the namespace."""

    cluster: Cluster
    api: str
    kind: str  # as the client's methods spell it

    async def create(self, body: Body) -> Any:
        """Return the new object, or None if one of that name exists."""
        return await self._call("create", body=body, harmless=[409])

    async def find(self, name: str) -> Any:
        return await self._call("read", name=name, harmless=[404])

    async def select(self, *labels: str, fields: str | None = None) -> list[Body]:
        found = await self._call("list", label_selector=",".join(labels), field_selector=fields)
        return list(found["items"])

    async def metadata(self, *labels: str) -> list[Body]:
        """Like `select`, for long lists: a thousand whole pods would be megabytes."""
        from kubernetes_asyncio.client import ApiClient

        api_class = type(self.cluster.api(self.api))
        async with ApiClient(header_name="Accept", header_value=METADATA_ONLY) as client:
            found = await self._call("list", api_class(client), label_selector=",".join(labels))
        return [each["metadata"] for each in found["items"] or ()]

    async def patch(self, name: str, changes: Body) -> Any:
        """Merge `changes` in. Return the changed object, or None if it doesn't exist."""
        merge = "application/merge-patch+json"
        return await self._call(
            "patch", name=name, body=changes, _content_type=merge, harmless=[404]
        )

    async def delete(self, name: str, **options: Any) -> None:
        """Delete it, unless it has gone or no longer meets the `preconditions` in `options`."""
        await self._call("delete", name=name, body=options, harmless=[404, 409])

    async def _call(self, verb: str, api: Any = None, **arguments: Any) -> Any:
        method = getattr(api or self.cluster.api(self.api), f"{verb}_namespaced_{self.kind}")
        answer = await _send(method, namespace=self.cluster.namespace, **arguments)
        return json.loads(answer) if answer else None


async def _send(method: Any, *args: Any, harmless: Collection[int] = (), **kwargs: Any) -> bytes:
    """Call a method of the client. Return the answer's body, or nothing for a `harmless` status."""
    try:
        response = await method(*args, _preload_content=False, _request_timeout=TIMEOUT, **kwargs)
        answer: bytes = await response.read()
    except (OSError, aiohttp.ClientError, asyncio.TimeoutError) as error:
        raise AchError(NO_ANSWER, status=503, log=str(error)) from None
    if response.ok or response.status in harmless:
        return answer if response.ok else b""
    said = answer.decode(errors="replace")
    with contextlib.suppress(ValueError, LookupError):
        said = json.loads(said)["message"]
    raise AchError(f"Kubernetes refused. {_advice(said)}", log=said[:LOG_BYTES])


def _advice(said: str) -> str:
    if "violates PodSecurity" in said:
        return (
            "The namespace's pod security forbids this. NVIDIA's streamers need `baseline`: the "
            "operator can allow that, or set c.Streamers.image."
        )
    if "exceeded quota" in said:
        return "The hub has used up its quota. Try again later, or tell the operator."
    if "cannot " in said and "forbidden" in said:
        return "The hub's Role lacks something. The operator can run `ach-hub doctor`."
    return "Try again, or show this to the operator."
