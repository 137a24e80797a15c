"""Asks for lent GPUs back in time for the classes that are prepared."""

import contextlib

from ..base import clock
from ..base.background import in_thread
from ..base.errors import AchError
from ..classes.model import LATE_SECONDS, Class
from ..gpu.model import Need, Request
from . import editions
from .classroom import Classroom


async def lend_and_recall(classroom: Classroom) -> None:
    """Take one step of lending, with the learners of the coming classes as demand."""
    lending, expected, now = classroom.lending, [], clock.now()
    for class_ in await in_thread(classroom.classes.all) if lending.cards else ():
        plans = (x for x in class_.plans if is_expected(x.at, x.begins, lending.lead_time, now))
        if not class_.ended and (plan := next(plans, None)):
            expected += await _absent_learners(classroom, class_.on(plan.tutorial or 0))
    await lending.step(expected)


def is_expected(prepared_at: float, begins: float, lead_time: float, now: float) -> bool:
    """Whether the hub should have, or be getting back, a slot for each learner of a class."""
    return prepared_at - lead_time <= now < begins + LATE_SECONDS


async def _absent_learners(classroom: Classroom, class_: Class) -> list[Request]:
    need = Need(1 if class_.gpus is None else class_.gpus, class_.exclusive)
    with contextlib.suppress(AchError):  # The preparation will report lessons that can't be read.
        tutorial = (await editions.of_class(classroom, class_)).tutorial
        need = tutorial.need(class_.gpus, class_.exclusive)
    members = await in_thread(classroom.classes.members, class_.name)
    seats = await in_thread(classroom.seats.of_class, class_.name)
    absent = (each.name for each in members if each.name not in seats and need.count)
    return [Request("", name, need, frozenset([class_.group])) for name in absent]
