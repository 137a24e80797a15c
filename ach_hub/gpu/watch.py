"""Follows the GPUs while the class runs: who uses how much, who is at work, and what has failed."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.messages import some_of
from .holdings import KERNEL
from .inventory import follow_faults
from .model import Card, GpuProcess, Outage, Usage
from .owners import Owner, Owners, Processes
from .pool import GpuPool, Occupancy

RETRY_SECONDS = 30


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

    def seconds_since_job(self, holder: str) -> float | None:
        """How long ago a program of this seat's last computed on a GPU, if one ever has."""
        worked = self._worked.get(holder)
        return worked and time.monotonic() - worked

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
        self._seen |= set() if self.pool.scheduled else present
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
