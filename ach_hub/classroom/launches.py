"""Decides what a start will be: from a learner's options, a class or a run, to a `Launch`."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from ..base.background import in_thread
from ..base.errors import AchError
from ..catalog.model import Tutorial
from ..classes.admission import barring_class, chosen_class
from ..classes.edition import Edition
from ..classes.model import Membership
from ..gpu.model import Learner
from ..launch.jobs import JobScheduler
from ..launch.model import (
    NO_JOB_OPTIONS,
    Choice,
    Launch,
    choose,
    one_value,
    plan,
    without_operators_options,
    wrong_architecture,
)
from ..launch.variants import on_image, variant_of
from ..validation.model import RUN_OPTION, Run
from . import editions
from .classroom import Classroom

OTHER_IMAGE = (
    "The operator can build it here with `ach-hub images release`, or set its `image` or "
    "`architectures` in c.Catalog.overrides."
)


async def decide(
    classroom: Classroom, learner: Learner, options: Mapping[str, Any]
) -> tuple[Choice | None, Launch]:
    """Return the learner's choice (None if a class or a run chose), and the launch."""
    if run := await run_for(classroom, learner.name, options):
        return None, run.order.launch
    if spare := await in_thread(classroom.spares.find, learner.name):
        class_ = await in_thread(classroom.classes.get, spare.class_name)
        return None, await of_spare(classroom, await editions.of_class(classroom, class_))
    options = own_options(classroom, options)
    memberships = await in_thread(classroom.classes.memberships, learner.name)
    if membership := chosen_class(options, memberships):
        edition = await editions.of_class(classroom, *membership)
        gpus = edition.class_.gpus if one_value("gpus", options.get("gpus")) is None else 0
        return None, await in_class(classroom, edition, learner, gpus)
    await classroom.catalog.refresh()
    last = await in_thread(classroom.seats.last_choice, learner.name)
    tutorials = classroom.catalog.tutorials()
    if one_value("tutorial", options.get("tutorial")) is None:
        tutorials = for_self_study(classroom, memberships.values()) or tutorials
    choice = choose(options, tutorials, last)
    if not _is_for_self_study(classroom, choice.tutorial, memberships.values()):
        raise AchError(
            f"{choice.tutorial.name} is taught in class only. Use your class's link.",
            status=400,
        )
    return choice, await alone(classroom, choice, learner)


async def run_for(classroom: Classroom, user: str, options: Mapping[str, Any]) -> Run | None:
    """The validation run that a start with these options is for."""
    for run in await in_thread(classroom.runs.unfinished) if RUN_OPTION in options else ():
        is_theirs = (run.id, run.account) == (options[RUN_OPTION], user)
        if is_theirs and not (run.elsewhere or run.is_decided):
            return run
    return None


def own_options(classroom: Classroom, options: Mapping[str, Any]) -> Mapping[str, Any]:
    return without_operators_options(options) if classroom.has_hooks else options


async def alone(
    classroom: Classroom,
    choice: Choice,
    learner: Learner,
    asker: str = "This start",
    image: str | None = None,
) -> Launch:
    """The launch for a start outside any class."""
    stale = classroom.catalog.repository(choice.tutorial.repository).is_stale
    image = image or await in_thread(classroom.image_for, choice.tutorial, choice.gpus)
    on_it = replace(choice, tutorial=on_image(choice.tutorial, image))
    launch = await checked(classroom, on_it, learner, stale, asker)
    return _with_packages(classroom, launch, choice.tutorial)


async def in_class(
    classroom: Classroom, edition: Edition, learner: Learner, gpus: int | None
) -> Launch:
    class_, tutorial = edition.class_, edition.tutorial
    choice = Choice(tutorial, edition.syllabus, gpus, class_.exclusive, class_.job)
    launch = replace(
        await checked(classroom, choice, learner.joining(class_.group), stale=False),
        class_name=class_.name,
        group=class_.group,
        pinned=edition.member.image_in(class_),
    )
    return _with_packages(classroom, launch, tutorial)


async def of_spare(classroom: Classroom, edition: Edition) -> Launch:
    return (await in_class(classroom, edition, Learner(""), edition.class_.gpus)).as_spare()


def _with_packages(classroom: Classroom, launch: Launch, tutorial: Tutorial) -> Launch:
    """Add the operator's shared folders, and after them the repository's own packages."""
    shares = classroom.sharing.shares(tutorial, launch.class_name, variant_of(launch.image))
    return replace(
        launch,
        shares=replace(shares, layers=[*shares.layers, *classroom.builds.layers(launch.image)]),
        image_notice=classroom.builds.lacking(tutorial, launch.image),
    )


async def checked(
    classroom: Classroom, choice: Choice, learner: Learner, stale: bool, asker: str = "This start"
) -> Launch:
    """Plan a launch, or raise if this hub could never start it. Errors begin with `asker`."""
    machine = await classroom.host.architectures() if choice.tutorial.architectures else ()
    if reason := wrong_architecture(choice.tutorial, machine):
        raise AchError(f"{choice.tutorial.name} {reason}. {OTHER_IMAGE}", status=400)
    if scheduler := classroom.host.scheduler:
        return await _as_job(classroom, scheduler, choice, learner, stale, asker)
    if choice.job != NO_JOB_OPTIONS:
        raise AchError(
            "This hub's servers are not jobs of a cluster, so they have no partition, account, "
            "reservation or QoS. Leave those out.",
            status=400,
        )
    # A start that wants no GPU must work even when the driver doesn't.
    cards = (await in_thread(classroom.pool.occupancy)).cards if choice.need.count else []
    launch = plan(choice, bool(cards), stale)
    if reason := classroom.pool.refusal(cards, launch.need, learner):
        raise AchError(f"{asker} {reason}. Ask for less, or for no GPU.", status=400)
    return launch


async def _as_job(
    classroom: Classroom,
    scheduler: JobScheduler,
    choice: Choice,
    learner: Learner,
    stale: bool,
    asker: str,
) -> Launch:
    job = await scheduler.complete(choice.job)
    offer = await scheduler.offer(job)
    launch = plan(replace(choice, job=job), bool(offer.per_job), stale)
    # Guests share one account, so the scheduler can't keep a limit for each of them.
    seats = await in_thread(classroom.seats.all) if classroom.pool.max_per_user else []
    held = sum(seat.launch.gpus for seat in seats if seat.user == learner.name)
    if reason := offer.refusal(launch.need, held, learner, classroom.pool.policy):
        raise AchError(f"{asker} {reason}. Ask for less, or for no GPU.", status=400)
    return launch


def for_self_study(classroom: Classroom, memberships: Collection[Membership]) -> list[Tutorial]:
    return [
        t for t in classroom.catalog.tutorials() if _is_for_self_study(classroom, t, memberships)
    ]


def _is_for_self_study(
    classroom: Classroom, tutorial: Tutorial, memberships: Collection[Membership]
) -> bool:
    return not (classroom.catalog.is_class_only(tutorial) or barring_class(tutorial, memberships))
