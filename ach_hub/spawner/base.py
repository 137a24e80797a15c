"""The way of a start: the operator's hooks, options, launch, seat, lease, workspace, server."""

import asyncio
import contextlib
import math
import posixpath
import shlex
import time
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import Any, ClassVar
from urllib.parse import urlencode

import aiohttp
from jupyterhub.httpclient import fetch
from jupyterhub.spawner import Spawner
from jupyterhub.utils import fmt_ip_url, maybe_future
from traitlets import default

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.metrics import phase
from ..base.names import digest
from ..base.processes import SEAT_VARIABLE
from ..classroom import editions, launches, renaming
from ..classroom.classroom import Classroom
from ..gpu.model import Learner, Lease
from ..launch.model import Launch, one_value
from ..launch.seats import Seat
from .failures import DIED, ENDED, NO_SERVICE, TOO_SLOW, explanation, for_jupyterhub, harmless
from .form import render_form
from .hooks import SHARED_SETTINGS, with_settings
from .pacing import Pace, PlaceInLine
from .progress import Progress
from .stuck_servers import StuckServerMonitor

NOT_BY_ITSELF = "Your server can't start until the operator brings one back, so tell them."
SERVICE_PATIENCE = 60
STOCK_SERVERS = ("jupyterhub-singleuser", "jupyter-labhub", "start-singleuser.sh")


class TutorialSpawner(Spawner):
    """What every back end shares. It comes before a JupyterHub spawner in a back end's bases."""

    _classroom: ClassVar[Classroom | None] = None
    _pace: ClassVar[Pace | None] = None
    _monitor: ClassVar[StuckServerMonitor] = StuckServerMonitor()
    backend: ClassVar[str]

    seat: Seat
    leases: list[Lease]
    _assigned: frozenset[str] = frozenset()  # of SHARED_SETTINGS, since this start began

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._configured = self._assigned
        self.seat_id = ""
        self.steps = Progress()
        self._turn: PlaceInLine | None = None
        self._announcing: asyncio.Task[None] | None = None
        self._was_stopped, self._deadline = False, math.inf
        self._same_again: Mapping[str, Any] = {}  # the options that lead back to this workspace
        self._notice = ""  # for the learner's panel
        self._last_seat_id = ""  # It outlasts `clear_state`, and a change of the user's name.
        self._is_polled = self._is_ending = False
        self._polling = asyncio.Lock()
        with contextlib.suppress(RuntimeError):  # Outside a hub, no loop runs.
            asyncio.get_running_loop()
            self._monitor.watch(self)

    def __setattr__(self, name: str, value: Any) -> None:
        """An observer would miss a hook that assigns the value that a setting has already."""
        super().__setattr__(name, value)
        if name in SHARED_SETTINGS and self.has_trait(name):
            self._assigned |= {name}

    @property
    def learner(self) -> Learner:
        groups = frozenset(group.name for group in self.user.groups)
        return Learner(self.user.name, groups, bool(self.user.admin))

    @property
    def gpus(self) -> list[str]:
        return [lease.uuid for lease in self.leases if lease.uuid]

    @property
    def peak_memory(self) -> int:
        """What the tutorial's largest lesson takes. A limit that nobody has set grows to it."""
        return self.seat.launch.peak_memory if hasattr(self, "seat") else 0

    # What a back end provides.

    async def prepare(self) -> None:
        """Slow work that should not count against `start_timeout`, such as pulling an image."""

    async def start_server(self) -> tuple[str, int]:
        raise NotImplementedError

    async def log_tail(self, seat: Seat) -> str:
        """The end of the server's log."""
        raise NotImplementedError

    def server_command(self, python: Sequence[str], boot: str) -> list[str]:
        """Many configs name JupyterHub's own server, which would come up with no workspace."""
        if self.cmd and posixpath.basename(self.cmd[0]) not in STOCK_SERVERS:
            return list(self.cmd)
        # -s: a learner's own packages can't break their server.
        return [*python, "-s", boot, *(self.cmd or ())[1:]]

    # The steps.

    async def run_pre_spawn_hook(self) -> None:
        async with self._starting():
            await maybe_future(super().run_pre_spawn_hook())
            self.steps.report(2, "Looking for the newest lessons")
            with phase("launch"):
                await self._take_seat()
            with phase("queue"):
                await self._lease_gpus()
            await self._wait_for_service()
            self.steps.report(10, "Preparing the lessons")
            with phase("content"):
                await self._reach("content")
                edition = await editions.for_seat(self.classroom, self.seat)
                await editions.revision(self.classroom, self.seat.launch, edition)
            with phase("image"):
                await self._reach("image")
                await self.prepare()
            with phase("turn"):
                await self._reach("turn")
                await self._wait_for_turn()

    async def start(self) -> tuple[str, int]:
        async with self._starting():
            self.steps.report(80, "Starting your server")
            self._deadline = time.monotonic() + self.start_timeout - 1
            with phase("process"):
                await self._reach("server")
                ip, port = await self.start_server()
            self.steps.report(88, "Updating your workspace and loading JupyterLab")
            with phase("server"):
                await self._wait_until_up(ip, port)
            self._end_turn()
            if self.seat.launch.is_followed:
                self._announce_when_routed()
            return ip, port

    async def poll(self) -> Any:
        if self.ready and not self._announcing:  # The hub may have died just before it could.
            self._announce_when_routed()
        # With no seat on record, the hub died during the start: it must be done again.
        return await super().poll() if self.seat_id else 0

    async def stop(self, now: bool = False) -> None:
        """Let the server shut down in good order. Clearing the seat ends whatever remains."""
        self._was_stopped = True
        try:
            with self._ending():
                await super().stop(now)
        except Exception:
            self.log.exception("%s did not stop by itself", self._log_name)

    async def run_post_stop_hook(self) -> None:
        # JupyterHub comes here after a stop, a failed start and a death alike.
        self._end_turn()
        with self._ending():
            try:
                await self._vacate(explain=True)
            except AchError as error:
                self.log.warning("Will clear up after %s later. %s", self._log_name, error)
            finally:
                await maybe_future(super().run_post_stop_hook())

    async def _take_seat(self) -> None:
        classroom, user = self.classroom, self.user.name
        await self._vacate()  # A crash can leave one.
        self._was_stopped, self._deadline = False, math.inf
        await self._look_for_earlier_name()
        try:
            choice, launch = await launches.decide(classroom, self.learner, self.user_options)
        except AchError:
            self.orm_spawner.user_options = {}  # Or a start with no options would reuse these.
            raise
        launch = with_settings(launch, {name: getattr(self, name) for name in self._assigned})
        self.seat = await in_thread(
            classroom.open_seat, user, self.name, self.api_token, choice, launch
        )
        self.seat_id = self.seat.id
        options = launches.own_options(classroom, self.user_options)
        self._same_again = choice.as_options() if choice else options
        if "mem_limit" not in self._configured | self._assigned:
            # The default depends on the tutorial, and a hook may have read it before there was one.
            self.mem_limit = self.trait_defaults("mem_limit")

    async def _look_for_earlier_name(self) -> None:
        state, user = self.classroom.state, self.user.name
        # SQLite gives a deleted user's id to the next.
        await in_thread(renaming.follow_account, state, f"{self.user.id} {self.user.created}", user)
        similar = await in_thread(renaming.similar_names, state, user)
        self._notice = renaming.SIMILAR_NAME if similar else ""
        for name in similar:
            command = shlex.join(["ach-hub", "rename", name, user, "--state-dir", str(state.path)])
            self.log.warning("%s starts with no work. If they were %s: %s", user, name, command)

    async def _lease_gpus(self) -> None:
        def show(place: int, obstacle: str | None) -> None:
            cause = f"{obstacle} {NOT_BY_ITSELF}" if obstacle else "The GPU pool is full."
            self._show_place(cause, place, is_blocked=bool(obstacle))

        launch = self.seat.launch
        # An authenticator that manages groups would have taken a class's off.
        learner = self.learner.joining(launch.group) if launch.group else self.learner
        self.leases = await self.classroom.queue.lease(self.seat.id, learner, launch.need, show)
        names = ", ".join(lease.name for lease in self.leases)
        self.steps.report(6, f"Reserved for you: {names}" if names else launch.gpu_notice)

    def _show_place(self, cause: str, place: int, is_blocked: bool = False) -> None:
        launch, message = self.seat.launch, f"{cause} You are number {place} in the queue."
        options = {"tutorial": launch.tutorial, "syllabus": launch.syllabus}
        options = {"class": launch.class_name} if launch.class_name else options
        queue = {"place": place, "options": options, "obstacle": cause if is_blocked else None}
        self.steps.report(4, message, queue=queue)

    async def _wait_for_service(self) -> None:
        """A server gets its lessons there. The hub takes requests before it has started it."""
        deadline = time.monotonic() + SERVICE_PATIENCE
        while not await in_thread(self.classroom.state.hub_is_up):
            if time.monotonic() > deadline:
                raise AchError(NO_SERVICE, status=503)
            self.steps.report(8, "Waiting for the hub to finish starting")
            await asyncio.sleep(0.2)

    async def _wait_for_turn(self) -> None:
        def show(place: int) -> None:
            self.steps.report(76, f"Many are starting at once. You are number {place} in line.")

        if TutorialSpawner._pace is None:
            at_once = await self.classroom.host.starts_at_once()
            TutorialSpawner._pace = TutorialSpawner._pace or Pace(at_once)
        self._turn = TutorialSpawner._pace.join()
        await self._turn.wait(show)

    def _end_turn(self) -> None:
        if self._turn:
            self._turn.end()

    async def _wait_until_up(self, ip: str, port: int) -> None:
        """JupyterHub's own wait backs off, and doesn't notice a server that has died."""
        url = f"http://{fmt_ip_url(ip)}:{port}{self.server.base_url}api"
        next_poll = 0.0
        while True:
            if time.monotonic() > next_poll:
                if not ip or await self.poll() is not None:
                    raise AchError(DIED, log=await self.log_tail(self.seat))
                next_poll = time.monotonic() + 0.5
            with contextlib.suppress(OSError, aiohttp.ClientError, asyncio.TimeoutError):
                # A dead container's address doesn't refuse a connection: it says nothing.
                timeout = aiohttp.ClientTimeout(total=10, sock_connect=1)
                (await fetch(url, raise_for_status=False, timeout=timeout)).release()
                return
            await asyncio.sleep(self._turn.pause if self._turn else 0.1)

    async def _vacate(self, explain: bool = False) -> None:
        seats, seat_id = self.classroom.seats, self.seat_id or self._last_seat_id
        for seat in await in_thread(seats.of_server, self.user.name, self.name, seat_id):
            if explain and seat.launch.is_followed and not seat.closing:
                await self._explain_end(seat)
            await self.classroom.vacate(seat)

    # What the monitor needs to know.

    @property
    def is_dropped(self) -> bool:
        if self.user.spawners.get(self.name) is not self:  # It shares its record with a newer one.
            return False
        if self.pending == "stop":
            return not self._is_ending
        return bool(self.ready) and not self._is_polled

    def add_poll_callback(self, *args: Any, **kwargs: Any) -> None:
        self._is_polled = True
        super().add_poll_callback(*args, **kwargs)

    async def poll_and_notify(self) -> Any:
        """A request to start polls too. It must not go on while a dead server is cleared up.

        That would stop the new start halfway, and let a third run beside it on the same seat.
        """
        async with self._polling:
            if (status := await super().poll_and_notify()) is not None:
                self._is_polled = False  # JupyterHub polls no more, even if it failed to clear up.
        return status

    @contextlib.contextmanager
    def _ending(self) -> Iterator[None]:
        self._is_polled, self._is_ending = False, True
        try:
            yield
        finally:
            self._is_ending = False

    # What a class's board shows, or a validation run's report.

    async def _reach(self, phase: str) -> None:
        if self.seat.launch.is_followed:
            await in_thread(self.classroom.seats.reach, self.seat, phase)

    def _announce_when_routed(self) -> None:
        """Nobody can reach a server until JupyterHub has given it a route, after `start`."""

        async def announce(seat_id: str) -> None:
            while self.pending == "spawn":  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            if self.ready:
                await in_thread(self.classroom.seats.mark_ready, seat_id)

        self._announcing = asyncio.create_task(announce(self.seat_id))

    async def _explain_end(self, seat: Seat) -> None:
        if seat.is_up and not self._was_stopped:
            log = ""
            with contextlib.suppress(Exception):  # Whatever killed it may hide its log too.
                log = harmless(await self.log_tail(seat))
            await self._tell(seat.launch, AchError(ENDED, log=log))
        elif not seat.is_up and time.monotonic() > self._deadline:
            await self._tell(seat.launch, TOO_SLOW)

    async def _tell(self, launch: Launch, failure: object) -> None:
        if launch.run:
            await in_thread(self.classroom.runs.fail, launch.run, failure)
        else:
            await self._tell_board(launch.class_name, failure)

    async def _tell_board(self, class_name: str, failure: object) -> None:
        set_members = self.classroom.classes.set_members
        await in_thread(set_members, class_name, [self.user.name], failure=str(failure))

    @contextlib.asynccontextmanager
    async def _starting(self) -> AsyncIterator[None]:
        try:
            with self._shown_to_learner():
                yield
        except asyncio.CancelledError:
            self._end_turn()
            raise
        except Exception as error:
            self._end_turn()
            failure = explanation(error)
            with contextlib.suppress(AchError):
                if name := one_value("class", self.user_options.get("class")):
                    await self._tell_board(name, failure)
                elif run := await launches.run_for(
                    self.classroom, self.user.name, self.user_options
                ):
                    await self._tell(run.order.launch, failure)
            raise

    @contextlib.contextmanager
    def _shown_to_learner(self) -> Iterator[None]:
        token = self.api_token  # Finding a server dead clears it.
        try:
            yield
        except AchError as error:
            raise for_jupyterhub(error, token) from None

    # The rest of JupyterHub's interface.

    @property
    def classroom(self) -> Classroom:
        if TutorialSpawner._classroom is None:
            if "service_url" not in self.config.Classroom:
                raise AchError("End jupyterhub_config.py with `ach_hub.configure(c)`.")
            classroom = Classroom(config=self.config, log=self.log, backend=self.backend)
            classroom.publish()  # With what was set after `configure`, or on the command line.
            TutorialSpawner._classroom = classroom
        return TutorialSpawner._classroom

    @default("start_timeout")
    def _start_timeout_default(self) -> int:
        return 300  # A server that dies is noticed at once, so this only bounds a hang.

    @default("poll_interval")
    def _poll_interval_default(self) -> int:
        return 5  # A dead server holds its GPU until the next poll.

    @default("apply_user_options")
    def _apply_user_options_default(self) -> Any:
        return lambda spawner, options: None  # Taking a seat applies them.

    @default("options_form")
    def _options_form_default(self) -> Any:
        return TutorialSpawner._render_form

    @default("options_from_form")
    def _options_from_form_default(self) -> Any:
        return lambda form: {
            name: values[0] if len(values) == 1 else values
            for name, values in form.items()
            if name != "_xsrf"
        }

    async def _render_form(self) -> str:
        with self._shown_to_learner():
            return await render_form(self.classroom, self.learner, self.hub.base_url)

    async def progress(self) -> AsyncIterator[dict[str, Any]]:
        async for event in self.steps.follow():
            yield event

    def get_env(self) -> dict[str, str]:
        if not self.seat_id:  # A hook asks.
            return dict(super().get_env())
        ours = {
            SEAT_VARIABLE: self.seat_id,
            "ACH_SERVICE_URL": self.classroom.service_url,
            "ACH_TUTORIAL": self.seat.launch.folder,
            "ACH_WORKSPACE_ID": digest(self.classroom.state.hub_name, self.seat.workspace),
            "ACH_OPTIONS": urlencode(
                {
                    f"opt-{name}": text
                    for name, value in self._same_again.items()
                    if (text := one_value(name, value))
                }
            ),
            "ACH_NOTICE": self._notice,
            "ACH_GPUS": ",".join(self.gpus),
            "JUPYTERHUB_ACTIVITY_INTERVAL": str(self.classroom.reclaim.interval),
            "BREV_ENV_ID": "ach-hub",  # Without it, some lessons reinstall their packages.
        }
        return ours | super().get_env()

    def get_state(self) -> dict[str, Any]:
        return super().get_state() | ({"seat": self.seat_id} if self.seat_id else {})

    def load_state(self, state: dict[str, Any]) -> None:
        super().load_state(state)
        self.seat_id = state.get("seat", "")

    def clear_state(self) -> None:
        super().clear_state()
        self._last_seat_id = self.seat_id or self._last_seat_id
        self.seat_id, self._assigned = "", frozenset()
        self.steps = Progress()
