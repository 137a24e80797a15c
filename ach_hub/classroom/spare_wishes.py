"""Works out what each class's spare seats, or its placeholders, should be now."""

import contextlib
import time
from dataclasses import dataclass

from ..base import clock
from ..base.background import in_thread
from ..base.errors import AchError
from ..classes import spares
from ..classes.model import Class
from ..launch.model import Launch
from ..launch.seats import Seat, as_stored
from . import editions, launches
from .classroom import Classroom


@dataclass(frozen=True)
class Wish:
    class_: Class
    count: int
    launch: Launch
    revision: str


async def wishes_of_classes(classroom: Classroom, seats: list[Seat]) -> dict[str, Wish]:
    seats = [seat for seat in seats if not _may_take_spare(seat)]
    classes = {each.name: each for each in await in_thread(classroom.classes.all)}
    counts = await in_thread(_counts, classroom, classes, seats)
    if not counts:
        return {}
    settings = classroom.class_settings
    room = settings.max_spares
    if memory := await classroom.host.memory():
        fit = int(memory // (settings.memory_per_learner * 2**30))
        room = min(room, fit - sum(not seat.launch.spare_for for seat in seats))
    wishes = {}
    for name, count in spares.shared_out(counts, room).items():
        with contextlib.suppress(AchError):  # Its board says what is wrong.
            if count and (wish := await _wish(classroom, classes[name], count)):
                wishes[name] = wish
    return wishes


async def keep_placeholders(classroom: Classroom) -> None:
    """Have a scheduler keep room for the newcomers, with no more GPUs than the hub may lend."""
    wanted = []
    if classroom.host.keeps_placeholders:
        wishes = await wishes_of_classes(classroom, await in_thread(classroom.seats.all))
        cards = (await in_thread(classroom.pool.occupancy)).cards if wishes else []
        free = sum(card.slots - len(card.leases) for card in cards)
        for launch in (wish.launch for wish in wishes.values() for _ in range(wish.count)):
            if launch.gpus <= free:
                wanted.append(launch)
                free -= launch.gpus
    await classroom.host.keep_placeholders(wanted)


def _may_take_spare(seat: Seat) -> bool:
    """Until a start in a class has a phase, it is no reason to keep a spare fewer."""
    return bool(seat.launch.class_name) and not (seat.phase or seat.launch.stored_as)


def _counts(classroom: Classroom, classes: dict[str, Class], seats: list[Seat]) -> dict[str, int]:
    counts = {}
    for class_ in (each for each in classes.values() if not each.ended):
        seated = {seat.user for seat in seats if seat.launch.class_name == class_.name}
        members = classroom.classes.members(class_.name)
        if count := spares.wanted(class_, members, seated, clock.now()):
            counts[class_.name] = count
    return counts


async def _wish(classroom: Classroom, class_: Class, count: int) -> Wish | None:
    if await in_thread(classroom.host.pinned_id, class_.images[-1]) is None:
        return None  # The image is on its way, and a spare would hold its GPU all that time.
    edition = await editions.of_class(classroom, class_)
    launch = as_stored(await launches.of_spare(classroom, edition))
    if launch.gpus and await in_thread(classroom.budgets.is_spent, class_.name, time.time()):
        return None
    return Wish(class_, count, launch, (await editions.revision(classroom, launch, edition)).id)
