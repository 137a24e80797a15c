"""What a streamer is, and what a back end does to run one."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from ..base.errors import AchError
from ..base.nsight import TOOLS
from .seats import Seat

# Each container has an address of its own. NVIDIA's listen here if HTTP_PORT doesn't reach them.
PORT = 8080

Progress = Callable[[str, float | None], None]  # what is going on, and how much of it is done


@dataclass(frozen=True)
class StreamerRequest:
    """What a learner's server asks for. Each request is complete, so the hub stores none."""

    transport: str
    report: str | None = None  # a plain path in the workspace
    version: str = ""  # changes when the report is written anew
    opening: str = ""  # changes when the learner opens it again
    attempt: str = ""  # changes when the learner asks for a restart
    recorded_by: str = ""  # the release of the profiler that wrote the report


@dataclass(frozen=True)
class OwnTurn:
    """The TURN server inside an NVIDIA streamer, published on one of `ports`."""

    host: str
    ports: range
    password: str


@dataclass(frozen=True)
class Plan:
    seat: Seat
    tool: str
    request: StreamerRequest
    own: bool  # it is `desktop.py`, and not one of NVIDIA's
    image: str  # empty on the local back end
    password: str  # only the seat's own server is told it
    memory: int
    turn: OwnTurn | None = None

    @property
    def key(self) -> str:
        """Identify this plan's settings. A running streamer with another key is replaced."""
        request = self.request
        report = () if self.own else (request.report, request.version)
        parts = (self.image, bool(self.turn), request.transport, request.attempt, *report)
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def report_in(self, workspace: str) -> str | None:
        return self.request.report and f"{workspace}/{self.request.report}"

    @property
    def downloading(self) -> str:
        return f"Downloading {TOOLS[self.tool]}. This happens once for everyone."


@dataclass(frozen=True)
class Instance:
    """A streamer that was started."""

    key: str
    started: float  # seconds since the epoch; it also tells one instance from the next
    alive: bool
    host: str
    port: int
    control_port: int
    workspace: str  # as the streamer sees it
    gateway: str = ""  # If the hub can't reach `host`: a URL below which each port is a folder.

    def url(self, port: int) -> str:
        return f"{self.gateway}{port}/" if self.gateway else f"http://{self.host}:{port}/"


class Runner:
    """Runs streamers on a back end. Clearing a seat ends them too."""

    runs_nvidias = True  # Otherwise it runs only our own streamer.

    def lacking(self) -> dict[str, str]:
        """Return the programs that must be installed first, each with how to install it."""
        return {}

    def check(self) -> None:
        if lacking := self.lacking():
            raise AchError(
                "Nsight can't run on this hub yet. Reports open in an Nsight on your own "
                "machine. To open them here, the operator must provide what is listed below.",
                status=501,
                log="\n".join(f"{name}: {how}" for name, how in lacking.items()),
            )

    async def start(self, plan: Plan, progress: Progress) -> None:
        raise NotImplementedError

    async def find(self, seat_id: str, tool: str) -> Instance | None:
        raise NotImplementedError

    async def log_tail(self, seat_id: str, tool: str) -> str:
        raise NotImplementedError

    async def stop(self, seat_id: str, tool: str) -> None:
        """Stop a seat's streamer, if it has one."""
        raise NotImplementedError

    async def all(self) -> set[tuple[str, str]]:
        """Return the seat id and the tool of every streamer."""
        raise NotImplementedError
