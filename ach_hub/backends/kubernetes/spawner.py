"""The Kubernetes back end: each server is a restricted pod of the tutorial's own image."""

import asyncio
import math
import time
from collections.abc import Sequence
from typing import Any, ClassVar, cast

from jupyterhub.utils import maybe_future
from kubespawner import KubeSpawner
from traitlets import default

from ...base.background import in_thread
from ...base.errors import AchError
from ...launch import runtime
from ...launch.seats import Seat
from ...launch.sharing import missing
from ...spawner.environment import server_command
from ..labels import CLASS_LABEL, SEAT_LABEL, TUTORIAL_LABEL, USER_LABEL
from ..spawner import ImageSpawner
from . import arrival, pods
from .cluster import NO_ANSWER, Body
from .host import KubernetesHost
from .waiting import DELETED, Cause, Wait, address_of, containers, dead_end, failure, has_ended

SECONDS_TO_APPEAR = 60
NODES_OUT = (
    "No GPU is free, and some of the cluster's nodes are out of service. If the GPUs are on those, "
    "your server can't start until the operator brings one back, so tell them."
)
NOT_ARRIVED = {
    arrival.NO_HUB: "Your server can't reach the hub. Ask the operator to check the hub's Service "
    "and network policies.",
    arrival.NO_VOLUME: "Your server can't write to its volume. It may be full, or its storage "
    "class may ignore fsGroup. Show this to the operator.",
}


class KubernetesTutorialSpawner(ImageSpawner, KubeSpawner):
    """Makes the pod in `prepare`, so that waiting for a GPU or a pull can't time a start out."""

    backend = "kubernetes"
    is_paced = False  # The pod is loading already, and on a node of its own.

    mem_guarantee: int
    cpu_guarantee: float
    _data_keys: Sequence[str] = ()
    _without_gpu: ClassVar[dict[str, None]] = {}  # seats, in the order that they came to wait

    @default("mem_guarantee")
    def _mem_guarantee_default(self) -> int:
        return pods.MEM_GUARANTEE

    @default("cpu_guarantee")
    def _cpu_guarantee_default(self) -> float:
        return pods.CPU_GUARANTEE

    @default("storage_capacity")
    def _storage_capacity_default(self) -> str:
        return "10Gi"

    @default("delete_grace_period")
    def _delete_grace_period_default(self) -> int:
        return 10

    @default("delete_stopped_pods")
    def _delete_stopped_pods_default(self) -> bool:
        return False  # Its log is wanted first. Clearing the seat deletes it.

    @property
    def host(self) -> KubernetesHost:
        return cast(KubernetesHost, self.classroom.host)

    async def prepare(self) -> None:
        host, launch = self.host, self.seat.launch
        if launch.pinned:
            self.image = await host.images.pin(launch.pinned)
        elif self.image_pull_policy in ("Always", "Never"):
            self.image = launch.image
        else:
            self.image = await host.images.newest(launch.image, launch.commit)
        if launch.data:
            copies = await in_thread(self.classroom.data_sets.available, launch)
            self._data_keys = sorted({each["key"] for each in copies.values()})
        await self._keep_watching()
        await self._claim_volumes()
        if not await host.cluster.pods.create(await self._manifest()):
            raise AchError(f"A pod named {self.pod_name} is in the way. Tell the operator.")
        self._created, self._phase = time.monotonic(), "image"
        try:
            await host.waiting.until_begun(self._pod, self._on_wait, {Cause.ROOM: math.inf})
        finally:
            self._without_gpu.pop(self.seat_id, None)
        if launch.data:
            await self._wait_for_data_in_pod()

    async def _wait_for_data_in_pod(self) -> None:
        self.steps.report(60, "Copying the course's data to your server")
        deadline = time.monotonic() + self.host.pull_timeout
        while (pod := await self._pod()) and pod["status"]["phase"] == "Pending":
            arriving = (each for each in containers(pod) if each["name"] == pods.ARRIVAL)
            has_arrived = any("terminated" in each["state"] for each in arriving)
            if has_arrived or dead_end(pod) or time.monotonic() > deadline:
                return
            await asyncio.sleep(0.5)

    def get_env(self) -> dict[str, Any]:
        if not (self.seat_id and self.seat.launch.data):
            return super().get_env()
        folder, keys = f"{runtime.RUNTIME}/{arrival.DATA}", " ".join(self._data_keys)
        return super().get_env() | {"ACH_DATA": folder, arrival.DATA_KEYS: keys}

    async def start_server(self) -> tuple[str, int]:
        shared = self.seat.launch.shares.folders
        while (pod := await self._pod()) and pod["status"]["phase"] == "Pending":
            if wait := dead_end(pod):
                raise (
                    missing(", or ".join(shared))
                    if '"ach-shared"' in wait.detail
                    else failure(pod, wait)
                )
            if time.monotonic() > self.deadline - 2:
                event = await self.host.cluster.last_event(pod)
                raise failure(pod, Wait(Cause.NODE, event.get("message", "")))
            await asyncio.sleep(0.1)
        if pod is None:
            raise AchError(DELETED, status=503)
        arrived = next((each for each in containers(pod) if each["name"] == pods.ARRIVAL), {})
        if status := arrived.get("state", {}).get("terminated", {}).get("exitCode"):
            log = await self.host.log_tail(pod)
            if status in NOT_ARRIVED:
                raise AchError(NOT_ARRIVED[status], log=log)
            raise runtime.unfit(self.seat.launch.image, log)
        storage = self.host.storage(self.seat)
        for claim in (storage.workspace, storage.home):
            if not await self.host.claims.keep(claim):
                raise AchError(f"The claim {claim} was deleted. Try again.", status=503)
        if self.after_pod_created_hook:
            await maybe_future(self.after_pod_created_hook(self, pod))
        return address_of(pod), self.port

    async def poll(self) -> Any:
        """Confirm a death with the API. KubeSpawner takes a pod that its watch lacks for dead."""
        try:
            await self._keep_watching()
            if (status := await super().poll()) is None or not self.seat_id:
                return status
            pod = await self.host.server_pod(self.seat_id)
        except AchError as error:
            self.log.warning("%s is taken to be running. %s", self.log_name, error)
            return None if self.seat_id else 0
        return status if pod is None or has_ended(pod) else None

    async def _keep_watching(self) -> None:
        """Restart KubeSpawner's watch, which gives up for good if the API is away for a minute."""
        watch = self.pod_reflector
        has_failed = watch and watch.first_load_future.done()
        has_failed = has_failed and (watch.watch_task is None or watch.watch_task.done())
        try:
            await self._start_watching_pods(replace=bool(has_failed))
        except Exception as error:
            raise AchError(NO_ANSWER, status=503, log=str(error)) from None

    async def log_tail(self, seat: Seat) -> str:
        pod = await self.host.server_pod(seat.id)
        return await self.host.log_tail(pod) if pod else "Its pod was deleted."

    async def _claim_volumes(self) -> None:
        seat, storage = self.seat, self.host.storage(self.seat)
        spec: Body = {
            "accessModes": self.storage_access_modes,
            "resources": {"requests": {"storage": self.storage_capacity}},
            **({} if self.storage_class is None else {"storageClassName": self.storage_class}),
        }
        owner = {USER_LABEL: seat.user, CLASS_LABEL: seat.launch.class_name}
        tutorial = {TUTORIAL_LABEL: f"{seat.launch.repository}/{seat.launch.folder}"}
        await self.host.claims.ensure(storage.home, seat.id, spec, owner)
        await self.host.claims.ensure(storage.workspace, seat.id, spec, owner | tutorial)

    async def _manifest(self) -> Body:
        host, seat, launch = self.host, self.seat, self.seat.launch
        if launch.shares.folders and not host.shared_claim:
            raise AchError("c.Sharing needs c.KubernetesHost.shared_claim. Tell the operator.")
        self.apply_launch_limits()
        self.mem_guarantee = int(min(self.mem_guarantee or 0, self.mem_limit or math.inf))
        self.cpu_guarantee = min(self.cpu_guarantee or 0, self.cpu_limit or math.inf)
        given = await self.get_pod_manifest()
        given.spec.containers[0].args = None
        # The image's own entrypoint runs the workspace's scripts.
        command = [*server_command(self.cmd, runtime.PYTHON, runtime.BOOT), *self.get_args()]
        given.spec.containers[0].command = command
        if self.modify_pod_hook:
            given = await maybe_future(self.modify_pod_hook(self, given))
        pod = pods.server(
            self.api.api_client.sanitize_for_serialization(given),
            storage := host.storage(seat),
            launch.shares,
            launch.limits.shm_size,
            launch.gpus,
            host.gpus,
        )
        pod["metadata"]["labels"] |= host.labels(seat)
        spec = pods.on_node(pod["spec"], await host.node_with(storage.home))
        pod["spec"] = pods.on_architectures(spec, launch.architectures)
        return pod

    async def _pod(self) -> Body | None:
        """Find the pod in KubeSpawner's watch, which costs nothing however many are waiting."""
        while True:
            pod = self.pod_reflector.pods.get(f"{self.namespace}/{self.pod_name}")
            if pod and pod["metadata"]["labels"].get(SEAT_LABEL) == self.seat_id:
                return dict(pod)
            if not await self.host.server_pod(self.seat_id):
                return None
            if time.monotonic() > self._created + SECONDS_TO_APPEAR:
                self._created = time.monotonic()
                await self._start_watching_pods(replace=True)
            await asyncio.sleep(0.1)

    async def _on_wait(self, wait: Wait) -> None:
        if wait.cause is Cause.GPU:
            self._without_gpu.setdefault(self.seat_id)
            place = [*self._without_gpu].index(self.seat_id) + 1
            cause = NODES_OUT if wait.has_nodes_out else "Every GPU of the cluster is in use."
            self.show_place(cause, place, is_blocked=wait.has_nodes_out)
        else:
            self._without_gpu.pop(self.seat_id, None)
        if wait.cause is Cause.ROOM:
            self.steps.report(12, "The cluster is full. Your server starts when there is room.")
        elif wait.cause is Cause.NODE:
            self.steps.report(40, "Getting its machine ready. A first download can take minutes.")
        if wait.cause in (Cause.GPU, Cause.ROOM) and wait.is_long:
            self.steps.report(0, f"If this goes on, show the operator: {wait.detail}")
        phase = "room" if wait.cause in (Cause.GPU, Cause.ROOM) else "image"
        if phase != self._phase:
            if phase == "room":
                self.log.info("%s waits for the scheduler: %s", self.log_name, wait.detail)
            self._phase = phase
            await self.record_phase(phase)
