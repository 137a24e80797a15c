"""Brings one streamer to what its learner asked for, from whatever state it is in."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from http import HTTPStatus

from ..base.errors import AchError
from ..base.nsight import TOOLS
from ..launch.streamers import Instance, Plan, Runner
from .probes import Window, health, show_report

POLL_SECONDS = 0.15
FAILURE_KEEPS = 10  # seconds, for a caller who is between two requests
SILENCES_UNTIL_DEAD = 3
MAX_DEATHS, DEATHS_WINDOW = 3, 120


@dataclass(frozen=True)
class Status:
    instance: Instance | None = None  # once it answers
    ready: bool = False  # it shows the report
    step: str = ""
    fraction: float | None = None
    window: Window = Window(shown=False)


class Supervisor:
    def __init__(
        self, plan: Plan, runner: Runner, admit: Callable[[], Awaitable[None]], timeout: float
    ) -> None:
        self.plan, self.runner, self.admit, self.timeout = plan, runner, admit, timeout
        self.used = time.monotonic()
        self.status = Status()
        self._task: asyncio.Task[None] | None = None
        self._worked: float | None = None  # the `started` of the last instance that was ready
        self._deaths: list[float] = []

    @property
    def busy(self) -> bool:
        return self._task is not None and not self._task.done()

    async def use(self, plan: Plan, patience: float) -> Status:
        """Start or keep a streamer. After `patience` seconds, work goes on in the background."""
        changed = plan.request != self.plan.request
        afresh = changed or time.monotonic() > self.used + FAILURE_KEEPS
        self.plan, self.used = plan, time.monotonic()
        if changed:
            self._deaths.clear()
            same = self.status.instance and self.status.instance.key == plan.key
            self.status = Status(self.status.instance if same else None, step=self._opening)
        if self._task is None or (self._task.done() and (afresh or not self._task.exception())):
            self._task = asyncio.create_task(self._settle())
            self._task.add_done_callback(lambda task: task.cancelled() or task.exception())
        task = self._task
        await asyncio.wait([task], timeout=patience)
        if task.done() and (error := task.exception()):
            if self._task is task:
                self._task, self.status = None, Status()
            raise error
        return self.status

    async def _settle(self) -> None:
        deadline, silences, created = time.monotonic() + self.timeout, 0, False
        while True:
            plan = self.plan
            found = await self.runner.find(plan.seat.id, plan.tool)
            if found and found.alive and found.key == plan.key and await self._answers(found, plan):
                silences, window = 0, await show_report(found, plan)
                ready = window.shown and plan.request == self.plan.request
                self.status = Status(found, ready, self._opening, window=window)
                if ready:
                    self._worked, self.used = found.started, time.monotonic()
                    return
            else:
                silences += 1
                if await self._must_create(plan, found, created, silences):
                    await self._create(plan)
                    deadline, silences, created = time.monotonic() + self.timeout, 0, True
            if time.monotonic() > deadline:
                await self._give_up(f"did not come up in {self.timeout:.0f} seconds.", 504)
            await asyncio.sleep(POLL_SECONDS)

    async def _answers(self, instance: Instance, plan: Plan) -> bool:
        if (status := await health(instance, plan)) == HTTPStatus.UNAUTHORIZED:
            await self._give_up("refuses the password that the hub gave it.", 502)
        return status is not None

    async def _must_create(
        self, plan: Plan, found: Instance | None, created: bool, silences: int
    ) -> bool:
        if found and found.key != plan.key:
            return True
        if created:
            if not (found and found.alive):
                await self._give_up("stopped as it started.", 502)
            return False
        if found and found.alive:
            # One that is young, and unknown after a restart of the hub, may still be starting.
            worked = found.started == self._worked or time.time() > found.started + self.timeout
            if not worked or silences < SILENCES_UNTIL_DEAD:
                return False
        if found:
            now = time.monotonic()
            self._deaths = [*(each for each in self._deaths if each > now - DEATHS_WINDOW), now]
            if len(self._deaths) > MAX_DEATHS:
                await self._give_up("keeps stopping.", 502)
        return True

    async def _create(self, plan: Plan) -> None:
        starting = f"Starting {TOOLS[plan.tool]}"
        self._report(starting, None)
        await self.admit()
        await self.runner.stop(plan.seat.id, plan.tool)  # NVIDIA's can't be started twice.
        await self.runner.start(plan, self._report)
        self._report(starting, None)

    async def _give_up(self, how: str, status: int) -> None:
        plan = self.plan
        log = await self.runner.log_tail(plan.seat.id, plan.tool)
        await self.runner.stop(plan.seat.id, plan.tool)
        self._deaths.clear()
        message = f"{TOOLS[plan.tool]} {how} Restart it, or show this to the operator."
        raise AchError(message, status=status, log=log.replace(plan.password, "***"))

    def _report(self, step: str, fraction: float | None) -> None:
        self.status = Status(step=step, fraction=fraction)

    @property
    def _opening(self) -> str:
        return (
            "Opening the report" if self.plan.request.report else f"Opening {TOOLS[self.plan.tool]}"
        )
