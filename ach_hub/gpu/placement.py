"""Decides who gets which GPUs, and who waits. No I/O."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..base.messages import counted
from .model import SMALL, Card, Learner, Lease, Need, Request

SMALL_LOAD = 10  # percent; a display server causes less


@dataclass(frozen=True)
class Policy:
    reserved: Mapping[str, int] = field(default_factory=dict)  # slots, by group
    max_per_user: int | None = None
    whole_card_groups: frozenset[str] | None = None  # None is everyone

    def allows_whole_cards(self, learner: Learner) -> bool:
        groups = self.whole_card_groups
        return groups is None or learner.admin or bool(groups & learner.groups)

    def leaves_room(self, slots: int, total: int, groups: frozenset[str]) -> bool:
        """Whether a member of `groups` could have that many of `total` empty slots."""
        others = sum(count for group, count in self.reserved.items() if group not in groups)
        own = max((self.reserved.get(group, 0) for group in groups), default=0)
        return not others or slots <= max(own, total - others)


@dataclass
class Placement:
    """The outcome of serving a queue."""

    leases: list[Lease] = field(default_factory=list)
    awaited: dict[str, list[Card]] = field(default_factory=dict)  # the lent cards, by holder
    wanted: set[str] = field(default_factory=set)  # the cards that were granted, or kept for some


def refusal(cards: Sequence[Card], need: Need, learner: Learner, policy: Policy) -> str | None:
    """Why no amount of waiting would get this learner what they need."""
    if not need.count:
        return None
    pool = [card for card in cards if not card.excluded]
    fitting = [card for card in pool if need.fits(card.gpu)]
    if len(fitting) < need.count:
        plain = len(fitting) == len(pool)
        offer = len(pool) or "none" if plain else f"{len(fitting) or 'none'} like that"
        models = "" if plain else f" (it has {', '.join(sorted({c.gpu.name for c in pool}))})"
        return f"needs {need}, and the hub has {offer}{models}"
    if policy.max_per_user is not None and need.count > policy.max_per_user:
        return f"needs {need}, and one learner may hold {policy.max_per_user}"
    if need.exclusive and fitting[0].slots > 1 and not policy.allows_whole_cards(learner):
        return f"needs {need}, and you may only share one"
    displaced = min(_displaced(need, Card(card.gpu, card.slots)) for card in fitting)
    if not policy.leaves_room(displaced, sum(card.slots for card in pool), learner.groups):
        return f"needs {need}, and too many of the hub's GPU slots are reserved for others"
    return None


def obstacle(cards: Sequence[Card], request: Request, policy: Policy) -> str | None:
    """Say what would block `request` even if every learner stopped, or return None.

    That can be cards out of service, foreign programs, or lent cards that don't come back.
    """
    need, out, usable = request.need, dict[str, str](), []
    for card in cards if need.count else ():
        if card.outage and card.is_out_of_service:
            out[card.gpu.uuid] = card.outage.kind
        elif card.is_lent and card.loan and card.loan.is_stuck:
            out[card.gpu.uuid] = "not given back by batch jobs"
        elif not card.excluded:
            is_taken = card.outage and not card.is_lent  # Another hub's learners will stop too.
            usable.append(Card(card.gpu, card.slots) if is_taken else card.emptied())
    filled = [card for card in usable if card.free < card.slots or not _could_hold(card, need)]
    if not (out or filled) or schedule(usable, [request], policy):
        return None
    if schedule([Card(card.gpu, card.slots) for card in usable], [request], policy):
        count = counted(sum(need.fits(card.gpu) for card in filled) or len(filled), "GPU")
        return f"Programs outside the hub hold too much of the memory of {count}."
    out |= {x.gpu.uuid: "filled by other programs" for x in usable if not _could_hold(x, need)}
    fitting = [card for card in usable if need.fits(card.gpu) and card.gpu.uuid not in out]
    if len(fitting) >= need.count:
        cause = "The GPUs that are in service are reserved for others"
    else:
        out = {x.gpu.uuid: out[x.gpu.uuid] for x in cards if x.gpu.uuid in out and need.fits(x.gpu)}
        cause = "No suitable GPU is in service"
        if fitting:
            cause = f"It takes {need.count} GPUs, and the hub has only {len(fitting)} in service"
    counts = ", ".join(f"{count} {kind}" for kind, count in sorted(Counter(out.values()).items()))
    return f"{cause} ({counts})." if counts else f"{cause}."


def place(cards: Sequence[Card], queue: Iterable[Request], policy: Policy) -> Placement:
    """Serve the queue in order.

    If a request must wait, we keep the least loaded GPUs that fit it for it. Later requests can
    start only on other slots, so small requests never starve a large one.
    """
    allocator = _Allocator(cards, policy)
    for request in queue:
        allocator.serve(request)
    return allocator.placement


def schedule(cards: Sequence[Card], queue: Iterable[Request], policy: Policy) -> list[Lease]:
    """The leases that can be granted now, in the queue's order."""
    return place(cards, queue, policy).leases


def free_for(
    cards: Sequence[Card], queue: Iterable[Request], learner: Learner, policy: Policy
) -> int:
    """How many slots this learner could take now, given reservations and those who wait."""
    allocator = _Allocator(cards, policy)
    for request in queue:
        allocator.serve(request)
    one, count = Request("", learner.name, Need(), learner.groups), 0
    while allocator.serve(one):
        count += 1
    return count


def owed_slots(cards: Iterable[Card], policy: Policy) -> Counter[str]:
    """By group, the reserved slots that its members don't hold."""
    owed = Counter(policy.reserved)
    for card in cards if policy.reserved else ():
        for lease in card.leases:
            for group in lease.groups:
                owed[group] -= card.slots if lease.exclusive else 1
    return owed


@dataclass
class _Room:
    """What is left of a card, after its leases and what is kept for waiting requests."""

    card: Card
    slots: int
    memory: int
    free: int  # the slots that can also have an equal part
    has_job: bool  # A batch job runs on it.

    @classmethod
    def on(cls, card: Card) -> "_Room":
        has_job = card.is_lent and not card.is_clear
        if card.is_lent:  # The batch jobs will have gone when a learner gets it.
            card = Card(card.gpu, card.slots, outage=card.outage, loan=card.loan)
        slots, memory = card.slots - card.taken, card.unclaimed
        return cls(card, slots, memory, card.slots_within(slots, memory), has_job)

    def holds(self, need: Need, share: int) -> bool:
        return self.slots >= (self.card.slots if need.exclusive else 1) and self.memory >= share

    def claim(self, need: Need) -> None:
        self.slots -= self.card.slots if need.exclusive else 1
        self.memory -= self.card.share_for(need)
        self.free = self.card.slots_within(self.slots, self.memory)

    def rank(self, need: Need, share: int) -> tuple[float, ...]:
        """Sort the best card for a request first.

        The order is: cards in use or never lent, empty lendable ones, lent ones, and full ones.
        """
        card, taken = self.card, self.card.slots - self.slots
        if not self.holds(need, share):
            return 3, taken
        if card.loan and card.is_lent:  # Ask back as few as possible, and those that come first.
            loan = card.loan
            comes_back = loan.state == "lent", loan.due or math.inf, self.has_job
            return 2, loan.is_stuck, self.slots, *comes_back
        to_take_back = max(0, share + card.borrowed - self.memory)
        if card.loan:  # Fill one up before the next, so that the rest can be lent.
            return not taken, to_take_back, 1, self.slots, self.memory
        return 0, to_take_back, 0, taken + _foreign_part(card) * card.slots


class _Allocator:
    """Hands out the slots and the memory of the cards in service."""

    def __init__(self, cards: Sequence[Card], policy: Policy) -> None:
        self.policy, self.placement = policy, Placement()
        # Weakest first: of two equally loaded cards, the better stays free for those who need it.
        self.rooms = sorted(
            (_Room.on(card) for card in cards if not card.outage or card.is_lent),
            key=lambda room: (room.card.gpu.capability or 0, room.card.gpu.memory or 0),
        )
        # For its group's own slots, a request waits behind that group alone.
        self.rooms_for = {group: [replace(x) for x in self.rooms] for group in policy.reserved}
        self.owed = owed_slots(cards, policy)
        self._shares: dict[Need, dict[int, int]] = {}  # by the index of each room that could do

    def serve(self, request: Request) -> bool:
        """Grant the request, or else keep slots for it. Returns whether it was granted."""
        need, groups = request.need, self.rooms_for.keys() & request.groups
        best = self._best(self.rooms, need)
        if not best:
            return False
        first = self.rooms[best[0]].card
        cost = need.count * (first.slots if need.exclusive else 1)
        displaced, has_room = _displaced(need, first), self._has_room(self.rooms, best, need)
        if has_room and self._is_here(best) and self._can_spare(displaced, groups):
            return self._grant(request, best, cost)
        for group in sorted(groups):
            rooms = self.rooms_for[group]
            own = self._best(rooms, need)
            if cost <= self.owed[group] and self._has_room(rooms, own, need) and self._is_here(own):
                return self._grant(request, own, cost)
        # Keep no slots for a request that waits for a card to come back into service.
        if self.policy.leaves_room(displaced, self._slots_if_empty(), request.groups):
            if has_room and self._can_spare(displaced, groups, with_lent=True):
                self.placement.awaited[request.holder] = self._lent_among(best)
            self._claim(best, need, groups)
        return False

    def _best(self, rooms: list[_Room], need: Need) -> list[int]:
        if need not in self._shares:
            self._shares[need] = {
                n: room.card.share_for(need)
                for n, room in enumerate(rooms)
                if need.fits(room.card.gpu) and _could_hold(room.card, need)
            }
        shares = self._shares[need]
        best = heapq.nsmallest(need.count, shares, key=lambda n: rooms[n].rank(need, shares[n]))
        return best if len(best) == need.count else []

    def _has_room(self, rooms: list[_Room], chosen: list[int], need: Need) -> bool:
        return all(rooms[n].holds(need, self._shares[need][n]) for n in chosen)

    def _is_here(self, chosen: list[int]) -> bool:
        return not any(self.rooms[n].card.outage for n in chosen)

    def _lent_among(self, chosen: list[int]) -> list[Card]:
        """The lent cards that are chosen, or else the one that will make up for reserved slots."""
        lent = {n: room for n, room in enumerate(self.rooms) if room.card.outage}
        among = [lent[n] for n in chosen if n in lent]
        return [x.card for x in among or [min(lent.values(), key=lambda x: x.rank(Need(), 0))]]

    def _can_spare(self, slots: int, groups: set[str], with_lent: bool = False) -> bool:
        kept = sum(max(0, count) for group, count in self.owed.items() if group not in groups)
        free = (room.free for room in self.rooms if with_lent or not room.card.outage)
        return not kept or sum(free) - slots >= kept

    def _slots_if_empty(self) -> int:
        cards = (room.card for room in self.rooms if self.policy.reserved)
        return sum(card.slots_within(card.slots, card.capacity) for card in cards)

    def _grant(self, request: Request, chosen: list[int], cost: int) -> bool:
        self._claim(chosen, request.need, self.rooms_for)
        self.owed.subtract(dict.fromkeys(request.groups, cost))
        holder, user, need = request.holder, request.user, request.need
        self.placement.leases += [
            Lease(holder, user, gpu.uuid, gpu.name, need.exclusive, request.groups, need.memory)
            for gpu in (self.rooms[n].card.gpu for n in chosen)
        ]
        return True

    def _claim(self, chosen: list[int], need: Need, groups: Iterable[str]) -> None:
        self.placement.wanted.update(self.rooms[n].card.gpu.uuid for n in chosen)
        for rooms in (self.rooms, *(self.rooms_for[group] for group in groups)):
            for n in chosen:
                rooms[n].claim(need)


def _could_hold(card: Card, need: Need) -> bool:
    """Whether foreign programs leave room for that share on the card."""
    return not card.foreign or card.share_for(need) <= card.capacity


def _foreign_part(card: Card) -> float:
    """The part of a card's time or memory that foreign programs take, if it is worth avoiding."""
    load = card.foreign_load / 100 if card.foreign_load >= SMALL_LOAD else 0
    memory = card.foreign / card.gpu.memory if card.gpu.memory and card.foreign > SMALL else 0
    return max(load, memory)


def _displaced(need: Need, card: Card) -> int:
    """How many seats with equal parts a request takes the place of, on cards like this one."""
    part = card.share_for(Need())
    slots = min(card.slots, math.ceil(card.share_for(need) / part)) if part else 1
    return need.count * (card.slots if need.exclusive else slots)
