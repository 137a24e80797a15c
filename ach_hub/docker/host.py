"""A Docker engine as the place where seats run."""

import asyncio
import contextlib
import ipaddress
from typing import Any

from docker.errors import APIError, NotFound
from traitlets import Bool, Dict, Float, TraitError, Unicode, validate

from ..host import Host
from ..names import slug
from ..seats import Seat
from ..state import State
from .engine import Engine, explained
from .fitting import Fittings
from .images import Images
from .labels import HUB_LABEL, SEAT_LABEL, TUTORIAL_LABEL, USER_LABEL
from .networks import PREFIX_LENGTH, create_network
from .streamers import DockerRunner


class DockerHost(Host):
    subnet_pool = Unicode(
        "10.213.0.0/16",
        help="Each seat's network takes 16 addresses from here. Pick a range that you don't use.",
    ).tag(config=True)

    pull_stall_timeout = Float(
        300, min=1, help="Seconds of silence after which an image pull has failed."
    ).tag(config=True)

    allow_sys_admin = Bool(
        False,
        help="""Give learners who hold a GPU the capability SYS_ADMIN, which opens its performance
        counters. Treat it as root on this machine.""",
    ).tag(config=True)

    use_cdi = Bool(
        False, help="Ask for GPUs by CDI, which needs Docker 25, in place of NVIDIA's runtime hook."
    ).tag(config=True)

    # `ach_hub.configure` copies it from DockerSpawner.
    client_kwargs = Dict().tag(config=True)

    @validate("subnet_pool")
    def _check_subnet_pool(self, proposal: Any) -> str:
        with contextlib.suppress(ValueError):
            if 12 <= ipaddress.IPv4Network(proposal.value).prefixlen <= PREFIX_LENGTH:
                return str(proposal.value)
        raise TraitError("c.DockerHost.subnet_pool must be like 10.213.0.0/16, from /12 to /28.")

    def __init__(self, state: State, **kwargs: Any) -> None:
        super().__init__(state, **kwargs)
        self.name = state.hub_name
        self.engine = Engine(**self.client_kwargs)
        self.images = Images(self.engine, self.pull_stall_timeout)
        self.fittings = Fittings(self.engine, state)
        self.runner = DockerRunner(self)

    def labels(self, seat: Seat) -> dict[str, str]:
        return {HUB_LABEL: self.name, SEAT_LABEL: seat.id, USER_LABEL: seat.user}

    def network(self, seat_id: str) -> str:
        return f"{self.name}-{seat_id}"

    def container(self, seat_id: str, role: str = "server") -> str:
        return f"{self.name}-{seat_id}-{role}"

    def workspace(self, seat: Seat) -> str:
        return f"{self.name}-workspace-{seat.workspace}"

    def home(self, seat: Seat) -> str:
        return f"{self.name}-home-{slug(seat.user)}"

    def address(self, seat_id: str, container: dict[str, Any]) -> str:
        return str(container["NetworkSettings"]["Networks"][self.network(seat_id)]["IPAddress"])

    async def furnish(self, seat: Seat) -> None:
        """Make the seat's network, and the learner's volumes unless they have them."""
        owner = {HUB_LABEL: self.name, USER_LABEL: seat.user}
        tutorial = {TUTORIAL_LABEL: f"{seat.launch.repository}/{seat.launch.folder}"}
        await self.engine.call("create_volume", self.home(seat), labels=owner)
        await self.engine.call("create_volume", self.workspace(seat), labels=owner | tutorial)
        await create_network(
            self.engine, self.network(seat.id), self.subnet_pool, self.labels(seat)
        )

    async def clear(self, seat_id: str) -> None:
        async with explained("remove a server"):
            containers = await self.containers(f"{SEAT_LABEL}={seat_id}")
            await asyncio.gather(*(self.engine.remove(each["Id"]) for each in containers))
            with contextlib.suppress(NotFound):
                await self.engine.call("remove_network", self.network(seat_id))

    async def occupied_seats(self) -> set[str]:
        async with explained("list servers"):
            filters = {"label": f"{HUB_LABEL}={self.name}"}
            found = [
                *await self.containers(),
                *await self.engine.call("networks", filters=filters),
            ]
        return {each["Labels"][SEAT_LABEL] for each in found}

    async def processes(self, seat_id: str) -> dict[int, str]:
        async with explained("list a server's processes"):
            with contextlib.suppress(APIError):  # It is starting, or has stopped.
                table = await self.engine.call("top", self.container(seat_id), "-ww -eo pid,args")
                return {int(pid): command for pid, command in table["Processes"] or ()}
        return {}

    async def containers(self, *labels: str) -> Any:
        filters = {"label": [f"{HUB_LABEL}={self.name}", *labels]}
        return await self.engine.call("containers", all=True, filters=filters)
