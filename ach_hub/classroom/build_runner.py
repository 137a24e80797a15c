"""Runs the build of an environment within its limits, one process at a time."""

import asyncio
import contextlib
import logging
import shutil
import time
from collections.abc import AsyncIterator, Callable
from functools import partial

from ..base.background import SharedWork, in_thread
from ..base.errors import AchError
from ..base.files import locked_async, try_lock
from ..catalog.catalog import Catalog
from ..launch.build import DEFAULT_IMAGE_ARCHITECTURES, BuildJob, is_default_image, result_folder
from ..launch.host import Host
from ..releases.build_store import UNDER_WAY, BuildLog, BuildStore
from ..releases.building import write_source
from ..releases.environments import Environments

POLL_SECONDS = 0.5
LEAST_FREE_DISK = 2 * 2**30


class BuildRunner:
    def __init__(
        self,
        settings: Environments,
        host: Host,
        catalog: Catalog,
        check_base: Callable[[str, str], None],
        log: logging.Logger,
    ) -> None:
        self.settings, self.host, self.catalog, self.log = settings, host, catalog, log
        self.store = BuildStore(host.state.path)
        self._check_base = check_base
        self._running: SharedWork[None] = SharedWork()

    async def order(self, image: str) -> None:
        if not await in_thread(self.store.is_running, image):
            await in_thread(self.store.record, image, "waiting")

    def start(self, image: str) -> None:
        """Carry out an order in the background, unless another process does."""
        self._running.start(image, partial(self._run, image))

    async def _run(self, image: str) -> None:
        """If this is cancelled or dies, the build stays on record, and the service resumes it."""
        store = self.store
        async with locked_async(store.lock(image)):
            if (await in_thread(store.outcome, image)).stage not in UNDER_WAY:
                return  # Another process has done it.
            try:
                async with self._turn():
                    await in_thread(store.log(image).write_bytes, b"")
                    await in_thread(store.record, image, "building")
                    await self._build(image)
            except Exception as error:
                known = isinstance(error, AchError)
                self.log.warning("Building %s failed: %s", image, error, exc_info=not known)
                why = error.message if isinstance(error, AchError) else "See the hub's log."
                await in_thread(store.record, image, "failed", why)
            else:
                await in_thread(store.record, image, "ready")

    async def _build(self, image: str) -> None:
        plan, settings = await in_thread(self.store.plan, image), self.settings
        assert plan
        if is_default_image(plan.base):  # It is a long download.
            machine = await self.host.architectures()
            if machine and machine.isdisjoint(DEFAULT_IMAGE_ARCHITECTURES):
                raise AchError(
                    f"{plan.base} is for x86-64 only. The operator can name another image as "
                    "c.Environments.default_image."
                )
        log, folder = BuildLog(self.store.log(image)), result_folder(self.host.state.path, image)
        job = BuildJob(
            name=image,
            base=plan.base,
            environment=plan.environment,
            source=folder / "source",
            memory=int(settings.build_memory * 2**30),
            cpus=settings.build_cpus,
            variables=settings.build_variables,
            write=log.write,
            check_base=partial(self._check_base, plan.repository),
        )
        mirror = self.catalog.repository(plan.repository).mirror
        await self.host.end_build(job)
        await in_thread(shutil.rmtree, folder, ignore_errors=True)
        await in_thread(write_source, mirror, plan.commit, plan.environment, job.source)
        building = asyncio.ensure_future(self.host.build(job))
        try:
            await self._watch(building, log)
        except AchError as error:
            log.write(f"\n{error.log}\n")
            raise
        finally:
            building.cancel()
            await asyncio.wait([building])
            await in_thread(log.save)

    async def _watch(self, building: asyncio.Future[None], log: BuildLog) -> None:
        """Wait for a build to end, or raise when it passes a limit."""
        deadline = time.monotonic() + (limit := self.settings.build_timeout)
        while not (await asyncio.wait([building], timeout=POLL_SECONDS))[0]:
            await in_thread(log.save)
            log.check_size()
            if time.monotonic() > deadline:
                raise AchError(
                    f"It was stopped after {limit} seconds. The operator can raise "
                    "c.Environments.build_timeout."
                )
            if (disk := await self.host.disk()) and disk.free < LEAST_FREE_DISK:
                raise AchError("The hub's disk is nearly full. Ask the operator to make room.")
        building.result()

    @contextlib.asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        at_once = self.settings.builds_at_once
        with contextlib.ExitStack() as stack:
            locks = (self.host.state.lock_of(f"build-{n}") for n in range(at_once))
            turns = [stack.enter_context(await in_thread(open, lock, "a")) for lock in locks]
            while not any(try_lock(each.fileno()) for each in turns):  # noqa: ASYNC110
                await asyncio.sleep(POLL_SECONDS)
            yield
