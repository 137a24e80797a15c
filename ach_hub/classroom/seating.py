"""Starts and stops a class's seats, and prepares it. The work goes on behind the request."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Hashable, Iterable
from dataclasses import replace
from functools import partial

from ..base import clock
from ..base.background import in_thread
from ..base.errors import AchError
from ..classes import fit
from ..classes.edition import Edition
from ..classes.model import Class, Member, Preparation, Stage
from ..gpu.model import Card, Gpu, Need
from ..launch.image import Image
from ..launch.jobs import JobScheduler
from ..launch.seats import Seat
from . import background_runs, editions, hub_api, stops
from .budget_fit import check_budgets
from .classroom import Classroom

STOPS_AT_ONCE = 20
RETRY_SECONDS = 60

Say = Callable[[str], Awaitable[None]]  # tells the board which step a preparation is at


async def check_fit(
    classroom: Classroom, class_: Class, size: int | None = None, at: float | None = None
) -> list[fit.Check]:
    """Check whether the hub has room for the class's learners, or for `size`, in each tutorial.

    Budgets are taken as they will be `at` that time, when a new week may have renewed them.
    """
    found = [(each, await _check_tutorial(classroom, each, size, at)) for each in class_.on_each()]
    common = [check for check in found[0][1] if all(check in checks for _, checks in found)]
    return common + [
        replace(check, message=f"In {each.tutorial_title or each.folder}: {check.message}")
        for each, checks in found
        for check in checks
        if check not in common
    ]


async def _check_tutorial(
    classroom: Classroom, class_: Class, size: int | None = None, at: float | None = None
) -> list[fit.Check]:
    tutorial = (await editions.of_class(classroom, class_)).tutorial
    seats = await in_thread(classroom.seats.all)
    yielding = await in_thread(background_runs.seats_among, classroom, seats)
    seats = [seat for seat in seats if seat.id not in yielding]
    present = [seat.user for seat in seats if seat.launch.class_name == class_.name]
    members = [each.name for each in await in_thread(classroom.classes.members, class_.name)]
    seated, size = len(present), len(members) if size is None else size
    waiting, need = max(0, size - seated), tutorial.need(class_.gpus, class_.exclusive)
    occupancy = await in_thread(classroom.pool.occupancy, None if need.count else [])
    occupancy = background_runs.without(occupancy, yielding)
    each = classroom.class_settings.memory_per_learner * 2**30
    each = int(min(each, tutorial.limits.memory or math.inf))
    gpus = (occupancy, classroom.pool.policy, need, class_.group, seated, waiting)
    memory = await classroom.host.memory()
    if scheduler := classroom.host.scheduler:
        of_gpus, cards = await _check_partition(scheduler, class_, need, size, waiting)
    else:
        of_gpus = await in_thread(fit.check_gpus, *gpus, class_.gpus is not None)
        cards = occupancy.cards
    checks = [of_gpus, fit.check_memory(memory, each, len(seats), waiting)]
    if tutorial.peak_memory or tutorial.peak_disk:
        disk = await classroom.host.disk()
        checks.append(fit.check_peak(tutorial, memory, disk.free if disk else None, size, waiting))
    who = (class_.name, sorted({*members} - {*present}), size)
    when = at or time.time()
    return checks + await in_thread(check_budgets, classroom.budgets, *who, cards, need, when)


async def _check_partition(
    scheduler: JobScheduler, class_: Class, need: Need, size: int, waiting: int
) -> tuple[fit.Check, list[Card]]:
    """Check a class whose servers are jobs. Also return a card like those that they will get."""
    try:
        await scheduler.check(job := await scheduler.complete(class_.job))
        offer = await scheduler.offer(job)
    except AchError as error:
        return fit.Check("GPUs", 0, False, error.message), []
    card = Card(Gpu("", offer.partition), offer.slots_per_gpu)
    return fit.check_partition(offer, need, size, waiting), [card] * bool(offer.per_job)


class Seating:
    """Runs those jobs. After a restart, `reconcile` resumes them from the classes' records."""

    def __init__(self, classroom: Callable[[], Classroom]) -> None:
        self._classroom = classroom
        self._jobs: dict[Hashable, asyncio.Task[None]] = {}
        self._starts: asyncio.Semaphore | None = None
        self._stops = asyncio.Semaphore(STOPS_AT_ONCE)
        self.image_steps: dict[str, str] = {}  # by pin: how its download goes, or why it failed
        self._retry_at: dict[str, float] = {}

    def is_starting(self, class_: Class, user: str) -> bool:
        return ("start", class_.name, user) in self._jobs

    def is_stopping(self, seat: Seat) -> bool:
        return seat.closing or ("stop", seat.id) in self._jobs

    def start(self, class_: Class, user: str, tutorial: str | None = None) -> asyncio.Task[None]:
        """Start a learner's seat on `tutorial`, or else on the one that they last started."""
        options = {"class": class_.name} | ({"tutorial": tutorial} if tutorial else {})
        start = partial(self._start, class_.name, user, "", options)
        return self._job(("start", class_.name, user), start)

    def restart(self, class_: Class, seat: Seat) -> None:
        key = ("start", class_.name, seat.user)
        if under_way := self._jobs.pop(key, None):
            under_way.cancel()
        self._job(key, partial(self._restart, seat, self._stop(seat, "restart")))

    def stop(self, class_name: str, users: Iterable[str], seats: dict[str, Seat]) -> None:
        for user in users:
            if starting := self._jobs.get(("start", class_name, user)):
                starting.cancel()
            if user in seats:
                self._stop(seats[user])

    def fetch(self, image: Image) -> asyncio.Task[None]:
        return self._job(("image", image.pin), partial(self._fetch, image))

    async def reconcile(self) -> None:
        """Stop seats that have no class any more, fetch images, and begin due preparations."""
        classroom = self._classroom()
        seats = await in_thread(classroom.seats.all)  # First: a class is there before its seats.
        classes = {c.name: c for c in await in_thread(classroom.classes.all) if not c.ended}
        for name in {seat.launch.class_name for seat in seats} - {""}:
            members = await in_thread(classroom.classes.members, name) if name in classes else []
            staying = {member.name for member in members}
            for seat in seats:
                if seat.launch.class_name == name and not (seat.user in staying or seat.closing):
                    self._stop(seat)
        for class_ in classes.values():
            newest = ((each.images[-1], *each.every_image[-1:]) for each in class_.on_each())
            for image in {image for images in newest for image in images}:
                due = time.monotonic() > self._retry_at.get(image.pin, -math.inf)
                failed = image.pin in self.image_steps
                if due and (failed or await in_thread(classroom.host.pinned_id, image) is None):
                    self.fetch(image)
            for plan in class_.plans:
                if plan.state in ("scheduled", "running") and plan.at <= clock.now():
                    prepare = partial(self._prepare, class_.name, plan)
                    self._job(("prepare", class_.name, plan.begins), prepare)

    def cancel_preparations(self, class_name: str, plans: Iterable[Preparation]) -> None:
        """Stop preparing the class for those. Seats that have already started keep running."""
        for plan in plans:
            if job := self._jobs.pop(("prepare", class_name, plan.begins), None):
                job.cancel()

    def _job(self, key: Hashable, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        async def run() -> None:
            try:
                await work()
            except Exception as error:
                expected = isinstance(error, AchError)
                self._classroom().log.warning("%s failed: %s", key, error, exc_info=not expected)

        def forget(task: asyncio.Task[None]) -> None:
            if self._jobs.get(key) is task:
                del self._jobs[key]

        if key not in self._jobs:
            self._jobs[key] = asyncio.create_task(run())
            self._jobs[key].add_done_callback(forget)
        return self._jobs[key]

    def _stop(self, seat: Seat, reason: stops.Reason | None = None) -> asyncio.Task[None]:
        async def stop() -> None:
            async with self._stops:
                why = reason or await in_thread(_reason_to_stop, self._classroom(), seat)
                # Its server's name may have passed to another seat while this waited.
                if await in_thread(self._classroom().seats.is_open, seat):
                    await stops.stop(seat.user, seat.server, why)

        return self._job(("stop", seat.id), stop)

    async def _restart(self, seat: Seat, stopping: asyncio.Task[None]) -> None:
        await asyncio.shield(stopping)
        await self._start(seat.launch.class_name, seat.user, seat.server, None)

    async def _start(self, name: str, user: str, server: str, options: hub_api.Json | None) -> None:
        """Start a seat, unless that server runs already. With no options, it is as before."""
        classroom = self._classroom()
        async with await self._start_limit():
            seat = await in_thread(classroom.seats.of_learner, name, user)
            try:
                if seat or server in await hub_api.servers_of(user):
                    return
                await in_thread(classroom.classes.set_members, name, [user], failure=None)
                await hub_api.start_server(user, server, options)
            except AchError as error:
                explain = partial(_with_failure, str(error))
                await in_thread(classroom.classes.change_members, name, [user], explain)
                return
            while await in_thread(_is_busy_starting, classroom, name, user):  # noqa: ASYNC110
                await asyncio.sleep(0.3)

    async def _start_limit(self) -> asyncio.Semaphore:
        """Limit our starts, so that a learner's own start doesn't wait behind a whole roster."""
        if self._starts is None:
            at_once = await self._classroom().host.starts_at_once()
            self._starts = self._starts or asyncio.Semaphore(max(2, at_once))
        return self._starts

    async def _fetch(self, image: Image) -> None:
        try:
            self.image_steps[image.pin] = f"Fetching {image.name}"
            await self._classroom().fetch_image(image, partial(self._on_step, image))
            del self.image_steps[image.pin]
        except AchError as error:
            self.image_steps[image.pin] = str(error)
            self._retry_at[image.pin] = time.monotonic() + RETRY_SECONDS

    def _on_step(self, image: Image, step: str) -> None:
        self.image_steps[image.pin] = step

    async def _prepare(self, name: str, plan: Preparation) -> None:
        classroom = self._classroom()

        async def say(state: Stage, detail: str) -> None:
            def update(class_: Class) -> Class:
                if not (own := [x for x in class_.plans if x.begins == plan.begins]):
                    return class_  # It was called off.
                others = (x for x in class_.preparations if x.begins != plan.begins)
                now = replace(own[0], state=state, detail=detail)
                return replace(class_, preparations=(*others, now))

            await in_thread(classroom.classes.change, name, update)

        try:
            if clock.now() > plan.begins:
                raise AchError("The hub was down until after the class was to begin.")
            await say("done", await self._make_ready(name, plan, partial(say, "running")))
        except AchError as error:
            await say("failed", str(error))

    async def _make_ready(self, name: str, plan: Preparation, say: Say) -> str:
        """Fetch the lessons and images, and start the seats. Returns notes for the instructor."""
        classroom = self._classroom()
        class_ = (await in_thread(classroom.classes.get, name)).on(plan.tutorial or 0)
        others = [each for each in class_.on_each() if each.number != class_.number]
        notes = await self._fetch_tutorial(class_, say)

        await say("Starting the servers")
        busy = {s.user for s in await in_thread(classroom.seats.all) if _is_in_the_way(s, name)}
        members = await in_thread(classroom.classes.members, name)
        absent = [member.name for member in members if member.name not in busy]
        # Any more seats would wait in the GPU queue, ahead of learners who are really present.
        checks = await _check_tutorial(classroom, class_)
        room, tutorial = fit.room_in(checks), None if plan.tutorial is None else class_.tutorial
        await asyncio.gather(
            *(self.start(class_, u, tutorial) for u in absent[:room]), return_exceptions=True
        )
        if len(absent) > room:
            notes.append(f"There was no room for {len(absent) - room} of the servers.")
            notes += [check.message for check in checks if check.room == room]

        notes += await self._fetch_streamers(class_, say)
        for other in others:  # They are needed later, so no server has waited for them.
            title = other.tutorial_title or other.folder
            say_of = partial(_say_of, say, title)
            try:
                found = await self._fetch_tutorial(other, say_of)
                notes += [
                    f"{title}: {x}" for x in found + await self._fetch_streamers(other, say_of)
                ]
            except AchError as error:
                raise AchError(" ".join([*notes, f"{title}: {error}"])) from None
        return " ".join(notes)

    async def _fetch_tutorial(self, class_: Class, say: Say) -> list[str]:
        classroom = self._classroom()
        await say("Fetching the lessons")
        edition = await editions.of_class(classroom, class_)
        notes = (await editions.revision(classroom, edition.original, edition)).warnings
        notes += await classroom.data_sets.prepare(edition.original, say)
        await say("Fetching the image")
        image = class_.images[-1]
        if await classroom.needs_build(image):
            await classroom.builds.start(image.name, retry=True)
        await asyncio.shield(self.fetch(image))
        if failure := self.image_steps.get(image.pin):
            raise AchError(failure)
        with_gpu = await _uses_gpus(classroom, edition)
        try:
            pinned = await in_thread(classroom.host.pinned_id, image)
            await classroom.host.spread(
                pinned or image.name, with_gpu, partial(self._on_step, image)
            )
        except AchError as error:  # A seat that lands there will try again.
            notes.append(error.message)
        finally:
            self.image_steps.pop(image.pin, None)
        return notes

    async def _fetch_streamers(self, class_: Class, say: Say) -> list[str]:
        classroom, notes = self._classroom(), []
        await say("Fetching Nsight")
        edition = await editions.of_class(classroom, class_)
        for streamer in sorted(classroom.streamers.images(edition.original)):
            try:
                await classroom.host.spread(streamer, await _uses_gpus(classroom, edition))
            except AchError as error:
                notes.append(error.message)
        return notes


async def _say_of(say: Say, title: str, step: str) -> None:
    await say(f"{step} for {title}")


async def _uses_gpus(classroom: Classroom, edition: Edition) -> bool:
    need = edition.original.need(edition.class_.gpus)
    return bool(need.count and await in_thread(classroom.pool.inventory))


def _reason_to_stop(classroom: Classroom, seat: Seat) -> stops.Reason:
    membership = classroom.classes.memberships(seat.user).get(seat.launch.class_name)
    if membership is None or membership[0].ended:
        return "ended"
    return "removed" if membership[1].removed else "instructor"


def _is_in_the_way(seat: Seat, class_name: str) -> bool:
    return seat.launch.class_name == class_name or not seat.server


def _is_busy_starting(classroom: Classroom, class_name: str, user: str) -> bool:
    """Whether the seat is starting and uses a core. A seat that queues for a GPU does not."""
    seat = classroom.seats.of_learner(class_name, user)
    if seat is None or seat.is_up or seat.closing or seat.phase == "room":
        return False
    return bool(seat.phase) or classroom.pool.occupancy([]).place_of(seat.id) is None


def _with_failure(failure: str, member: Member) -> Member:
    """Record `failure`, unless the spawner has recorded its own, more exact, reason."""
    return replace(member, failure=member.failure or failure, failed_at=time.time())
