"""What the hub, the service and commands do in the cluster."""

import socket
from collections.abc import AsyncGenerator, Sequence
from typing import Any

from traitlets import Bool, Dict, Float, Integer, List, Unicode

from ...base.errors import AchError
from ...base.names import digest
from ...base.state import State
from ...launch.host import Host, Report
from ...launch.image import Image
from ...launch.model import Launch
from ...launch.seats import Seat
from ...launch.work import ClassWork
from ...workspace.collection import HOME, WORKSPACE
from ..labels import COLLECTOR_LABEL, HOME_LABEL, HUB_LABEL, SEAT_LABEL, TOOL_LABEL
from . import collecting, pods
from .claims import Claims
from .cluster import Body, Cluster
from .images import Images
from .placeholders import Placeholders
from .streamers import KubernetesRunner
from .waiting import Waiting, containers, digest_of

STARTS_AT_ONCE = 32


class KubernetesHost(Host):
    gpu_count = Integer(
        0,
        min=0,
        max=10_000,
        help="""The most GPUs that the hub asks the cluster for at once. Its Role can't count the
        nodes' own.""",
    ).tag(config=True)

    gpu_resource = Unicode(
        "nvidia.com/gpu",
        help="Whole cards, shared ones, or a MIG profile like nvidia.com/mig-1g.10gb.",
    ).tag(config=True)

    gpu_model = Dict(
        help="""What `gpu_resource` is: any of `name`, `memory` and `compute_capability`, for
        learners to see and for tutorials' needs."""
    ).tag(config=True)

    gpu_node_selector = Dict(Unicode(), help="For pods with a GPU.").tag(config=True)

    gpu_tolerations = List(
        Dict(), help="For pods with a GPU. They tolerate a taint named like the resource anyway."
    ).tag(config=True)

    gpu_runtime_class = Unicode(help="For pods with a GPU, where that isn't the default.").tag(
        config=True
    )

    shared_claim = Unicode(
        help="A claim that every node can mount. The paths in c.Sharing are in it."
    ).tag(config=True)

    seat_policies = Bool(
        False,
        help="""Add a network policy that joins each server to its streamers. Turn it on only where
        another policy covers servers: alone, it would cut them off from the hub.""",
    ).tag(config=True)

    helper_image = Unicode(
        help="An image with this ach-hub, to collect work. Default: that of the hub's own pod."
    ).tag(config=True)

    placeholder_priority_class = Unicode(
        help="""A PriorityClass below that of servers. With it, placeholder pods make an autoscaler
        add nodes for the newcomers whom a class expects."""
    ).tag(config=True)

    placement_timeout = Float(
        300,
        min=1,
        help="""Seconds for which a pod may wait for a node that suits it, or for its volumes. A
        server waits for a GPU or for room without limit.""",
    ).tag(config=True)

    pull_timeout = Float(3600, min=1, help="Seconds for a node to pull an image.").tag(config=True)

    # `ach_hub.configure` copies these from KubeSpawner.
    namespace = Unicode("default").tag(config=True)
    connection = Dict().tag(config=True)
    learners_nodes = Dict().tag(config=True)  # the part of a pod's spec that says where it may run
    learners_requests = Dict().tag(config=True)  # a server's CPU and memory

    is_one_machine = picks_devices = False

    def __init__(self, state: State, **kwargs: Any) -> None:
        super().__init__(state, **kwargs)
        self.name = state.hub_name
        self.cluster = Cluster(self.namespace, self.connection)
        self.gpus = pods.Gpus(
            self.gpu_resource, self.gpu_node_selector, self.gpu_tolerations, self.gpu_runtime_class
        )
        self.waiting = Waiting(
            self.cluster, self.gpu_resource, self.placement_timeout, self.pull_timeout
        )
        self.claims = Claims(self.cluster, self.name)
        self.images = Images(self)
        self.placeholders = Placeholders(self)
        self.keeps_placeholders = bool(self.placeholder_priority_class)
        self.runner = KubernetesRunner(self)

    def ours(self, label: str) -> tuple[str, str]:
        """Return the selectors for this hub's objects that have `label`."""
        return f"{HUB_LABEL}={self.name}", label

    def labels(self, seat: Seat) -> dict[str, str]:
        home = digest(self.storage(seat).home)
        return {HUB_LABEL: self.name, SEAT_LABEL: seat.id, HOME_LABEL: home}

    def storage(self, seat: Seat) -> pods.Storage:
        name = self.claims.name
        return pods.Storage(
            name(WORKSPACE, seat.workspace), name(HOME, seat.home), self.shared_claim
        )

    def placement(self, with_gpu: bool | None) -> Body:
        """Return the part of a pod's spec that says where servers run. None means any server."""
        nodes = dict(self.learners_nodes)
        return nodes if with_gpu is False else self.gpus.reaching(nodes, selecting=bool(with_gpu))

    async def server_pod(self, seat_id: str) -> Body | None:
        found = await self.cluster.pods.select(f"{SEAT_LABEL}={seat_id}", f"!{TOOL_LABEL}")
        return next(iter(found), None)

    async def node_with(self, home_claim: str) -> str | None:
        found = await self.cluster.pods.select(f"{HOME_LABEL}={digest(home_claim)}")
        return next(filter(None, (pod["spec"].get("nodeName") for pod in found)), None)

    async def log_tail(self, pod: Body) -> str:
        """Return the end of the log of the container that failed, or else of the main one."""
        ends = {each["name"]: each["state"].get("terminated", {}) for each in containers(pod)}
        failed = next((name for name, end in ends.items() if end.get("exitCode")), None)
        name = failed or pod["spec"]["containers"][0]["name"]
        end, log = ends.get(name, {}), await self.cluster.log_tail(pod["metadata"]["name"], name)
        memory = "It ran out of memory." * (end.get("reason") == "OOMKilled")
        return "\n".join(
            filter(None, [log, end.get("message"), memory, pod["status"].get("message")])
        )

    async def helper(self) -> str:
        """Return the image that collects work, which must have the hub's own ach-hub."""
        if self.helper_image:
            return self.helper_image
        if not (pod := await self.cluster.pods.find(socket.gethostname())):
            raise AchError("The hub is not in a pod here. Set c.KubernetesHost.helper_image.")
        # By digest: another node may still have an older ach-hub under the same tag.
        own = pod["spec"]["containers"][0]
        status = next((each for each in containers(pod) if each["name"] == own["name"]), {})
        return digest_of(status) or str(own["image"])

    async def clear(self, seat_id: str) -> None:
        await self.cluster.end_pods(f"{SEAT_LABEL}={seat_id}")
        await self.claims.drop_unused(seat_id)

    async def occupied_seats(self) -> set[str]:
        found = await self.cluster.pods.metadata(*self.ours(SEAT_LABEL))
        return {each["labels"][SEAT_LABEL] for each in found}

    async def take_over(self) -> None:
        await self.images.drop_abandoned()
        for pod in await self.cluster.pods.metadata(*self.ours(COLLECTOR_LABEL)):
            await self.cluster.pods.delete(pod["name"])

    async def keep_placeholders(self, launches: Sequence[Launch]) -> None:
        await self.placeholders.keep(launches)

    async def image_of(self, seat_id: str) -> str | None:
        pod = await self.server_pod(seat_id)
        return str(containers(pod)[0]["imageID"]) if pod else None

    async def discard(self, workspace: str, home: str) -> None:
        for part, name in ((WORKSPACE, workspace), (HOME, home)):
            await self.cluster.claims.delete(self.claims.name(part, name))

    async def cores(self) -> int:
        return STARTS_AT_ONCE

    async def memory(self) -> None:
        return None

    async def disk(self) -> None:
        return None

    async def fetch_image(self, image: Image, report: Report = lambda step: None) -> None:
        await self.images.pin(image)

    async def spread(self, image: str, with_gpu: bool, report: Report = lambda step: None) -> None:
        await self.images.spread(image, with_gpu, report)

    def pinned_id(self, image: Image) -> str | None:
        return self.images.pinned(image)

    def collect(self, work: ClassWork, bytes_each: int) -> AsyncGenerator[bytes, None]:
        return collecting.collect(self, work, bytes_each)
