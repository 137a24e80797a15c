"""Which streamers a seat may have, how many may run, and when they stop."""

import asyncio
import contextlib
import hmac
import secrets
import time
from collections.abc import Collection
from functools import cached_property, partial
from typing import Any

import psutil
from jupyterhub.traitlets import ByteSpecification
from traitlets import Float, Integer, TraitError, Unicode, default, validate
from traitlets.config import LoggingConfigurable

from ..base.background import SharedWork, in_thread
from ..base.errors import AchError
from ..base.nsight import TOOLS, WEBRTC, WEBSOCKET, is_plain
from ..catalog.compose import image_name
from ..catalog.model import Tutorial
from ..launch.host import Host
from ..launch.seats import Seat
from ..launch.streamers import Plan, StreamerRequest
from .supervisor import Status, Supervisor
from .turn import Turn

SEAT_GRACE = 2  # seconds, for a seat that opened since the list was made
Key = tuple[str, str]  # seat id, tool


class Streamers(LoggingConfigurable):
    image = Unicode(
        help="A build of images/streamer, for every tutorial. Empty: the images that each names."
    ).tag(config=True)

    memory = ByteSpecification(4 * 2**30, help="Each streamer's memory limit.").tag(config=True)

    max_running = Integer(
        min=0, help="The most streamers at once. Default: one for each 4 GiB of this machine."
    ).tag(config=True)

    idle_timeout = Float(
        600, min=1, help="Seconds without a viewer after which a streamer is stopped."
    ).tag(config=True)

    start_timeout = Float(
        120, min=1, help="Seconds that a streamer has to come up, once its image is here."
    ).tag(config=True)

    @default("max_running")
    def _max_running_default(self) -> int:
        return max(2, psutil.virtual_memory().total // (4 * 2**30))

    @validate("image")
    def _check_image(self, proposal: Any) -> str:
        try:
            return proposal.value and image_name(proposal.value)
        except AchError as error:
            raise TraitError(f"c.Streamers.image: {error}") from None

    def __init__(self, host: Host, turn: Turn, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._host, self.runner, self.turn = host, host.runner, turn
        self.running: set[Key] = set()  # as of the last sweep
        self._supervisors: dict[Key, Supervisor] = {}
        self._unclaimed: dict[Key, float] = {}  # when one from before a restart was first seen
        self._admitted: set[Key] = set()
        self._admitting = asyncio.Lock()
        self._stopping: SharedWork[None] = SharedWork()

    @property
    def own(self) -> bool:
        """Whether streamers are ours, and not NVIDIA's."""
        return bool(self.image) or not self.runner.runs_nvidias

    @property
    def renewal(self) -> float:
        """Seconds between a server's requests, while someone watches."""
        return min(15, self.idle_timeout / 3)

    def tools(self, seat: Seat) -> list[str]:
        """List the tools that a tutorial can stream. Our own streamers offer both to all."""
        with contextlib.suppress(AchError):
            self.runner.check()
            if self.own:
                return list(TOOLS)
        return list(seat.launch.streamers)

    def images(self, tutorial: Tutorial) -> set[str]:
        if not self._host.runs_images:
            return set()
        if self.own:
            return {self.image} - {""}
        return {each.image for each in tutorial.streamers.values()}

    def transports(self) -> list[str]:
        """List the ways that video can reach a browser, the best first."""
        if not self.own:
            return [WEBRTC]
        return [WEBRTC, WEBSOCKET] if self._host.runs_images and self.turn.shared else [WEBSOCKET]

    async def use(
        self, seat: Seat, tool: str, request: StreamerRequest, patience: float
    ) -> tuple[Plan, Status]:
        """Start the streamer, or keep it running. It answers within `patience` seconds."""
        plan, key = await in_thread(self._plan, seat, tool, request), (seat.id, tool)
        if key not in self._supervisors:
            admit = partial(self._admit, key)
            self._supervisors[key] = Supervisor(plan, self.runner, admit, self.start_timeout)
        return plan, await self._supervisors[key].use(plan, patience)

    async def sweep(self, open_seats: Collection[str]) -> None:
        """Stop the streamers that nobody watches, and any whose start outlasted its seat."""
        now, running = time.monotonic(), await self.runner.all()
        self.running = running
        self._unclaimed = {key: self._unclaimed.get(key, now) for key in running}
        for key in running | self._supervisors.keys():
            unused = self._unused_for(key, now)
            if unused > self.idle_timeout or (unused > SEAT_GRACE and key[0] not in open_seats):
                self._stop(key)

    def _unused_for(self, key: Key, now: float) -> float:
        if supervisor := self._supervisors.get(key):
            return 0 if supervisor.busy else now - supervisor.used
        return now - self._unclaimed.get(key, now)

    def _stop(self, key: Key) -> None:
        """Stop a streamer in the background, so that a slow stop holds up nobody else."""

        async def stop() -> None:
            try:
                await self.runner.stop(*key)
            except AchError as error:
                self.log.warning("%s", error)

        self._supervisors.pop(key, None)
        self._stopping.start(key, stop)

    async def _admit(self, key: Key) -> None:
        if stopping := self._stopping.running.get(key):
            await stopping
        async with self._admitting:
            # Those that wait for an image have a place, though nothing runs for them yet.
            starting = {
                k for k in self._admitted if k in self._supervisors and self._supervisors[k].busy
            }
            others = (starting | await self.runner.all()) - {key, *self._stopping.running}
            if len(others) >= self.max_running:
                self._make_room(others)
            self._admitted = starting | {key}

    def _make_room(self, others: set[Key]) -> None:
        unused = {key: self._unused_for(key, time.monotonic()) for key in others}
        longest = max(unused, key=unused.__getitem__, default=None)
        if longest is None or unused[longest] < 2 * self.renewal:
            raise AchError(
                f"The hub runs at most {self.max_running} Nsight windows at once, and all are in "
                "use. Try again shortly, or ask the operator to raise c.Streamers.max_running.",
                status=503,
            )
        self._stop(longest)

    def _plan(self, seat: Seat, tool: str, request: StreamerRequest) -> Plan:
        self.runner.check()
        if tool not in self.tools(seat):
            raise AchError(
                f"{seat.launch.tutorial} doesn't come with {TOOLS[tool]}. Its reports open in "
                "an Nsight on your own machine.",
                status=404,
            )
        if request.transport not in self.transports():
            raise AchError(f"The transport must be {' or '.join(self.transports())}.", status=400)
        if request.report is not None and not is_plain(request.report):
            raise AchError("A report's path must be plain, and in the workspace.", status=400)
        common = partial(Plan, seat, tool, request, self.own, memory=self.memory)
        password = self._password(seat.id, tool)
        if self.own:
            return common(image=self.image if self._host.runs_images else "", password=password)
        turn = self.turn.inside(self._password(password))
        return common(image=seat.launch.streamers[tool].image, password=password, turn=turn)

    def _password(self, *names: str) -> str:
        """Derive a password that survives a restart. NVIDIA's take only letters and digits."""
        return hmac.new(self._secret, " ".join(names).encode(), "sha256").hexdigest()[:32]

    @cached_property
    def _secret(self) -> bytes:
        return self._host.state.remember("streamer secret", secrets.token_hex(32)).encode()
