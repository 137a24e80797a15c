"""Decides who gets which GPUs, and who waits. No I/O."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .model import Card, Learner, Lease, Need, Request


@dataclass(frozen=True)
class Policy:
    reserved: Mapping[str, int] = field(default_factory=dict)  # seats, by group
    max_per_user: int | None = None
    whole_card_groups: frozenset[str] | None = None  # None is everyone

    def allows_whole_cards(self, learner: Learner) -> bool:
        groups = self.whole_card_groups
        return groups is None or learner.admin or bool(groups & learner.groups)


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
    if need.exclusive and fitting[0].seats > 1 and not policy.allows_whole_cards(learner):
        return f"needs {need}, and you may only share one"
    others = sum(n for group, n in policy.reserved.items() if group not in learner.groups)
    own = max((policy.reserved.get(group, 0) for group in learner.groups), default=0)
    if _cost(need, fitting[0]) > max(own, sum(card.seats for card in pool) - others):
        return f"needs {need}, and too many of the hub's seats are reserved for others"
    return None


def schedule(cards: Sequence[Card], queue: Iterable[Request], policy: Policy) -> list[Lease]:
    """The leases that can be granted now, in the queue's order.

    A request that must wait earmarks the seats nearest to being its own. Later ones may pass it,
    but only to other seats, so small requests never starve a large one.
    """
    granted: list[Lease] = []
    earmarked: list[Lease] = []
    for request in queue:
        now = _with(cards, granted)
        chosen = _open_seats(_with(now, earmarked), request, policy)
        chosen = chosen or _reserved_seats(now, earmarked, request, policy)
        if chosen:
            granted += _leases(request, chosen)
        else:
            earmarked += _leases(request, _ranked(_with(now, earmarked), request.need))
    return granted


def free_for(
    cards: Sequence[Card], queue: Sequence[Request], learner: Learner, policy: Policy
) -> int:
    """How many seats this learner could take now, given reservations and those who wait."""
    one = Request("", learner.name, Need(), learner.groups)
    leases = schedule(cards, [*queue, *[one] * sum(card.free for card in cards)], policy)
    return sum(lease.holder == one.holder for lease in leases)


def _open_seats(cards: Sequence[Card], request: Request, policy: Policy) -> list[Card]:
    chosen = _place(cards, request.need)
    after = _with(cards, _leases(request, chosen))
    owed = sum(_owed(after, group, policy) for group in policy.reserved.keys() - request.groups)
    return chosen if sum(card.free for card in after) >= owed else []


def _reserved_seats(
    cards: Sequence[Card], earmarked: Sequence[Lease], request: Request, policy: Policy
) -> list[Card]:
    """For its group's own seats, a request waits behind that group alone."""
    for group in sorted(policy.reserved.keys() & request.groups):
        view = _with(cards, [lease for lease in earmarked if group in lease.groups])
        chosen = _place(view, request.need)
        if chosen and _cost(request.need, chosen[0]) <= _owed(view, group, policy):
            return chosen
    return []


def _owed(cards: Sequence[Card], group: str, policy: Policy) -> int:
    held = (
        replace(card, leases=tuple(each for each in card.leases if group in each.groups)).taken
        for card in cards
    )
    return max(0, policy.reserved[group] - sum(held))


def _place(cards: Sequence[Card], need: Need) -> list[Card]:
    best = _ranked(cards, need)
    has_room = all(card.free >= _cost(replace(need, count=1), card) for card in best)
    return best if has_room and len(best) == need.count else []


def _ranked(cards: Sequence[Card], need: Need) -> list[Card]:
    """The least loaded that fit. None if too few are in service: it would hold them for nothing."""
    fitting = [card for card in cards if not card.outage and need.fits(card.gpu)]
    best = sorted(fitting, key=lambda card: card.taken)[: need.count]
    return best if len(best) == need.count else []


def _cost(need: Need, card: Card) -> int:
    return need.count * (card.seats if need.exclusive else 1)


def _leases(request: Request, cards: Iterable[Card]) -> list[Lease]:
    return [
        Lease(
            request.holder,
            request.user,
            c.gpu.uuid,
            c.gpu.name,
            request.need.exclusive,
            request.groups,
        )
        for c in cards
    ]


def _with(cards: Sequence[Card], leases: Iterable[Lease]) -> list[Card]:
    added: dict[str | None, list[Lease]] = {}
    for lease in leases:
        added.setdefault(lease.uuid, []).append(lease)
    return [replace(c, leases=(*c.leases, *added.get(c.gpu.uuid, ()))) for c in cards]
