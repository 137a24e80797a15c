"""Runs work in the background: in a thread, once for many callers, or at intervals."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable, Hashable
from concurrent.futures import Future
from typing import Generic, ParamSpec, TypeVar

from .errors import AchError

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


async def repeat(
    name: str,
    job: Callable[[], Awaitable[object]],
    seconds: float | Callable[[], float],
    log: "logging.Logger | logging.LoggerAdapter[logging.Logger]",
    *,
    wait_first: bool = False,
) -> None:
    """Run `job` again and again, with a pause of `seconds` between runs, until cancelled.

    A failure is logged under `name` and doesn't end the loop. The same failure twice in a row is
    logged once, and only an unexpected one gets a traceback.
    """
    pause = seconds if callable(seconds) else lambda: seconds
    last_failure = None
    if wait_first:
        await asyncio.sleep(pause())
    while True:
        try:
            await job()
            last_failure = None
        except Exception as error:
            if (failure := str(error) or repr(error)) != last_failure:
                expected = isinstance(error, AchError | OSError)
                log.warning("%s failed: %s", name, failure, exc_info=not expected)
            last_failure = failure
        await asyncio.sleep(pause())


class SharedWork(Generic[T]):
    """Lets callers with the same key share one run of a job, which goes on if they cancel."""

    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Future[T]] = {}

    async def join(self, key: Hashable, start: Callable[[], Awaitable[T]]) -> T:
        # A finished job is forgotten only on the event loop's next round. Awaiting it would not
        # yield, so a caller that retries in a loop would never let that round come.
        if key not in self._running or self._running[key].done():
            self._running[key] = asyncio.ensure_future(start())
            self._running[key].add_done_callback(lambda task: self._forget(key, task))
        return await asyncio.shield(self._running[key])

    def _forget(self, key: Hashable, task: asyncio.Future[T]) -> None:
        if self._running.get(key) is task:
            del self._running[key]
        if not task.cancelled():
            task.exception()  # Its waiters report it. With none left, it is of no interest.
