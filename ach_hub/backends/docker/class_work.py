"""Collects and erases the volumes of a class's learners."""

import contextlib
from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

from ...base.background import in_thread
from ...base.errors import AchError
from ...launch.work import ClassWork
from ..labels import COLLECTOR_LABEL
from . import collecting
from .engine import explained
from .runtimes import InstalledRuntime

if TYPE_CHECKING:
    from .host import DockerHost


async def collect(
    host: "DockerHost", work: ClassWork, bytes_each: int
) -> AsyncGenerator[bytes, None]:
    async with explained("collect the class's work"):
        volumes = await _volumes(host, work)
        image_id, runtime = await _any_image_of(host, work)
        chunks = collecting.collect(host.engine, image_id, runtime, volumes, bytes_each)
        async with contextlib.aclosing(chunks):
            async for chunk in chunks:
                yield chunk


async def erase(host: "DockerHost", work: ClassWork) -> None:
    async with explained("delete the class's work"):
        learners = await _volumes(host, work)
        names = [name for parts in learners.values() for name in parts.values()]
        for name in names:
            idle = ["created", "exited", "dead"]
            filters = {"label": COLLECTOR_LABEL, "volume": name, "status": idle}
            for left in await host.engine.call("containers", all=True, filters=filters):
                await host.engine.remove(left["Id"])  # The service died as it collected.
        await host.guards.remove_volumes(names)
        for image in work.every_image:
            await host.guards.release_image(image.pin)


async def _volumes(host: "DockerHost", work: ClassWork) -> dict[str, dict[str, str]]:
    """Return the learners' volumes that exist. Mounting any other would make it."""
    existing = {each["Name"] for each in (await host.engine.call("volumes"))["Volumes"] or ()}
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
