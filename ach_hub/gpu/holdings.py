"""What one seat holds of one GPU, and what its learner and instructor are told of it. No I/O."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..base.messages import gib
from .model import Card, GpuProcess, Lease, Usage
from .shares import allowance

KERNEL = re.compile(r"kernel-([0-9a-f-]+)\.json")
OUTAGES = {
    "lost": "The hub can't reach your GPU any more.",
    "faulty": "Your GPU has reported a fault, and its results may be wrong.",
}
RESTART = "Save your work, then stop and start your server to get another."
NOTICEABLE = 0.9  # A seat is short of memory if it can have less than this part of its share.


def kernel_of(process: GpuProcess) -> str | None:
    """The id of the Jupyter kernel that a process is, or is a forked copy of."""
    found = KERNEL.search(process.command)
    return found[1] if found else None


def program_of(process: GpuProcess) -> str:
    """A short name for a process, like `python train.py`."""
    return " ".join(map(posixpath.basename, process.command.split()[:2]))[:60]


@dataclass(frozen=True)
class Ending:
    """The hub ended a process, because its seat `held` more than it was allowed."""

    process: GpuProcess
    held: int
    time: float  # on the monotonic clock


@dataclass(frozen=True)
class Holding:
    card: Card
    lease: Lease
    usage: Usage
    processes: Sequence[GpuProcess]  # the seat's own
    ending: Ending | None = None  # the latest, if it was recent

    @property
    def is_shared(self) -> bool:
        """Whether the seat's memory is limited, because classmates are on the card or may come."""
        return self.card.slots > 1 and not self.lease.exclusive and self.share > 0

    @property
    def share(self) -> int:
        return self.card.share_for(self.lease)

    @property
    def allowance(self) -> int:
        """The bytes that it may use now. Memory is lent only where its use can be watched."""
        return self.share if self.held is None else allowance(self.card, self.lease)

    @property
    def held(self) -> int | None:
        """The bytes that it holds, or None if the driver doesn't say."""
        sizes = [process.memory for process in self.processes]
        return None if self.usage.memory is None or None in sizes else sum(filter(None, sizes))

    def for_learner(self) -> dict[str, Any]:
        """The GPU as the panel shows it. Classmates are only counted."""
        return self._figures() | {"warning": self._outage() or self._warning()}

    def for_instructor(self) -> dict[str, Any]:
        """The GPU as a row of the board shows it."""
        return self._figures() | {"warning": self._outage() or self._trouble()}

    def _figures(self) -> dict[str, Any]:
        gpu = self.card.gpu
        return {
            "uuid": gpu.uuid,
            "name": gpu.name,
            "memory": gpu.memory,
            "memory_used": self.usage.memory,
            "your_memory": self.held,
            "share": self.share if self.is_shared else None,
            "allowance": self.allowance if self.is_shared else None,
            "load": self.usage.load,
            "sharing": len(self.card.leases),
        }

    def _outage(self) -> str | None:
        kind = self.card.outage.kind if self.card.outage else ""
        return f"{OUTAGES[kind]} {RESTART}" if kind in OUTAGES else None

    def _warning(self) -> str | None:
        held, share = self.held or 0, gib(self.share)
        if ending := self.ending:
            process = ending.process
            what = "A kernel of yours" if kernel_of(process) else f"Your {program_of(process)}"
            return (
                f"{what} was ended, because a classmate needed the GPU's memory. You held "
                f"{gib(ending.held)}, and your share is {share}. Your files are safe. Use smaller "
                "arrays, or free the kernels that you are done with."
            )
        if self.is_shared and held > self.share:
            return (
                "You hold more than your share of this GPU's memory, and your kernel will be ended "
                f"if a classmate needs it. Your share is {share}. Free what you are done with."
            )
        if cause := self._shortage():
            return f"{cause} Code that keeps to your share may run out of memory meanwhile."
        return None

    def _trouble(self) -> str | None:
        held, share = self.held or 0, gib(self.share)
        if ending := self.ending:
            what = "kernel" if kernel_of(ending.process) else "program"
            return f"Over GPU share: {what} ended at {gib(ending.held)}, for a share of {share}."
        if self.is_shared and held > self.allowance:
            return f"Over GPU share: holds {gib(held)}, for a share of {share}."
        return self._shortage()

    def _shortage(self) -> str | None:
        """Say why the seat can't have its share, if it can't."""
        held, free, card = self.held, self.usage.free, self.card
        if held is None or free is None or held + free >= self.share * NOTICEABLE:
            return None
        left = f"{gib(free)} are free."
        if card.promised > card.capacity:
            cause = "a program outside the class is using it. Tell the operator."
        elif card.borrowed > card.untraced:
            cause = "others on it hold more than their shares."
        elif len(card.leases) > 1:
            return f"GPU memory is short, and the hub can't tell who holds it. {left}"
        else:
            return None  # It is the seat's own: the driver credits managed memory to no process.
        return f"GPU memory is short, because {cause} {left}"
