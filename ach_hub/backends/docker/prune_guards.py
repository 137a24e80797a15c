"""Holds what `docker system prune` would delete, with containers that only sleep.

A prune removes stopped containers first, so only a running one holds anything. Guards outlast the
hub, and come back with the engine. A class's image has one. Volumes need one only if they have no
option, as an earlier ach-hub made them: see `quotas.py`.
"""

import contextlib
from collections.abc import Collection

from docker.errors import APIError, NotFound

from ...base.files import locked_async
from ...base.names import digest
from ...base.state import State
from ..labels import GUARD_LABEL, HUB_LABEL
from .containers import Body, helper, volume
from .toolbox import Toolbox, toolbox_body

NOBODY = "65534:65534"
SLEEP = ["/bin/sleep", str(2**31 - 1)]
LASTING: Body = {
    "RestartPolicy": {"Name": "always"},
    "LogConfig": {"Type": "none"},
    "ReadonlyRootfs": True,
    "Memory": 64 * 2**20,
    "PidsLimit": 32,
}


class PruneGuards:
    """Runs the containers that keep volumes and images in use. Processes take turns by a lock."""

    def __init__(self, toolbox: Toolbox, state: State) -> None:
        self.toolbox, self.engine, self.state = toolbox, toolbox.engine, state
        self.hub = state.hub_name
        self.repository = f"{self.hub}-pinned"  # Its tags are the pins.

    async def maintain(self) -> None:
        """Start the guards that are missing or stopped."""
        async with self._alone():
            await self._keep_volumes(without=())
            tagged = {
                tag.partition(":")[2]: image["Id"]
                for image in await self.engine.call("images", self.repository)
                for tag in image["RepoTags"] or ()
                if tag.startswith(f"{self.repository}:")
            }
            for pin, image_id in tagged.items():
                await self._keep_image(pin, image_id)
            # A prune leaves an image that is in use, but only one of its tags.
            prefix = f"{self.repository}-"
            for each in await self.engine.call("containers", all=True, filters={"name": prefix}):
                if (pin := each["Names"][0].removeprefix(f"/{prefix}")) not in tagged:
                    await self.engine.call("tag", each["ImageID"], self.repository, pin)

    async def keep_image(self, pin: str, image_id: str) -> None:
        async with self._alone():
            await self.engine.call("tag", image_id, self.repository, pin)
            await self._keep_image(pin, image_id)

    async def release_image(self, pin: str) -> None:
        """Stop guarding a pinned image. It is removed, unless it has another name."""
        async with self._alone():
            await self.engine.remove(f"{self.repository}-{pin}")
            with contextlib.suppress(APIError):  # It was never pinned, or a server is using it.
                await self.engine.call("remove_image", f"{self.repository}:{pin}")

    async def remove_volumes(self, names: Collection[str]) -> None:
        async with self._alone():
            await self._keep_volumes(without=names)
            for name in names:
                with contextlib.suppress(NotFound):
                    await self.engine.call("remove_volume", name)

    async def _keep_image(self, pin: str, image_id: str) -> None:
        # An image that can't even sleep can't serve a class, and the runtime's check says why.
        with contextlib.suppress(APIError):
            await self._run(f"{self.repository}-{pin}", helper(image_id, NOBODY, SLEEP, **LASTING))

    async def _keep_volumes(self, without: Collection[str]) -> None:
        """Replace the volumes' guard, whose mounts can't change. The new one starts first."""
        found = await self.engine.volumes(label=f"{HUB_LABEL}={self.hub}")
        bare = {each["Name"] for each in found if not each.get("Options")}
        names, prefix = sorted(bare.difference(without)), f"{self.hub}-volumes-"
        guard = prefix + digest(*names)
        if names:
            mounts = [volume(name, f"/kept/{name}", read_only=True) for name in names]
            await self.toolbox.ensure_image()
            await self._run(guard, toolbox_body(NOBODY, SLEEP, Mounts=mounts, **LASTING))
        for each in await self.engine.call("containers", all=True, filters={"name": prefix}):
            if f"/{guard}" not in each["Names"]:
                await self.engine.remove(each["Id"])

    async def _run(self, name: str, body: Body) -> None:
        if not (found := await self.engine.find("container", name)):
            # As a container's first process, `sleep` would ignore the usual signal.
            ours = {"Labels": {GUARD_LABEL: self.hub}, "StopSignal": "SIGKILL"}
            await self.engine.create(name, body | ours)
        if not (found and found["State"]["Running"]):
            await self.engine.call("start", name)

    def _alone(self) -> contextlib.AbstractAsyncContextManager[None]:
        return locked_async(self.state.lock_of("keepers"))
