"""The steps of one start, for any number of pages that join at any time."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any


class Progress:
    def __init__(self) -> None:
        self._events: list[dict[str, Any]] = []
        self._changed = asyncio.Event()

    def report(self, percent: float, message: str | None = None, **details: Any) -> None:
        """Add an event. The bar never moves back, and a recent message is not repeated.

        `details` describe a state, which can return. They are repeated unless they still stand.
        """
        last = self._events[-1] if self._events else {"progress": 0}
        event: dict[str, Any] = {"progress": max(int(percent), last["progress"])}
        lately = [each["message"] for each in self._events[-100:] if "message" in each]
        if message and message not in (lately[-1:] if details else lately):
            event |= {"message": message, **details}
        if "message" in event or event["progress"] > last["progress"]:
            self._events.append(event)
            self._changed.set()
            self._changed = asyncio.Event()

    async def follow(self) -> AsyncIterator[dict[str, Any]]:
        sent = 0
        while True:
            while sent < len(self._events):
                sent += 1
                yield dict(self._events[sent - 1])
            await self._changed.wait()
