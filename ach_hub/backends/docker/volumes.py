"""Copies learners' volumes out and in. The engine does it, with a container that never runs."""

import contextlib
from collections.abc import AsyncIterator, Iterable
from typing import IO, Any

from ...base.background import in_thread
from ...base.errors import AchError
from ...launch.runtime import RUNTIME
from ..labels import GUARD_LABEL, HUB_LABEL, SEAT_LABEL, TOOL_LABEL
from ..volumes import Volumes, VolumeTakenIntoUse
from .class_work import reader, streamed
from .containers import volume
from .engine import Engine, explained
from .host import DockerHost
from .quotas import NO_LIMIT
from .toolbox import IMAGE, Toolbox

MOUNT = "/volume"


class EngineVolumes(Volumes):
    """Writes volumes to an engine, which is enough to restore a backup."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    async def check_absent(self, names: Iterable[str]) -> None:
        for name in names:
            async with explained("list volumes"):
                found = await self.engine.find("volume", name)
            if found:
                hub = (found["Labels"] or {}).get(HUB_LABEL)
                raise AchError(
                    f"The volume {name} exists, and may hold newer work. Restore on another "
                    f"engine, or remove these: `docker ps -f label={GUARD_LABEL}={hub}`, and "
                    f"then `docker volume ls -f label={HUB_LABEL}={hub}`."
                )

    async def write(self, name: str, labels: dict[str, str], archive: IO[bytes]) -> None:
        async with explained(f"restore the volume {name}"):
            await self.engine.call("create_volume", name, labels=labels, driver_opts=NO_LIMIT)
            async with self._holder(name, False) as container:
                chunks = iter(lambda: archive.read(2**20), b"")
                await self.engine.call("put_archive", container, "/", chunks)

    async def remove(self, name: str) -> None:
        with contextlib.suppress(AchError):
            async with explained("remove a volume"):
                await self.engine.call("remove_volume", name)

    @contextlib.asynccontextmanager
    async def _holder(self, name: str, read_only: bool) -> AsyncIterator[str]:
        await Toolbox(self.engine).ensure_image()
        host_config = {"Mounts": [volume(name, MOUNT, read_only)], "NetworkMode": "none"}
        body = {"Image": IMAGE, "Cmd": ["/never"], "HostConfig": host_config}
        async with self.engine.temporary(body) as container:
            yield container


class HubVolumes(EngineVolumes):
    def __init__(self, host: DockerHost) -> None:
        super().__init__(host.engine)
        self.host = host

    @property
    def connection(self) -> dict[str, Any]:
        return self.host.client_kwargs

    async def of_hub(self) -> dict[str, dict[str, str]]:
        async with explained("list volumes"):
            found = await self.engine.volumes(label=f"{HUB_LABEL}={self.host.name}")
        return {each["Name"]: each["Labels"] for each in found}

    async def read(self, name: str, output: IO[bytes]) -> list[str]:
        """Copy a volume out. If a server is using it, read it with that server's own image."""
        async with explained(f"read the volume {name}"):
            for server in await self._servers_using(name):
                return await self._snapshot(server, name, output)
            async with self._holder(name, True) as container:
                chunks, _ = await self.engine.call("get_archive", container, MOUNT)
                await in_thread(output.writelines, chunks)
            if await self._servers_using(name):
                raise VolumeTakenIntoUse
        return []

    async def _snapshot(self, server: Any, name: str, output: IO[bytes]) -> list[str]:
        runtime = await self.host.runtimes.ensure(server["Image"], server["ImageID"])
        program, said = ["-m", "ach_hub.workspace.snapshot", MOUNT], bytearray()
        body = reader(server["ImageID"], runtime, "0", program, {name: MOUNT})
        # It may read every file, and ask whether one is being written.
        body["HostConfig"]["CapAdd"] = ["DAC_OVERRIDE", "LEASE"]
        body["Env"].append(f"PYTHONPATH={RUNTIME}")
        async with self.engine.temporary(body) as container:
            async for chunk in streamed(self.engine, container, said, "The backup"):
                await in_thread(output.write, chunk)
        lines = said.decode(errors="replace").splitlines()
        return [name + line.removeprefix(MOUNT.lstrip("/")) for line in lines]

    async def _servers_using(self, name: str) -> list[Any]:
        found = await self.engine.call("containers", filters={"volume": name, "label": SEAT_LABEL})
        return [each for each in found if TOOL_LABEL not in each["Labels"]]
