"""Installs the runtime for an image, once, and finds out whether the image can work."""

import contextlib
import io
import json
import tarfile
from collections.abc import Callable
from dataclasses import asdict, dataclass

from docker.errors import APIError

from ...base.background import SharedWork, in_thread
from ...base.errors import AchError
from ...base.files import locked_async
from ...base.state import State
from ...launch.runtime import BOOT, PYTHON, RUNTIME, runtime_archive, unfit
from .containers import helper, volume
from .engine import Engine

RUNTIME_LABEL = "ach-hub.runtime"
TIMEOUT = 300


@dataclass(frozen=True)
class InstalledRuntime:
    volume: str  # the runtime, with bytecode for this image's Python
    python: str
    passwd: str
    group: str


class Runtimes:
    def __init__(self, engine: Engine, state: State) -> None:
        self.engine, self.state = engine, state
        self._work: SharedWork[InstalledRuntime] = SharedWork()

    async def ensure(self, image: str, image_id: str) -> InstalledRuntime:
        async def alone() -> InstalledRuntime:  # The service installs runtimes too, for classes.
            async with locked_async(self.state.path / f"fitting-{image_id[-12:]}.lock"):
                return await self._ensure(image, image_id)

        return await self._work.join(image_id, alone)

    async def _ensure(self, image: str, image_id: str) -> InstalledRuntime:
        digest, archive = await in_thread(runtime_archive)
        name = f"{self.state.hub_name}-runtime-{digest}-{image_id[-12:]}"
        known = await in_thread(self.state.recall, name)
        if known and await self.engine.find("volume", name):
            return InstalledRuntime(**json.loads(known))
        await in_thread(self.state.record, name, "")
        await self._remove(lambda other: digest not in other)
        await self.engine.call("create_volume", name, labels={RUNTIME_LABEL: self.state.hub_name})
        runtime = await self._install(image, image_id, name, archive)
        await in_thread(self.state.record, name, json.dumps(asdict(runtime)))
        return runtime

    async def _install(
        self, image: str, image_id: str, name: str, archive: bytes
    ) -> InstalledRuntime:
        check = [*PYTHON, "-s", BOOT, "--check"]
        body = helper(image_id, "0", check, Mounts=[volume(name, RUNTIME)])
        async with self.engine.temporary(body, name) as container:
            await self.engine.call("put_archive", container, RUNTIME, archive)
            if not (output := await self.engine.output_of(container, TIMEOUT)):
                await self._check_architecture(image, image_id)
                raise unfit(image, await self.engine.log_tail(container))
            passwd, group = [await in_thread(self._read, container, f) for f in ("passwd", "group")]
            return InstalledRuntime(name, output.decode().splitlines()[-1], passwd, group)

    async def _check_architecture(self, image: str, image_id: str) -> None:
        """Check an image's CPU after it has failed to run. An engine may emulate another."""
        built_for = (await self.engine.call("inspect_image", image_id))["Architecture"]
        if built_for != (machine := (await self.engine.call("version"))["Arch"]):
            raise AchError(
                f"The image {image} is built for {built_for}, and this hub runs {machine}. "
                "The operator can build it here with `ach-hub images release`."
            )

    def _read(self, container: str, table: str) -> str:
        chunks, _ = self.engine.client.get_archive(container, f"/etc/{table}")
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
            file = archive.extractfile(table)
            return file.read().decode(errors="replace") if file else ""

    async def forget(self, image_id: str) -> None:
        await self._remove(lambda name: image_id[-12:] in name)

    async def _remove(self, is_unwanted: Callable[[str], bool]) -> None:
        for found in await self.engine.volumes(label=f"{RUNTIME_LABEL}={self.state.hub_name}"):
            if is_unwanted(found["Name"]):
                with contextlib.suppress(APIError):  # A server from before an upgrade has it.
                    await self.engine.call("remove_volume", found["Name"])
