"""The parts of a hub, put together the same way in the hub, the service and commands."""

import asyncio
import contextlib
import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from traitlets import Bool, Unicode, default
from traitlets.config import Config, LoggingConfigurable

from ..base.background import SharedWork, in_thread
from ..base.errors import AchError
from ..base.files import write_whole
from ..base.state import State
from ..catalog.catalog import Catalog
from ..catalog.model import Tutorial
from ..classes.admission import barring_class, chosen_class
from ..classes.edition import ANYONE, Edition
from ..classes.holds import Hold, Holds, copies_of, is_taught_by
from ..classes.logins import Logins
from ..classes.model import Class, Member, Membership
from ..classes.settings import Classes
from ..classes.store import ClassStore
from ..content.mirror import Position
from ..content.revisions import Overlay, Revision, file_ids, revision_of
from ..gpu.model import Learner
from ..gpu.pool import GpuPool
from ..gpu.profiling import Profiling
from ..gpu.queue import Queue
from ..gpu.watch import GpuWatch
from ..launch.backends import host_class
from ..launch.host import Host
from ..launch.model import (
    Choice,
    Launch,
    choose,
    one_value,
    plan,
    without_operators_options,
    wrong_architecture,
)
from ..launch.reclaim import Reclaim
from ..launch.seats import USED_BACKEND, Seat, Seats
from ..launch.sharing import Sharing
from ..launch.variants import best_variant, on_image, variant_of
from ..releases.settings import Releases
from ..releases.store import Published, ReleaseStore
from ..streamers.lifecycle import Streamers
from ..streamers.turn import Turn
from ..validation.model import RUN_OPTION, Run
from ..validation.settings import Validation
from ..validation.store import Runs
from .renaming import stored_as

SETTINGS_FILE = "settings.json"
CLEARING_PATIENCE = 5
OPTION_HOOKS = ("pre_spawn_hook", "apply_user_options")
OTHER_IMAGE = (
    "The operator can build it here with `ach-hub images release`, or set its `image` or "
    "`architectures` in c.Catalog.overrides."
)


class Classroom(LoggingConfigurable):
    # Those with settings.
    PARTS = (
        *(State, Catalog, Classes, Host, GpuPool, Profiling, Reclaim, Turn, Streamers),
        *(Sharing, Validation, Releases),
    )

    # `ach_hub.configure` sets these.
    backend = Unicode("local").tag(config=True)
    service_url = Unicode(help="Where learners' servers reach the service.").tag(config=True)
    public_url = Unicode(help="Where people reach the hub, as far as it knows.").tag(config=True)
    own_logins = Bool(help="Whether people log in with ach-hub's authenticator.").tag(config=True)
    has_hooks = Bool(help="Whether the operator's code may take options of its own.").tag(
        config=True
    )

    @default("has_hooks")
    def _has_hooks_default(self) -> bool:
        spawners = (each for name, each in self.config.items() if name.endswith("Spawner"))
        return any(each.get(hook) for each in spawners for hook in OPTION_HOOKS)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state = State(parent=self)
        self.seats = Seats(self.state)
        self.classes = ClassStore(self.state)
        self.class_settings = Classes(parent=self)
        self.logins = Logins(self.state)
        self.pool = GpuPool(self.state, parent=self)
        self.host = host_class(self.backend)(self.state, parent=self)
        self.catalog = Catalog(self.state.path / "mirrors", self.host.runs_images, parent=self)
        self.queue = Queue(self.pool)
        self.watch = GpuWatch(self.pool, self.host.processes, self.log)
        self.reclaim = Reclaim(parent=self)
        self.profiling = Profiling(parent=self)
        self.turn = Turn(self.state, parent=self)
        self.streamers = Streamers(self.state, self.host.runner, self.turn, parent=self)
        self.sharing = Sharing(parent=self)
        self.validation = Validation(parent=self)
        self.runs = Runs(self.state)
        self.release_settings = Releases(parent=self)
        self.releases = ReleaseStore(self.state)
        self._clearing: SharedWork[None] = SharedWork()

    def problems(self) -> list[str]:
        return self.catalog.problems(self.sharing, self.validation, self.release_settings)

    def settings(self) -> dict[str, dict[str, Any]]:
        parts = [self, *(each for each in vars(self).values() if isinstance(each, self.PARTS))]
        return {type(part).__name__: part.trait_values(config=True) for part in parts}

    def publish(self) -> None:
        """Leave the settings where the service and commands find them."""
        text = json.dumps(self.settings(), indent=1, default=_as_json)
        write_whole(self.state.path / SETTINGS_FILE, text)

    @classmethod
    def published_in(cls, folder: Path, **kwargs: Any) -> "Classroom":
        try:
            config = Config(json.loads((folder / SETTINGS_FILE).read_bytes()))
        except OSError as error:
            raise AchError(
                f"Can't read a hub's state in {folder}: {error.strerror}. Check --state-dir."
            ) from None
        config.State.folder = str(folder)
        return cls(config=config, **kwargs)

    async def decide(
        self, learner: Learner, options: Mapping[str, Any]
    ) -> tuple[Choice | None, Launch]:
        """The choice is None where it was not the learner's."""
        if run := await self.run_for(learner.name, options):
            return None, run.order.launch
        options = self.own_options(options)
        memberships = await in_thread(self.classes.memberships, learner.name)
        if membership := chosen_class(options, memberships):
            edition = await self.edition(*membership)
            gpus = edition.class_.gpus if one_value("gpus", options.get("gpus")) is None else 0
            return None, await self.launch_in_class(edition, learner, gpus)
        await self.catalog.refresh()
        last = await in_thread(self.seats.last_choice, learner.name)
        tutorials = self.catalog.tutorials()
        if one_value("tutorial", options.get("tutorial")) is None:
            tutorials = self.for_self_study(memberships.values()) or tutorials
        choice = choose(options, tutorials, last)
        if not self._is_for_self_study(choice.tutorial, memberships.values()):
            raise AchError(
                f"{choice.tutorial.name} is taught in class only. Use your class's link.",
                status=400,
            )
        return choice, await self.launch_alone(choice, learner)

    async def run_for(self, user: str, options: Mapping[str, Any]) -> Run | None:
        """The validation run that a start with these options is for."""
        for run in await in_thread(self.runs.unfinished) if RUN_OPTION in options else ():
            is_theirs = (run.id, run.account) == (options[RUN_OPTION], user)
            if is_theirs and not (run.elsewhere or run.is_decided):
                return run
        return None

    def own_options(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        return without_operators_options(options) if self.has_hooks else options

    async def launch_alone(
        self, choice: Choice, learner: Learner, asker: str = "This start", image: str | None = None
    ) -> Launch:
        stale = self.catalog.repository(choice.tutorial.repository).is_stale
        image = image or await in_thread(self.image_for, choice.tutorial, choice.gpus)
        choice = replace(choice, tutorial=on_image(choice.tutorial, image))
        launch = await self.checked_launch(choice, learner, stale, asker)
        return replace(launch, shares=self.sharing.shares(choice.tutorial, "", variant_of(image)))

    async def launch_in_class(self, edition: Edition, learner: Learner, gpus: int | None) -> Launch:
        class_, tutorial = edition.class_, edition.tutorial
        choice = Choice(tutorial, edition.syllabus, gpus, class_.exclusive)
        return replace(
            await self.checked_launch(choice, learner.joining(class_.group), stale=False),
            class_name=class_.name,
            group=class_.group,
            pinned=edition.member.image_in(class_),
            shares=self.sharing.shares(tutorial, class_.name, variant_of(tutorial.image)),
        )

    def released(
        self, tutorial: Tutorial, without: Collection[Published] = ()
    ) -> dict[str, Published]:
        """The newest of each variant that the operator still wants. It blocks."""
        standing = (each for each in self.releases.standing(tutorial) if each not in without)
        declared = self.release_settings.variants_of(tutorial)
        return {each.variant: each for each in standing if not declared or each.variant in declared}

    def image_for(
        self, tutorial: Tutorial, gpus: int | None, without: Collection[Published] = ()
    ) -> str:
        """The released variant that fits such a seat, or else the tutorial's own. It blocks."""
        if not (released := self.released(tutorial, without)):
            return tutorial.image
        need = tutorial.need(gpus)
        cards = self.pool.occupancy().cards if need.count else []
        usable = [card.gpu for card in cards if not card.excluded and need.fits(card.gpu)]
        variant = best_variant(released, usable, self.pool.driver() if usable else None)
        return released[variant].image if variant else tutorial.image

    def as_started(self, tutorials: Iterable[Tutorial]) -> list[Tutorial]:
        """On the images that a start with no options would get, with their needs. It blocks."""
        return [on_image(tutorial, self.image_for(tutorial, None)) for tutorial in tutorials]

    def for_self_study(self, memberships: Collection[Membership]) -> list[Tutorial]:
        return [t for t in self.catalog.tutorials() if self._is_for_self_study(t, memberships)]

    def _is_for_self_study(self, tutorial: Tutorial, memberships: Collection[Membership]) -> bool:
        return not (self.catalog.is_class_only(tutorial) or barring_class(tutorial, memberships))

    async def checked_launch(
        self, choice: Choice, learner: Learner, stale: bool, asker: str = "This start"
    ) -> Launch:
        machine = await self.host.architectures() if choice.tutorial.architectures else ()
        if reason := wrong_architecture(choice.tutorial, machine):
            raise AchError(f"{choice.tutorial.name} {reason}. {OTHER_IMAGE}", status=400)
        # A start that wants no GPU must work even when the driver doesn't.
        cards = (await in_thread(self.pool.occupancy)).cards if choice.need.count else []
        launch = plan(choice, bool(cards), stale)
        if reason := self.pool.refusal(cards, launch.need, learner):
            raise AchError(f"{asker} {reason}. Ask for less, or for no GPU.", status=400)
        return launch

    def open_seat(
        self, user: str, server: str, token: str, choice: Choice | None, launch: Launch
    ) -> Seat:
        """It blocks."""
        self.state.record(USED_BACKEND, self.backend)
        if launch.class_name:
            self.classes.set_members(launch.class_name, [user], failure=None)
            stored = self.classes.get(launch.class_name).stored_as.get(user, user)
        else:
            stored = stored_as(self.state, user)
        if stored != user:
            launch = replace(launch, stored_as=stored)
        if choice:
            self.seats.remember_choice(user, choice.as_options())
        return self.seats.open(user, server, token, launch)

    async def edition(self, class_: Class, member: Member = ANYONE) -> Edition:
        """With that class's own holds alone. `edition_for` gives what a learner may have."""
        position = Position(member.commit_in(class_), None)
        tutorial = await self.catalog.at(class_.repository, class_.folder, position)
        return Edition(class_, member, tutorial)

    async def edition_for(self, seat: Seat) -> Edition | None:
        """None outside a class."""
        if not (name := seat.launch.class_name):
            return None
        membership = (await in_thread(self.classes.memberships, seat.user)).get(name)
        if membership is None:
            raise AchError(f"The class {name} has been deleted. Stop this server.", status=409)
        edition = await self.edition(*membership)
        return replace(edition, elsewhere=await self.holds_on(seat.user, edition.original, name))

    async def holds_on(self, user: str, tutorial: Tutorial, but: str = "") -> Holds:
        """What classes hold from `user` in `tutorial`, apart from the class called `but`."""
        holders = (await in_thread(self.classes.holders, [user]))[user]
        holds = []
        copies: dict[str, Class] = {}
        for class_, member in (each for each in holders if each[0].name != but):
            pinned = await self.pinned(class_, member)
            if is_taught_by(class_, pinned, tutorial):
                holds.append(Hold(class_, member, tutorial))
            elif pinned:
                ids = [await in_thread(self._solution_ids, each) for each in (pinned, tutorial)]
                copies |= dict.fromkeys(copies_of(Hold(class_, member, pinned), *ids), class_)
        return Holds(tutorial, holds, copies)

    async def pinned(self, class_: Class, member: Member = ANYONE) -> Tutorial | None:
        """The class's own version of its tutorial. None if that can't be read any more."""
        with contextlib.suppress(AchError):
            return (await self.edition(class_, member)).original
        return None

    def _solution_ids(self, tutorial: Tutorial) -> dict[str, str]:
        mirror = self.catalog.repository(tutorial.repository).mirror
        return file_ids(mirror, tutorial.commit, tutorial.solutions)

    async def revision(self, tutorial: Tutorial | Launch, overlay: Overlay | None) -> Revision:
        mirror = self.catalog.repository(tutorial.repository).mirror
        commit = (overlay.original if isinstance(overlay, Edition) else tutorial).commit
        return await in_thread(revision_of, mirror, commit, tutorial.folder, overlay)

    async def vacate(self, seat: Seat) -> None:
        """Give a seat's GPUs back only once nothing can be using them.

        If that fails, the seat stays marked as closing, and `sweep` finishes the job.
        """
        await in_thread(self.seats.start_closing, seat)
        await self.host.clear(seat.id)
        await in_thread(self.pool.release, seat.id)
        await in_thread(self.seats.remove, seat)

    async def sweep(self) -> None:
        """Clear up after stops that failed and starts that were cancelled."""
        occupied = await self.host.occupied_seats()  # First: a seat is written before it is used.
        seats = await in_thread(self.seats.all)
        strays = occupied - {seat.id for seat in seats}
        jobs = {id_: partial(self.host.clear, id_) for id_ in strays}
        jobs |= {seat.id: partial(self.vacate, seat) for seat in seats if seat.closing}
        # One that hangs goes on by itself.
        waits = (asyncio.wait_for(self._clearing.join(*x), CLEARING_PATIENCE) for x in jobs.items())
        ends = await asyncio.gather(*waits, return_exceptions=True)
        await in_thread(self.pool.release_seatless)  # A request may outlast its cancelled start.
        await self.streamers.sweep({seat.id for seat in seats})
        for failure in filter(None, ends):
            if not isinstance(failure, asyncio.TimeoutError):
                raise failure


def _as_json(setting: object) -> object:
    return sorted(setting) if isinstance(setting, set) else str(setting)
