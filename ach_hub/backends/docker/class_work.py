"""Collects and erases the volumes of a class's learners."""

import contextlib
import json
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from typing import TYPE_CHECKING

from ...base.background import from_thread, in_thread
from ...base.errors import AchError
from ...launch.runtime import BOOT, RUNTIME
from ...launch.work import ClassWork
from ...server.account import UID
from ...workspace.collection import HOME
from ..labels import COLLECTOR_LABEL
from .containers import Body, archive_of, helper, volume
from .engine import Engine, explained
from .runtimes import InstalledRuntime

if TYPE_CHECKING:
    from .host import DockerHost

PLAN = "ach-collect.json"
MAX_SAID_BYTES = 2**20


async def collect(
    host: "DockerHost", work: ClassWork, bytes_each: int
) -> AsyncGenerator[bytes, None]:
    async with explained("collect the class's work"):
        learners = await volumes_of(host, work)
        if work.only:  # Each mount costs time.
            learners = {who: {k: x[k] for k in x if k != HOME} for who, x in learners.items()}
        image_id, runtime = await _any_image_of(host, work)
        places = {name: f"/collected/{name}" for x in learners.values() for name in x.values()}
        folders = {who: {part: places[x[part]] for part in x} for who, x in learners.items()}
        plan = json.dumps(
            {"learners": folders, "bytes_each": bytes_each, "only": work.only}
        ).encode()
        body = reader(image_id, runtime, f"{UID}:{UID}", [BOOT, "--collect", f"/{PLAN}"], places)
        async with host.engine.temporary(body) as container:
            await host.engine.call("put_archive", container, "/", archive_of({PLAN: plan}, UID))
            async for chunk in streamed(host.engine, container, bytearray(), "Collecting"):
                yield chunk


def reader(
    image_id: str, runtime: InstalledRuntime, user: str, program: list[str], places: dict[str, str]
) -> Body:
    """Describe a container that runs a Python `program`, and can only read volumes at `places`."""
    mounts = [volume(*x, read_only=True) for x in {runtime.volume: RUNTIME, **places}.items()]
    no_log = {"Type": "none"}  # Its output is an archive.
    body = helper(image_id, user, [runtime.python, "-s", *program], Mounts=mounts, LogConfig=no_log)
    return body | {"Labels": {COLLECTOR_LABEL: ""}}


async def streamed(
    engine: Engine, container: str, said: bytearray, job: str
) -> AsyncIterator[bytes]:
    """Run a container and yield its output. The end of its standard error goes into `said`."""
    frames = await engine.call("attach", container, stream=True, demux=True)
    await engine.call("start", container)

    def output() -> Iterator[bytes]:
        for out, error in frames:
            said.extend(error or b"")
            del said[:-MAX_SAID_BYTES]
            yield out or b""

    async for chunk in from_thread(output()):
        yield chunk
    if (await engine.call("wait", container))["StatusCode"]:
        message = f"{job} failed, and all work is as it was. Show this to the operator."
        raise AchError(message, log=said[-2000:].decode(errors="replace"))


async def erase(host: "DockerHost", work: ClassWork) -> None:
    async with explained("delete the class's work"):
        learners = await volumes_of(host, work)
        names = [name for parts in learners.values() for name in parts.values()]
        for name in names:
            idle = ["created", "exited", "dead"]
            filters = {"label": COLLECTOR_LABEL, "volume": name, "status": idle}
            for left in await host.engine.call("containers", all=True, filters=filters):
                await host.engine.remove(left["Id"])  # The service died as it collected.
        await host.guards.remove_volumes(names)
        for image in work.every_image:
            await host.guards.release_image(image.pin)


async def volumes_of(host: "DockerHost", work: ClassWork) -> dict[str, dict[str, str]]:
    """Return the learners' volumes that exist. Mounting any other would make it."""
    existing = {each["Name"] for each in await host.engine.volumes()}
    return work.existing(host.volume, existing.__contains__)


async def _any_image_of(host: "DockerHost", work: ClassWork) -> tuple[str, InstalledRuntime]:
    """Pick the class's newest image that works, so that a broken one can't block collection."""
    for image in reversed(work.every_image):
        pinned = await in_thread(host.pinned_id, image)
        if pinned and await host.engine.find("image", pinned):
            with contextlib.suppress(AchError):
                return pinned, await host.runtimes.ensure(image.name, pinned)
    image_id = await host.images.ensure(work.image.name, host.pull_policy)
    return image_id, await host.runtimes.ensure(work.image.name, image_id)
