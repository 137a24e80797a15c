"""Counts GPU-hours as they pass, and stops a server when its budget or its session is over.

Only the warnings are kept in memory. After a restart, each learner therefore gets a full one anew.
"""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from typing import Any

from ...accounting.budgets import Balance, Owner, owners_of
from ...accounting.endings import NEARLY, Ending, low_balance_notice, next_ending
from ...accounting.history import HOUR
from ...accounting.weeks import Week
from ...base.background import in_thread
from ...base.errors import AchError
from ...base.messages import counted
from ...classes.model import Class
from ...classroom import stops
from ...classroom.classroom import Classroom
from ...classroom.seating import STOPS_AT_ONCE
from ...launch.seats import Seat

SETTLING_SECONDS = 60  # By then, a hub that has started has released the leases of dead servers.

log = logging.getLogger("ach-hub")


def session_begins(leased: float, class_: Class | None) -> float:
    """A session begins with its lease or, for a seat that was prepared, when the class does."""
    if class_ and (begins := class_.begins_after(leased)):
        return begins
    return leased


class BudgetWatch:
    def __init__(self, classroom: Callable[[], Classroom]) -> None:
        self._classroom = classroom
        self._started = time.monotonic()
        self._seats: dict[str, Seat] = {}  # those that hold a GPU
        self._balances: dict[Owner, Balance] = {}
        self._endings: dict[str, Ending] = {}
        self._stopping: dict[str, asyncio.Task[None]] = {}
        self._stops = asyncio.Semaphore(STOPS_AT_ONCE)

    async def look(self) -> None:
        classroom = self._classroom()
        now, looked = time.time(), time.monotonic()
        history = classroom.lease_history
        await in_thread(history.note_fractions, classroom.watch.occupancy.cards)
        await in_thread(history.extend, now, looked > self._started + SETTLING_SECONDS)
        self._seats, self._balances, self._endings = await in_thread(self._judge, classroom, now)
        for seat, ending in self.endings():
            if now >= ending.at and seat.id not in self._stopping:
                self._stopping[seat.id] = asyncio.create_task(self._stop(classroom, seat, ending))

    def endings(self) -> list[tuple[Seat, Ending]]:
        """The seats whose learners are being warned of a stop."""
        return [(self._seats[seat_id], ending) for seat_id, ending in self._endings.items()]

    def notices_for(self, seat: Seat) -> list[dict[str, str]]:
        """What a learner's Lab shows."""
        if ending := self._endings.get(seat.id):
            return [ending.notice(time.time())]
        own = self._balances.get(("learner", seat.user)) if seat.id in self._seats else None
        notice = low_balance_notice(own) if own else None
        return [notice] if notice else []

    def added_to(self, board: dict[str, Any]) -> dict[str, Any]:
        """Add a line on the class's budget to its board, and each coming stop to its learner."""
        now, balance, said = time.time(), self._balances.get(("class", board["name"])), []
        stopping = {
            seat.user: f"Stops {ending.time_left(now)}: {ending.cause}."
            for seat, ending in self.endings()
            if seat.launch.class_name == board["name"]
        }
        if balance:
            said.append(f"This class has used {balance.figures}.")
        if balance and balance.is_spent:
            said.append("Learners can start only without a GPU, until the operator gives it more.")
        if stopping:
            said.append(f"The hub will soon stop {counted(len(stopping), 'server')}: see Trouble.")
        is_urgent = bool(stopping or (balance and balance.used >= balance.hours * NEARLY))
        return board | {
            "budget": {"message": " ".join(said), "urgent": is_urgent} if said else None,
            "learners": [x | {"stopping": stopping.get(x["name"])} for x in board["learners"]],
        }

    def _judge(
        self, classroom: Classroom, now: float
    ) -> tuple[dict[str, Seat], dict[Owner, Balance], dict[str, Ending]]:
        """Find the seats that hold a GPU, their budgets and their coming stops. It blocks."""
        settings = classroom.gpu_hours
        leased = {record.holder: record.began for record in classroom.lease_history.open()}
        holders = (seat for seat in classroom.seats.all() if seat.id in leased)
        holders = (seat for seat in holders if not seat.launch.spare_for)
        seats = {seat.id: seat for seat in holders if not (seat.closing or seat.launch.run)}
        classes = {class_.name: class_ for class_ in classroom.classes.all()}
        owners: list[Owner] = [("learner", seat.user) for seat in seats.values()]
        balances = classroom.budgets.balances([*owners, *(("class", x) for x in classes)], now)
        week, longest = Week.at(now, settings.zone), settings.longest_session * HOUR or math.inf
        endings = {}
        for seat in seats.values():
            class_name = seat.launch.class_name
            # A warning runs only once there is a server to show it. One has a revision as it loads.
            before = self._endings.get(seat.id) if seat.revision else None
            own = [balances[x] for x in owners_of(seat.user, class_name) if x in balances]
            ends = session_begins(leased[seat.id], classes.get(class_name)) + longest
            if ending := next_ending(before, own, ends, now, week, settings.warning):
                endings[seat.id] = ending
        return seats, balances, endings

    async def _stop(self, classroom: Classroom, seat: Seat, ending: Ending) -> None:
        try:
            async with self._stops:
                # While this waited, the learner may have started another server of the same name.
                if not await in_thread(classroom.seats.is_open, seat):
                    return
                await stops.stop(seat.user, seat.server, ending.reason)
            log.warning("%s's server was stopped, because %s.", seat.user, ending.cause)
            if name := seat.launch.class_name:
                entry = (name, "The hub", "limit", ending.cause, [seat.user])
                await in_thread(classroom.classes.log, *entry)
        except AchError as error:
            log.warning("Can't stop %s's server, and will try again. %s", seat.user, error)
        finally:
            del self._stopping[seat.id]
