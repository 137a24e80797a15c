"""Keeps one caller's requests, or guesses, from crowding out the others'."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import AchError


class RateLimit:
    def __init__(self, per_minute: int, excess: str) -> None:
        """`excess` says what was done too often, with {} for the limit."""
        self.per_minute, self.excess = per_minute, excess
        self._since = time.monotonic()
        self._counts: Counter[str] = Counter()

    def count(self, key: str = "") -> None:
        if time.monotonic() > self._since + 60:
            self._since = time.monotonic()
            self._counts.clear()
        if self._counts[key] >= self.per_minute:
            excess = self.excess.format(self.per_minute)
            raise AchError(f"{excess} in a minute. Wait a minute, then try again.", status=429)
        self._counts[key] += 1

    def forgive(self, key: str = "") -> None:
        """Uncount a right guess. Guesses are counted first, so that parallel ones all count."""
        self._counts[key] = max(0, self._counts[key] - 1)


class ConcurrencyLimit:
    """Allows each caller at most `most` things at once."""

    def __init__(self, most: int, excess: str) -> None:
        self.most, self.excess = most, excess
        self._taken: Counter[str] = Counter()

    @contextmanager
    def hold(self, key: str) -> Iterator[None]:
        if self._taken[key] >= self.most:
            raise AchError(f"{self.excess.format(self.most)}. Wait for one to end.", status=429)
        self._taken[key] += 1
        try:
            yield
        finally:
            self._taken[key] -= 1
