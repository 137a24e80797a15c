"""Streamers as pods, each on its server's node, where the workspace is mounted."""

import json
import shlex
import time
from dataclasses import asdict, replace
from functools import partial
from typing import TYPE_CHECKING

from ...base.errors import AchError
from ...catalog.model import CHECKOUT
from ...launch.streamers import PORT, Instance, Plan, Progress, Runner
from ...streamers.nvidia import ICE_FILE, NO_ICE_SERVERS
from ...streamers.settings import container_variables
from ..labels import INSTANCE_LABEL, SEAT_LABEL, TOOL_LABEL
from . import pods
from .cluster import Body
from .waiting import Cause, Wait, address_of, containers

if TYPE_CHECKING:
    from .host import KubernetesHost

SECONDS_FOR_ROOM = 15  # No other node will do, so no autoscaler can help.
REQUESTED_MEMORY = 640 * 2**20
NVIDIAS_START = (
    f"echo {shlex.quote(NO_ICE_SERVERS)} >{ICE_FILE}; "
    'DEVTOOL_CMD="$DEVTOOL_CMD${ACH_REPORT:+ $ACH_REPORT}" exec /bin/bash /setup/entrypoint.sh'
)


class KubernetesRunner(Runner):
    def __init__(self, host: "KubernetesHost") -> None:
        self.host, self.cluster = host, host.cluster

    async def start(self, plan: Plan, progress: Progress) -> None:
        seat, began = plan.seat, time.monotonic()
        if not (server := await self.host.server_pod(seat.id)):
            raise AchError("Your server is stopping. Start it again.", status=409)

        async def report(wait: Wait) -> None:
            if wait.cause is Cause.NODE and time.monotonic() > began + 5:
                progress(plan.downloading, None)

        name, labels = self._name(seat.id, plan.tool), self.host.labels(seat)
        pod = streamer_pod(plan, name, labels, server, self.host.storage(seat).workspace)
        if self.host.seat_policies:
            await self.cluster.network_policies.create(_owned(seat_policy(labels), server))
        try:
            await self.cluster.pods.create(_owned(pod, server))
            limits = dict.fromkeys([Cause.ROOM, Cause.PLACE], SECONDS_FOR_ROOM)
            look = partial(self.cluster.pods.find, name)
            await self.host.waiting.until_begun(look, report, limits)
        except AchError:
            await self.stop(seat.id, plan.tool)
            raise

    async def find(self, seat_id: str, tool: str) -> Instance | None:
        pod = await self.cluster.pods.find(self._name(seat_id, tool))
        if pod is None:
            return None
        instance = Instance(**json.loads(pod["metadata"]["annotations"][INSTANCE_LABEL]))
        runs = pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
        return replace(instance, alive=runs and bool(address_of(pod)), host=address_of(pod))

    async def log_tail(self, seat_id: str, tool: str) -> str:
        pod = await self.cluster.pods.find(self._name(seat_id, tool))
        return await self.host.log_tail(pod) if pod and containers(pod) else ""

    async def stop(self, seat_id: str, tool: str) -> None:
        await self.cluster.end_pods(f"{SEAT_LABEL}={seat_id}", f"{TOOL_LABEL}={tool}")

    async def all(self) -> set[tuple[str, str]]:
        found = await self.cluster.pods.metadata(*self.host.ours(TOOL_LABEL))
        return {(each["labels"][SEAT_LABEL], each["labels"][TOOL_LABEL]) for each in found}

    def _name(self, seat_id: str, tool: str) -> str:
        return f"{self.host.name}-{seat_id}-{tool}"


def streamer_pod(plan: Plan, name: str, labels: dict[str, str], server: Body, claim: str) -> Body:
    shm_volume, shm_mount = pods.shared_memory(512 * 2**20)
    memory = {"requests": min(REQUESTED_MEMORY, plan.memory), "limits": plan.memory}
    container: Body = {
        "image": plan.image,
        "imagePullPolicy": "IfNotPresent",
        "env": pods.variables(container_variables(plan, CHECKOUT)),
        "resources": {kind: {"memory": str(size)} for kind, size in memory.items()},
        "volumeMounts": [pods.own_folder("workspace", CHECKOUT), shm_mount],
    }
    if not plan.own:  # They start as root, and then become uid 1000 themselves.
        rights = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["NET_RAW", "MKNOD"]}}
        container |= {"command": ["/bin/bash", "-c", NVIDIAS_START], "securityContext": rights}
        container["env"] += pods.variables({"ACH_REPORT": plan.report_in(CHECKOUT) or ""})
    spec = {
        **{k: v for k, v in server["spec"].items() if k in ("tolerations", "imagePullSecrets")},
        "volumes": [pods.claimed("workspace", claim), shm_volume],
        "shareProcessNamespace": True,
        # Nothing answers there, so no public STUN host has an address.
        "dnsPolicy": "None",
        "dnsConfig": {"nameservers": ["127.0.0.1"]},
    }
    spec = pods.on_node(spec, server["spec"]["nodeName"])
    pod = pods.helper(name, labels | {TOOL_LABEL: plan.tool}, container, spec)
    instance = Instance(plan.key, time.time(), True, "", PORT, PORT + 1, CHECKOUT)
    pod["metadata"]["annotations"] = {INSTANCE_LABEL: json.dumps(asdict(instance))}
    return pod


def seat_policy(labels: dict[str, str]) -> Body:
    """Describe the network policy that lets a seat's own pods reach one another."""
    seat = {"podSelector": {"matchLabels": {SEAT_LABEL: labels[SEAT_LABEL]}}}
    rules = {"ingress": [{"from": [seat]}], "egress": [{"to": [seat]}]}
    return {
        "metadata": {"name": f"ach-seat-{labels[SEAT_LABEL]}", "labels": labels},
        "spec": {**seat, "policyTypes": ["Ingress", "Egress"], **rules},
    }


def _owned(body: Body, server: Body) -> Body:
    """Tie an object to the server's pod, so that it goes with it even while the hub is down."""
    owner = {"apiVersion": "v1", "kind": "Pod"} | {
        k: server["metadata"][k] for k in ("name", "uid")
    }
    return body | {"metadata": body["metadata"] | {"ownerReferences": [owner]}}
