"""The parts of a hub, put together the same way in the hub, the service and commands."""

import asyncio
import json
import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from traitlets import Bool, List, Unicode, default
from traitlets.config import Config, LoggingConfigurable

from ..accounting.budgets import Budgets
from ..accounting.history import LeaseHistory
from ..accounting.settings import GpuHours
from ..base.background import Remembered, SharedWork, in_thread
from ..base.errors import AchError
from ..base.files import write_whole
from ..base.state import MIRRORS, State
from ..catalog.catalog import Catalog
from ..catalog.model import Tutorial
from ..classes.hand_ins import HandIns
from ..classes.logins import Logins
from ..classes.marks import MarkStore
from ..classes.settings import Classes
from ..classes.store import ClassStore
from ..exercises.key_store import KeyStore
from ..exercises.settings import Exercises
from ..gpu.lending import Lending
from ..gpu.model import Gpu
from ..gpu.pool import GpuPool
from ..gpu.profiling import Profiling
from ..gpu.queue import Queue
from ..gpu.watch import GpuWatch
from ..launch.backends import host_class
from ..launch.build import build_key
from ..launch.host import Host, Report
from ..launch.image import Image
from ..launch.lab_assets import LabAssets
from ..launch.model import Choice, Launch
from ..launch.reclaim import Reclaim
from ..launch.seats import USED_BACKEND, Seat, Seats
from ..launch.sharing import Sharing
from ..launch.variants import best_variant, on_image
from ..releases.environments import Environments
from ..releases.settings import Releases
from ..releases.store import Published, ReleaseStore
from ..streamers.lifecycle import Streamers
from ..streamers.turn import Turn
from ..validation.settings import Validation
from ..validation.store import Runs
from .builds import Builds
from .data_sets import DataSets
from .gpu_memory import GpuMemory
from .renaming import stored_as
from .spare_store import SpareStore

SETTINGS_FILE = "settings.json"
CLEARING_PATIENCE = 5
OPTION_HOOKS = ("pre_spawn_hook", "apply_user_options")


class Classroom(LoggingConfigurable):
    """Holds one of each part: the database, the catalog, the GPU pool, the back end's host."""

    # The parts that have a section in the config.
    PARTS = (
        *(State, Catalog, Classes, Host, GpuPool, Profiling, Reclaim, Turn, Streamers),
        *(Sharing, Validation, Releases, Environments, DataSets, Lending, GpuHours, Exercises),
    )

    # `ach_hub.configure` sets these.
    backend = Unicode("local").tag(config=True)
    service_url = Unicode(help="Where learners' servers reach the service.").tag(config=True)
    public_url = Unicode(help="Where people reach the hub, as far as it knows.").tag(config=True)
    own_logins = Bool(help="Whether people log in with ach-hub's authenticator.").tag(config=True)
    marks_guests = Bool(help="Whether classes make logins only for guests' names.").tag(config=True)
    only_guests = Bool(help="Whether no other name has such a login.").tag(config=True)
    has_hooks = Bool(help="Whether the operator's code may take options of its own.").tag(
        config=True
    )

    against_spares = List(Unicode(), help="The settings that rule spare seats out.").tag(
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
        self.spares = SpareStore(self.state)
        self.classes = ClassStore(self.state)
        self.hand_ins = HandIns(self.state)
        self.marks = MarkStore(self.state)
        self.class_settings = Classes(parent=self)
        self.logins = Logins(self.state)
        self.pool = GpuPool(self.state, parent=self)
        self.host = host_class(self.backend)(self.state, parent=self)
        self.catalog = Catalog(self.state.path / MIRRORS, self.host.runs_images, parent=self)
        self.lending = Lending(self.pool, parent=self)
        self.queue = Queue(self.pool)
        self.watch = GpuWatch(self.pool, self.host.processes, self.log)
        self.gpu_memory = GpuMemory(self.watch, self.host, self.seats, self.log)
        self.reclaim = Reclaim(parent=self)
        self.profiling = Profiling(parent=self)
        self.turn = Turn(self.state, parent=self)
        self.streamers = Streamers(self.host, self.turn, parent=self)
        self.sharing = Sharing(parent=self)
        self.validation = Validation(parent=self)
        self.runs = Runs(self.state)
        self.exercises = Exercises(parent=self)
        self.keys = KeyStore(self.state)
        self.lab_assets = LabAssets(self.state.path, self.log)
        self.remembered = Remembered()
        self.release_settings = Releases(parent=self)
        self.releases = ReleaseStore(self.state)
        self.environments = Environments(parent=self)
        self.builds = Builds(
            self.environments, self.host, self.catalog, self.release_settings.registry, self.log
        )
        self.data_sets = DataSets(self.host, parent=self)
        self.gpu_hours = GpuHours(parent=self)
        self.lease_history = LeaseHistory(self.state)
        self.budgets = Budgets(self.state, self.lease_history, self.gpu_hours)
        self._clearing: SharedWork[None] = SharedWork()

    @property
    def keeps_spares(self) -> bool:
        is_allowed = self.class_settings.max_spares and not self.against_spares
        return bool(is_allowed and self.host.keeps_spares)

    def problems(self) -> list[str]:
        return self.catalog.problems(self.sharing, self.validation, self.release_settings)

    def settings(self) -> dict[str, dict[str, Any]]:
        parts = [self, *(each for each in vars(self).values() if isinstance(each, self.PARTS))]
        return {type(part).__name__: part.trait_values(config=True) for part in parts}

    def publish(self) -> None:
        """Write the settings to the state folder, where the service and commands read them."""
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

    def released(
        self, tutorial: Tutorial, without: Collection[Published] = ()
    ) -> dict[str, Published]:
        """The newest release of each image variant that the config still has. It blocks."""
        own = self.builds.image_of(tutorial)
        in_force = (each for each in self.releases.in_force(tutorial, own) if each not in without)
        declared = self.release_settings.variants_of(tutorial)
        return {each.variant: each for each in in_force if not declared or each.variant in declared}

    def image_for(
        self, tutorial: Tutorial, gpus: int | None, without: Collection[Published] = ()
    ) -> str:
        """The released image that suits `gpus` GPUs, or else the tutorial's own. It blocks."""
        if not (released := self.released(tutorial, without)):
            return self.builds.image_of(tutorial)
        need = tutorial.need(gpus)
        cards = self.pool.occupancy(usage={}).cards if need.count else []
        usable = [card.gpu for card in cards if not card.excluded and need.fits(card.gpu)]
        if self.host.scheduler and need.count:  # Nothing is known of the card that it will assign.
            usable = [Gpu("", "")]
        variant = best_variant(released, usable, self.pool.driver() if usable else None)
        return released[variant].image if variant else self.builds.image_of(tutorial)

    async def needs_build(self, image: Image) -> bool:
        """Whether a class's image may still have to be built. A pinned copy outlasts its build."""
        return bool(build_key(image.name)) and not await in_thread(self.host.pinned_id, image)

    async def fetch_image(self, image: Image, report: Report, retry: bool = False) -> None:
        """Build a class's image if need be, pin it, and make it ready for servers."""
        if await self.needs_build(image):
            await self.builds.ensure(image.name, report, retry)
        await self.host.fetch_image(image, report)

    def as_started(self, tutorials: Iterable[Tutorial]) -> list[Tutorial]:
        """The tutorials, each with the image and needs of a start with no options. It blocks."""
        return [on_image(tutorial, self.image_for(tutorial, None)) for tutorial in tutorials]

    def open_seat(
        self, user: str, server: str, token: str, choice: Choice | None, launch: Launch
    ) -> Seat:
        """Record a new seat, and the learner's choice if it was theirs. It blocks."""
        self.state.record(USED_BACKEND, self.backend)
        if launch.class_name:
            stored = self.classes.note_start(user, launch).stored_as.get(user, user)
        else:
            stored = stored_as(self.state, user)
        if stored != user:
            launch = replace(launch, stored_as=stored)
        if choice:
            self.seats.remember_choice(user, choice.as_options())
        return self.seats.open(user, server, token, launch)

    async def vacate(self, seat: Seat) -> None:
        """End a seat: stop all that runs for it, and only then give its GPUs back.

        If that fails, the seat stays marked as closing, and `sweep` finishes the job.
        """
        await in_thread(self.seats.start_closing, seat)
        await self.host.clear(seat.id)
        await in_thread(self.pool.release, seat.id)
        await in_thread(self.seats.remove, seat)

    async def rebuild(self, image: str, report: Report) -> None:
        """Build an environment anew. A class keeps an image that it has pinned."""
        if not self.host.runs_images and image in await self._images_in_use():
            raise AchError(
                "A class or a server uses it, and this back end can't keep a copy for them. "
                "To get a new build, change one of its files."
            )
        await self.builds.rebuild(image, report)

    async def _images_in_use(self) -> set[str]:
        classes = await in_thread(self.classes.all, deleted_too=True)  # They can be restored.
        parts = (part for each in classes for part in each.on_each())
        used = {image.name for part in parts for image in part.every_image}
        return used | {seat.launch.image for seat in await in_thread(self.seats.all)}

    async def keep_builds(self) -> None:
        """Have classes' environments built, and delete the builds that nothing uses any more."""
        if not await in_thread(self.builds.store.plans):
            return
        classes = [x for each in await in_thread(self.classes.all) for x in each.on_each()]
        latest = (x for each in classes if not each.ended for x in each.images[-1:])
        wanted = {image.name for image in latest if await self.needs_build(image)}
        used = await self._images_in_use()
        await self.catalog.refresh(max_age=math.inf)
        used |= await in_thread(lambda: {*map(self.builds.image_of, self.catalog.tutorials())})
        await self.builds.keep_up(wanted, used)

    async def sweep(self) -> None:
        """Clear up after stops that failed and starts that were cancelled."""
        occupied = await self.host.occupied_seats()  # First: a seat is written before it is used.
        seats = await in_thread(self.seats.all)
        strays = occupied - {seat.id for seat in seats}
        jobs = {id_: partial(self.host.clear, id_) for id_ in strays}
        jobs |= {seat.id: partial(self.vacate, seat) for seat in seats if seat.closing}
        # A job that outlasts the time limit goes on in the background.
        waits = (asyncio.wait_for(self._clearing.join(*x), CLEARING_PATIENCE) for x in jobs.items())
        ends = await asyncio.gather(*waits, return_exceptions=True)
        await in_thread(self.pool.release_seatless)  # A request may outlast its cancelled start.
        await self.streamers.sweep({seat.id for seat in seats})
        for failure in filter(None, ends):
            if not isinstance(failure, asyncio.TimeoutError):
                raise failure


def _as_json(setting: object) -> object:
    return sorted(setting) if isinstance(setting, set) else str(setting)
