"""Whether a class fits the machine. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..base.messages import counted, gib
from ..catalog.model import Tutorial
from ..gpu.model import Card, Learner, Need, Request
from ..gpu.placement import Policy, place, refusal
from ..gpu.pool import Occupancy
from ..launch.jobs import GpuOffer


@dataclass(frozen=True)
class Check:
    name: str
    room: int  # for how many of those who have no seat yet
    fits: bool
    message: str


def check_gpus(
    occupancy: Occupancy,
    policy: Policy,
    need: Need,
    group: str,
    seated: int,
    waiting: int,
    insists: bool,
) -> Check:
    """Check GPU slots for the `waiting` learners. The `seated` ones hold or await theirs.

    Unless the class `insists` on its need, it does without on a hub that has no GPU.
    """
    if not need.count or not (occupancy.cards or insists):
        cause = "The hub has no GPU" if need.count else "The class asks for no GPU"
        return Check("GPUs", waiting, True, f"{cause}, so everyone works on the CPU.")
    groups = frozenset([group])
    if reason := refusal(occupancy.cards, need, Learner("", groups), policy):
        return Check("GPUs", 0, False, f"Each learner {reason}. Change the class's GPUs.")
    requests = [Request(f"+{n}", f"+{n}", need, groups) for n in range(waiting)]
    if obstacle := occupancy.obstacle_to(Request("", "", need, groups)):
        return Check("GPUs", 0, False, f"{obstacle} Tell the operator.")
    placement = place(occupancy.cards, [*occupancy.queue, *requests], policy)
    granted = {lease.holder for lease in placement.leases}
    later = sum(request.holder in placement.awaited for request in requests)
    room = later + sum(request.holder in granted for request in requests)
    cards = [x for x in occupancy.cards if (x.is_lent or not x.outage) and need.fits(x.gpu)]
    message = f"There are GPU slots for {_learners(room, more=bool(seated))}"
    if room == waiting:
        message += f"{_sharing(cards, need)}."
    else:
        message += f", and {waiting - room} would queue. {_shortage(cards, need)}"
    if later:
        message += (
            f" The slots of {later} are on GPUs that are lent to batch jobs. Prepare the class, "
            "and the hub asks for those back in time."
        )
    return Check("GPUs", room, room == waiting, message)


def check_partition(offer: GpuOffer, need: Need, size: int, waiting: int) -> Check:
    """Check a class of that `size` against all of a partition's GPUs. Other jobs may hold some."""
    where = f"The partition {offer.partition}"
    if not (need.count and offer.per_job):
        cause = f"{where} has no GPU" if need.count else "The class asks for no GPU"
        return Check("GPUs", waiting, True, f"{cause}, so everyone works on the CPU.")
    is_whole = need.exclusive or need.count > 1
    most = offer.slots // (need.count * offer.slots_per_gpu if is_whole else 1)
    rest = f"{size - most} would queue" if size > most else "other jobs may be using them"
    message = f"{where} has GPUs for {_learners(most, more=False)} in all, and {rest}."
    return Check("GPUs", max(0, waiting - max(0, size - most)), size <= most, message)


def check_memory(total: int | None, each: int, running: int, waiting: int) -> Check:
    """Check memory for the `waiting` learners, beside the `running` servers of all users."""
    if total is None:
        return Check("Memory", waiting, True, "The cluster decides. Those who don't fit will wait.")
    room = min(waiting, max(0, total // each - running))
    share = total / max(1, running + waiting)
    figures = f"{gib(total)} among {counted(running + waiting, 'server')} is {gib(share)} each"
    if room == waiting:
        return Check("Memory", room, True, f"{figures}.")
    advice = f"There is room for {_learners(room, more=bool(running))}."
    return Check("Memory", room, False, f"{figures}, and each needs {gib(each)}. {advice}")


def check_peak(
    tutorial: Tutorial, memory: int | None, free_disk: int | None, size: int, waiting: int
) -> Check:
    """Check that `size` learners can run the largest lesson at once. It never limits `room`."""
    needs = (tutorial.peak_memory, memory), (tutorial.peak_disk, free_disk)
    at_once = min((has // need for need, has in needs if need and has is not None), default=size)
    advice = f" There is room for {_learners(at_once, more=False)} to run it at once."
    message = f"It takes {tutorial.peak} for each learner.{advice * (at_once < size)}"
    return Check("Largest lesson", waiting, at_once >= size, message)


def room_in(checks: Sequence[Check]) -> int:
    return min(check.room for check in checks)


def _sharing(cards: Sequence[Card], need: Need) -> str:
    shares = [
        card.emptied().share_for(need) for card in cards if card.gpu.memory and card.slots > 1
    ]
    if need.exclusive or not shares:
        return ""
    return f". On a full card, each has {gib(min(shares))} of its memory"


def _shortage(cards: Sequence[Card], need: Need) -> str:
    """Say what limits the number of learners."""
    empty = [card.emptied() for card in cards]
    if filled := [card for card in empty if card.free < card.slots]:
        held, count = gib(sum(card.foreign for card in filled)), counted(len(filled), "GPU")
        return f"Programs outside the hub hold {held} on {count}. Tell the operator."
    if not need.exclusive and all(x.share_for(need) > x.share_for(Need()) for x in empty):
        return f"The tutorial needs {gib(need.memory)} of a GPU's memory for each learner."
    return "The operator can raise c.GpuPool.seats_per_gpu."


def _learners(count: int, more: bool) -> str:
    return counted(count, "more learner" if more else "learner")
