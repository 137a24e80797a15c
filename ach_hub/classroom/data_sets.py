"""Fetches each declared data set once for everyone, and removes those that nothing names."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from functools import partial
from typing import Any

from traitlets import Float, List, Unicode
from traitlets.config import LoggingConfigurable

from ..base.background import SharedWork, in_thread
from ..base.config import resolved
from ..base.errors import AchError
from ..base.files import locked_async
from ..base.messages import gib
from ..base.names import digest
from ..catalog.model import DataSet, Tutorial
from ..content.archives import unpack
from ..content.data_store import DataStore, delete
from ..content.downloads import Reach, download
from ..launch.host import Host, Report
from ..launch.model import Launch

RETRY_SECONDS = 300
POLL_SECONDS = 0.5
LEAST_FREE_DISK = 2 * 2**30
ONCE = "This happens once for everyone."

Owner = Tutorial | Launch


def key_of(data: DataSet) -> str:
    return data.sha256 + "-unpacked" * data.unpack


class DataSets(LoggingConfigurable):
    """The data that courses declare."""

    allowed_hosts = List(
        Unicode(),
        help="""Hosts that data may come from although they have a private address or no https,
        like "data.example.edu" or "10.1.2.3:8080". Those of c.Catalog.pasted_hosts may be private
        too. Any course can fetch from them.""",
    ).tag(config=True)

    max_size = Float(
        20, min=0, help="GiB that one data set may take, as a download and once unpacked."
    ).tag(config=True)

    max_total = Float(200, min=0, help="GiB that all data sets may take together.").tag(config=True)

    timeout = Float(3600, min=1, help="Seconds that one download may take.").tag(config=True)

    keep_days = Float(
        1, min=0, help="Days for which a data set is kept once no class or tutorial names it."
    ).tag(config=True)

    def __init__(self, host: Host, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.host, self.store = host, DataStore(host.state.path)
        self._reach = Reach(self.allowed_hosts, resolved(self.config.Catalog, "pasted_hosts", []))
        self._work: SharedWork[None] = SharedWork()

    async def ensure(self, owner: Owner, report: Report) -> None:
        """Make the data ready for a start. What has just failed is not tried again."""
        async for step in self._steps(owner, retry=False):
            report(step)

    async def prepare(self, owner: Owner, say: Callable[[str], Awaitable[None]]) -> list[str]:
        """Make the data ready for a class. What fails is returned as notes for its instructor."""
        async for step in self._steps(owner, retry=True):
            await say(step)
        return await in_thread(self.failures, owner)

    async def _steps(self, owner: Owner, retry: bool) -> AsyncIterator[str]:
        for data in owner.data:
            job, said = self._start(data, owner, retry), ""
            while not (await asyncio.wait([job], timeout=POLL_SECONDS))[0]:
                step = await in_thread(self.store.recall, _note("step", data))
                if (now := f"The data for {data.path}: {step or 'waiting'}. {ONCE}") != said:
                    yield (said := now)
            job.result()

    async def for_server(self, owner: Owner) -> dict[str, Any]:
        """What a server is told. Data that an update has brought is fetched meanwhile."""
        if not owner.data:
            return {}
        jobs = {self._start(data, owner, retry=False): data for data in owner.data}
        _, running = await asyncio.wait(jobs, timeout=POLL_SECONDS)
        available = await in_thread(self.available, owner)
        coming = (jobs[job].path for job in running)
        awaited = (path for path in coming if not available.get(path, {}).get("is_newest"))
        warnings = [f"The hub is still fetching the data for {path}." for path in sorted(awaited)]
        return {
            "data": available,
            "data_warnings": warnings + await in_thread(self.failures, owner),
            "data_is_coming": bool(running),
        }

    def available(self, owner: Owner) -> dict[str, dict[str, Any]]:
        """By path, the copy that servers get: the declared one, or else the last. It blocks."""
        found = {}
        for data in owner.data:
            for key in (key_of(data), self.store.recall(_last_good(owner, data))):
                if self.store.has(key):
                    found[data.path] = {
                        "key": key,
                        "url": data.url,
                        "is_newest": key == key_of(data),
                    }
                    break
        return found

    def failures(self, owner: Owner) -> list[str]:
        """A sentence for each data set that could not be fetched. It blocks."""
        found, available = [], self.available(owner)
        for data in owner.data:
            copy = available.get(data.path)
            if cause := self.store.recall(_note("failure", data)):
                outcome = " Its last good copy is used." if copy and not copy["is_newest"] else ""
                found.append(f"The hub can't get the data for {data.path}. {cause}{outcome}")
        return found

    async def remove_unnamed(self, owners: Iterable[Owner]) -> None:
        """`owners` are all the tutorials, classes' versions of them, and running servers."""
        named = await in_thread(
            lambda: {x["key"] for o in owners for x in self.available(o).values()}
        )
        await in_thread(self.store.clear_drafts)
        for key in await in_thread(self.store.disused, named, self.keep_days * 86400):
            await self.host.remove_data(key)
            await in_thread(self.store.remove, key)

    def _start(self, data: DataSet, owner: Owner, retry: bool) -> asyncio.Future[None]:
        job = (data, _last_good(owner, data))
        return self._work.start((*job, retry), partial(self._provide, *job, retry))

    async def _provide(self, data: DataSet, last_good: str, retry: bool) -> None:
        store, key, failure = self.store, key_of(data), _note("failure", data)
        async with locked_async(self.host.state.lock_of(_note("data", data))):
            is_due = retry or not await in_thread(store.recall, failure, RETRY_SECONDS)
            if is_due and not await in_thread(store.has, key):
                await self._attempt(data, self._fetch(data))
            if await in_thread(store.has, key):
                if await self._attempt(data, self.host.place_data(store, key)):
                    await in_thread(store.revise, {failure: "", last_good: key})
            elif await in_thread(store.has, earlier := await in_thread(store.recall, last_good)):
                await self._attempt(data, self.host.place_data(store, earlier))

    async def _attempt(self, data: DataSet, work: Awaitable[None]) -> bool:
        try:
            await work
        except (AchError, OSError) as error:
            cause = error.message if isinstance(error, AchError) else f"{error.strerror or error}."
            self.log.warning("The data for %s from %s failed: %s", data.path, data.url, error)
            await in_thread(self.store.record, _note("failure", data), cause)
            return False
        return True

    async def _fetch(self, data: DataSet) -> None:
        say = partial(self.store.record, _note("step", data))
        say("connecting")
        meter = _Meter(self, await in_thread(self.store.size), say)
        with self.store.draft() as draft:
            content = draft / "download"
            try:
                with await in_thread(open, content, "wb") as file:
                    fetching = download(data.url, file, self._reach, meter.downloaded)
                    checksum = await asyncio.wait_for(fetching, self.timeout)
                if checksum != data.sha256:
                    raise AchError(
                        f"What came has the sha256 {checksum}, which is not the declared one. If "
                        "the file has rightly changed, correct the checksum."
                    )
                if data.unpack:
                    await in_thread(unpack, content, content := draft / "files", meter.unpacked)
                say("storing it")
                await in_thread(self.store.add, key_of(data), content, meter.size)
            except asyncio.TimeoutError:
                raise AchError(
                    f"It took over {self.timeout:g} seconds. The operator can raise "
                    "c.DataSets.timeout."
                ) from None
            finally:
                await in_thread(delete, draft)


class _Meter:
    """Follows a data set's size as it grows, and ends the work at a limit."""

    def __init__(self, settings: DataSets, others: int, say: Callable[[str], None]) -> None:
        self._settings, self._others, self._say = settings, others, say
        self.size, self._next_look = 0, 0.0

    def downloaded(self, size: int, stated: int) -> None:
        done = f"{10 * size // stated * 10}% of {gib(stated)}" if stated else gib(size)
        self._grow(max(size, stated), f"downloaded {done}")

    def unpacked(self, size: int) -> None:
        self._grow(size, "unpacking")

    def _grow(self, size: int, step: str) -> None:
        settings, self.size = self._settings, size
        for name, taken in (("max_size", size), ("max_total", size + self._others)):
            if taken > (limit := getattr(settings, name)) * 2**30:
                raise AchError(
                    f"It would pass this hub's limit of {limit:g} GiB. The operator can raise "
                    f"c.DataSets.{name}."
                )
        if time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + POLL_SECONDS
            if shutil.disk_usage(settings.store.path).free < LEAST_FREE_DISK:
                raise AchError("The hub's disk is nearly full. Ask the operator to make room.")
            self._say(step)


def _note(kind: str, data: DataSet) -> str:
    """With the address, so that one course's wrong address doesn't hold up another's right one."""
    return f"{kind}-{digest(data.url, key_of(data))}"


def _last_good(owner: Owner, data: DataSet) -> str:
    return f"last-{digest(owner.repository, owner.folder, data.path)}"
