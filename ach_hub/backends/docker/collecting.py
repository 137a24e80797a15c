"""Reads learners' volumes from inside a container that can do nothing else."""

import json
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import IO, Any

from ...base.background import in_thread
from ...base.errors import AchError
from ...launch.runtime import BOOT, RUNTIME
from ...server.account import UID
from ..labels import COLLECTOR_LABEL
from .containers import archive_of, helper, volume
from .engine import Engine
from .runtimes import InstalledRuntime

MOUNT = "/volume"
PLAN = "ach-collect.json"
MAX_SAID_BYTES = 2**20
Volumes = Mapping[str, Mapping[str, str]]  # like a collection's folders, with volumes' names


async def collect(
    engine: Engine, image_id: str, runtime: InstalledRuntime, learners: Volumes, bytes_each: int
) -> AsyncGenerator[bytes, None]:
    names = [name for parts in learners.values() for name in parts.values()]
    folders = {
        learner: {part: f"/collected/{name}" for part, name in parts.items()}
        for learner, parts in learners.items()
    }
    container = await engine.create(None, _body(image_id, runtime, names))
    try:
        plan = json.dumps({"learners": folders, "bytes_each": bytes_each}).encode()
        await engine.call("put_archive", container, "/", archive_of({PLAN: plan}, UID))
        async for chunk in _output(engine, container, bytearray(), "Collecting"):
            yield chunk
    finally:
        await engine.remove(container)


async def snapshot(
    engine: Engine, image_id: str, runtime: InstalledRuntime, name: str, output: IO[bytes]
) -> list[str]:
    """Writes a volume that is in use as a tar file. Returns what it left out, with the reasons."""
    body = helper(
        image_id,
        "0",  # with the right to read every file, and to ask whether it is being written
        [runtime.python, "-s", "-m", "ach_hub.workspace.snapshot", MOUNT],
        CapAdd=["DAC_OVERRIDE", "LEASE"],
        Mounts=[volume(runtime.volume, RUNTIME, read_only=True), volume(name, MOUNT, True)],
        LogConfig={"Type": "none"},
    )
    body["Env"].append(f"PYTHONPATH={RUNTIME}")
    container, said = (
        await engine.create(None, body | {"Labels": {COLLECTOR_LABEL: ""}}),
        bytearray(),
    )
    try:
        async for chunk in _output(engine, container, said, "The backup"):
            await in_thread(output.write, chunk)
    finally:
        await engine.remove(container)
    lines = said.decode(errors="replace").splitlines()
    return [name + line.removeprefix(MOUNT.lstrip("/")) for line in lines]


async def _output(
    engine: Engine, container: str, said: bytearray, job: str
) -> AsyncIterator[bytes]:
    """Run a container and yield its output. The end of its standard error goes into `said`."""
    frames = await engine.call("attach", container, stream=True, demux=True)
    await engine.call("start", container)
    while frame := await in_thread(next, frames, None):
        said += frame[1] or b""
        del said[:-MAX_SAID_BYTES]
        if frame[0]:
            yield frame[0]
    if (await engine.call("wait", container))["StatusCode"]:
        message = f"{job} failed, and all work is as it was. Show this to the operator."
        raise AchError(message, log=said[-2000:].decode(errors="replace"))


def _body(image_id: str, runtime: InstalledRuntime, volumes: list[str]) -> dict[str, Any]:
    mounts = [volume(name, f"/collected/{name}", read_only=True) for name in volumes]
    body = helper(
        image_id,
        f"{UID}:{UID}",
        [runtime.python, "-s", BOOT, "--collect", f"/{PLAN}"],
        Mounts=[volume(runtime.volume, RUNTIME, read_only=True), *mounts],
        LogConfig={"Type": "none"},  # Its output is the archive.
    )
    return body | {"Labels": {COLLECTOR_LABEL: ""}}
