"""The routes by which servers take turns at profiling, and free locked clocks."""

import asyncio
import contextlib
import json
import re
import time
from typing import Any

from tornado import iostream

from ..base.background import in_thread
from ..base.errors import AchError
from ..gpu.clocks import ClockLocks
from ..gpu.model import Gpu
from ..gpu.profiling import TurnRequest, counters_of
from .handlers import SeatHandler
from .web import Routes

REPEAT_SECONDS = 3  # A turn's status is sent at least this often.
CLOCK_POLL_SECONDS, CLOCK_PATIENCE = 2, 60


class ProfilingHandler(SeatHandler):
    """A base for routes that keep a request open, and must notice when the caller has gone."""

    counters: frozenset[str]
    clock_locks: ClockLocks

    def initialize(self) -> None:
        super().initialize()
        self.gone = asyncio.Event()

    async def prepare(self) -> None:
        await super().prepare()
        classroom = self.classroom
        leases = await in_thread(classroom.pool.held_by, self.seat.id)
        uuids = [lease.uuid for lease in leases if lease.uuid]
        gpus = [card.gpu for card in classroom.watch.occupancy.cards]
        known = {gpu.uuid: gpu for gpu in gpus or await in_thread(classroom.pool.inventory)}
        self.counters = counters_of(known.get(uuid, Gpu(uuid, "")) for uuid in uuids)
        self.clock_locks = ClockLocks(classroom.state, uuids)

    def on_connection_close(self) -> None:
        self.gone.set()

    async def pause(self, seconds: float) -> None:
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self.gone.wait(), seconds)

    async def left_locked(self) -> list[str]:
        """The runs that have ended without freeing the clocks."""
        runs = await in_thread(self.clock_locks.runs)
        return [run for run in runs if not self.classroom.profiling.is_under_way(run)]


class ProfilerTurnHandler(ProfilingHandler):
    """Answers in lines of JSON, for as long as the caller stays connected."""

    async def post(self) -> None:
        run, resumed = self.get_query_argument("run", ""), self.get_query_argument("resumed", "")
        if not re.fullmatch(r"[0-9a-f]{0,16}", run):
            raise AchError("A run's id is up to 16 hexadecimal digits.", status=400)
        with (
            self.classroom.profiling.claim(
                self.seat.id, self.counters, bool(resumed), run
            ) as claim,
            contextlib.suppress(iostream.StreamClosedError),
        ):
            await self._follow(claim, run)

    async def _follow(self, claim: TurnRequest, run: str) -> None:
        said: dict[str, Any] = {"ahead": None}
        repeat_at = 0.0
        while not self.gone.is_set():
            status = news = self.classroom.profiling.status_of(claim)
            if status != said or time.monotonic() > repeat_at:
                # A container that is removed may take its connections along, unannounced.
                if not await in_thread(self.classroom.seats.is_open, self.seat):
                    break
                if "ahead" in said and "ahead" not in status:
                    news = status | {"left_locked": await self.left_locked()}
                    if self.get_query_argument("locks_clocks", ""):
                        await in_thread(self.clock_locks.add, run)
                said, repeat_at = status, time.monotonic() + REPEAT_SECONDS
                self.write(json.dumps(news) + "\n")
                await self.flush()
            await self.pause(0.1)


class LockedClocksHandler(ProfilingHandler):
    async def get(self) -> None:
        """Waits until clocks are left locked, and no turn is coming that would free them."""
        tried, deadline = self.get_query_argument("tried", ""), time.monotonic() + CLOCK_PATIENCE
        left: list[str] = []
        while not (left or self.gone.is_set()) and time.monotonic() < deadline:
            await self.pause(CLOCK_POLL_SECONDS)
            runs = await self.left_locked()
            if runs[-1:] != [tried] and self.classroom.profiling.is_idle(self.counters):
                left = runs
        self.write({"left_locked": left})

    async def delete(self) -> None:
        await in_thread(self.clock_locks.remove, self.get_query_arguments("run"))
        self.write({})


ROUTES: Routes = [
    ("api/profiler-turn", ProfilerTurnHandler),
    ("api/clock-locks", LockedClocksHandler),
]
