"""Divides a card's memory and load among our seats and other programs. No I/O.

Everything on a card that no seat holds is *foreign*. On a card with seats, a process is foreign
only if it was there before them, or if the watch has found that it belongs to none of them. Memory
that might be either is *untraced*.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .model import SMALL, Card, Usage

FOREIGN = ""  # in the place of a holder
LEAVING_SECONDS = 10  # The driver may take this long to free the memory of a stopped server.


@dataclass(frozen=True)
class Account:
    """What the hub has learned about one card. The hub, the service and commands share it."""

    owners: dict[str, str] = field(default_factory=dict)  # a holder or FOREIGN, by `Usage.key`
    unlisted: int = 0  # the foreign bytes for which NVML names no process
    is_leased: bool = False
    vacated: float | None = None  # when the last seat left, until its memory must have gone too

    @property
    def may_be_ours(self) -> bool:
        return self.is_leased or self.vacated is not None


def updated(
    account: Account, card: Card, usage: Usage, found: Mapping[str, str], now: float
) -> Account:
    """Bring an account up to date with the card's usage, and with the owners that were `found`."""
    vacated = now if account.is_leased else account.vacated
    if card.leases or vacated is None or not 0 <= now - vacated < LEAVING_SECONDS:
        vacated = None
    keys = [usage.key(pid) for pid in usage.processes]
    if not card.leases and vacated is None:
        return Account(dict.fromkeys(keys, FOREIGN), usage.unlisted)
    known = {**account.owners, **found}
    owners = {key: known[key] for key in keys if key in known}
    # Unlisted memory that has appeared since a seat came may be that seat's.
    return Account(owners, min(account.unlisted, usage.unlisted), bool(card.leases), vacated)


def accounted(card: Card, usage: Usage, account: Account) -> Card:
    """Return the card with its foreign, borrowed and untraced memory, and its foreign load."""
    owners = {pid: account.owners.get(usage.key(pid)) for pid in usage.processes}
    held: Counter[str | None] = Counter()
    for pid, size in usage.processes.items():
        held[owners[pid]] += size or 0
    pids = frozenset(pid for pid, owner in owners.items() if owner == FOREIGN)
    load = sum((usage.loads or {}).get(pid, 0) for pid in pids)
    card = replace(
        card,
        foreign=held[FOREIGN] + account.unlisted,
        foreign_pids=pids,
        foreign_load=min(100, load) if account.may_be_ours else usage.load or 0,
    )
    borrowed = sum(max(0, held[x.holder] - card.share_for(x)) for x in card.leases)
    unexplained = (usage.memory or 0) - card.foreign - card.promised - borrowed
    return replace(card, borrowed=borrowed, untraced=max(0, unexplained - SMALL))
