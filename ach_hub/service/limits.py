"""Keeps one seat's requests from crowding out the others'."""

import time
from collections import Counter

from ..errors import AchError


class RateLimit:
    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self._since = time.monotonic()
        self._counts: Counter[str] = Counter()

    def count(self, key: str) -> None:
        if time.monotonic() > self._since + 60:
            self._since = time.monotonic()
            self._counts.clear()
        self._counts[key] += 1
        if self._counts[key] > self.per_minute:
            raise AchError(
                f"Your server asked the hub over {self.per_minute} times in a minute. "
                "Wait a minute, then try again.",
                status=429,
            )
