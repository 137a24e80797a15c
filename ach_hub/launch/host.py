"""What a back end does for a seat outside the spawner, where the service and commands need it."""

import os
import shutil
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from typing import Any

import psutil
from traitlets import Bool, Integer
from traitlets.config import LoggingConfigurable

from ..base.background import in_thread
from ..base.state import State
from .image import Image
from .streamers import Runner
from .work import ClassWork

Report = Callable[[str], None]


@dataclass(frozen=True)
class Disk:
    """The one that learners share."""

    free: int
    taken: int = 0  # by anyone
    quota: int = 0  # for one server; 0 is none


@dataclass(frozen=True)
class DiskUse:
    """Bytes, measured where servers run."""

    free: int
    by_seat: dict[str, int]
    elsewhere: dict[str, int]  # by seat: its learner's other workspaces and homes


class Host(LoggingConfigurable):
    concurrent_starts = Integer(
        0, min=0, help="How many servers load at once, while the rest wait. 0 is one for each core."
    ).tag(config=True)

    first_kernel_ahead = Bool(
        True,
        help="""Start the first lesson's kernel while Lab loads, in a new workspace. A prepared seat
        has it either way.""",
    ).tag(config=True)

    service_port = Integer(
        0, min=0, max=65535, help="The port on which servers reach our service. 0 is a free one."
    ).tag(config=True)

    runner: Runner
    isolates = True  # It keeps learners from each other, and from the hub.
    runs_images = True  # Otherwise servers run on the hub's own Python.
    is_one_machine = True  # A command can look at its GPUs, and start a second hub on it.
    picks_devices = True  # Otherwise a lease is only for a count, and its UUID names no device.

    def __init__(self, state: State, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state = state

    async def clear(self, seat_id: str) -> None:
        """End all that runs for a seat, or raise. Workspaces and homes stay."""
        raise NotImplementedError

    async def occupied_seats(self) -> set[str]:
        """Seats that something is left of, where a start can outlast its own cancellation."""
        return set()

    async def take_over(self) -> None:
        """End the jobs that an earlier service left."""

    async def tend(self) -> None:
        """Keep up what the back end needs beside seats. The service calls it again and again."""

    async def processes(self, seat_id: str) -> dict[int, str]:
        """The command lines of a seat's server, by the pids that the GPUs' machine has for them."""
        return {}

    async def image_of(self, seat_id: str) -> str | None:
        """The id of the one that its server runs."""
        return None

    async def discard(self, workspace: str, home: str) -> None:
        """Delete them, if they exist."""
        raise NotImplementedError

    async def erase_hub(self) -> None:
        """Delete all that this hub keeps outside its state folder. It has no seat left."""

    async def version(self) -> str:
        """The program that runs servers, for a report."""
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
        """Those that servers can run on, as OCI spells them: amd64, arm64.

        It is empty where servers run no image, or where a scheduler picks a machine that suits.
        """
        return frozenset()

    async def memory(self) -> int | None:
        """Bytes, on the machine where servers run. None where a scheduler knows."""
        return int(psutil.virtual_memory().total)

    async def disk(self) -> Disk | None:
        """None where each has their own."""
        return Disk((await in_thread(shutil.disk_usage, self.state.path)).free)

    async def disk_use(self) -> dict[str, dict[str, int]]:
        """Bytes by class and learner, where the back end can tell. It may be slow."""
        return {}

    # For a back end whose disk has a quota.

    async def disk_use_by_seat(self) -> DiskUse:
        """All that each running seat keeps on disk. It may be slow."""
        raise NotImplementedError

    async def signal_programs(self, seat_id: str, signal: str) -> None:
        """Send INT or KILL to all that a server runs, but not to the server."""
        raise NotImplementedError

    # For classes. A back end that runs no images has nothing to do for them.

    async def fetch_image(self, image: Image, report: Report = lambda step: None) -> None:
        """Pin it, and make it ready for servers."""

    async def spread(self, image: str, with_gpu: bool, report: Report = lambda step: None) -> None:
        """Download it to wherever such a server may run. It is a name, or a pinned id."""

    def pinned_id(self, image: Image) -> str | None:
        """None until it is pinned. It blocks."""
        return ""

    def collect(self, work: ClassWork, bytes_each: int) -> AsyncGenerator[bytes, None]:
        """The learners' work as a zip file, whether or not their servers run."""
        raise NotImplementedError

    async def erase(self, work: ClassWork) -> None:
        """Delete the learners' work, and let go of the class's images."""
        raise NotImplementedError
