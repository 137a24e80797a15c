"""Streamers as containers, each with an address of its own on its seat's network."""

import json
import time
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from docker.errors import APIError

from ...base.errors import AchError
from ...catalog.model import CHECKOUT
from ...launch.runtime import NO_GPUS, image_variable
from ...launch.streamers import PORT, Instance, Plan, Progress, Runner
from ...server.account import UID
from ...streamers.nvidia import ICE_FILE, NO_ICE_SERVERS
from ...streamers.settings import container_variables
from ..labels import INSTANCE_LABEL, SEAT_LABEL, TOOL_LABEL
from .containers import BOUNDED_LOG, NO_NEW_PRIVILEGES, Body, archive_of, env_list, volume
from .engine import explained
from .networks import streamer_address

if TYPE_CHECKING:
    from .host import DockerHost

TURN_PORT_LABEL = "ach-hub.turn-port"
PORT_IS_TAKEN = ("already allocated", "already in use")
PORT_TRIES = 20


class DockerRunner(Runner):
    def __init__(self, host: "DockerHost") -> None:
        self.host, self.engine = host, host.engine

    async def start(self, plan: Plan, progress: Progress) -> None:
        async with explained("start the streamer"):
            image = await self._image(plan, progress)
            if plan.turn is None:
                await self._run(plan, image, None)
                return
            for port in await self._free_ports(plan.turn.ports):
                try:
                    await self._run(plan, image, port)
                    return
                except APIError as error:
                    if not any(words in str(error.explanation) for words in PORT_IS_TAKEN):
                        raise
        raise AchError("No TURN port is free. The operator can change c.Turn.port.", status=503)

    async def find(self, seat_id: str, tool: str) -> Instance | None:
        async with explained("find the streamer"):
            found = await self.engine.find("container", self.host.container(seat_id, tool))
        if found is None:
            return None
        fields = json.loads(found["Config"]["Labels"][INSTANCE_LABEL])
        return Instance(**fields | {"alive": found["State"]["Running"]})

    async def log_tail(self, seat_id: str, tool: str) -> str:
        async with explained("read the streamer's log"):
            return await self.engine.failure_log(self.host.container(seat_id, tool))

    async def stop(self, seat_id: str, tool: str) -> None:
        async with explained("stop the streamer"):
            await self.engine.remove(self.host.container(seat_id, tool))

    async def all(self) -> set[tuple[str, str]]:
        async with explained("list streamers"):
            found = await self.host.containers(TOOL_LABEL)
        return {(each["Labels"][SEAT_LABEL], each["Labels"][TOOL_LABEL]) for each in found}

    async def _image(self, plan: Plan, progress: Progress) -> Any:
        step = plan.downloading
        try:
            await self.host.refresher.ensure(
                plan.image, "ifnotpresent", "", lambda pull: progress(step, pull.fraction)
            )
        except AchError as error:
            fix = (
                "build it from images/streamer" if plan.own else "pull it, or set c.Streamers.image"
            )
            raise AchError(
                f"The image {plan.image} is not on the hub, and can't be downloaded. The operator "
                f"can {fix}.",
                status=502,
                log=error.log,
            ) from None
        return await self.engine.find("image", plan.image)

    async def _run(self, plan: Plan, image: Any, turn_port: int | None) -> None:
        host, seat = self.host, plan.seat
        network = await self.engine.call("inspect_network", host.network(seat.id))
        address = streamer_address(network["IPAM"]["Config"][0]["Subnet"], plan.tool)
        instance = Instance(plan.key, time.time(), True, address, PORT, PORT + 1, CHECKOUT)
        body = streamer_body(plan, instance, network["Name"], host.workspace(seat))
        body["Labels"] |= host.labels(seat)
        if plan.own:
            body["Env"] += env_list(container_variables(plan, CHECKOUT))
            body["User"] = f"{UID}:{UID}"
            body["HostConfig"]["CapDrop"] = ["ALL"]
        else:
            fit_nvidias(body, plan, image["Config"].get("Env") or [], turn_port)
        routed = host.port_bindings(instance.port, instance.control_port)
        body.setdefault("ExposedPorts", {}).update({port: {} for port in routed})
        body["HostConfig"].setdefault("PortBindings", {}).update(routed)
        name = host.container(seat.id, plan.tool)
        try:
            await self.engine.create(name, body)
            if not (plan.own or plan.turn):
                ice = archive_of({ICE_FILE.lstrip("/"): NO_ICE_SERVERS.encode()}, UID)
                await self.engine.call("put_archive", name, "/", ice)
            await self.engine.call("start", name)
        except APIError:
            await self.engine.remove(name)
            raise

    async def _free_ports(self, ports: range) -> list[int]:
        taken = {
            each["Labels"][TURN_PORT_LABEL] for each in await self.host.containers(TURN_PORT_LABEL)
        }
        return [port for port in ports if str(port) not in taken][:PORT_TRIES]


def streamer_body(plan: Plan, instance: Instance, network: str, workspace: str) -> Body:
    return {
        "Image": plan.image,
        "Env": env_list(NO_GPUS),
        "Labels": {TOOL_LABEL: plan.tool, INSTANCE_LABEL: json.dumps(asdict(instance))},
        "NetworkingConfig": {
            "EndpointsConfig": {network: {"IPAMConfig": {"IPv4Address": instance.host}}}
        },
        "HostConfig": {
            "NetworkMode": network,
            "Dns": ["127.0.0.1"],  # Nothing answers there, so no public STUN host has an address.
            "Mounts": [volume(workspace, CHECKOUT)],
            "Init": True,
            "LogConfig": BOUNDED_LOG,
            "SecurityOpt": [NO_NEW_PRIVILEGES],
            "Memory": plan.memory,
            "MemorySwap": plan.memory,
            "PidsLimit": 2048,
            "ShmSize": 512 * 2**20,
        },
    }


def fit_nvidias(body: Body, plan: Plan, image_variables: list[str], turn_port: int | None) -> None:
    """Adapt a request to NVIDIA's streamers, which start as root and then become uid 1000."""
    variables = container_variables(plan, CHECKOUT, turn_port)
    command = image_variable(image_variables, "DEVTOOL_CMD")
    if command and (report := plan.report_in(CHECKOUT)):
        variables["DEVTOOL_CMD"] = f"{command} {report}"
    if turn_port:
        body["Labels"][TURN_PORT_LABEL] = str(turn_port)
        body["ExposedPorts"] = {f"{turn_port}/tcp": {}}
        body["HostConfig"]["PortBindings"] = {f"{turn_port}/tcp": [{"HostPort": str(turn_port)}]}
        del body["HostConfig"]["Dns"]  # It may look its own public name up.
    body["Env"] += env_list(variables)
    body["HostConfig"]["CapDrop"] = ["NET_RAW", "MKNOD"]
