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

from ..background import in_thread
from ..catalog.compose import image_name
from ..errors import AchError
from ..nsight import TOOLS, WEBRTC, WEBSOCKET, is_plain
from ..seats import Seat
from ..state import State
from .keeper import Keeper, Status
from .model import Plan, Runner, Wish
from .turn import Turn

OWN_PORT = 8080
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

    def __init__(self, state: State, runner: Runner, turn: Turn, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state, self.runner, self.turn = state, runner, turn
        self.running: set[Key] = set()  # as of the last sweep
        self._keepers: dict[Key, Keeper] = {}
        self._unclaimed: dict[Key, float] = {}  # when one from before a restart was first seen
        self._admitted: set[Key] = set()
        self._changing = asyncio.Lock()

    @property
    def own(self) -> bool:
        """Whether streamers are ours, and not NVIDIA's."""
        return bool(self.image) or not self.runner.runs_images

    def tools(self, seat: Seat) -> list[str]:
        """Ours serve every tutorial, since each may write reports of either kind."""
        with contextlib.suppress(AchError):
            self.runner.check()
            if self.own:
                return list(TOOLS)
        return list(seat.launch.streamers)

    def transports(self) -> list[str]:
        """The best first."""
        if not self.own:
            return [WEBRTC]
        return [WEBRTC, WEBSOCKET] if self.runner.runs_images and self.turn.shared else [WEBSOCKET]

    async def use(self, seat: Seat, tool: str, wish: Wish, patience: float) -> tuple[Plan, Status]:
        """Start the streamer, or keep it running. It answers within `patience` seconds."""
        plan, key = await in_thread(self._plan, seat, tool, wish), (seat.id, tool)
        if key not in self._keepers:
            admit = partial(self._admit, key)
            self._keepers[key] = Keeper(plan, self.runner, admit, self.start_timeout)
        return plan, await self._keepers[key].use(plan, patience)

    async def sweep(self, open_seats: Collection[str]) -> None:
        """Stop those that nobody watches, and any whose start outlasted its seat."""
        now, running = time.monotonic(), await self.runner.all()
        self.running = running
        self._unclaimed = {key: self._unclaimed.get(key, now) for key in running}
        for key in running | self._keepers.keys():
            keeper = self._keepers.get(key)
            used = keeper.used if keeper else self._unclaimed.get(key, now)
            unwanted = now > used + self.idle_timeout or (used < now and key[0] not in open_seats)
            if unwanted and not (keeper and keeper.busy):
                self._keepers.pop(key, None)
                async with self._changing:
                    await self.runner.stop(*key)

    async def _admit(self, key: Key) -> None:
        async with self._changing:
            # Those that wait for an image have a place, though nothing runs for them yet.
            self._admitted = {
                k for k in self._admitted if k in self._keepers and self._keepers[k].busy
            }
            if len((self._admitted | await self.runner.all()) - {key}) >= self.max_running:
                raise AchError(
                    f"The hub runs at most {self.max_running} Nsight windows at once, and all are "
                    "in use. Try again shortly, or ask the operator to raise "
                    "c.Streamers.max_running.",
                    status=503,
                )
            self._admitted.add(key)

    def _plan(self, seat: Seat, tool: str, wish: Wish) -> Plan:
        if tool not in self.tools(seat):
            raise AchError(
                f"{seat.launch.tutorial} doesn't come with {TOOLS[tool]}. Download the report, "
                "and open it on your own machine.",
                status=404,
            )
        self.runner.check()
        if wish.transport not in self.transports():
            raise AchError(f"The transport must be {' or '.join(self.transports())}.", status=400)
        if wish.report is not None and not is_plain(wish.report):
            raise AchError("A report's path must be plain, and in the workspace.", status=400)
        common = partial(Plan, seat, tool, wish, self.own, memory=self.memory)
        password = self._password(seat.id, tool)
        if self.own:
            return common(image=self.image, port=OWN_PORT, password=password)
        named, turn = seat.launch.streamers[tool], self.turn.inside(self._password(password))
        return common(image=named.image, port=named.port, password=password, turn=turn)

    def _password(self, *names: str) -> str:
        """The same after a restart. NVIDIA's streamers take only letters and digits."""
        return hmac.new(self._secret, " ".join(names).encode(), "sha256").hexdigest()[:32]

    @cached_property
    def _secret(self) -> bytes:
        return self.state.remember("streamer secret", secrets.token_hex(32)).encode()
