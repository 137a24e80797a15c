"""Decides when background runs and spare seats may start, and when they give way. It blocks."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import islice

from ..gpu.model import Request
from ..gpu.placement import place
from ..gpu.pool import Occupancy
from ..launch.seats import Seat
from ..validation.model import Run
from .classroom import Classroom

LOADING = ("content", "turn", "server")  # the phases in which a start takes a core, or awaits one
BEHIND_STARTS = "Waiting for learners' servers to start"
BEHIND_LEARNERS = "Waiting for a GPU that no learner needs"


def next_to_start(classroom: Classroom, waiting: Sequence[Run]) -> Run | None:
    """The oldest run that would delay no learner. Those before it are told what they wait for."""
    if classroom.host.scheduler:  # It keeps the queue, in which runs have a low priority.
        return next(iter(waiting), None)
    starting = any(x.launch.class_name and x.phase in LOADING for x in classroom.seats.all())
    wants_gpus = not starting and any(run.order.launch.gpus for run in waiting)
    occupancy = classroom.pool.occupancy() if wants_gpus else Occupancy([], [])
    for run in waiting:
        if not starting and _has_room(occupancy, run):
            return run
        if run.step != (step := BEHIND_STARTS if starting else BEHIND_LEARNERS):
            classroom.runs.set(run.id, step=step)
    return None


def is_in_the_way(classroom: Classroom, run: Run) -> bool:
    """Whether the run holds or awaits a GPU, while someone else waits for one."""
    if not run.order.launch.gpus:
        return False
    own = {seat.id for seat in classroom.seats.of_server(run.account, "", "")}
    return bool(_left_waiting(classroom.pool.occupancy()) - own)


def seats_among(classroom: Classroom, seats: Iterable[Seat]) -> set[str]:
    """The ids of those seats that will give way to learners."""
    runs = {run.id for run in classroom.runs.unfinished() if run.order.background}
    return {seat.id for seat in seats if seat.launch.run in runs or seat.launch.spare_for}


def giving_way(classroom: Classroom, spares: Sequence[str], going: Collection[str]) -> set[str]:
    """The spare seats to stop, beside the seats that are `going`, so that none is waited for."""
    occupancy = without(with_runs_waiting(classroom, classroom.pool.occupancy()), going)
    stopped = {x.holder for x in occupancy.queue if x.holder in spares}  # No spare queues.
    # Card by card, as someone may need a whole one. The cards with the fewest learners are first.
    cards = sorted(occupancy.cards, key=lambda x: sum(y.holder not in spares for y in x.leases))
    for holder in (x.holder for card in cards for x in card.leases if x.holder in spares):
        if not _left_waiting(without(occupancy, stopped)):
            break
        stopped.add(holder)
    return stopped if _left_waiting(occupancy) else set()


def with_runs_waiting(classroom: Classroom, occupancy: Occupancy) -> Occupancy:
    """The pool, with the oldest run that waits for a GPU in its queue. Runs wait outside that."""
    runs = (x for x in classroom.runs.unfinished() if x.step == BEHIND_LEARNERS and not x.account)
    return replace(occupancy, queue=[*occupancy.queue, *map(_request_of, islice(runs, 1))])


def without(occupancy: Occupancy, holders: Collection[str]) -> Occupancy:
    """The pool as it will be when those have given way."""
    cards = [
        replace(card, leases=tuple(x for x in card.leases if x.holder not in holders))
        for card in occupancy.cards
    ]
    queue = [request for request in occupancy.queue if request.holder not in holders]
    return Occupancy(cards, queue, occupancy.policy)


def _has_room(occupancy: Occupancy, run: Run) -> bool:
    """Whether it would get its GPUs without a wait, or with none but for a lent card."""
    if not run.order.launch.gpus:
        return True
    placement = place(occupancy.cards, [*occupancy.queue, _request_of(run)], occupancy.policy)
    is_served = "" in placement.awaited or any(not x.holder for x in placement.leases)
    return is_served and not _left_waiting(occupancy)


def _request_of(run: Run) -> Request:
    launch = run.order.launch
    return Request("", "", launch.need, frozenset(filter(None, [launch.group])))


def _left_waiting(occupancy: Occupancy) -> set[str]:
    """Who can't be served now, and could be if others stopped."""
    served = {x.holder for x in place(occupancy.cards, occupancy.queue, occupancy.policy).leases}
    return {request.holder for request in occupancy.queue} - served - {*occupancy.obstacles}
