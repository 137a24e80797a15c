"""The start that all back ends share: options, launch, GPU lease, workspace, server."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any, ClassVar

from jupyterhub.spawner import Spawner
from jupyterhub.utils import fmt_ip_url, maybe_future
from traitlets import default

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.metrics import phase
from ..classroom import editions, launches
from ..classroom.classroom import Classroom
from ..gpu.model import Learner, Lease
from ..launch.lab_assets import Copy
from ..launch.seats import Seat
from ..server.spare import KEY
from .budgets import check_budgets
from .earlier_names import follow_earlier_name
from .environment import lab_assets_url, lab_variables, seat_variables
from .failures import DIED, ENDED, TOO_SLOW, explanation, for_jupyterhub, harmless
from .form import options_in, render_form
from .hooks import SHARED_SETTINGS, with_settings
from .pacing import Pace, PlaceInLine
from .progress import Progress
from .readiness import answers, wait_for_service
from .reporting import report_failed_start, report_failure
from .spares import has_handed_over, key_of, take_over_server, take_spare
from .stuck_servers import Monitored

NOT_BY_ITSELF = "Your server can't start until that changes, so tell the operator."


class TutorialSpawner(Monitored, Spawner):
    """The base of every back end's spawner. It comes before a JupyterHub spawner in the bases."""

    backend: ClassVar[str]  # the name of the back end's entry point
    _classroom: ClassVar[Classroom | None] = None
    # Those who take spares have a line of their own, because their turns are short.
    _paces: ClassVar[dict[bool, Pace]] = {}

    seat: Seat
    leases: list[Lease]
    _assigned: frozenset[str] = frozenset()  # of SHARED_SETTINGS, since this start began

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.seat_id = ""
        self.steps = Progress()
        self.deadline = math.inf  # when JupyterHub will give up on this start
        self._configured = self._assigned
        self._place_in_line: PlaceInLine | None = None
        self._announcing: asyncio.Task[None] | None = None
        self._was_stopped = False
        self._has_spare = False  # This start has taken one.
        self._lab_assets: Copy | None = None
        self._same_again: Mapping[str, Any] = {}  # the options that lead back to this workspace
        self._notice = ""  # for the learner's panel
        self._last_seat_id = ""  # It outlasts `clear_state`, and a change of the user's name.

    # The way of a start. JupyterHub calls these two in order.

    async def run_pre_spawn_hook(self) -> None:
        """Take the steps that may wait for long. `start_timeout` doesn't count here."""
        async with self._starting():
            await maybe_future(super().run_pre_spawn_hook())  # The operator's hook may set options.
            await self._take_seat()
            await self._wait_for_build()
            await self._wait_for_data()
            await check_budgets(self.classroom, self.seat, self._same_again, self.hub.base_url)
            if not await self._take_spare():
                await self._lease_gpus()
            await self._prepare_lessons()
            await self._prepare_image()
            await self._wait_for_turn()

    async def start(self) -> tuple[str, int]:
        """Run the server, which brings its own workspace up to date as it loads."""
        async with self._starting():
            ip, port = await self._run_server()
            await self._wait_until_up(ip, port)
            self._end_turn()
            if self.seat.launch.is_followed:
                self._announce_when_routed()
            return ip, port

    # What a back end provides.

    is_paced: ClassVar[bool] = True  # Servers share one machine's cores, so few load at a time.

    async def prepare(self) -> None:
        """Do slow work that should not count against `start_timeout`, such as pulling an image."""

    async def find_lab_assets(self) -> Copy | None:
        """Return the hub's copy of the prepared image's assets, if the back end can make one."""
        return None

    async def start_server(self) -> tuple[str, int]:
        """Start the server, and return its address without waiting for it to answer."""
        raise NotImplementedError

    async def log_tail(self, seat: Seat) -> str:
        """Return the end of the server's log."""
        raise NotImplementedError

    # What a back end can use.

    @property
    def classroom(self) -> Classroom:
        if TutorialSpawner._classroom is None:
            if "service_url" not in self.config.Classroom:
                raise AchError("End jupyterhub_config.py with `ach_hub.configure(c)`.")
            classroom = Classroom(config=self.config, log=self.log, backend=self.backend)
            classroom.publish()  # With what was set after `configure`, or on the command line.
            TutorialSpawner._classroom = classroom
        return TutorialSpawner._classroom

    @property
    def gpus(self) -> list[str]:
        """The UUIDs of the leased GPUs."""
        return [lease.uuid for lease in self.leases if lease.uuid]

    @property
    def peak_memory(self) -> int:
        """What the tutorial's largest lesson takes. A limit that nobody has set grows to it."""
        return self.seat.launch.peak_memory if hasattr(self, "seat") else 0

    @property
    def log_name(self) -> str:
        return f"{self.user.name}:{self.name}" if self.name else str(self.user.name)

    async def record_phase(self, name: str) -> None:
        """Note how far the start is, for a class's board or a validation run."""
        if self.seat.launch.is_followed:
            await in_thread(self.classroom.seats.reach, self.seat, name)

    def show_place(
        self, cause: str, place: int | None, is_blocked: bool = False, due: str = ""
    ) -> None:
        """Tell the learner why they wait and, if the hub knows it, their place in the queue."""
        launch = self.seat.launch
        message = f"{cause} You are number {place} in the queue." if place else cause
        options = {"tutorial": launch.tutorial, "syllabus": launch.syllabus}
        options = {"class": launch.class_name} if launch.class_name else options
        queue = {"place": place, "options": options, "obstacle": cause if is_blocked else None}
        queue |= {"due": due} if due else {}
        self.steps.report(4, message, queue=queue | ({} if launch.gpus else {"no_gpu": True}))

    # The steps.

    async def _take_seat(self) -> None:
        """Decide the launch from the learner's options, and record a seat for it."""
        classroom = self.classroom
        self.steps.report(2, "Looking for the newest lessons")
        with phase("launch"):
            await self._vacate()  # A crash can leave a seat.
            self._was_stopped, self._has_spare, self.deadline = False, False, math.inf
            self._notice = await follow_earlier_name(classroom, self.user, self.log)
            try:
                choice, launch = await launches.decide(classroom, self.learner, self.user_options)
            except AchError:
                self.orm_spawner.user_options = {}  # Or a start with no options would reuse these.
                raise
            launch = with_settings(launch, {name: getattr(self, name) for name in self._assigned})
            self.seat = await in_thread(
                classroom.open_seat, self.user.name, self.name, self.api_token, choice, launch
            )
        self.seat_id = self.seat.id
        options = launches.own_options(classroom, self.user_options)
        if launch.class_name:  # Without it, they would lead to the one that was started last.
            options = {**options, "tutorial": f"{launch.repository}/{launch.folder}"}
        self._same_again = choice.as_options() if choice else options
        if "mem_limit" not in self._configured | self._assigned:
            # The default depends on the tutorial, and a hook may have read it before there was one.
            self.mem_limit = self.trait_defaults("mem_limit")

    async def _wait_for_build(self) -> None:
        """A build may take many minutes, so it comes before a GPU is leased."""
        builds, launch = self.classroom.builds, self.seat.launch
        if not launch.pinned or await self.classroom.needs_build(launch.pinned):
            retry = await builds.may_retry(launch.image)
            await builds.ensure(launch.image, lambda line: self.steps.report(3, line), retry)

    async def _wait_for_data(self) -> None:
        """The server starts without data that can't be had, and its panel says why."""
        await self.classroom.data_sets.ensure(self.seat.launch, lambda x: self.steps.report(3, x))

    async def _take_spare(self) -> bool:
        """Take a seat that has its GPUs, its lessons and its server already, if there is one."""
        if not (seat := await take_spare(self.classroom, self.seat, self._holder)):
            return False
        self.seat, self.seat_id, self._has_spare = seat, seat.id, True
        self.leases = await in_thread(self.classroom.pool.held_by, seat.id)
        return True

    async def _lease_gpus(self) -> None:
        def show(place: int, obstacle: str | None) -> None:
            cause = f"{obstacle} {NOT_BY_ITSELF}" if obstacle else "The GPU pool is full."
            self.show_place(cause, place, is_blocked=bool(obstacle))

        def show_loan(place: int, due: str) -> None:
            self.show_place(due, place, due=due)

        launch = self.seat.launch
        if self.classroom.host.scheduler:  # It assigns them, once the back end has submitted a job.
            self.leases = []
            return
        with phase("queue"):
            self.leases = await self.classroom.queue.lease(
                self.seat.id, self._holder, launch.need, show, show_loan
            )
        names = ", ".join(lease.name for lease in self.leases)
        self.steps.report(6, f"Reserved for you: {names}" if names else launch.gpu_notice)

    async def _prepare_lessons(self) -> None:
        """Have the revision ready that the server will ask the service for."""
        await wait_for_service(self.classroom.state, self.steps)
        self.steps.report(10, "Preparing the lessons")
        with phase("content"):
            await self.record_phase("content")
            launch, edition = self.seat.launch, await editions.for_seat(self.classroom, self.seat)
            overlay = await editions.for_run(self.classroom, launch) if launch.run else edition
            await editions.revision(self.classroom, launch, overlay)

    async def _prepare_image(self) -> None:
        with phase("image"):
            await self.record_phase("image")
            await self.prepare()
            # With a domain for each user, a copy would be foreign to Lab, and run no web worker.
            self._lab_assets = None if self.hub.public_host else await self.find_lab_assets()
            if copy := self._lab_assets:
                self.classroom.lab_assets.last_used[self.seat.launch.image] = copy["name"]

    async def _wait_for_turn(self) -> None:
        def show(place: int) -> None:
            self.steps.report(76, f"Many are starting at once. You are number {place} in line.")

        with phase("turn"):
            await self.record_phase("turn")
            if not self.is_paced:
                return
            if self._has_spare not in self._paces:
                at_once = await self.classroom.host.starts_at_once()
                self._paces.setdefault(self._has_spare, Pace(at_once))
            self._place_in_line = self._paces[self._has_spare].join()
            await self._place_in_line.wait(show)

    async def _run_server(self) -> tuple[str, int]:
        self.steps.report(80, "Starting your server")
        self.deadline = time.monotonic() + self.start_timeout - 1
        with phase("process"):
            await self.record_phase("server")
            if self._has_spare:
                if address := await take_over_server(self.classroom, self.seat, self):
                    return address
                self.log.warning("The spare that %s took has failed. Starting anew.", self.log_name)
                await self.classroom.host.clear(self.seat_id)
            return await self.start_server()

    async def _wait_until_up(self, ip: str, port: int) -> None:
        """JupyterHub's own wait backs off, and doesn't notice a server that has died."""
        self.steps.report(88, "Updating your workspace and loading JupyterLab")
        url, next_poll = f"http://{fmt_ip_url(ip)}:{port}{self.server.base_url}api", 0.0
        with phase("server"):
            while True:
                if time.monotonic() > next_poll:
                    if not ip or await self.poll() is not None:
                        raise AchError(DIED, log=await self.log_tail(self.seat))
                    next_poll = time.monotonic() + 0.5
                if await answers(url):
                    return
                await asyncio.sleep(self._place_in_line.pause if self._place_in_line else 0.1)

    def _end_turn(self) -> None:
        if self._place_in_line:
            self._place_in_line.end()

    def _announce_when_routed(self) -> None:
        """Mark the seat ready once JupyterHub has given it a route, which is after `start`."""

        async def announce(seat_id: str) -> None:
            while self.pending == "spawn":  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            if self.ready:
                await in_thread(self.classroom.seats.mark_ready, seat_id)

        self._announcing = asyncio.create_task(announce(self.seat_id))

    @contextlib.asynccontextmanager
    async def _starting(self) -> AsyncIterator[None]:
        """If a step fails, give up the turn, and tell the learner and whoever follows the start."""
        try:
            with self._shown_to_learner():
                yield
        except BaseException as error:
            self._end_turn()
            if isinstance(error, Exception):  # It was not cancelled.
                with contextlib.suppress(AchError):
                    await report_failed_start(
                        self.classroom, self.user.name, self.user_options, explanation(error)
                    )
            raise

    @contextlib.contextmanager
    def _shown_to_learner(self) -> Iterator[None]:
        token = self.api_token  # Finding a server dead clears it.
        try:
            yield
        except AchError as error:
            raise for_jupyterhub(error, token) from None

    @property
    def learner(self) -> Learner:
        groups = frozenset(group.name for group in self.user.groups)
        return Learner(self.user.name, groups, bool(self.user.admin))

    @property
    def _holder(self) -> Learner:
        """An authenticator that manages groups would have taken a class's group off."""
        group = self.seat.launch.group
        return self.learner.joining(group) if group else self.learner

    # The end of a server.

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
                if not await has_handed_over(self.classroom, self.user.name):
                    await super().stop(now)
        except Exception:
            self.log.exception("%s did not stop by itself", self.log_name)

    async def run_post_stop_hook(self) -> None:
        """Clear the seat. JupyterHub comes here after a stop, a failed start and a death alike."""
        self._end_turn()
        with self._ending():
            try:
                await self._vacate(explain=True)
            except AchError as error:
                self.log.warning("Will clear up after %s later. %s", self.log_name, error)
            finally:
                await maybe_future(super().run_post_stop_hook())

    async def _vacate(self, explain: bool = False) -> None:
        if await has_handed_over(self.classroom, self.user.name):
            return
        seats, seat_id = self.classroom.seats, self.seat_id or self._last_seat_id
        for seat in await in_thread(seats.of_server, self.user.name, self.name, seat_id):
            if explain and seat.launch.is_followed and not seat.closing:
                await self._explain_end(seat)
            await self.classroom.vacate(seat)

    async def _explain_end(self, seat: Seat) -> None:
        if seat.is_up and not self._was_stopped:
            log = ""
            with contextlib.suppress(Exception):  # Whatever killed it may hide its log too.
                log = harmless(await self.log_tail(seat))
            failure = AchError(ENDED, log=log)
            await report_failure(self.classroom, self.user.name, seat.launch, failure)
        elif not seat.is_up and time.monotonic() > self.deadline:
            await report_failure(self.classroom, self.user.name, seat.launch, TOO_SLOW)

    # The rest of JupyterHub's interface.

    def __setattr__(self, name: str, value: Any) -> None:
        """Note what a hook assigns. An observer would miss a value that equals the old one."""
        super().__setattr__(name, value)
        if name in SHARED_SETTINGS and self.has_trait(name):
            self._assigned |= {name}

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
        return options_in

    async def _render_form(self) -> str:
        with self._shown_to_learner():
            return await render_form(self.classroom, self.learner, self.hub.base_url)

    async def progress(self) -> AsyncIterator[dict[str, Any]]:
        async for event in self.steps.follow():
            image = self.seat.launch.image if self.seat_id and hasattr(self, "seat") else ""
            name = self.classroom.lab_assets.last_used.get(image)
            yield event | ({"lab_assets": lab_assets_url(self.classroom, name)} if name else {})

    def get_env(self) -> dict[str, str]:
        if not self.seat_id:  # A hook asks.
            return dict(super().get_env())
        ours = seat_variables(self.classroom, self.seat, self.gpus, self._same_again, self._notice)
        ours |= lab_variables(self.classroom, self._lab_assets)
        key = {KEY: key_of(self.seat)} if self.seat.launch.spare_for else {}
        return ours | super().get_env() | key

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
