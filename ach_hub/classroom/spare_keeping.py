"""Keeps each class's spare seats: starts those that it needs, and clears away the rest."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from ..base.background import SharedWork, in_thread
from ..base.errors import AchError
from ..gpu.model import Request
from ..gpu.placement import schedule
from ..launch.model import Launch
from ..launch.seats import Seat
from . import background_runs, hub_api
from .classroom import Classroom
from .spare_store import Spare, has_sound_gpus
from .spare_wishes import Wish, wishes_of_classes

FIRST_PAUSE, LONGEST_PAUSE = 30, 3600  # after a spare has failed to start
POLL_SECONDS = 0.3
IDLE_SECONDS = 5  # between looks, while no class has or wants a spare
LULL_SECONDS = 3  # Deleting an account holds the hub up, so it waits until newcomers are in.


class SpareKeeper:
    """Its state is in the database, so it goes on after a restart."""

    def __init__(self, classroom: Callable[[], Classroom]) -> None:
        self._classroom = classroom
        self._starting: SharedWork[None] = SharedWork()  # by account
        self._clearing: SharedWork[None] = SharedWork()
        self._one_at_a_time = asyncio.Lock()
        self._failed: dict[str, tuple[int, float]] = {}  # by class: the last pause, and its end
        self._taken: set[str] = set()
        self._lull_begins = self._next_look = -math.inf

    async def look(self) -> None:
        if time.monotonic() < self._next_look:
            return
        classroom, starting = self._classroom(), {*self._starting.running}
        known = await in_thread(classroom.spares.all)
        seats = await in_thread(classroom.seats.all)
        wishes = await wishes_of_classes(classroom, seats) if classroom.keeps_spares else {}
        self._next_look = time.monotonic() + IDLE_SECONDS * (not known and not wishes)
        kept = await in_thread(_worth_keeping, classroom, seats, wishes)
        staying = {seat.user for seat in kept} | (starting - {seat.user for seat in seats})
        awaiting_lull = self._awaiting_lull({each.account for each in known if each.taken})
        for spare in (each for each in known if each.account not in staying | awaiting_lull):
            self._clearing.start(spare.account, partial(self._clear, classroom, spare))
        have = Counter(each.class_name for each in known if each.account in staying)
        # A class whose spares are slow to start, or fail, holds up no other's.
        busy = {each.class_name for each in known if each.account in starting}
        free = (name for name in wishes if name not in busy and not self._is_paused(name))
        if not (lacking := [wishes[name] for name in free if have[name] < wishes[name].count]):
            return
        at_once = await classroom.host.starts_at_once()
        lacking.sort(key=lambda wish: have[wish.class_.name])
        for wish in lacking:
            most = min(at_once, wish.count - have[wish.class_.name])
            if count := await in_thread(_room_to_start, classroom, wish.launch, most):
                for _ in range(count):
                    spare = await in_thread(classroom.spares.add, wish.class_)
                    self._starting.start(spare.account, partial(self._start, classroom, spare))
                return

    def _awaiting_lull(self, taken: set[str]) -> set[str]:
        if taken - self._taken:
            self._lull_begins = time.monotonic() + LULL_SECONDS
        self._taken = taken
        return taken if time.monotonic() < self._lull_begins else set()

    def _is_paused(self, name: str) -> bool:
        return name in self._failed and time.monotonic() < self._failed[name][1]

    async def _start(self, classroom: Classroom, spare: Spare) -> None:
        name = spare.class_name
        try:
            await _start_server(classroom, spare)
            self._failed.pop(name, None)
        except AchError as error:
            if not self._is_paused(name):
                last, _ = self._failed.get(name, (0, 0))
                pause = min(max(FIRST_PAUSE, 2 * last), LONGEST_PAUSE)
                self._failed[name] = pause, time.monotonic() + pause
                classroom.log.warning(
                    "A spare seat of %s did not start, and the next is tried in %s seconds. %s",
                    *(name, pause, error),
                )

    async def _clear(self, classroom: Classroom, spare: Spare) -> None:
        account = spare.account
        if starting := self._starting.running.get(account):
            starting.cancel()
        try:
            if await in_thread(classroom.spares.withdraw, account):
                await hub_api.stop_server(account, "")
                for seat in await in_thread(classroom.seats.of_server, account, "", ""):
                    await classroom.vacate(seat)
                await classroom.host.discard(spare.workspace, spare.home)
            elif await in_thread(_is_being_handed_over, classroom, account):
                return
            async with self._one_at_a_time:
                await hub_api.call("DELETE", "users", account, harmless=[404])
            await in_thread(classroom.spares.forget, account)
        except AchError as error:
            classroom.log.warning("A spare seat will be cleared away later. %s", error)
            await asyncio.sleep(POLL_SECONDS * 10)


def _is_being_handed_over(classroom: Classroom, account: str) -> bool:
    """Its learner's start still needs the spare's own spawner. It blocks."""
    return any(x.launch.stored_as == account and not x.is_up for x in classroom.seats.all())


def _worth_keeping(classroom: Classroom, seats: list[Seat], wishes: dict[str, Wish]) -> list[Seat]:
    """The spares that are up to date, still wanted, and in nobody's way. It blocks."""
    kept: list[Seat] = []
    for name, wish in wishes.items():
        fit = [
            seat
            for seat in seats
            if (seat.launch.spare_for, seat.launch, seat.closing) == (name, wish.launch, False)
            and seat.revision in (None, wish.revision)
        ]
        kept += sorted(fit, key=lambda seat: not seat.is_up)[: wish.count]
    if not any(seat.launch.gpus for seat in kept):
        return kept
    occupancy = classroom.pool.occupancy()
    kept = [seat for seat in kept if not seat.is_up or has_sound_gpus(seat, occupancy)]
    going = {x.id for x in seats if x.closing or (x.launch.spare_for and x not in kept)}
    giving_way = background_runs.giving_way(classroom, [seat.id for seat in kept], going)
    return [seat for seat in kept if seat.id not in giving_way]


def _room_to_start(classroom: Classroom, launch: Launch, most: int) -> int:
    """How many spares could start now, up to `most`, and delay nobody. It blocks."""
    if any(seat.phase in background_runs.LOADING for seat in classroom.seats.all()):
        return 0
    if not launch.gpus:
        return most
    occupancy = background_runs.with_runs_waiting(classroom, classroom.pool.occupancy())
    if {request.holder for request in occupancy.queue} - {*occupancy.obstacles}:
        return 0
    requests = [Request(f"+{n}", "", launch.need, frozenset([launch.group])) for n in range(most)]
    return len({x.holder for x in schedule(occupancy.cards, requests, occupancy.policy)})


async def _start_server(classroom: Classroom, spare: Spare) -> None:
    """Make the spare's account, start its server, and wait until that is ready or taken."""
    account = spare.account
    (made,) = await hub_api.call("POST", "users", body={"usernames": [account]})
    if made["name"] != account:
        await hub_api.call("DELETE", "users", made["name"])
        raise AchError(f"The authenticator changes the name {account}. Set max_spares to 0.")
    await hub_api.start_server(account, "", {})
    while not any(x.is_up for x in await in_thread(classroom.seats.of_server, account, "", "")):
        is_gone = "" not in await hub_api.servers_of(account)
        if (now := await in_thread(classroom.spares.find, account)) is None or now.taken:
            return
        if is_gone:
            raise AchError("The hub's log has the reason.")
        await asyncio.sleep(POLL_SECONDS)
