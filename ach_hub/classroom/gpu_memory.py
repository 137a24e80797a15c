"""Holds each seat to its share of GPU memory, with the driver's cap and by ending processes."""

import asyncio
import contextlib
import logging
import time
from collections import defaultdict
from functools import partial
from typing import Any

from ..base.background import SharedWork, in_thread
from ..base.errors import AchError
from ..base.messages import gib
from ..base.processes import inner_pid
from ..gpu.accounts import LEAVING_SECONDS
from ..gpu.holdings import Ending, Holding, kernel_of, program_of
from ..gpu.inventory import set_cap
from ..gpu.model import Card, GpuProcess, Usage
from ..gpu.shares import processes_to_end
from ..gpu.watch import GpuWatch
from ..launch.host import Host
from ..launch.seats import Seats
from . import stops

BROKEN_DRIVER = "The hub's GPU driver has stopped working. Save your work, and tell the operator."
NOTICE_SECONDS = 180  # for which an ending is shown, and counts towards MOST_ENDINGS
# A server is stopped once this many looks have each ended processes of its. Only a loop that
# restarts a program gets so far.
MOST_ENDINGS = 12


class GpuMemory:
    """Enforces shares, and describes them. The service calls `follow` every few seconds."""

    def __init__(self, watch: GpuWatch, host: Host, seats: Seats, log: logging.Logger) -> None:
        self._watch, self._host, self._seats, self._log = watch, host, seats, log
        self._endings: dict[tuple[str, str], list[Ending]] = defaultdict(list)  # by seat and GPU
        # By seat and GPU: the bytes at which the driver caps it, or None if the driver won't.
        self._caps: dict[tuple[str, str], int | None] = {}
        self._enforcing: SharedWork[None] = SharedWork()  # by GPU
        self._stopping: SharedWork[None] = SharedWork()  # by seat

    def for_learner(self, seat_id: str) -> list[dict[str, Any]]:
        """A seat's GPUs, each with the seat's own processes on it."""
        return [
            holding.for_learner() | self._driver_fault() | {"processes": _processes(holding)}
            for holding in self._holdings(seat_id)
        ]

    def for_instructor(self, seat_id: str) -> list[dict[str, Any]]:
        return [each.for_instructor() | self._driver_fault() for each in self._holdings(seat_id)]

    async def limits(self, seat_id: str) -> list[dict[str, Any]]:
        """What a seat's libraries must keep to, on each GPU that it shares.

        A server asks this before it runs anything of its learner's, so it is capped from then on.
        """
        cards = self._watch.occupancy.cards_of(seat_id)
        if not cards and self._watch.pool.seats_per_gpu > 1:  # Its lease is newer than our look.
            with contextlib.suppress(AchError):
                cards = (await in_thread(self._watch.pool.occupancy)).cards_of(seat_id)
        holdings = [x for card in cards if (x := self._holding(card, seat_id)).is_shared]
        for each in holdings:
            await self._cap(each)
            # With no cap now, its libraries get fractions, which a later cap would shrink again.
            self._caps.setdefault(_key(each), None)
        return [
            {
                "memory": each.card.gpu.memory,
                "share": each.share,
                "allowance": each.allowance,
                "capped": bool(self._caps.get(_key(each))),
                "processes": _processes(each),
            }
            for each in holdings
        ]

    async def follow(self) -> None:
        """Look at the GPUs again, and act on what each seat now holds."""
        await self._watch.follow()
        cards = self._watch.occupancy.cards
        leased = {(lease.holder, card.gpu.uuid) for card in cards for lease in card.leases}
        self._caps = {key: size for key, size in self._caps.items() if key in leased}
        since = time.monotonic() - NOTICE_SECONDS
        for key, endings in [*self._endings.items()]:
            endings[:] = [ending for ending in endings if ending.time > since]
            if not endings:
                del self._endings[key]
        for card in cards:  # A slow back end on one card must not hold up the next look.
            self._enforcing.start(card.gpu.uuid, partial(self._enforce_on, card))

    async def _enforce_on(self, card: Card) -> None:
        usage, now = self._usage(card), time.monotonic()
        if usage.free is None:
            return
        # A process that was just ended may be slow to exit, and the driver to free its memory.
        endings = (x for lease in card.leases for x in self._endings_of(lease.holder, card))
        recent = (x.process for x in endings if now - x.time < LEAVING_SECONDS)
        leaving = {process.pid: process.memory or 0 for process in recent}
        listed = sum(usage.processes.get(pid) or 0 for pid in leaving)
        gone = sum(size for pid, size in leaving.items() if pid not in usage.processes)
        free = usage.free + listed + min(gone, usage.unlisted)
        staying = [x for x in self._watch.processes(card) if x.pid not in leaving]
        chosen = processes_to_end(card.without_spares(), free, staying)
        await asyncio.gather(*(self._end(card, process, now) for process in chosen))
        for lease in card.leases:
            key = lease.holder, card.gpu.uuid
            # A seat with no process may still be starting. Its server will ask for its limits.
            is_due = self._caps.get(key, any(x.holder == lease.holder for x in staying))
            if is_due and (holding := self._holding(card, lease.holder)).is_shared:
                await self._cap(holding)

    async def _end(self, card: Card, process: GpuProcess, now: float) -> None:
        holding = self._holding(card, process.holder or "")
        seat_id, user = holding.lease.holder, holding.lease.user
        try:
            await self._host.end_process(seat_id, process.pid)
        except AchError as error:
            self._log.error("Can't end %s's process %d on the GPU. %s", user, process.pid, error)
            return
        endings = self._endings[_key(holding)]
        if any(each.process.pid == process.pid for each in endings):  # It is stuck in the driver.
            return
        endings.append(Ending(process, holding.held or 0, now))
        self._log.warning(
            "Ended process %d of %s, who held %s of %s and may use %s.",
            *(process.pid, user, gib(holding.held or 0), card.gpu.uuid, gib(holding.allowance)),
        )
        if len({each.time for each in endings}) >= MOST_ENDINGS:
            self._stopping.start(seat_id, partial(self._stop, seat_id))

    async def _stop(self, seat_id: str) -> None:
        try:
            for seat in await in_thread(self._seats.all):
                if seat.id == seat_id:
                    self._log.warning("Stopping %s's server: it keeps filling a GPU.", seat.user)
                    await stops.stop(seat.user, seat.server, "gpu")
        except AchError as error:
            self._log.error("Can't stop a server that keeps filling a GPU. %s", error)

    async def _cap(self, holding: Holding) -> None:
        """Move the driver's cap to the seat's allowance, if the driver caps this seat."""
        key, size = _key(holding), holding.allowance
        if self._watch.pool.gpus is None and self._caps.get(key, 0) not in (None, size):
            with contextlib.suppress(AchError):  # It is tried again at the next look.
                cgroup = await self._host.cgroup_of(key[0])
                refusal = await in_thread(set_cap, key[1], cgroup, size) if cgroup else "no cgroup"
                if not refusal:
                    self._caps[key] = size
                else:
                    self._caps.setdefault(key, None)
                    self._log.debug("The driver sets no cap for seat %s: %s", key[0], refusal)

    def _holdings(self, seat_id: str) -> list[Holding]:
        return [self._holding(card, seat_id) for card in self._watch.occupancy.cards_of(seat_id)]

    def _holding(self, card: Card, seat_id: str) -> Holding:
        card = card.without_spares(but=seat_id)  # They need no memory until they are taken.
        lease = next(each for each in card.leases if each.holder == seat_id)
        own = [each for each in self._watch.processes(card) if each.holder == seat_id]
        endings = self._endings_of(seat_id, card)
        return Holding(card, lease, self._usage(card), own, endings[-1] if endings else None)

    def _endings_of(self, seat_id: str, card: Card) -> list[Ending]:
        return self._endings.get((seat_id, card.gpu.uuid), [])

    def _usage(self, card: Card) -> Usage:
        return self._watch.usage.get(card.gpu.uuid, Usage())

    def _driver_fault(self) -> dict[str, str]:
        """With a broken driver every card looks lost, and a restart would find no other."""
        return {"warning": BROKEN_DRIVER} if self._watch.failure else {}


def _key(holding: Holding) -> tuple[str, str]:
    return holding.lease.holder, holding.card.gpu.uuid


def _processes(holding: Holding) -> list[dict[str, Any]]:
    """A seat's processes that are still running, by their pids inside its server."""
    return [
        {"pid": pid, "memory": each.memory, "kernel": kernel_of(each), "name": program_of(each)}
        for each in holding.processes
        if (pid := inner_pid(each.pid))
    ]
