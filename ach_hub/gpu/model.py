"""GPUs, and what is asked of them. A *slot* is one learner's place on a GPU."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from ..base.errors import AchError
from ..base.messages import counted

SMALL = 2**30  # Less memory than this is a display server's or the driver's, and not a job's.
RUN_PREFIX = "run-"  # of a holder that is a validation run, and not a seat


@dataclass(frozen=True)
class Gpu:
    """A card or a MIG instance."""

    uuid: str
    name: str
    memory: int | None = None  # bytes; boards with unified memory report none
    card: str | None = None  # the UUID of the card that a MIG instance is part of
    capability: float | None = None
    reserved: int = field(default=0, compare=False)  # the bytes that the driver keeps for itself

    @property
    def uuids(self) -> set[str]:
        """Its own UUID and, for a MIG instance, its card's: a rule about either applies to it."""
        return {self.uuid, self.card or self.uuid}


@dataclass(frozen=True)
class Usage:
    """A GPU's use. Any field may be None: MIG reports no load, and unified memory no sizes."""

    memory: int | None = None  # the bytes in use, without the driver's own
    load: int | None = None  # percent
    processes: Mapping[int, int | None] = field(default_factory=dict)  # pid: bytes
    loads: Mapping[int, int] | None = None  # pid: percent, of those that have computed lately
    free: int | None = None  # bytes
    starts: Mapping[int, str | None] = field(default_factory=dict)  # pid: when it started

    @property
    def unlisted(self) -> int:
        """The bytes in use that NVML credits to no process."""
        return max(0, (self.memory or 0) - sum(filter(None, self.processes.values())))

    def key(self, pid: int) -> str:
        """Name a process in a way that tells it from a later one with the same pid."""
        return f"{pid}@{self.starts.get(pid)}"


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
    is_spare: bool = False  # Its seat has no learner yet, and gives way to anyone who waits.


@dataclass(frozen=True)
class GpuProcess:
    """A process on a GPU. With no `holder`, it is either foreign or not yet traced."""

    pid: int
    memory: int | None  # bytes
    holder: str | None = None
    command: str = ""  # That of a foreign process is for operators alone.
    foreign: bool = False  # It is known to belong to no seat of this hub.


@dataclass(frozen=True)
class Loan:
    """Where a card stands that may be lent to batch jobs. Times are seconds since the epoch."""

    state: Literal["kept", "lent", "recalled"] = "kept"
    due: float | None = None  # when the notice ends, once the scheduler has heard of the recall
    unwanted_since: float | None = None  # since when learners have had no use for the card
    failure: str = ""  # why the last call to the scheduler failed
    is_overdue: bool = False

    @property
    def is_stuck(self) -> bool:
        """Whether batch jobs have the card, and it won't come back until an operator acts."""
        return self.state != "kept" and bool(self.trouble)

    @property
    def trouble(self) -> str:
        """What is wrong, for operators."""
        if self.failure:
            return f"The batch scheduler fails. {self.failure}"
        return "The scheduler has not given it up, or a program is still on it." * self.is_overdue


@dataclass(frozen=True)
class Outage:
    """Why a GPU takes no new learners."""

    kind: str  # "excluded", "drained", "faulty", "lost", "taken" by another hub, or "lent"
    detail: str = ""


@dataclass(frozen=True)
class Card:
    """A GPU in the pool, with its number of slots and the leases on them."""

    gpu: Gpu
    slots: int
    leases: tuple[Lease, ...] = ()
    outage: Outage | None = None
    foreign: int = 0  # the bytes that programs outside this hub hold
    foreign_load: int = 0  # percent
    foreign_pids: frozenset[int] = frozenset()
    borrowed: int = 0  # the bytes that seats hold beyond their shares, which can be taken back
    untraced: int = 0  # the bytes beyond the seats' shares that have no known owner
    loan: Loan | None = None  # None for a card that is never lent to batch jobs

    @property
    def excluded(self) -> bool:
        """Whether the config leaves it out of the pool. Every other outage is temporary."""
        return self.outage is not None and self.outage.kind == "excluded"

    @property
    def is_out_of_service(self) -> bool:
        """Whether it is in the pool, but out of use until an operator brings it back."""
        return self.outage is not None and self.outage.kind not in ("excluded", "taken", "lent")

    @property
    def is_lent(self) -> bool:
        """Whether batch jobs have it, and it would take learners once it is back."""
        return self.outage is not None and self.outage.kind == "lent"

    @property
    def is_clear(self) -> bool:
        """Whether NVML shows no program of anyone else's on it, apart from a display server."""
        return not (self.foreign_pids or self.untraced) and self.foreign < SMALL

    @property
    def taken(self) -> int:
        return sum(self.slots if lease.exclusive else 1 for lease in self.leases)

    @property
    def free(self) -> int:
        """How many more seats it has a slot and an equal part for."""
        return 0 if self.outage else self.slots_within(self.slots - self.taken, self.unclaimed)

    @property
    def capacity(self) -> int:
        """The bytes that the driver and foreign programs leave for our seats."""
        return max(0, (self.gpu.memory or 0) - self.gpu.reserved - self.foreign)

    @property
    def promised(self) -> int:
        """The sum of its seats' shares."""
        kinds = [(lease.exclusive, lease.memory) for lease in self.leases]
        return sum(self._share(*kind) * kinds.count(kind) for kind in set(kinds))

    @property
    def unclaimed(self) -> int:
        """The bytes that can still be promised to a new seat."""
        return max(0, self.capacity - self.untraced - self.promised)

    def share_for(self, asked: Need | Lease) -> int:
        """The bytes that a seat is promised here: its tutorial's need, or else an equal part.

        It is 0 on a GPU that reports no memory.
        """
        return self._share(asked.exclusive, asked.memory)

    def slots_within(self, slots: int, memory: int) -> int:
        """How many of that many slots can have an equal part out of that many bytes."""
        part = self._share(False, 0)
        return max(0, min(slots, memory // part) if part else slots)

    def without_spares(self, but: str | None = None) -> "Card":
        """The card with only the seats that have a learner, and the one whose id is `but`."""
        leases = tuple(x for x in self.leases if not x.is_spare or x.holder == but)
        return self if len(leases) == len(self.leases) else replace(self, leases=leases)

    def emptied(self) -> "Card":
        """The card as it would be if all our seats stopped, and it were back from any loan."""
        if self.is_lent:
            return Card(self.gpu, self.slots, loan=Loan())
        return replace(self, leases=(), borrowed=0, untraced=0)

    def _share(self, exclusive: bool, need: int) -> int:
        """Shares shrink to absorb the driver and small foreign programs, so these cost no slot."""
        if not (total := self.gpu.memory):
            return 0
        absorbed = min(self.foreign, max(2 * SMALL, total // 10), total // 2)
        divided = total - self.gpu.reserved - absorbed
        if exclusive:
            return divided
        if not need:
            return divided // self.slots
        # A need of 8 GiB fits each of ten slots on a card that is sold as 80 GB, and reports less.
        fits_a_slot = total // self.slots >= need * USABLE_SHARE
        return min(need, divided // (self.slots if fits_a_slot else total // need or 1))


def capability(value: object) -> float:
    if not re.fullmatch(r"\d\d?(\.\d)?", str(value)) or float(str(value)) > 30:
        raise AchError(f"{str(value)[:40]!r} is not a compute capability. Write it like 8.9.")
    return float(str(value))
