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
from .gpu.inventory import read_inventory
from .gpu.placement import Lease
from .gpu.pool import GpuPool
from .gpu.profiling import Profiling
from .host import Host
from .launch import Choice, Launch, choose, plan
from .seats import USED_BACKEND, Seat, Seats
from .state import State
from .streamers.lifecycle import Streamers
from .streamers.turn import Turn

HOSTS = {"docker": "ach_hub.docker.host.DockerHost", "local": "ach_hub.host.LocalHost"}
SETTINGS_FILE = "settings.json"


class Classroom(LoggingConfigurable):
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
        self.profiling = Profiling(parent=self)
        self.turn = Turn(self.state, parent=self)
        self.streamers = Streamers(self.state, self.host.runner, self.turn, parent=self)

    def publish(self) -> None:
        """Leave the settings where the service and commands find them."""
        parts = (
            self,
            self.catalog,
            self.pool,
            self.host,
            self.profiling,
            self.turn,
            self.streamers,
        )
        settings = {type(part).__name__: part.trait_values(config=True) for part in parts}
        write_whole(self.state.path / SETTINGS_FILE, json.dumps(settings, indent=1, default=str))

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

    async def decide(self, user: str, options: Mapping[str, Any]) -> tuple[Choice, Launch]:
        await self.catalog.refresh()
        last = await in_thread(self.seats.last_choice, user)
        choice = choose(options, self.catalog.tutorials(), last)
        # A start that wants no GPU must work even when the driver doesn't.
        wanted = choice.tutorial.gpus if choice.gpus is None else choice.gpus
        gpus = await in_thread(read_inventory) if wanted else []
        stale = self.catalog.by_name[choice.tutorial.repository].is_stale
        return choice, plan(choice, len(gpus), stale)

    def open_seat(self, user: str, server: str, token: str, choice: Choice, launch: Launch) -> Seat:
        """It blocks."""
        self.state.record(USED_BACKEND, self.backend)
        self.seats.remember_choice(user, choice.as_options())
        return self.seats.open(user, server, token, launch)

    def lease(self, seat: Seat) -> list[Lease]:
        """It blocks, and may outlast a start that is cancelled: NVML can take seconds."""
        leases = self.pool.lease(seat.id, seat.user, seat.launch.gpus, seat.launch.exclusive)
        if not self.seats.is_open(seat):
            self.pool.release(seat.id)
            raise AchError("The start was cancelled.", status=409)
        return leases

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
        await self.streamers.sweep({seat.id for seat in seats})
