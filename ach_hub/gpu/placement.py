"""Decides who gets which GPUs, and who waits. No I/O."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from .model import Card, Learner, Lease, Need, Request


@dataclass(frozen=True)
class Policy:
    reserved: Mapping[str, int] = field(default_factory=dict)  # slots, by group
    max_per_user: int | None = None
    whole_card_groups: frozenset[str] | None = None  # None is everyone

    def allows_whole_cards(self, learner: Learner) -> bool:
        groups = self.whole_card_groups
        return groups is None or learner.admin or bool(groups & learner.groups)

    def leaves_room(self, slots: int, cards: Iterable[Card], groups: frozenset[str]) -> bool:
        """Whether a member of `groups` could have that many slots if the cards were empty."""
        others = sum(count for group, count in self.reserved.items() if group not in groups)
        own = max((self.reserved.get(group, 0) for group in groups), default=0)
        return not others or slots <= max(own, sum(card.slots for card in cards) - others)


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
    if not policy.leaves_room(_cost(need, fitting[0].slots), pool, learner.groups):
        return f"needs {need}, and too many of the hub's GPU slots are reserved for others"
    return None


def obstacle(cards: Sequence[Card], request: Request, policy: Policy) -> str | None:
    """Say how cards out of service block `request` even if every learner stops, or None."""
    need, out = request.need, [card for card in cards if card.is_out_of_service]
    usable = (card for card in cards if not (card.excluded or card.is_out_of_service))
    emptied = [Card(card.gpu, card.slots) for card in usable]
    if not (need.count and out) or schedule(emptied, [request], policy):
        return None
    working = sum(need.fits(card.gpu) for card in emptied)
    if working >= need.count:
        cause = "The GPUs that are in service are reserved for others"
    else:
        out = [card for card in out if need.fits(card.gpu)]
        cause = "No suitable GPU is in service"
        if working:
            cause = f"It takes {need.count} GPUs, and the hub has only {working} in service"
    kinds = Counter(card.outage.kind for card in out if card.outage)
    counts = ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
    return f"{cause} ({counts})." if counts else f"{cause}."


def schedule(cards: Sequence[Card], queue: Iterable[Request], policy: Policy) -> list[Lease]:
    """The leases that can be granted now, in the queue's order.

    If a request must wait, we keep the least loaded GPUs that fit it for it. Later requests can
    start only on other slots, so small requests never starve a large one.
    """
    allocator = _Allocator(cards, policy)
    return [lease for request in queue for lease in allocator.serve(request)]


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


class _Allocator:
    """Hands out the slots of the cards in service. A *load* counts the slots used on each card."""

    def __init__(self, cards: Sequence[Card], policy: Policy) -> None:
        self.policy = policy
        # Weakest first: of two equally loaded cards, the better stays free for those who need it.
        self.cards = sorted(
            (card for card in cards if not card.outage),
            key=lambda card: (card.gpu.capability or 0, card.gpu.memory or 0),
        )
        self.claimed = [card.taken for card in self.cards]  # leased or earmarked
        # For its group's own slots, a request waits behind that group alone.
        self.claimed_for = {group: [*self.claimed] for group in policy.reserved}
        self.owed = Counter(policy.reserved)
        for card in cards if policy.reserved else ():
            for lease in card.leases:
                for group in lease.groups:
                    self.owed[group] -= card.slots if lease.exclusive else 1
        self._fitting: dict[Need, list[int]] = {}

    def serve(self, request: Request) -> list[Lease]:
        need, groups = request.need, self.claimed_for.keys() & request.groups
        nearest = self._least_loaded(self.claimed, need)
        if not nearest:
            return []
        cost = _cost(need, self.cards[nearest[0]].slots)
        if self._has_room(self.claimed, nearest, need) and self._can_spare(cost, groups):
            return self._grant(request, nearest, cost)
        for group in sorted(groups):
            own = self._least_loaded(self.claimed_for[group], need)
            if cost <= self.owed[group] and self._has_room(self.claimed_for[group], own, need):
                return self._grant(request, own, cost)
        # Keep no slots for a request that waits for a card to come back into service.
        if self.policy.leaves_room(cost, self.cards, request.groups):
            self._claim(nearest, need, groups)
        return []

    def _least_loaded(self, load: list[int], need: Need) -> list[int]:
        if need not in self._fitting:
            self._fitting[need] = [n for n, card in enumerate(self.cards) if need.fits(card.gpu)]
        best = heapq.nsmallest(need.count, self._fitting[need], key=load.__getitem__)
        return best if len(best) == need.count else []

    def _has_room(self, load: list[int], chosen: list[int], need: Need) -> bool:
        return all(load[n] < (1 if need.exclusive else self.cards[n].slots) for n in chosen)

    def _can_spare(self, slots: int, groups: set[str]) -> bool:
        kept = sum(max(0, count) for group, count in self.owed.items() if group not in groups)
        loads = zip(self.cards, self.claimed, strict=True)
        return not kept or sum(max(0, card.slots - load) for card, load in loads) - slots >= kept

    def _grant(self, request: Request, chosen: list[int], cost: int) -> list[Lease]:
        self._claim(chosen, request.need, self.claimed_for)
        self.owed.subtract(dict.fromkeys(request.groups, cost))
        holder, user, need = request.holder, request.user, request.need
        return [
            Lease(holder, user, gpu.uuid, gpu.name, need.exclusive, request.groups, need.memory)
            for gpu in (self.cards[n].gpu for n in chosen)
        ]

    def _claim(self, chosen: list[int], need: Need, groups: Iterable[str]) -> None:
        for load in (self.claimed, *(self.claimed_for[group] for group in groups)):
            for n in chosen:
                load[n] += self.cards[n].slots if need.exclusive else 1


def _cost(need: Need, slots_per_card: int) -> int:
    return need.count * (slots_per_card if need.exclusive else 1)
