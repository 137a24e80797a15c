"""Pulls an image again when its tag may have moved, since lessons are written for the newest."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Iterable

from docker.errors import APIError
from docker.utils import parse_repository_tag

from ...base.background import SharedWork
from ...base.errors import AchError
from ...launch.build import build_key
from .engine import UNREACHABLE
from .images import Images, Pull, Watcher
from .runtimes import Runtimes

ASK_SECONDS = 30  # between questions to a registry about one image
STALE_SECONDS = 3600
# A start waits through this much silence: before a download begins, and during one.
ANSWER_SECONDS, DOWNLOAD_SECONDS = 2, 20
GRACE_SECONDS = 3600  # for starts that have chosen an image that has since been replaced

log = logging.getLogger(__name__)


def digest_from(image: str, digests: Iterable[str]) -> str:
    """Find an image's digest in a registry. containerd's store has one for local names too."""

    def repository(name: str) -> str:
        return (
            str(parse_repository_tag(name.partition("@")[0])[0])
            .removeprefix("docker.io/")
            .removeprefix("library/")
        )

    return next((each for each in digests if repository(each) == repository(image)), "")


class Refresher:
    """Pulls an image again when its tag has moved. Asking doesn't count as a pull."""

    def __init__(self, images: Images, runtimes: Runtimes) -> None:
        self.images, self.engine, self.runtimes = images, images.engine, runtimes
        self._asked: dict[str, float] = {}
        self._pulls: SharedWork[None] = SharedWork()
        self._seen: set[tuple[str, str]] = set()
        self._replaced: dict[str, float] = {}  # by id

    async def ensure(self, image: str, policy: str, content: str, watcher: Watcher) -> str:
        """Return the id of the image to run. `content` names what will run on it, like a commit.

        It waits for the registry only for new content, or after a long quiet. Otherwise a newer
        image is fetched in the background, for later starts.
        """
        found = await self.engine.find("image", image)
        digest = found and digest_from(image, found.get("RepoDigests") or ())
        if not found:
            self._asked[image] = time.monotonic()
        elif policy == "ifnotpresent" and digest and "@" not in image and not build_key(image):
            quiet = time.monotonic() - self._asked.get(image, -math.inf)
            must_wait = (image, content) not in self._seen or quiet > STALE_SECONDS
            if must_wait or quiet > ASK_SECONDS:
                pulling = self._pulls.start(image, lambda: self._pull(image, found["Id"], digest))
            if must_wait:
                await self._follow(image, pulling, watcher)
                self._asked[image] = time.monotonic()
        image_id = await self.images.ensure(image, policy, watcher)
        self._seen.add((image, content))
        return image_id

    async def _follow(self, image: str, pulling: asyncio.Future[None], watcher: Watcher) -> None:
        """Wait until a pull ends or falls silent. A silent one goes on in the background."""
        over = asyncio.Event()

        def watch(pull: Pull) -> None:
            if pull.size:
                watcher(pull)
            if time.monotonic() > pull.heard + (DOWNLOAD_SECONDS if pull.size else ANSWER_SECONDS):
                over.set()

        pulling.add_done_callback(lambda task: over.set())
        with self.images.watched(image, watch):
            await over.wait()

    async def _pull(self, image: str, old_id: str, digest: str) -> None:
        try:
            # containerd's store gives an image that was built here a digest too, which is its id.
            if digest.endswith(old_id):
                await self.engine.call("inspect_distribution", digest)
            await self.images.pull(image, lambda pull: None)
            if (await self.engine.call("inspect_image", image))["Id"] != old_id:
                self._replaced[old_id] = time.monotonic()
            await self._remove_replaced()
        except (AchError, *UNREACHABLE) as error:
            cause = getattr(error, "log", error)
            log.warning("Can't look for a newer %s, so the copy here is used. %s", image, cause)
        finally:
            self._asked[image] = time.monotonic()

    async def _remove_replaced(self) -> None:
        """Remove the image that a pull replaced, unless it has a tag, such as a class's pin."""
        for image_id, since in [*self._replaced.items()]:
            if time.monotonic() > since + GRACE_SECONDS:
                with contextlib.suppress(APIError):  # A server still runs it.
                    found = await self.engine.find("image", image_id)
                    if found and not found["RepoTags"]:
                        await self.engine.call("remove_image", image_id)
                        await self.runtimes.forget(image_id)
                    self._replaced.pop(image_id, None)
