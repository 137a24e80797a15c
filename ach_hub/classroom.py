"""The parts of a hub, put together the same way in the hub, the service and commands."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from traitlets import CaselessStrEnum, Unicode
from traitlets.config import Config, LoggingConfigurable
from traitlets.utils.importstring import import_item

from .background import in_thread
from .catalog.catalog import Catalog
from .content.revisions import Revision, revision_of
from .errors import AchError
from .files import write_whole
from .gpu.model import Learner
from .gpu.pool import GpuPool
from .gpu.profiling import Profiling
from .gpu.queue import Queue
from .gpu.watch import GpuWatch
from .host import Host
from .launch import Choice, Launch, choose, plan
from .reclaim import Reclaim
from .seats import USED_BACKEND, Seat, Seats
from .state import State
from .streamers.lifecycle import Streamers
from .streamers.turn import Turn

HOSTS = {"docker": "ach_hub.docker.host.DockerHost", "local": "ach_hub.host.LocalHost"}
SETTINGS_FILE = "settings.json"


class Classroom(LoggingConfigurable):
    PARTS = (State, Catalog, Host, GpuPool, Profiling, Reclaim, Turn, Streamers)  # with settings

    # `ach_hub.configure` sets these two.
    backend = CaselessStrEnum(list(HOSTS), default_value="local").tag(config=True)
    service_url = Unicode(help="Where learners' servers reach the service.").tag(config=True)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state = State(parent=self)
        self.seats = Seats(self.state)
        self.catalog = Catalog(self.state.path / "mirrors", parent=self)
        self.pool = GpuPool(self.state, parent=self)
        self.host: Host = import_item(HOSTS[self.backend])(self.state, parent=self)
        self.queue = Queue(self.pool)
        self.watch = GpuWatch(self.pool, self.host, self.log)
        self.reclaim = Reclaim(parent=self)
        self.profiling = Profiling(parent=self)
        self.turn = Turn(self.state, parent=self)
        self.streamers = Streamers(self.state, self.host.runner, self.turn, parent=self)

    def settings(self) -> dict[str, dict[str, Any]]:
        parts = [self, *(each for each in vars(self).values() if isinstance(each, self.PARTS))]
        return {type(part).__name__: part.trait_values(config=True) for part in parts}

    def publish(self) -> None:
        """Leave the settings where the service and commands find them."""
        text = json.dumps(self.settings(), indent=1, default=str)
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

    async def decide(self, learner: Learner, options: Mapping[str, Any]) -> tuple[Choice, Launch]:
        await self.catalog.refresh()
        last = await in_thread(self.seats.last_choice, learner.name)
        choice = choose(options, self.catalog.tutorials(), last)
        # A start that wants no GPU must work even when the driver doesn't.
        cards = (await in_thread(self.pool.standings)).cards if choice.need.count else []
        stale = self.catalog.by_name[choice.tutorial.repository].is_stale
        launch = plan(choice, bool(cards), stale)
        if reason := self.pool.refusal(cards, launch.need, learner):
            raise AchError(f"This start {reason}. Ask for less, or for no GPU.", status=400)
        return choice, launch

    def open_seat(self, user: str, server: str, token: str, choice: Choice, launch: Launch) -> Seat:
        """It blocks."""
        self.state.record(USED_BACKEND, self.backend)
        self.seats.remember_choice(user, choice.as_options())
        return self.seats.open(user, server, token, launch)

    async def revision(self, launch: Launch, commit: str) -> Revision:
        mirror = self.catalog.by_name[launch.repository].mirror
        return await in_thread(revision_of, mirror, commit, launch.folder)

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
        for seat_id in occupied - {seat.id for seat in seats}:
            await self.host.clear(seat_id)
        for seat in seats:
            if seat.closing:
                await self.vacate(seat)
        await in_thread(self.pool.release_seatless)  # A request may outlast its cancelled start.
        await self.streamers.sweep({seat.id for seat in seats})
