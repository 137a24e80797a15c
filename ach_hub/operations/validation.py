"""Has a run carried out for a command: by the hub if it is up, or else by one made for it."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..base.errors import AchError
from ..catalog.yaml_files import load_yaml
from ..classroom.classroom import Classroom
from ..gpu.lending import ONLY_A_HUB_RECALLS
from ..gpu.model import Learner
from ..validation.model import Order, Run
from .throwaway import throwaway_hub

POLL_SECONDS = 0.2
HUB_CHECK_SECONDS = 5
HUB_PATIENCE = 120  # It may be restarting.
COPIED = ("step", "account", "cancelled", "failure", "conditions", "outcomes")

Watcher = Callable[[Run], None]


def run_validation(
    classroom: Classroom,
    order: Order,
    config: Path | None,
    watcher: Watcher,
    limit: float = math.inf,
) -> Run:
    """Carry a run out, blocking for `limit` seconds at most. The run ends whatever happens."""
    by_hub, deadline = _prepare(classroom, order, watcher), time.monotonic() + limit
    with contextlib.ExitStack() as stack:
        if by_hub:
            run = classroom.runs.add(order)
        else:
            run = stack.enter_context(_held_elsewhere(classroom, order))
        try:
            if by_hub:
                follow(classroom, run.id, watcher, deadline)
            else:
                _run_elsewhere(classroom, run, config, watcher, deadline)
        except AchError as error:
            classroom.runs.fail(run.id, error)
        finally:
            classroom.runs.cancel(run.id)
    return classroom.runs.get(run.id)


@contextlib.contextmanager
def hub_for(
    classroom: Classroom, order: Order, config: Path | None, say: Callable[[str], None]
) -> Iterator[Classroom]:
    """Provide a hub for runs like `order`, one after another: the real one, or a throwaway."""
    if _prepare(classroom, order, lambda run: say(run.step)):
        yield classroom
        return
    with (
        _held_elsewhere(classroom, order) as run,
        _guest_hub(classroom, run, config, say, math.inf) as guest,
    ):
        yield guest


def _prepare(classroom: Classroom, order: Order, watcher: Watcher) -> bool:
    """Do what comes before any run, and return whether a running hub can carry it out."""
    _build_first(classroom, order, watcher)
    _clear_abandoned(classroom)
    state = classroom.state
    return state.hub_is_up() and Classroom.published_in(state.path).backend == classroom.backend


@contextlib.contextmanager
def _held_elsewhere(classroom: Classroom, order: Order) -> Iterator[Run]:
    with classroom.runs.add_elsewhere(order) as run:
        try:
            yield run
        finally:
            classroom.pool.release(run.holder)


def _build_first(classroom: Classroom, order: Order, watcher: Watcher) -> None:
    """Build here, where it is the operator's own act, and is kept when the run's hub has gone."""

    async def build() -> None:
        if not (pinned := order.launch.pinned) or await classroom.needs_build(pinned):
            await classroom.builds.ensure(order.launch.image, say, retry=True, by_operator=True)

    def say(line: str) -> None:
        watcher(Run(0, order, time.time(), step=line))

    asyncio.run(build())


def _clear_abandoned(classroom: Classroom) -> None:
    classroom.runs.end_abandoned()
    classroom.pool.release_seatless()


def follow(
    classroom: Classroom,
    id_: int,
    watcher: Watcher,
    deadline: float = math.inf,
    until: Callable[[Run], object] = lambda run: run.ended,
) -> Run:
    seen, hub_seen = None, time.monotonic()
    while True:
        run, now = classroom.runs.get(id_), time.monotonic()
        if run != seen:
            watcher(seen := run)
        if until(run):
            return run
        if now > deadline:
            classroom.runs.fail(id_, _too_long(run.step))
        if now > hub_seen + HUB_CHECK_SECONDS and classroom.state.hub_is_up():
            hub_seen = now
        if now > hub_seen + HUB_PATIENCE:
            raise AchError("The hub stopped during the run. Start it, and try again.")
        time.sleep(POLL_SECONDS)


def _run_elsewhere(
    classroom: Classroom, run: Run, config: Path | None, watcher: Watcher, deadline: float
) -> None:
    def say(step: str) -> None:
        watcher(classroom.runs.set(run.id, step=step))

    def copy(theirs: Run) -> None:
        watcher(classroom.runs.set(run.id, **{name: getattr(theirs, name) for name in COPIED}))

    with _guest_hub(classroom, run, config, say, deadline) as guest:
        follow(guest, guest.runs.add(run.order).id, copy, deadline)


@contextlib.contextmanager
def _guest_hub(
    classroom: Classroom, run: Run, config: Path | None, say: Callable[[str], None], deadline: float
) -> Iterator[Classroom]:
    uuids = asyncio.run(_lease(classroom, run, say, deadline))
    say("Starting a hub for the run")
    with throwaway_hub(classroom, config, _settings(classroom, run), uuids) as hub:
        yield Classroom.published_in(hub.folder)


async def _lease(
    classroom: Classroom, run: Run, say: Callable[[str], None], deadline: float
) -> list[str]:
    """Lease GPUs from the real pool, as learners' servers may run even while the hub is down."""

    def wait(place: int, obstacle: str | None) -> None:
        _clear_abandoned(classroom)
        say(step := obstacle or f"Number {place} for a GPU")
        if time.monotonic() > deadline:
            raise _too_long(step)

    def wait_for_loan(place: int, due: str) -> None:
        wait(place, due if classroom.state.hub_is_up() else ONLY_A_HUB_RECALLS)

    learner, need = Learner(f"validation {run.id}"), run.order.launch.need
    leases = await classroom.queue.lease(run.holder, learner, need, wait, wait_for_loan)
    return [lease.uuid for lease in leases if lease.uuid]


def _settings(classroom: Classroom, run: Run) -> dict[str, dict[str, Any]]:
    """Settings for a hub that serves only the run's commit, which is in the mirror already."""
    launch, settings = run.order.launch, classroom.settings()
    source = classroom.catalog.repository(launch.repository).mirror.source
    course = load_yaml(source.course, strict=True)
    repository = asdict(replace(source, ref=launch.commit)) | {"course": course}
    settings["Catalog"] |= {"repositories": [repository], "hidden": []}
    return settings


def _too_long(step: str) -> AchError:
    return AchError(f"It ran out of time, at: {step}. Try again, or allow it longer.")
