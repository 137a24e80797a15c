"""Streamers inside a learner's job. They listen on Unix sockets, which only that job can open."""

import contextlib
import time
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from ...base.background import in_thread
from ...base.errors import AchError
from ...base.nsight import BY_SOCKET, TOOLS
from ...catalog.model import CHECKOUT
from ...launch.streamers import Instance, Plan, Progress, Runner
from ...streamers.settings import PROGRAMS, desktop_settings
from .bundles import LACKING
from .records import Records

if TYPE_CHECKING:
    from .host import SlurmHost

OWN_IMAGE = "build images/streamer, and name it in c.Streamers.image"


class SlurmRunner(Runner):
    runs_nvidias = False  # They start as root, and their video needs ports of its own.

    def __init__(self, host: "SlurmHost") -> None:
        self._host, self._jobs = host, host.scheduler
        self.instances = Records(host.state, "streamer", Instance)

    def lacking(self) -> dict[str, str]:
        if self._host.runs_images:
            return {} if self._host.config.Streamers.get("image") else {"an image": OWN_IMAGE}
        lacking = (self._host.state.recall(LACKING) or "").split()
        return {name: how for name, how in PROGRAMS.items() if name in lacking}

    async def start(self, plan: Plan, progress: Progress) -> None:
        host, seat, image = self._host, plan.seat, ""
        if plan.image:
            image_id = await host.images.ensure(plan.image, lambda step: progress(step, None))
            image = str(host.images.file(image_id))
        port, workspace = 2 * [*TOOLS].index(plan.tool) + 1, CHECKOUT
        if not host.runs_images and (
            folder := await in_thread(host.store.folders.get, seat.workspace)
        ):
            workspace = folder.path
        instance = Instance(plan.key, time.time(), True, BY_SOCKET, port, port + 1, workspace)
        await in_thread(self.instances.put, f"{seat.id} {plan.tool}", instance)
        settings = asdict(desktop_settings(plan, workspace, "", port, port + 1))
        order = {"image": image, "settings": settings}
        await self._jobs.tell(seat.id, "PUT", f"streamers/{plan.tool}", order)

    async def find(self, seat_id: str, tool: str) -> Instance | None:
        instance = await in_thread(self.instances.get, f"{seat_id} {tool}")
        if not (instance and (submission := await self._jobs.submission(seat_id))):
            return None
        alive = (await self._describe(seat_id, tool)).get("alive") is True
        return replace(
            instance, alive=alive, gateway=f"{self._jobs.control_url(submission)}sockets/"
        )

    async def log_tail(self, seat_id: str, tool: str) -> str:
        return str((await self._describe(seat_id, tool)).get("log", ""))

    async def stop(self, seat_id: str, tool: str) -> None:
        if await in_thread(self.instances.get, f"{seat_id} {tool}"):
            with contextlib.suppress(AchError):  # It ends with its job at the latest.
                await self._jobs.tell(seat_id, "DELETE", f"streamers/{tool}")
            await in_thread(self.instances.remove, f"{seat_id} {tool}")

    async def all(self) -> set[tuple[str, str]]:
        return {(seat, tool) for seat, tool in map(str.split, await in_thread(self.instances.all))}

    async def _describe(self, seat_id: str, tool: str) -> dict[str, Any]:
        said = await self._jobs.tell(seat_id, "GET", f"streamers/{tool}")
        return said if isinstance(said, dict) else {}
