"""The hub at this moment, as JSON for its operator: GPUs, the queue, the disk and budgets."""

import shutil
import time
from collections.abc import Mapping
from typing import Any

from ...accounting.budgets import Owner
from ...accounting.history import VALIDATION
from ...accounting.weeks import Week
from ...base.background import in_thread
from ...base.errors import AchError
from ...base.schema import SPARE_SEATS
from ...classroom.classroom import Classroom
from ...gpu.inventory import BrokenDriver
from ...gpu.model import SMALL, Card, Lease, Usage
from ...gpu.watch import GpuWatch
from ...launch.seats import Seat
from ..disk import LITTLE_ROOM, DiskWatch
from .budget_watch import BudgetWatch

Json = dict[str, Any]

COMMAND_LENGTH = 500
LARGEST_SERVERS = 5
NOBODY = (VALIDATION, SPARE_SEATS)


async def overview(classroom: Classroom, disk: DiskWatch, budgets: BudgetWatch) -> Json:
    """Describe the hub from the watch's last look, so that a slow driver can't hold this up."""
    seats = {seat.id: seat for seat in await in_thread(classroom.seats.all)}
    began = {x.holder: x.began for x in await in_thread(classroom.lease_history.open)}
    watch = classroom.watch
    occupancy, failure = watch.occupancy, watch.failure
    return {
        "now": time.time(),
        "backend": classroom.backend,
        "measured": classroom.pool.gpus is None,
        "driver_fault": failure.fault if isinstance(failure, BrokenDriver) else None,
        "servers": len(seats.keys() - {request.holder for request in occupancy.queue}),
        "gpus": [_gpu(card, watch, seats, began) for card in occupancy.cards],
        "queue": [
            _whose(request.user, seats.get(request.holder))
            | {
                "need": str(request.need),
                "obstacle": occupancy.obstacles.get(request.holder),
                "due": occupancy.due_for(request.holder),
            }
            for request in occupancy.queue
        ],
        "stopping": [
            _whose(seat.user, seat) | {"at": ending.at, "cause": ending.cause}
            for seat, ending in budgets.endings()
        ],
        "disk": await _disk(classroom, disk, seats),
    }


def describe_budgets(classroom: Classroom) -> Json:
    """List the budgets that admins have set, and the defaults that are in use. It blocks."""
    settings, now = classroom.gpu_hours, time.time()
    own = {(each.kind, each.name) for each in classroom.budgets.all()}
    active = classroom.lease_history.hours_since(Week.at(now, settings.zone).begins, "learner")
    owners: list[Owner] = [*own, *(("learner", name) for name in active if name not in NOBODY)]
    owners += [("class", each.name) for each in classroom.classes.all() if not each.ended]
    balances = classroom.budgets.balances(owners, now)

    def row(owner: Owner) -> Json:
        figures = {x: getattr(balances.get(owner), x, None) for x in ("hours", "period", "used")}
        return {"kind": owner[0], "name": owner[1], "own": owner in own, **figures}

    shown = ("per_class", "per_learner", "longest_session", "warning")
    rows = [row(owner) for owner in sorted({*own, *balances})]
    return {name: getattr(settings, name) for name in shown} | {"budgets": rows}


def _whose(user: str, seat: Seat | None) -> Json:
    return {
        "learner": user,
        "class": (seat and (seat.launch.class_name or seat.launch.spare_for)) or None,
        "tutorial": seat and seat.launch.tutorial,
    }


def _gpu(
    card: Card, watch: GpuWatch, seats: Mapping[str, Seat], began: Mapping[str, float]
) -> Json:
    gpu, usage = card.gpu, watch.usage.get(card.gpu.uuid, Usage())

    def holder(lease: Lease) -> Json:
        return _whose(lease.user, seats.get(lease.holder)) | {
            "since": began.get(lease.holder),
            "exclusive": lease.exclusive,
            "share": card.share_for(lease) or None,
            "memory": watch.memory(card, lease.holder),
        }

    others = [
        {
            "pid": x.pid,
            "memory": x.memory,
            "command": x.command[:COMMAND_LENGTH],
            "foreign": x.foreign,
        }
        for x in watch.processes(card)
        if not x.holder
    ]
    unlisted = card.foreign - sum(x.memory or 0 for x in watch.processes(card) if x.foreign)
    if unlisted > SMALL:  # as for a program in a container that the hub can't see into
        others.append({"pid": None, "memory": unlisted, "command": "", "foreign": True})
    return {
        "uuid": gpu.uuid,
        "name": gpu.name,
        "card": gpu.card if gpu.card != gpu.uuid else None,
        "state": card.outage.kind if card.outage else "ready",
        "detail": card.outage.detail if card.outage else "",
        "loan": card.loan and {x: getattr(card.loan, x) for x in ("state", "due", "trouble")},
        "slots": card.slots,
        "free": card.free,
        "memory": gpu.memory,
        "memory_used": usage.memory,
        "foreign_memory": card.foreign,
        "load": usage.load,
        "holders": [holder(lease) for lease in card.leases],
        "others": others,
    }


async def _disk(classroom: Classroom, watch: DiskWatch, seats: Mapping[str, Seat]) -> Json:
    """The disk that learners share or, where each has their own, that of the hub's state."""
    own = await in_thread(shutil.disk_usage, classroom.state.path)
    try:
        shared = await classroom.host.disk()
    except AchError:  # The checks say why the back end doesn't answer.
        shared = None
    free = shared.free if shared else own.free
    servers = [
        _whose(seat.user, seat) | {"used": status["used"], "limit": status["limit"]}
        for seat in seats.values()
        if (status := watch.for_seat(seat))
    ]
    return {
        "shared": shared is not None,
        "free": free,
        "used": (shared and shared.taken) or own.used,
        "low": free < (LITTLE_ROOM if shared else own.total / 10),
        "quota": (shared and shared.quota) or None,
        "largest": sorted(servers, key=lambda each: -each["used"])[:LARGEST_SERVERS],
    }
