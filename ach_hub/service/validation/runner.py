"""Gives each run a user and a server of its own, follows it, and clears both away."""

import asyncio
import posixpath
import secrets
import time
from collections.abc import Callable
from functools import partial

from ...base.background import SharedWork, in_thread
from ...base.errors import AchError
from ...classroom import background_runs, hub_api
from ...classroom.board import seat_state
from ...classroom.classroom import Classroom
from ...validation.model import RUN_OPTION, Run

POLL_SECONDS = 0.5
RETRY_SECONDS = 10
GRACE_SECONDS = 120
GONE = "Its server stopped before the run was over. Try again, or see the hub's log."
SILENT = "Its server stopped reporting. Try again, or see the hub's log."


class ValidationRunner:
    """Takes runs forward step by step. Its state is in the database, so it survives a restart."""

    def __init__(self, classroom: Callable[[], Classroom]) -> None:
        self._classroom = classroom
        self._work: SharedWork[None] = SharedWork()

    async def advance(self) -> None:
        classroom = self._classroom()
        runs = await in_thread(classroom.runs.unfinished)
        if any(run.elsewhere for run in runs):
            await in_thread(classroom.runs.end_abandoned)
        settings = classroom.validation
        is_one_user = "{id}" not in settings.user
        at_once = 1 if is_one_user else settings.concurrent_runs
        runs = [run for run in runs if not run.elsewhere]
        behind = [run for run in runs if run.order.background]
        asked_for = [run for run in runs if not run.order.background]
        for run in runs:
            if run.account or run.is_decided:
                self._start(classroom, run)
        for run in asked_for:
            if self._count(runs if is_one_user else asked_for) < at_once:
                self._start(classroom, run)
        user_is_wanted = is_one_user and bool(asked_for)
        for run in (each for each in behind if each.account and not each.is_decided):
            if user_is_wanted or await in_thread(background_runs.is_in_the_way, classroom, run):
                await in_thread(classroom.runs.give_way, run.id)
        is_free = behind and not (self._count(behind) or user_is_wanted)
        if is_free and (first := await in_thread(background_runs.next_to_start, classroom, behind)):
            self._start(classroom, first)

    def _start(self, classroom: Classroom, run: Run) -> None:
        self._work.start(run.id, partial(_conduct, classroom, run))

    def _count(self, runs: list[Run]) -> int:
        return sum(run.id in self._work.running for run in runs)


async def _conduct(classroom: Classroom, run: Run) -> None:
    try:
        try:
            if not (run.account or run.is_decided):
                await _begin(classroom, run)
            await _follow(classroom, run.id)
        except AchError as error:
            if error.status == 503:  # The hub is going down, and the server may outlive it.
                raise
            await in_thread(classroom.runs.fail, run.id, error)
        if (run := await in_thread(classroom.runs.get, run.id)).is_decided:  # or has started over
            await _clear_away(classroom, run)
            await in_thread(classroom.runs.end, run.id)
    except Exception as error:
        expected = isinstance(error, AchError)
        classroom.log.warning("Run %s will go on later: %s", run.id, error, exc_info=not expected)
        await asyncio.sleep(RETRY_SECONDS)


async def _begin(classroom: Classroom, run: Run) -> None:
    name = classroom.validation.user.replace("{id}", secrets.token_hex(6))
    try:
        made = await hub_api.call("POST", "users", body={"usernames": [name]}, harmless=[409])
    except AchError as error:
        advice = "The operator can name a user for runs in c.Validation.user."
        raise AchError(f"{error.message.rstrip('.')}. {advice}", status=error.status) from None
    account = made[0]["name"] if made else min(await hub_api.normalised([name]))
    if not made and await hub_api.servers_of(account):
        raise AchError(f"{account} has a server running. Stop it, or change c.Validation.user.")
    fields = {"account": account, "own_account": bool(made), "step": "Starting a server"}
    await in_thread(classroom.runs.set, run.id, **fields)
    await hub_api.start_server(account, "", {RUN_OPTION: run.id})


async def _follow(classroom: Classroom, id_: int) -> None:
    since = time.monotonic()
    while (run := await in_thread(classroom.runs.get, id_)).account and not run.is_decided:
        seats = await in_thread(classroom.seats.of_server, run.account, "", "")
        if not seats and "" not in await hub_api.servers_of(run.account):
            raise AchError(GONE)
        if run.conditions.backend:
            step = f"Running {posixpath.basename(run.remaining[0])}"
        else:
            step = seats and (await in_thread(seat_state, classroom, seats[0]))[1] or run.step
        if step != run.step:
            await in_thread(classroom.runs.set, id_, step=step)
            since = time.monotonic()
        has_begun = seats and seats[0].is_up
        if has_begun and time.monotonic() > since + run.order.timeout + GRACE_SECONDS:
            raise AchError(SILENT)
        await asyncio.sleep(POLL_SECONDS)


async def _clear_away(classroom: Classroom, run: Run) -> None:
    if not run.account:
        return
    await in_thread(classroom.runs.set, run.id, step="Stopping its server")
    await hub_api.stop_server(run.account, "")
    for seat in await in_thread(classroom.seats.of_server, run.account, "", ""):
        await classroom.vacate(seat)
    launch = run.order.launch
    await classroom.host.discard(launch.workspace(run.account), launch.home(run.account))
    if run.own_account:
        await hub_api.call("DELETE", "users", run.account, harmless=[404])
