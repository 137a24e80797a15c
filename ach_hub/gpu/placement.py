"""Decides which GPUs a learner gets. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .inventory import Gpu


@dataclass(frozen=True)
class Lease:
    """One seat on one GPU, or all of its seats if `exclusive`."""

    holder: str
    user: str
    uuid: str | None
    name: str
    exclusive: bool


@dataclass(frozen=True)
class Card:
    gpu: Gpu
    seats: int
    leases: tuple[Lease, ...]

    @property
    def free(self) -> int:
        if any(lease.exclusive for lease in self.leases):
            return 0
        return max(0, self.seats - len(self.leases))


def seating(gpus: Sequence[Gpu], leases: Iterable[Lease], seats: int) -> list[Card]:
    by_uuid = defaultdict(list)
    for lease in leases:
        by_uuid[lease.uuid].append(lease)
    return [Card(gpu, seats, tuple(by_uuid[gpu.uuid])) for gpu in gpus]


def place(cards: Sequence[Card], count: int, exclusive: bool) -> list[Gpu] | None:
    """The `count` least loaded GPUs that have room, or None if too few have."""
    open_cards = [card for card in cards if card.free and not (exclusive and card.leases)]
    chosen = sorted(open_cards, key=lambda card: len(card.leases))[:count]
    return [card.gpu for card in chosen] if len(chosen) == count else None
