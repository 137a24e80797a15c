"""Holds each server to its disk quota, and tells a class's board when the disk is in danger.

Few file systems can limit a folder, so the service measures, and stops those who write on while
they are over. It deletes nothing and refuses no write: notebooks still save.
"""

import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tornado.ioloop import IOLoop

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.messages import gib
from ..catalog.model import CHECKOUT
from ..classroom import stops
from ..classroom.classroom import Classroom
from ..classroom.spare_store import owners_of_storage
from ..launch.host import Disk, Host
from ..launch.seats import Seat
from ..server.account import UID

MIB, GIB = 2**20, 2**30
LITTLE_ROOM = 5 * GIB
LEAST_SHARE = 256 * MIB  # Nobody is blamed for less, however full the disk is.
NEARLY = 0.9
MEASURE_SECONDS, LONGEST_PAUSE = 30, 600
NOTICE_SECONDS = 600
# Of the time. Measuring reads every learner's folders, so it is done more only while they grow.
MEASURING_SHARE, URGENT_SHARE = 0.02, 0.3
UNLIMITED = "This machine doesn't limit a learner's disk use, so one could fill it for everyone."
CROWDED = (
    "The limit is that low because the hub's disk is filling up. Your other tutorials count too."
)
STRIKES = {
    1: "Your running cells and commands were interrupted, because they wrote past your disk limit.",
    2: "Your kernels and terminals were ended, because they kept writing past your disk limit.",
    3: "Your server was stopped, because it kept writing past your disk limit.",
}
ADVICE = (
    "Your files are all there, and notebooks still save. Delete large files from your workspace, "
    "home folder or /tmp. Files that you delete in the file browser count until you run this in a "
    f"terminal: rm -rf ~/.local/share/Trash {CHECKOUT}/.Trash-{UID}"
)

log = logging.getLogger("ach-hub")


@dataclass(frozen=True)
class QuotaStatus:
    """One server's use of its disk quota, in bytes."""

    used: int
    limit: int
    mark: int  # Growth counts from here.
    strikes: int = 0
    was_struck: bool = False  # at this measurement

    @property
    def is_over(self) -> bool:
        return self.used > self.limit


def limit_for(used: int, free: int, quota: int, elsewhere: int = 0) -> int:
    """The quota, unless the learner would then have more than is left for everyone else.

    `elsewhere` is what they keep in other workspaces and homes.
    """
    return min(quota, max(LEAST_SHARE, (used + free - elsewhere) // 2))


def leeway(limit: int) -> int:
    """How much a server that is over its quota may still grow, to save and tidy up."""
    return max(16 * MIB, limit // 50)


def judge(before: QuotaStatus | None, used: int, limit: int) -> QuotaStatus:
    """Update a server's status. It gets a strike for growing while over, not for being over."""
    now = QuotaStatus(used, limit, mark=used)
    if before is None or not now.is_over:
        return now
    if before.was_struck:  # What it wrote before the signal reached it is no new offence.
        return replace(now, strikes=before.strikes)
    if used > before.mark + leeway(limit):
        return replace(now, strikes=before.strikes + 1, was_struck=True)
    return replace(now, mark=min(used, before.mark), strikes=before.strikes)


class DiskWatch:
    def __init__(self, classroom: Callable[[], Classroom]) -> None:
        self._classroom = classroom
        self._disk: Disk | None = None
        # By workspace, so that both outlast a server that was stopped.
        self._statuses: dict[str, QuotaStatus] = {}
        self._notices: dict[str, tuple[str, float]] = {}
        self._measured, self._took, self._taken = -math.inf, 0.0, 0
        self._by_class: dict[str, dict[str, int]] = {}
        self._measure_classes_at = 0.0

    async def look(self) -> None:
        """Check free space, and measure servers when due. It is cheap enough for each second."""
        classroom = self._classroom()
        self._disk = disk = await classroom.host.disk()
        if disk is None:
            return
        if _is_at_risk(disk) and time.monotonic() > self._measure_classes_at:
            self._measure_classes_at = math.inf
            IOLoop.current().spawn_callback(self._measure_classes, classroom)
        if disk.quota and self._is_due(disk):
            began, self._taken = time.monotonic(), disk.taken
            try:
                await self._enforce(classroom, disk.quota)
            finally:
                self._measured, self._took = began, time.monotonic() - began

    def for_seat(self, seat: Seat) -> dict[str, Any] | None:
        """What a learner's panel shows. None where there is no quota, or no measurement yet."""
        if not (status := self._statuses.get(seat.workspace)):
            return None
        notice, until = self._notices.get(seat.workspace, ("", 0))
        said = [notice] if notice and (status.is_over or time.monotonic() < until) else []
        if said or status.used > status.limit * NEARLY:
            said.append(f"You use {gib(status.used)} of disk, and may use {gib(status.limit)}.")
            if self._disk and status.limit < self._disk.quota:
                said.append(CROWDED)
            said.append(ADVICE)
        return {"used": status.used, "limit": status.limit, "warning": " ".join(said) or None}

    def report(self, class_name: str) -> dict[str, Any] | None:
        """The disk warning for a class's board, or None if there is nothing to fear."""
        disk, used = self._disk, self._by_class.get(class_name, {})
        if disk is None or not _is_at_risk(disk):
            return None
        is_short = disk.free < LITTLE_ROOM
        said = [] if disk.quota else [UNLIMITED]
        said.append(f"{gib(disk.free)} are free.")
        user = max(used, key=used.__getitem__, default=None)
        if user and (is_short or used[user] >= GIB):
            said.append(f"In this class, {user} uses the most: {gib(used[user])}.")
        if is_short:
            said.append("Saves fail on a full disk: delete large files, or tell the operator.")
        return {"message": " ".join(said), "urgent": is_short}

    def _is_due(self, disk: Disk) -> bool:
        """Whether to measure: after the disk has grown, or now and then if we can't see it."""
        self._taken = min(self._taken, disk.taken)
        waited = time.monotonic() - self._measured
        if disk.taken > self._taken + leeway(limit_for(0, disk.free, disk.quota)):
            return waited > self._took / URGENT_SHARE
        return waited > _pause_after(self._took)

    async def _enforce(self, classroom: Classroom, quota: int) -> None:
        if not (seats := await in_thread(classroom.seats.all)):
            return
        use = await classroom.host.disk_use_by_seat(await _owners(classroom))
        for seat in (seat for seat in seats if seat.id in use.by_seat and not seat.closing):
            used, before = use.by_seat[seat.id], self._statuses.get(seat.workspace)
            now = judge(before, used, limit_for(used, use.free, quota, use.elsewhere[seat.id]))
            self._statuses[seat.workspace] = now
            if before and now.strikes > before.strikes:
                strike = min(now.strikes, len(STRIKES))
                self._notices[seat.workspace] = STRIKES[strike], time.monotonic() + NOTICE_SECONDS
                log.warning(
                    "%s uses %s of disk, and is told: %s", seat.user, gib(used), STRIKES[strike]
                )
                IOLoop.current().spawn_callback(_strike, classroom.host, seat, strike)

    async def _measure_classes(self, classroom: Classroom) -> None:
        began = time.monotonic()
        try:
            if any(seat.launch.class_name for seat in await in_thread(classroom.seats.all)):
                self._by_class = await classroom.host.disk_use(await _owners(classroom))
        except AchError as error:
            log.warning("Can't tell who uses the most disk. %s", error)
        finally:
            self._measure_classes_at = began + _pause_after(time.monotonic() - began)


async def _owners(classroom: Classroom) -> dict[str, str]:
    return owners_of_storage(await in_thread(classroom.classes.all, deleted_too=True))


async def _strike(host: Host, seat: Seat, strike: int) -> None:
    try:
        await host.signal_programs(seat.id, "INT" if strike == 1 else "KILL")
        if strike == len(STRIKES):
            await stops.stop(seat.user, seat.server, "disk")
    except AchError as error:
        log.warning("Can't stop %s from writing. %s", seat.user, error)


def _pause_after(seconds: float) -> float:
    return min(LONGEST_PAUSE, max(MEASURE_SECONDS, seconds / MEASURING_SHARE))


def _is_at_risk(disk: Disk) -> bool:
    return disk.free < LITTLE_ROOM or not disk.quota
