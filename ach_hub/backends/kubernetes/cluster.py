"""Kubernetes' API, for one namespace, in plain JSON."""

import asyncio
import contextlib
import json
import time
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import quote

import aiohttp

from ...base.errors import AchError

Body = dict[str, Any]

GROUPS = {"daemonsets": "apis/apps/v1", "networkpolicies": "apis/networking.k8s.io/v1"}
# A thousand whole pods would be megabytes.
METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
TIMEOUT, SECONDS_TO_END = 60, 90
LOG_LINES, LOG_BYTES = 30, 4000
NO_ANSWER = "Kubernetes doesn't answer. Try again, or tell the operator."


class Cluster:
    def __init__(self, namespace: str, connection: Mapping[str, Any]) -> None:
        self.namespace, self._connection = namespace, connection

    async def create(self, kind: str, body: Body, **query: str) -> Any:
        """None if there is one of that name."""
        return await self.call("POST", kind, body=body, harmless=[409], **query)

    async def find(self, kind: str, name: str) -> Any:
        return await self.call("GET", kind, name, harmless=[404])

    async def select(self, kind: str, *labels: str) -> list[Body]:
        return list((await self.call("GET", kind, labelSelector=",".join(labels)))["items"])

    async def metadata(self, kind: str, *labels: str) -> list[Body]:
        found = await self.call("GET", kind, accept=METADATA_ONLY, labelSelector=",".join(labels))
        return [each["metadata"] for each in found["items"] or ()]

    async def delete(self, kind: str, name: str, **options: Any) -> None:
        """Nothing happens if it has gone, or no longer meets `preconditions`."""
        await self.call("DELETE", kind, name, body=options, harmless=[404, 409])

    async def end_pods(self, *labels: str) -> None:
        """It returns once their nodes have said that nothing of them runs."""
        deadline = time.monotonic() + SECONDS_TO_END
        while pods := await self.metadata("pods", *labels):
            for pod in pods:
                if "deletionTimestamp" not in pod:
                    await self.delete("pods", pod["name"], gracePeriodSeconds=1)
            if time.monotonic() > deadline:
                raise AchError(
                    f"The pod {pods[0]['name']} doesn't end. Ask the operator to look at its node.",
                    status=503,
                )
            await asyncio.sleep(0.3)

    async def log_tail(self, pod: str, container: str) -> str:
        query = {"container": container, "tailLines": str(LOG_LINES)}
        with contextlib.suppress(AchError):
            log = await self._request("GET", ("pods", pod, "log"), query, None, "*/*", [400, 404])
            return (log or b"").decode(errors="replace").strip()[-LOG_BYTES:]
        return ""

    async def last_event(self, pod: Body) -> Body:
        about = f"involvedObject.uid={pod['metadata']['uid']}"
        events = (await self.call("GET", "events", fieldSelector=about))["items"]
        return dict(max(events, key=lambda e: e.get("lastTimestamp") or "", default={}))

    async def may(self, verb: str, resource: str) -> bool:
        kind, _, subresource = resource.partition("/")
        group = GROUPS[kind].split("/")[1] if kind in GROUPS else ""
        act = {"namespace": self.namespace, "verb": verb, "group": group, "resource": kind}
        review = {"spec": {"resourceAttributes": act | {"subresource": subresource}}}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        answer = await self._send("POST", path, {}, review, "application/json", ())
        return bool(json.loads(answer or b"")["status"]["allowed"])

    async def call(
        self,
        method: str,
        *path: str,
        body: Body | None = None,
        accept: str = "application/json",
        harmless: Collection[int] = (),
        **query: str,
    ) -> Any:
        """None for a `harmless` status. A PATCH is merged."""
        answer = await self._request(method, path, query, body, accept, harmless)
        return answer and json.loads(answer)

    async def _request(self, method: str, path: tuple[str, ...], *rest: Any) -> bytes | None:
        parts = (quote(part, safe="") for part in ("namespaces", self.namespace, *path))
        return await self._send(
            method, "/".join(["", GROUPS.get(path[0], "api/v1"), *parts]), *rest
        )

    async def _send(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        body: Body | None,
        accept: str,
        harmless: Collection[int],
    ) -> bytes | None:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            response = await self._client().call_api(
                path,
                method,
                query_params=[*query.items()],
                header_params={"Accept": accept, "Content-Type": kind},
                body=body,
                auth_settings=["BearerToken"],
                _preload_content=False,
                _request_timeout=TIMEOUT,
            )
            answer: bytes = await response.read()
        except (OSError, aiohttp.ClientError, asyncio.TimeoutError) as error:
            raise AchError(NO_ANSWER, status=503, log=str(error)) from None
        if response.ok or response.status in harmless:
            return answer if response.ok else None
        said = answer.decode(errors="replace")
        with contextlib.suppress(ValueError, LookupError):
            said = json.loads(said)["message"]
        raise AchError(f"Kubernetes refused. {_advice(said)}", log=said[:LOG_BYTES])

    def _client(self) -> Any:
        """KubeSpawner's, so that the service and commands connect as the hub does."""
        from kubernetes_asyncio.config import ConfigException
        from kubespawner.clients import load_config, shared_client

        try:
            load_config(**self._connection)
        except ConfigException as error:
            message = "The hub is not in a cluster, and has no kubeconfig. Set KUBECONFIG."
            raise AchError(message, status=503, log=str(error)) from None
        return shared_client("CoreV1Api").api_client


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
