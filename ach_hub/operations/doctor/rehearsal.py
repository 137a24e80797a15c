"""Starts real servers on a hub of its own, with a card that no learner has, to disturb no class."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...backends.findings import Finding, failure, ok
from ...base.errors import AchError
from ...catalog.model import Tutorial
from ...classroom import launches
from ...classroom.classroom import Classroom
from ...gpu.inventory import BrokenDriver
from ...gpu.lending import ONLY_A_HUB_RECALLS
from ...gpu.model import Gpu, Learner
from ...gpu.queue import POLL_SECONDS
from ...launch.model import Choice, find_tutorial, wrong_architecture
from ...validation.model import Order
from ..throwaway import Throwaway, throwaway_hub
from .seat import UNREACHABLE, TrialSeat

DOCTOR = Learner("ach-doctor", admin=True)
NO_TUTORIAL = "ach-hub doctor"  # in the place of a folder, so that no tutorial's history shows it


@dataclass(frozen=True)
class TrialHub:
    """A throwaway hub, with the tutorial and the GPU that its seats are started on."""

    throwaway: Throwaway
    tutorial: Tutorial
    image: str
    gpu: Gpu | None
    no_gpu: str  # why there is none

    def options(self, with_gpu: bool = True) -> dict[str, object]:
        return {"tutorial": self.tutorial.name, "gpus": int(with_gpu and self.gpu is not None)}


def rehearse(classroom: Classroom, file: Path | None, name: str | None) -> Iterator[Finding]:
    tutorial = choose_tutorial(classroom, name)
    try:
        with trial_hub(classroom, file, tutorial) as hub:
            began, seat = time.monotonic(), TrialSeat(hub.throwaway, DOCTOR.name)
            seat.start(hub.options(), lambda step: None)
            if hub.gpu:
                seat.probe("add")
            seconds = time.monotonic() - began
    except (AchError, *UNREACHABLE) as error:
        fix = (
            "Correct any other failure first. For CUDA, check the driver and the container toolkit."
        )
        yield failure(f"{tutorial.name}: {error}", fix)
    else:
        where = "on 1 GPU" if hub.gpu else "on the CPU"
        yield ok(f"{tutorial.name} started, and ran a cell {where}, in {seconds:.0f} s.")


def choose_tutorial(classroom: Classroom, name: str | None) -> Tutorial:
    """Find the named tutorial, or prefer one that a card fits and that has streamers."""
    tutorials, gpus = classroom.catalog.tutorials(), []
    if name:
        return find_tutorial(tutorials, name)
    started, machine = tutorials, asyncio.run(classroom.host.architectures())
    with contextlib.suppress(BrokenDriver):
        gpus, started = classroom.pool.inventory(), classroom.as_started(tutorials)

    def suitability(tutorial: Tutorial) -> tuple[bool, bool, int]:
        fits = any(map(tutorial.need(1).fits, gpus))
        return not wrong_architecture(tutorial, machine), fits, len(tutorial.streamers)

    return find_tutorial(tutorials, max(started, key=suitability).name)


@contextlib.contextmanager
def trial_hub(
    classroom: Classroom,
    file: Path | None,
    tutorial: Tutorial,
    relay: bool = False,
    say: Callable[[str], None] | None = None,
) -> Iterator[TrialHub]:
    with _whole_card(classroom, tutorial, say) as (gpu, no_gpu):
        image = classroom.image_for(tutorial, int(gpu is not None))
        asyncio.run(classroom.builds.ensure(image, say or (lambda line: None), by_operator=True))
        settings, uuids = _settings(classroom, tutorial, image), [gpu.uuid] if gpu else []
        with throwaway_hub(classroom, file, settings, uuids, relay) as hub:
            yield TrialHub(hub, tutorial, image, gpu, no_gpu)


@contextlib.contextmanager
def _whole_card(
    classroom: Classroom, tutorial: Tutorial, say: Callable[[str], None] | None
) -> Iterator[tuple[Gpu | None, str]]:
    """Lease a free card from the real pool, unshared: two hubs' profiler turns are separate."""
    pool = classroom.pool
    try:
        need = classroom.as_started([tutorial])[0].need(1, exclusive=True)
        cards = pool.occupancy().cards
        refusal = pool.refusal(cards, need, DOCTOR)
        no_gpu = f"{tutorial.name} {refusal}." if refusal else ""
        no_gpu = no_gpu if cards else "There is no NVIDIA GPU here."
    except BrokenDriver as error:
        no_gpu = error.fault
    if no_gpu:
        yield None, no_gpu
        return
    # The pool keeps a lease for a seat or a run, and a run ends even if its command is killed.
    launch = asyncio.run(launches.alone(classroom, Choice(tutorial, None, 1, True), DOCTOR))
    order = Order(replace(launch, folder=NO_TUTORIAL), (NO_TUTORIAL,), 0, DOCTOR.name)
    classroom.runs.end_abandoned()
    pool.release_seatless()
    with classroom.runs.add_elsewhere(order) as run:
        try:
            pool.request(run.holder, DOCTOR, need)
            yield _await_card(classroom, run.holder, say)
        finally:
            pool.release(run.holder)


def _await_card(
    classroom: Classroom, holder: str, say: Callable[[str], None] | None
) -> tuple[Gpu | None, str]:
    """Return the holder's card, or else why it has none. With `say`, wait for a lent card."""
    said, deadline = None, time.monotonic() + classroom.lending.lead_time
    while not (held := (now := classroom.pool.advance()).cards_of(holder)):
        due = now.due_for(holder)
        if not due or holder in now.obstacles or time.monotonic() > deadline:
            return None, "Every GPU that fits is in use, reserved or out of service."
        if not (say and classroom.state.hub_is_up()):
            return None, ONLY_A_HUB_RECALLS
        if due != said:
            say(said := due)
        time.sleep(POLL_SECONDS)
    return held[0].gpu, ""


def _settings(classroom: Classroom, tutorial: Tutorial, image: str) -> dict[str, dict[str, Any]]:
    settings = classroom.settings()
    overrides = settings["Catalog"]["overrides"]
    own = {k: v for k, v in overrides.get(tutorial.full_name, {}).items() if k != "tag"}
    own |= {"gpu_memory": 0}  # Each of the two seats has half of the card.
    own |= {"image": image} if image else {}  # The local back end has no default image.
    settings["Catalog"]["overrides"] = overrides | {tutorial.full_name: own}
    settings["GpuPool"]["seats_per_gpu"] = 2
    settings["Profiling"]["turn_limit"] = 600
    settings["Streamers"]["max_running"] = 2
    return settings
