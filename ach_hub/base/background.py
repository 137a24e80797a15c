"""Runs work in the background: in a thread, once for many callers, or at intervals."""

import asyncio
import contextlib
import logging
import queue
import threading
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Hashable, Iterator
from concurrent.futures import Future
from typing import Any, Generic, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

from .errors import AchError

P = ParamSpec("P")
T = TypeVar("T")
Inbox = queue.SimpleQueue[Callable[[], None]]  # of a thread

IDLE_SECONDS = 2  # after which a thread ends

_idle: WeakKeyDictionary[asyncio.AbstractEventLoop, list[Inbox]] = WeakKeyDictionary()


def in_thread(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
    """Run `work` at once, in an idle thread or else a new one.

    An executor would let a few slow calls (pulls, stops) hold up everyone else's, and would keep
    the process from exiting until they end.
    """
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

    idle = _idle.setdefault(asyncio.get_running_loop(), [])
    try:
        inbox = idle.pop()
    except IndexError:
        inbox = Inbox()
        threading.Thread(target=_work_through, args=(inbox, idle), daemon=True).start()
    inbox.put(run)
    return asyncio.wrap_future(future)


def _work_through(inbox: Inbox, idle: list[Inbox]) -> None:
    while True:
        try:
            inbox.get(timeout=IDLE_SECONDS)()
            idle.append(inbox)
        except queue.Empty:
            with contextlib.suppress(ValueError):  # It has just been chosen for more work.
                idle.remove(inbox)
                return


async def from_thread(chunks: Iterator[bytes]) -> AsyncGenerator[bytes, None]:
    """Read blocking `chunks` a mebibyte at a time. A thread for each would cost more than it."""

    def some() -> bytes:
        data = bytearray()
        while len(data) < 2**20 and (chunk := next(chunks, None)) is not None:
            data += chunk
        return bytes(data)

    while data := await in_thread(some):
        yield data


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
    """Runs jobs in the background, one at a time for each key. Callers may share a job's run."""

    def __init__(self) -> None:
        self.running: dict[Hashable, asyncio.Future[T]] = {}

    def start(self, key: Hashable, job: Callable[[], Awaitable[T]]) -> asyncio.Future[T]:
        """Start the job, unless one with that key is running. Return the one that runs."""
        # A finished job is forgotten only on the event loop's next round. Awaiting it would not
        # yield, so a caller that retries in a loop would never let that round come.
        if key not in self.running or self.running[key].done():
            self.running[key] = asyncio.ensure_future(job())
            self.running[key].add_done_callback(lambda task: self._forget(key, task))
        return self.running[key]

    async def join(self, key: Hashable, job: Callable[[], Awaitable[T]]) -> T:
        """Start the job as `start` does, and wait for it. It goes on if the caller is cancelled."""
        task = self.start(key, job)
        # Its waiters report a failure. With none left, that is of no interest.
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return await asyncio.shield(task)

    def _forget(self, key: Hashable, task: asyncio.Future[T]) -> None:
        if self.running.get(key) is task:
            del self.running[key]


class Remembered:
    """Keeps the results of jobs for a while, so that a thousand callers cost as much as one."""

    def __init__(self) -> None:
        self._results: dict[Hashable, tuple[float, Any]] = {}
        self._work: SharedWork[Any] = SharedWork()

    async def get(self, key: Hashable, seconds: float, job: Callable[[], Awaitable[T]]) -> T:
        """Return the job's result of at most `seconds` ago. A failure is not kept."""
        until, result = self._results.get(key, (0, None))
        if time.monotonic() >= until:
            result, now = await self._work.join(key, job), time.monotonic()
            if self._results.get(key, (0, None))[0] <= now:  # The first of its waiters stores it.
                self._results = {k: kept for k, kept in self._results.items() if kept[0] > now}
                self._results[key] = (now + seconds, result)
        return result

    def forget(self, key: Hashable) -> None:
        self._results.pop(key, None)
