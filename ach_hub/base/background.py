"""Keeps slow work off the event loop."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Hashable
from concurrent.futures import Future
from typing import Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def in_thread(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
    """Run `work` in a thread of its own.

    A pool would let a few slow calls (pulls, stops) hold up everyone else's, and would keep the
    process from exiting until they end.
    """
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


class SharedWork(Generic[T]):
    """Runs one job per key at a time, for everyone who asks. It goes on if they give up."""

    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Future[T]] = {}

    async def join(self, key: Hashable, start: Callable[[], Awaitable[T]]) -> T:
        # One that is done is forgotten only on the loop's next round. Joining it would not wait,
        # so a caller who asks until they are content would never let that round come.
        if key not in self._running or self._running[key].done():
            self._running[key] = asyncio.ensure_future(start())
            self._running[key].add_done_callback(lambda task: self._forget(key, task))
        return await asyncio.shield(self._running[key])

    def _forget(self, key: Hashable, task: asyncio.Future[T]) -> None:
        if self._running.get(key) is task:
            del self._running[key]
        if not task.cancelled():
            task.exception()  # Its waiters report it. With none left, it is of no interest.
