"""GPUs, and what is asked of them. A *slot* is one learner's share of a GPU."""

import re
from dataclasses import dataclass, replace

from ..base.errors import AchError
from ..base.messages import counted


@dataclass(frozen=True)
class Gpu:
    """A card or a MIG instance."""

    uuid: str
    name: str
    memory: int | None = None  # bytes; boards with unified memory report none
    card: str | None = None  # the UUID of the card that a MIG instance is part of
    capability: float | None = None

    @property
    def uuids(self) -> set[str]:
        """Its own UUID and, for a MIG instance, its card's: a rule about either applies to it."""
        return {self.uuid, self.card or self.uuid}


@dataclass(frozen=True)
class Driver:
    version: str | None
    cuda: tuple[int, int] | None  # the newest that it runs


@dataclass(frozen=True)
class Need:
    count: int = 1
    exclusive: bool = False
    memory: int = 0  # bytes on each, at least
    capability: float = 0

    def fits(self, gpu: Gpu) -> bool:
        """Whether `gpu` meets this need. A figure that the GPU doesn't report counts as met."""
        return (
            (gpu.memory is None or gpu.memory >= self.memory * USABLE_SHARE)
            and (gpu.capability is None or gpu.capability >= self.capability)
            and (self.count == 1 or gpu.card is None)  # A CUDA program sees one MIG instance.
        )

    def __str__(self) -> str:
        least = [
            *([f"{self.memory / 2**30:.3g} GiB of memory"] if self.memory else []),
            *([f"compute capability {self.capability:.1f}"] if self.capability else []),
        ]
        gpus = counted(self.count, "whole GPU" if self.exclusive else "GPU")
        return f"{gpus} with at least {' and '.join(least)}" if least else gpus


USABLE_SHARE = 0.9  # A card that is sold as 24 GB reports 22.5 GiB.


@dataclass(frozen=True)
class Learner:
    name: str
    groups: frozenset[str] = frozenset()
    admin: bool = False

    def joining(self, group: str) -> "Learner":
        return replace(self, groups=self.groups | {group})


@dataclass(frozen=True)
class Request:
    """A seat's place in the queue for GPUs. `holder` is the seat's id, or a run's."""

    holder: str
    user: str
    need: Need
    groups: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Lease:
    """A seat's hold on one slot of a GPU, or on all of its slots if `exclusive`."""

    holder: str
    user: str
    uuid: str | None
    name: str
    exclusive: bool
    groups: frozenset[str] = frozenset()
    memory: int = 0  # the bytes that its tutorial needs; 0 if it doesn't say


@dataclass(frozen=True)
class GpuProcess:
    """A process on a GPU. One that belongs to no seat of this hub has no `holder`."""

    pid: int
    memory: int | None  # bytes
    holder: str | None = None
    command: str = ""


@dataclass(frozen=True)
class Outage:
    """Why a GPU takes no new learners."""

    kind: str  # "excluded", "drained", "faulty", "lost", or "taken" by another hub
    detail: str = ""


@dataclass(frozen=True)
class Card:
    """A GPU in the pool, with its number of slots and the leases on them."""

    gpu: Gpu
    slots: int
    leases: tuple[Lease, ...] = ()
    outage: Outage | None = None
    foreign: int = 0  # the bytes that programs outside this hub hold

    @property
    def excluded(self) -> bool:
        """Whether the config leaves it out of the pool. Every other outage is temporary."""
        return self.outage is not None and self.outage.kind == "excluded"

    @property
    def is_out_of_service(self) -> bool:
        """Whether it is in the pool, but out of use until an operator brings it back."""
        return self.outage is not None and self.outage.kind not in ("excluded", "taken")

    @property
    def taken(self) -> int:
        return sum(self.slots if lease.exclusive else 1 for lease in self.leases)

    @property
    def free(self) -> int:
        return 0 if self.outage else max(0, self.slots - self.taken)

    def share_for(self, asked: Need | Lease) -> int:
        """The bytes that a seat is promised here: its tutorial's need, or else an equal part.

        It is 0 on a GPU that reports no memory.
        """
        total = self.gpu.memory or 0
        return total if asked.exclusive else min(total, asked.memory) or total // self.slots


def capability(value: object) -> float:
    if not re.fullmatch(r"\d\d?(\.\d)?", str(value)) or float(str(value)) > 30:
        raise AchError(f"{str(value)[:40]!r} is not a compute capability. Write it like 8.9.")
    return float(str(value))
