"""The Docker back end's settings, the names of what it makes, and its `Host` methods."""

import asyncio
import contextlib
import ipaddress
import re
import time
from collections.abc import AsyncGenerator, Mapping
from typing import Any

from docker.errors import APIError, NotFound
from traitlets import Bool, Dict, Float, List, TraitError, Unicode, validate

from ...base.background import in_thread
from ...base.processes import cgroup_of
from ...base.state import State
from ...content.data_store import DataStore
from ...launch.build import BuildJob
from ...launch.host import Disk, DiskUse, Host, Report
from ...launch.image import Image
from ...launch.seats import Seat
from ...launch.work import ClassWork
from ...server.account import UID
from ...streamers.turn import Turn
from ...workspace.collection import HOME, WORKSPACE
from ..labels import HUB_LABEL, SEAT_LABEL, USER_LABEL
from . import class_work, environments, usage
from .cpusets import Cpusets
from .data_volume import DataVolume
from .engine import Engine, explained
from .firewall import Destination, Firewall
from .images import Images, Pull
from .networks import PREFIX_LENGTH
from .pins import Pins
from .prune_guards import PruneGuards
from .quotas import Quotas
from .refreshing import Refresher
from .runtimes import Runtimes
from .seats import RunningContainers
from .streamers import DockerRunner
from .toolbox import Toolbox

KILL_IN_CONTAINER = 'if grep -qs "$2" "/proc/$1/cgroup"; then kill -s KILL "$1" || true; fi'
FIREWALL_SECONDS = 60


class DockerHost(Host):
    builds = keeps_spares = True

    subnet_pool = Unicode(
        "10.213.0.0/16",
        help="Each server's network takes 16 addresses from here. Pick a range that you don't use.",
    ).tag(config=True)

    hub_interface = Unicode(
        help="""For an engine on another machine: the interface there on which the hub's packets
        arrive, such as eth1. Docker then lets them through to the ports that the hub needs."""
    ).tag(config=True)

    allowed_networks = List(
        Unicode(),
        help="""What learners may reach on this machine and its private networks: IPv4 addresses,
        ranges and names, each with an optional port, like 10.1.0.0/16 or pypi.internal:443.""",
    ).tag(config=True)

    blocked_networks = List(
        Unicode(), help="Public IPv4 ranges that learners may not reach, such as your campus's."
    ).tag(config=True)

    pull_stall_timeout = Float(
        300, min=1, help="Seconds of silence after which an image pull has failed."
    ).tag(config=True)

    disk_quota = Float(
        50,
        min=0,
        help="""GiB that one server may keep in its workspace, its home, /tmp and the rest of its
        container. 0 is no limit.""",
    ).tag(config=True)

    allow_sys_admin = Bool(
        False,
        help="""Give learners who hold a GPU the capability SYS_ADMIN, which opens its performance
        counters. Treat it as root on this machine.""",
    ).tag(config=True)

    use_cdi = Bool(
        False, help="Ask for GPUs by CDI name, from Docker 25. Docker 29.2 tries CDI anyway."
    ).tag(config=True)

    # `ach_hub.configure` copies these from DockerSpawner.
    client_kwargs = Dict().tag(config=True)
    pull_policy = Unicode("ifnotpresent").tag(config=True)

    @validate("subnet_pool")
    def _check_subnet_pool(self, proposal: Any) -> str:
        with contextlib.suppress(ValueError):
            if 12 <= ipaddress.IPv4Network(proposal.value).prefixlen <= PREFIX_LENGTH:
                return str(proposal.value)
        raise TraitError("c.DockerHost.subnet_pool must be like 10.213.0.0/16, from /12 to /28.")

    @validate("hub_interface")
    def _check_hub_interface(self, proposal: Any) -> str:
        # To the firewall, a name that ends in + is a pattern, which could match seats' bridges.
        if re.fullmatch(r"[\w.-]{0,15}", proposal.value, re.ASCII):
            return str(proposal.value)
        raise TraitError("c.DockerHost.hub_interface must be one interface's name, like eth1.")

    @validate("allowed_networks")
    def _check_allowed_networks(self, proposal: Any) -> list[str]:
        for entry in proposal.value:
            try:
                Destination.parse(entry)
            except ValueError:
                raise TraitError(
                    f"c.DockerHost.allowed_networks can't take {entry!r}. Write each like "
                    "10.1.2.3, 10.1.0.0/16 or pypi.internal:443. Servers have no IPv6."
                ) from None
        return list(proposal.value)

    @validate("blocked_networks")
    def _check_blocked_networks(self, proposal: Any) -> list[str]:
        try:
            return [str(ipaddress.IPv4Network(each)) for each in proposal.value]
        except ValueError as error:
            raise TraitError(
                f"c.DockerHost.blocked_networks takes ranges like 203.0.113.0/24: {error}."
            ) from None

    def __init__(self, state: State, **kwargs: Any) -> None:
        super().__init__(state, **kwargs)
        self.name = state.hub_name
        self.engine = Engine(**self.client_kwargs)
        self.toolbox = Toolbox(self.engine)
        turn = Turn(state, config=self.config)
        self.firewall = Firewall(
            self.toolbox, state, turn, self.allowed_networks, self.blocked_networks
        )
        self.images = Images(self.engine, self.pull_stall_timeout)
        self.guards = PruneGuards(self.toolbox, state)
        self.runtimes = Runtimes(self.engine, state)
        self.refresher = Refresher(self.images, self.runtimes)
        self.pins = Pins(self.refresher, self.guards, state)
        self.data = DataVolume(self.toolbox, state)
        self.cpusets = Cpusets(self.engine)
        self.quota = int(self.disk_quota * 2**30)
        self.quotas = Quotas(self.engine, self.name, self.quota)
        self.runner = DockerRunner(self)
        self.running = RunningContainers(self.engine, self.name)
        self._architectures: frozenset[str] = frozenset()
        self._check_firewall_at = time.monotonic() + FIREWALL_SECONDS

    def labels(self, seat: Seat) -> dict[str, str]:
        return {HUB_LABEL: self.name, SEAT_LABEL: seat.id, USER_LABEL: seat.user}

    def network(self, seat_id: str) -> str:
        return f"{self.name}-{seat_id}"

    def container(self, seat_id: str, role: str = "server") -> str:
        return f"{self.name}-{seat_id}-{role}"

    def volume(self, part: str, name: str) -> str:
        return f"{self.name}-{part}-{name}"

    def workspace(self, seat: Seat) -> str:
        return self.volume(WORKSPACE, seat.workspace)

    def home(self, seat: Seat) -> str:
        return self.volume(HOME, seat.home)

    def address(self, seat_id: str, container: dict[str, Any]) -> str:
        return str(container["NetworkSettings"]["Networks"][self.network(seat_id)]["IPAddress"])

    def port_bindings(self, *ports: int) -> dict[str, Any]:
        """Return the port bindings for a container whose `ports` the hub must reach.

        Docker forwards a routed packet only to a published port. Published on loopback, a port
        gains no address that a learner or the outside could use.
        """
        routed = ports if self.hub_interface else ()
        return {f"{port}/tcp": [{"HostIp": "127.0.0.1", "HostPort": ""}] for port in routed}

    async def clear(self, seat_id: str) -> None:
        async with explained("remove a server"):
            containers = await self.containers(f"{SEAT_LABEL}={seat_id}")
            await asyncio.gather(*(self.engine.remove(each["Id"]) for each in containers))
            # By id: an engine before 25 lets two have one name, and then removes neither by it.
            filters = {"label": [f"{HUB_LABEL}={self.name}", f"{SEAT_LABEL}={seat_id}"]}
            for network in await self.engine.call("networks", filters=filters):
                with contextlib.suppress(NotFound):
                    await self.engine.call("remove_network", network["Id"])

    async def occupied_seats(self) -> set[str]:
        async with explained("list servers"):
            filters = {"label": f"{HUB_LABEL}={self.name}"}
            found = [
                *await self.containers(),
                *await self.engine.call("networks", filters=filters),
            ]
        return {each["Labels"][SEAT_LABEL] for each in found}

    async def maintain(self) -> None:
        async with explained("look after its machine"):
            await self.guards.maintain()
            # Every start installs it. This restores it after a flush, and follows names' addresses.
            if time.monotonic() > self._check_firewall_at and await self.containers(SEAT_LABEL):
                await self.firewall.install()
                self._check_firewall_at = time.monotonic() + FIREWALL_SECONDS

    async def processes(self, seat_id: str) -> dict[int, str]:
        async with explained("list a server's processes"):
            with contextlib.suppress(APIError):  # It is starting, or has stopped.
                table = await self.engine.call("top", self.container(seat_id), "-ww -eo pid,args")
                return {int(pid): command for pid, command in table["Processes"] or ()}
        return {}

    async def end_process(self, seat_id: str, pid: int) -> None:
        # Not by `docker exec`, which fails in a container that has used up its processes.
        async with explained("end a process"):
            with contextlib.suppress(NotFound):
                server = await self.engine.call("inspect_container", self.container(seat_id))
                script = (KILL_IN_CONTAINER, str(pid), server["Id"])
                await self.toolbox.run(*script, seconds=10, PidMode="host", CapAdd=["KILL"])

    async def cgroup_of(self, seat_id: str) -> str | None:
        async with explained("find a server's cgroup"):
            server = await self.engine.call("inspect_container", self.container(seat_id))
        cgroup = await in_thread(cgroup_of, server["State"]["Pid"])
        return cgroup if cgroup and server["Id"] in cgroup else None

    async def image_of(self, seat_id: str) -> str | None:
        async with explained("find a server's image"):
            return str(
                (await self.engine.call("inspect_container", self.container(seat_id)))["Image"]
            )

    async def discard(self, workspace: str, home: str) -> None:
        async with explained("delete a workspace"):
            names = [self.volume(WORKSPACE, workspace), self.volume(HOME, home)]
            await self.guards.remove_volumes(names)

    async def has_any(self, work: ClassWork) -> bool:
        places = work.existing(self.volume, exists=lambda name: True).values()
        async with explained("look for volumes"):  # One by one, because a list has everyone's.
            return any(
                [await self.engine.find("volume", x) for each in places for x in each.values()]
            )

    async def cores(self) -> int:
        async with explained("measure its machine"):
            return int((await self.engine.call("info"))["NCPU"])

    async def architectures(self) -> frozenset[str]:
        if not self._architectures:
            async with explained("measure its machine"):
                self._architectures = frozenset([(await self.engine.call("version"))["Arch"]])
        return self._architectures

    async def memory(self) -> int:
        async with explained("measure its machine"):
            return int((await self.engine.call("info"))["MemTotal"])

    async def disk(self) -> Disk:
        async with explained("measure its disk"):
            return await in_thread(usage.shared_disk, self.engine, self.state.path, self.quota)

    async def disk_use(self, owners: Mapping[str, str] = {}) -> dict[str, dict[str, int]]:
        async with explained("measure workspaces"):
            return await usage.measure_classes(self.toolbox, self.name, owners)

    async def disk_use_by_seat(self, owners: Mapping[str, str] = {}) -> DiskUse:
        async with explained("measure servers' disk use"):
            return await usage.measure_seats(self.toolbox, self.name, owners)

    async def signal_programs(self, seat_id: str, signal: str) -> None:
        command = ["/bin/sh", "-c", usage.SIGNAL_PROGRAMS, "sh", signal]
        async with explained("signal a server's programs"):
            with contextlib.suppress(APIError):  # It has stopped.
                job = await self.engine.call(
                    "exec_create", self.container(seat_id), command, user=str(UID)
                )
                await self.engine.call("exec_start", job, detach=True)

    async def build(self, job: BuildJob) -> None:
        await environments.build(self, job)

    async def end_build(self, job: BuildJob) -> None:
        await environments.end(self, job)

    async def has_build(self, name: str) -> bool:
        async with explained("look for an image"):
            return bool(await self.engine.find("image", name))

    async def remove_build(self, name: str) -> None:
        await environments.remove(self, name)

    async def place_data(self, store: DataStore, key: str) -> None:
        async with explained("store a data set"):
            await self.data.place(store, key)

    async def remove_data(self, key: str) -> None:
        async with explained("delete a data set"):
            await self.data.remove(key)

    async def fetch_image(self, image: Image, report: Report = lambda step: None) -> None:
        def watch(pull: Pull) -> None:
            report(f"Downloading {image.name}: {pull.fraction:.0%}")

        async with explained("prepare the image"):
            image_id = await self.pins.ensure(image, self.pull_policy, watch)
            await self.runtimes.ensure(image.name, image_id)

    async def spread(self, image: str, with_gpu: bool, report: Report = lambda step: None) -> None:
        async with explained("prepare an image"):
            await self.images.ensure(image)

    def pinned_id(self, image: Image) -> str | None:
        return (self.pins.recorded(image) or {}).get("id")

    def collect(self, work: ClassWork, bytes_each: int) -> AsyncGenerator[bytes, None]:
        return class_work.collect(self, work, bytes_each)

    async def erase(self, work: ClassWork) -> None:
        await class_work.erase(self, work)

    async def erase_hub(self) -> None:
        for volume in await self.engine.volumes(name=f"{self.name}-"):
            await self.engine.call("remove_volume", volume["Name"])
        await self.firewall.uninstall()

    async def version(self) -> str:
        async with explained("start a server"):
            version = (await self.engine.call("version"))["Version"]
        return f"Docker {version}{', with CDI' * self.use_cdi}"

    @property
    def grants_sys_admin(self) -> bool:
        return self.allow_sys_admin

    async def containers(self, *labels: str) -> Any:
        filters = {"label": [f"{HUB_LABEL}={self.name}", *labels]}
        return await self.engine.call("containers", all=True, filters=filters)
