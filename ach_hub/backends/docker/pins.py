"""Holds a class's image still, whatever becomes of its tag."""

import json

from ...base.background import in_thread
from ...base.errors import AchError
from ...base.state import State
from ...launch.image import Image
from .images import Watcher
from .prune_guards import PruneGuards
from .refreshing import Refresher, digest_from


class Pins:
    """Ties classes' images to ids. If the hub and the service both try, the first decides."""

    def __init__(self, refresher: Refresher, guards: PruneGuards, state: State) -> None:
        self.refresher, self.images, self.engine = refresher, refresher.images, refresher.engine
        self.guards, self.state = guards, state

    def recorded(self, image: Image) -> dict[str, str] | None:
        """Read an image's pin from the state database. This blocks."""
        known = self.state.recall(image.fact)
        return json.loads(known) if known else None

    async def ensure(self, image: Image, policy: str, watcher: Watcher = lambda pull: None) -> str:
        """Pin an image if need be, bring it to the engine, and return its id."""
        pin = await in_thread(self.recorded, image) or await self._pin(image, policy, watcher)
        if await self.engine.find("image", pin["id"]):
            return pin["id"]
        deleted = (
            f"The class's copy of {image.name} was deleted from the hub, and can't be downloaded. "
            "Its instructor can publish again, with a new image."
        )
        if not pin["digest"]:
            raise AchError(deleted)
        try:
            found = await self.images.ensure(pin["digest"], policy, watcher)
        except AchError as error:
            raise AchError(deleted, status=error.status, log=error.log) from None
        await self.guards.keep_image(image.pin, found)
        return found

    async def _pin(self, image: Image, policy: str, watcher: Watcher) -> dict[str, str]:
        if image.newest and policy == "ifnotpresent":
            policy = "always"
        image_id = await self.refresher.ensure(image.name, policy, image.pin, watcher)
        digests = (await self.engine.find("image", image_id)).get("RepoDigests") or ()
        mine = json.dumps({"id": image_id, "digest": digest_from(image.name, digests)})
        pin = json.loads(await in_thread(self.state.remember, image.fact, mine))
        await self.guards.keep_image(image.pin, pin["id"])
        return dict(pin)
