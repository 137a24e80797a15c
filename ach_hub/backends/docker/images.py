"""Pulls each image once, for everyone who is waiting for it."""

import asyncio
import contextlib
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from docker.errors import APIError
from docker.utils import parse_repository_tag
from urllib3.exceptions import HTTPError

from ...base.background import SharedWork, in_thread
from ...base.errors import AchError
from ...launch.build import build_key
from .engine import UNREACHABLE, Engine

Watcher = Callable[["Pull"], None]
log = logging.getLogger(__name__)


class Pull:
    """Adds up the engine's reports on layers. Downloading and unpacking count half each."""

    def __init__(self) -> None:
        self.heard = time.monotonic()
        self._last: dict[str, object] = {}
        self._sizes: dict[str, int] = {}
        self._downloaded: dict[str, int] = {}
        self._unpacked: dict[str, int] = {}

    def hear(self, event: dict[str, Any]) -> None:
        layer, status = event.get("id", ""), event.get("status")
        detail = event.get("progressDetail") or {}
        # With containerd's image store, the engine repeats itself while nothing arrives.
        if self._last.get(layer) != (status, detail):
            self._last[layer], self.heard = (status, detail), time.monotonic()
        if detail.get("total"):
            self._sizes[layer] = detail["total"]
        size = self._sizes.get(layer, 0)
        if status == "Downloading":
            self._downloaded[layer] = min(size, detail.get("current", 0))
        elif status in ("Download complete", "Extracting", "Pull complete"):
            self._downloaded[layer] = size
            done = size if status == "Pull complete" else detail.get("current", 0)
            self._unpacked[layer] = min(size, done)

    @property
    def size(self) -> int:
        """The bytes to download. It grows as the engine reaches further layers."""
        return sum(self._sizes.values())

    @property
    def downloaded(self) -> int:
        return sum(self._downloaded.values())

    @property
    def fraction(self) -> float:
        return (self.downloaded + sum(self._unpacked.values())) / (2 * self.size or 1)


class Images:
    def __init__(self, engine: Engine, stall_timeout: float) -> None:
        self.engine = engine
        self.stall_timeout = stall_timeout
        self._pulls: SharedWork[None] = SharedWork()
        self._watchers: dict[str, list[Watcher]] = defaultdict(list)

    async def ensure(
        self, image: str, policy: str = "ifnotpresent", watcher: Watcher = lambda pull: None
    ) -> str:
        """Pull an image if `policy`, DockerSpawner's `pull_policy`, says so. Return its id."""
        found = await self.engine.find("image", image)
        is_wanted = policy == "always" or (policy == "ifnotpresent" and not found)
        if is_wanted and not build_key(image):  # No registry has the hub's own builds.
            try:
                await self.pull(image, watcher)
            except AchError as error:
                if not found:
                    raise
                log.warning("Using the copy of %s that is here. %s", image, error)
            found = await self.engine.find("image", image)
        if not found:
            raise AchError(f"The image {image} is not on the hub. Ask the operator to pull it.")
        return str(found["Id"])

    async def pull(self, image: str, watcher: Watcher) -> None:
        with self.watched(image, watcher):
            await self._pulls.join(image, lambda: self._pull(image))

    @contextlib.contextmanager
    def watched(self, image: str, watcher: Watcher) -> Iterator[None]:
        """Call `watcher` twice a second while the image is pulled."""
        self._watchers[image].append(watcher)
        try:
            yield
        finally:
            self._watchers[image].remove(watcher)

    async def _pull(self, image: str) -> None:
        pull, loop = Pull(), asyncio.get_running_loop()

        def stream() -> str | None:
            name, tag = parse_repository_tag(image)
            try:
                for event in self.engine.client.pull(name, tag, stream=True, decode=True):
                    if "errorDetail" in event or "error" in event:
                        return str(event.get("errorDetail", {}).get("message") or event)
                    loop.call_soon_threadsafe(pull.hear, event)
            except APIError as error:
                return str(error.explanation)
            except (*UNREACHABLE, HTTPError) as error:
                return str(error)
            return None

        pulling = in_thread(stream)
        while not pulling.done() and time.monotonic() < pull.heard + self.stall_timeout:
            for watcher in self._watchers[image]:
                watcher(pull)
            await asyncio.wait([pulling], timeout=0.5)
        stalled = f"Nothing arrived for {self.stall_timeout:.0f} seconds."
        if failure := pulling.result() if pulling.done() else stalled:
            raise AchError(
                f"Can't download the image {image}. The operator can pull or build it, or name "
                "another in c.Catalog.overrides.",
                status=502,
                log=failure,
            )
