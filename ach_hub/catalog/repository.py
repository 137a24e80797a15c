"""One repository's tutorials, kept fresh, and kept when its remote is down."""

import asyncio
import contextlib
import logging
import threading
import time
from dataclasses import replace
from functools import lru_cache

from ..base.background import SharedWork, in_thread
from ..base.errors import AchError
from ..content import lfs
from ..content.mirror import Mirror, Position
from ..content.revisions import RETRY_SECONDS
from .known import known_needs
from .model import Contents
from .overrides import apply_override, check_override, image_for
from .reader import read_contents


def read_at(mirror: Mirror, position: Position) -> Contents:
    contents, when = _read_commit(mirror, position.commit)
    if not contents.is_whole and time.monotonic() >= when + RETRY_SECONDS:
        _read_commit.cache_clear()
        contents, _ = _read_commit(mirror, position.commit)
    tutorials = (replace(t, image=image_for(t.image, position)) for t in contents.tutorials)
    return replace(contents, tutorials=tuple(tutorials))


@lru_cache(maxsize=64)
def _read_commit(mirror: Mirror, commit: str) -> tuple[Contents, float]:
    """With when it was read. Classes keep coming back to the commits that they have pinned."""
    with mirror.tree(commit) as tree:
        contents = read_contents(lfs.resolved(mirror, tree), mirror.source)
    known = (apply_override(t, check_override(t.name, known_needs(t))) for t in contents.tutorials)
    return replace(contents, tutorials=tuple(known)), time.monotonic()


class Repository:
    def __init__(self, mirror: Mirror, log: logging.Logger | None = None) -> None:
        self.mirror = mirror
        self.name = mirror.source.name
        self.log = log or logging.getLogger(__name__)
        self.contents: Contents | None = None
        self.failure: AchError | None = None  # why `contents` may be out of date
        self._position: Position | None = None
        self._checked = float("-inf")
        self._late = False
        self._fetched: str | None = None
        self._reading = threading.Lock()
        self._work: SharedWork[None] = SharedWork()

    async def refresh(self, max_age: float, patience: float) -> None:
        """Look for new commits, unless that was done in the last `max_age` seconds.

        With a good copy at hand, wait no longer than `patience`: the fetch goes on behind.
        """
        wanted = time.monotonic() - max_age

        async def catch_up() -> None:
            # A fetch that was under way already may have missed the newest commit.
            while self._checked < wanted:
                await self._work.join("fetch", lambda: in_thread(self.update))

        # Another process may have fetched. If there is no copy yet, the fetch will say why.
        with contextlib.suppress(AchError):
            await self._work.join("read", lambda: in_thread(self.read))
        if self._checked < wanted:
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(
                    catch_up(), patience if self.contents or self.failure else 60
                )
            self._late = self._checked < wanted

    @property
    def is_stale(self) -> bool:
        """Whether the last look for new commits failed, or has not come back."""
        return self._late or self.failure is not None

    def update(self) -> None:
        """Fetch and read. It blocks."""
        began, failure = time.monotonic(), None
        for step in (self.mirror.fetch, self.read, self._complete):
            try:
                step()
            except AchError as error:
                failure = failure or error
        if failure and str(failure) != str(self.failure):
            self.log.warning("%s", failure)
        self.failure, self._checked, self._late = failure, began, False

    def _complete(self) -> None:
        """Try again for files that Git LFS did not give out. Starts don't wait for this."""
        position = self._position
        if position and self.contents and not self.contents.is_whole:
            contents = read_at(self.mirror, position)
            with self._reading:
                if position == self._position:
                    self.contents = contents

    def read(self) -> None:
        """Read what the mirror has now. It blocks."""
        with self._reading:
            fetched = self.mirror.fetched()
            if fetched is not None and fetched == self._fetched:
                return
            position = self.mirror.position()
            if position != self._position:
                self.contents, self._position = read_at(self.mirror, position), position
                for problem in self.contents.problems:
                    self.log.warning("%s: %s", self.name, problem)
            self._fetched = fetched if fetched == self.mirror.fetched() else None
