"""What a back end does for a seat outside the spawner, where the service and commands need it."""

import os
import shutil
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import psutil
from traitlets import Bool, Integer
from traitlets.config import LoggingConfigurable

from ..base.background import in_thread
from ..base.state import State
from ..content.data_store import DataStore
from ..workspace.collection import HOME
from .build import BuildJob
from .image import Image
from .jobs import JobScheduler
from .model import Launch
from .streamers import Runner
from .work import ClassWork

Report = Callable[[str], None]


@dataclass(frozen=True)
class Disk:
    """The size in bytes of the disk that learners share."""

    free: int
    taken: int = 0  # by anyone
    quota: int = 0  # for one server; 0 is none


@dataclass(frozen=True)
class DiskUse:
    """What running seats keep on disk, in bytes, measured where servers run."""

    free: int
    by_seat: dict[str, int]
    elsewhere: dict[str, int]  # by seat: its learner's other workspaces and homes


class Host(LoggingConfigurable):
    """A back end's operations on seats, storage and images. A subclass holds its settings."""

    concurrent_starts = Integer(
        0, min=0, help="How many servers load at once, while the rest wait. 0 is one for each core."
    ).tag(config=True)

    first_kernel_ahead = Bool(
        True,
        help="""Start the first lesson's kernel while Lab loads, in a new workspace. A prepared
        server has it either way.""",
    ).tag(config=True)

    service_port = Integer(
        0, min=0, max=65535, help="The port on which servers reach our service. 0 is a free one."
    ).tag(config=True)

    runner: Runner
    scheduler: JobScheduler | None = None
    isolates = True  # It keeps learners from each other, and from the hub.
    runs_images = True  # Otherwise servers run on the hub's own Python.
    builds = False  # It can build a repository's environment.
    keeps_spares = False  # A server that it has started can be given to a learner afterwards.
    keeps_placeholders = False  # Its scheduler can keep room for servers that are expected.
    is_one_machine = True  # A command can look at its GPUs, and start a second hub on it.
    picks_devices = True  # Otherwise a lease is only for a count, and its UUID names no device.

    def __init__(self, state: State, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state = state

    async def clear(self, seat_id: str) -> None:
        """End all that runs for a seat, or raise `AchError`. Workspaces and homes stay."""
        raise NotImplementedError

    async def occupied_seats(self) -> set[str]:
        """Return the seats that have something left, even from a start that was cancelled."""
        return set()

    async def take_over(self) -> None:
        """End the jobs that an earlier run of the service left. It calls this as it starts."""

    async def maintain(self) -> None:
        """Do the back end's periodic upkeep. The service calls this at intervals."""

    async def processes(self, seat_id: str) -> dict[int, str]:
        """Return the command lines of a seat's server, by their pids on the GPUs' machine."""
        return {}

    async def end_process(self, seat_id: str, pid: int) -> None:
        """Kill one of the seat's `processes`, if that pid is still the seat's."""
        raise NotImplementedError

    async def cgroup_of(self, seat_id: str) -> str | None:
        """Return the full path of a cgroup that holds a seat's server and nothing else."""
        return None

    async def image_of(self, seat_id: str) -> str | None:
        """Return the id of the image that a seat's server runs."""
        return None

    async def discard(self, workspace: str, home: str) -> None:
        """Delete the workspace and the home of these names, if they exist."""
        raise NotImplementedError

    async def has_any(self, work: ClassWork) -> bool:
        """Whether any of those workspaces and homes exists. It is asked only if `keeps_spares`."""
        raise NotImplementedError

    async def keep_placeholders(self, launches: Sequence[Launch]) -> None:
        """Keep room for these servers alone. There are none unless `keeps_placeholders`."""

    async def erase_hub(self) -> None:
        """Delete all that this hub keeps outside its state folder. No seat may be left."""

    async def version(self) -> str:
        """Name the program that runs servers, and its version, for a report."""
        return "none"

    @property
    def grants_sys_admin(self) -> bool:
        """Whether servers have CAP_SYS_ADMIN, which some drivers ask of a profiler."""
        return False

    async def starts_at_once(self) -> int:
        return self.concurrent_starts or await self.cores()

    async def cores(self) -> int:
        return len(os.sched_getaffinity(0))

    async def architectures(self) -> frozenset[str]:
        """Return the CPU architectures that servers can run on, like amd64 or arm64.

        It is empty where servers run no image, or where a scheduler picks a machine that suits.
        """
        return frozenset()

    async def memory(self) -> int | None:
        """Return the bytes of memory where servers run, or None if a scheduler decides."""
        return int(psutil.virtual_memory().total)

    async def disk(self) -> Disk | None:
        """Measure the disk that learners share, or return None if each has their own."""
        return Disk((await in_thread(shutil.disk_usage, self.state.path)).free)

    async def disk_use(self, owners: Mapping[str, str] = {}) -> dict[str, dict[str, int]]:
        """Return the bytes used by class and learner, if the back end can tell. It may be slow.

        `owners` has the learners who have taken spare seats, by the spares' own names.
        """
        return {}

    # For a back end whose disk has a quota.

    async def disk_use_by_seat(self, owners: Mapping[str, str] = {}) -> DiskUse:
        """Measure all that each running seat keeps on disk. It may be slow."""
        raise NotImplementedError

    async def signal_programs(self, seat_id: str, signal: str) -> None:
        """Send INT or KILL to all that a server runs, but not to the server."""
        raise NotImplementedError

    # For a back end that `builds`.

    async def build(self, job: BuildJob) -> None:
        """Build an environment, or raise `AchError`. Cancelling it ends all that it runs."""
        raise NotImplementedError

    async def end_build(self, job: BuildJob) -> None:
        """End what is still running of an earlier try, whose process was killed."""

    async def has_build(self, name: str) -> bool:
        """Whether the result of a finished build is still there."""
        return False

    async def remove_build(self, name: str) -> None:
        """Delete what a build has left outside the state folder."""

    # For data sets. A back end whose servers read the hub's own copies has nothing to do.

    async def place_data(self, store: DataStore, key: str) -> None:
        """Put a copy where servers find it, as `$ACH_DATA/KEY/data`, unless it is there."""

    async def remove_data(self, key: str) -> None:
        """Delete what `place_data` has made."""

    # For classes. A back end that runs no images has nothing to do for them.

    async def fetch_image(self, image: Image, report: Report = lambda step: None) -> None:
        """Pin a class's image, and make it ready for servers."""

    async def spread(self, image: str, with_gpu: bool, report: Report = lambda step: None) -> None:
        """Download an image, by name or pinned id, to wherever such a server may run."""

    def pinned_id(self, image: Image) -> str | None:
        """Return the id that an image is pinned to, or None if it isn't yet. This blocks."""
        return ""

    def collect(self, work: ClassWork, bytes_each: int) -> AsyncGenerator[bytes, None]:
        """Yield the learners' work as a zip file, whether or not their servers run."""
        raise NotImplementedError

    async def erase(self, work: ClassWork) -> None:
        """Delete the learners' work. A back end that holds the class's images lets go of them."""
        for names in work.storage.values():
            for workspace in {*names.values()} - {names[HOME]}:
                await self.discard(workspace, names[HOME])
