"""Follows the GPUs while the class runs: who uses how much, who is at work, and what has failed."""

import logging
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.messages import gib, some_of
from .inventory import follow_faults
from .model import Card, GpuProcess, Outage, Usage
from .owners import Owner, Owners, Processes
from .pool import GpuPool, Occupancy

KERNEL = re.compile(r"kernel-[0-9a-f-]+\.json")
RETRY_SECONDS = 30
PROBLEMS = {
    "lost": "The hub can't reach your GPU any more.",
    "faulty": "Your GPU has reported a fault, and its results may be wrong.",
}
BROKEN_DRIVER = "The hub's GPU driver has stopped working. Save your work, and tell the operator."
ADVICE = "Save your work, then stop and start your server to get another."


def describe(card: Card, usage: Usage, own_memory: int | None) -> dict[str, Any]:
    """One GPU, as its holder's panel shows it. Classmates are only counted."""
    total, sharing = card.gpu.memory, len(card.leases)
    share = total // sharing if total and sharing > 1 else None
    warning = None
    if card.outage and card.outage.kind in PROBLEMS:
        warning = f"{PROBLEMS[card.outage.kind]} {ADVICE}"
    elif share and own_memory and own_memory > share:
        warning = (
            f"You hold more than your share of this GPU's memory ({gib(share)}), so "
            "classmates' cells may fail. Shut down kernels that you are done with."
        )
    return {
        "uuid": card.gpu.uuid,
        "name": card.gpu.name,
        "memory": total,
        "memory_used": usage.memory,
        "your_memory": own_memory,
        "load": usage.load,
        "sharing": sharing,
        "warning": warning,
    }


def blocked_waits(occupancy: Occupancy) -> Iterator[str]:
    """Tell the operator which learners wait for something that no other learner can end."""
    users = defaultdict(list)
    for request in occupancy.queue:
        if obstacle := occupancy.obstacles.get(request.holder):
            users[obstacle].append(request.user)
    for obstacle, names in users.items():
        yield f"{obstacle} These wait until that changes: {some_of(names)}."


def troubles_in(occupancy: Occupancy) -> Iterator[str]:
    for card in occupancy.cards:
        if card.outage and card.is_out_of_service:
            yield f"{card.gpu.uuid} is {card.outage.kind}, and takes no new learners."
    yield from blocked_waits(occupancy)


class GpuWatch:
    """Keeps the GPUs' latest usage and faults. The service calls `follow` every few seconds."""

    def __init__(self, pool: GpuPool, processes_of: Processes, log: logging.Logger) -> None:
        self.pool, self._finder, self.log = pool, Owners(processes_of), log
        self.occupancy = Occupancy([], [])
        self.usage: Mapping[str, Usage] = {}
        self.failure: AchError | None = None  # the driver's
        self._owners: dict[str, Owner] = {}  # by `Usage.key`
        self._worked: dict[str, float] = {}
        self._looked = time.monotonic()
        self._troubles: set[str] = set()  # They are logged once.
        self._seen: set[str] = set()

    async def look(self) -> None:
        """Read the GPUs, and find the owners of their processes."""
        began = time.monotonic()
        try:
            gpus, failure = await in_thread(self.pool.inventory), None
            usage = await in_thread(self.pool.usage, gpus, began - self._looked + 1)
        except AchError as error:
            gpus, usage, failure = [], {}, error
        occupancy = await in_thread(self.pool.occupancy, gpus, usage)
        try:
            await self._finder.update(occupancy.cards, usage)
            if owners := {key: holder for key, (holder, _) in self._finder.known.items()}:
                occupancy = await in_thread(self.pool.occupancy, gpus, usage, owners)
        finally:  # All change at once, so that no reader pairs one look's pids with another's.
            self.occupancy, self.usage, self._owners = occupancy, usage, self._finder.known
            self.failure, self._looked = failure, began
        holders = {lease.holder for card in self.occupancy.cards for lease in card.leases}
        worked = self._worked | dict.fromkeys(self._at_work(), began)
        self._worked = {holder: when for holder, when in worked.items() if holder in holders}

    def report(self, holder: str) -> dict[str, Any]:
        gpus = [
            describe(card, self.usage.get(card.gpu.uuid, Usage()), self.memory(card, holder))
            for card in self.occupancy.cards_of(holder)
        ]
        if self.failure:  # Every card looks lost, and a restart would find none.
            gpus = [gpu | {"warning": BROKEN_DRIVER} for gpu in gpus]
        worked = self._worked.get(holder)
        return {"gpus": gpus, "seconds_since_job": worked and time.monotonic() - worked}

    def processes(self, card: Card) -> list[GpuProcess]:
        """The processes on a card at the last look, ours or not."""
        usage, found = self.usage.get(card.gpu.uuid, Usage()), []
        for pid, size in usage.processes.items():
            holder, command = self._owners.get(usage.key(pid), ("", ""))
            found.append(GpuProcess(pid, size, holder or None, command, pid in card.foreign_pids))
        return found

    def memory(self, card: Card, holder: str) -> int | None:
        usage = self.usage.get(card.gpu.uuid, Usage())
        sizes = [each.memory for each in self.processes(card) if each.holder == holder]
        return None if usage.memory is None or None in sizes else sum(filter(None, sizes))

    def follow_faults(self) -> None:
        """Take faulty GPUs out of the pool as the driver reports them. Run it in a thread."""
        while self.pool.gpus is None:
            try:
                for uuid, xid in follow_faults():
                    if xid not in self.pool.harmless_xids:
                        self.log.error("%s reported Xid %d, and takes no new learners.", uuid, xid)
                        self.pool.take_out(uuid, Outage("faulty", f"Xid {xid}"))
            except Exception as error:
                self.log.debug("Can't follow GPU faults just now: %s", error)
            time.sleep(RETRY_SECONDS)

    async def follow(self) -> None:
        """Read the GPUs again, and log what has newly gone wrong."""
        await self.look()
        present = {card.gpu.uuid for card in self.occupancy.cards}
        self._seen |= present
        gone = (f"{uuid} has gone. Check nvidia-smi." for uuid in self._seen - present)
        troubles = {self.failure.message} if self.failure else {*gone, *troubles_in(self.occupancy)}
        for trouble in sorted(troubles - self._troubles):
            self.log.warning("%s", trouble)
        self._troubles = troubles

    def _at_work(self) -> set[str]:
        """An idle kernel stays on a GPU's list. Lacking load by process, all else is a job."""
        return {
            owner[0]
            for usage in self.usage.values()
            for pid in usage.processes
            if (owner := self._owners.get(usage.key(pid)))
            and (not KERNEL.search(owner[1]) if usage.loads is None else pid in usage.loads)
        }
