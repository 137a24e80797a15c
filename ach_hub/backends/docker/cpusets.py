"""Gives each server as many CPUs as its limit: those that the fewest other servers have."""

import json
import math
from collections import Counter

from ...base.background import SharedWork
from ...base.errors import AchError
from ...base.names import digest
from ...launch.runtime import RUNTIME
from ...server import cores
from ...server.account import UID
from ..labels import SEAT_LABEL
from .containers import Body, archive_of, helper, volume
from .engine import Engine
from .runtimes import InstalledRuntime

CPUS_LABEL = "ach-hub.cpus"
SCRIPT = f"{RUNTIME}/ach_hub/server/cores.py"
BOUNDS = ("CpusetCpus", "CgroupParent")  # By these, an operator keeps learners to some CPUs.
TIMEOUT = 60


class Cpusets:
    """Spreads servers over CPUs. Containers' labels are the record, so it outlasts the hub."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._machines: dict[str, cores.Machine] = {}
        self._reading: SharedWork[cores.Machine] = SharedWork()
        self._starting: dict[str, list[int]] = {}  # by seat, until its container is there

    async def create(self, request: Body, limit: float | None, runtime: InstalledRuntime) -> Body:
        """Create a server's container. It is left as asked if there is no CPU to keep it from."""
        machine = await self._machine(request, limit, runtime) if limit else None
        if not (limit and machine):
            return dict(await self.engine.call("create_container", **request))
        seat_id, config = request["labels"][SEAT_LABEL], request["host_config"]
        load = await self._load()
        self._starting[seat_id] = cpus = machine.choose(math.ceil(limit), load)
        mounts = [*config["Mounts"], volume("", cores.FOLDER)]  # It goes with the container.
        ours = {
            "host_config": config | {"CpusetCpus": cores.cpu_list(cpus), "Mounts": mounts},
            "labels": request["labels"] | {CPUS_LABEL: json.dumps(cpus)},
        }
        try:
            created: Body = await self.engine.call("create_container", **request | ours)
        finally:
            del self._starting[seat_id]
        files = {name: text.encode() for name, text in machine.with_only(cpus).items()}
        await self.engine.call("put_archive", created["Id"], cores.FOLDER, archive_of(files, 0))
        return created

    async def _load(self) -> Counter[int]:
        """Count the servers that have each CPU."""
        held = dict(self._starting)  # Some may be created too late for the listing.
        for each in await self.engine.call("containers", all=True, filters={"label": CPUS_LABEL}):
            held[each["Labels"][SEAT_LABEL]] = json.loads(each["Labels"][CPUS_LABEL])
        return Counter(cpu for cpus in (held | self._starting).values() for cpu in cpus)

    async def _machine(
        self, request: Body, limit: float, runtime: InstalledRuntime
    ) -> cores.Machine | None:
        config, size = request["host_config"], (await self.engine.call("info"))["NCPU"]
        bounds = {key: config[key] for key in BOUNDS if config.get(key)}
        if math.ceil(limit) >= size and not bounds:
            return None
        key = json.dumps([size, bounds])  # A remote machine may be resized under a running hub.
        if key not in self._machines:
            self._machines[key] = await self._reading.join(
                key, lambda: self._read(request["image"], runtime, bounds)
            )
        return self._machines[key]

    async def _read(self, image: str, runtime: InstalledRuntime, bounds: Body) -> cores.Machine:
        """Read the CPUs' layout in a container, since the engine's machine may not be the hub's."""
        mounts = [volume(runtime.volume, RUNTIME, read_only=True)]
        body = helper(image, str(UID), [runtime.python, "-I", SCRIPT], Mounts=mounts, **bounds)
        name = f"{runtime.volume}-cpus-{digest(json.dumps(bounds))}"
        async with self.engine.temporary(body, name) as container:
            if output := await self.engine.output_of(container, TIMEOUT):
                return cores.Machine(**json.loads(output))
            message = "The hub can't list its machine's CPUs. Show this to the operator."
            raise AchError(message, log=await self.engine.log_tail(container))
