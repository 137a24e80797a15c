"""Leases on this machine's GPUs, shared by every process that opens the state folder."""

import sqlite3
from dataclasses import astuple
from typing import Any

from traitlets import Integer
from traitlets.config import Configurable

from ..errors import AchError
from ..state import State
from .inventory import read_inventory
from .placement import Card, Lease, place, seating


class GpuPool(Configurable):
    """Lends GPUs by UUID. Every method blocks."""

    seats_per_gpu = Integer(
        1,
        min=1,
        help="How many learners share a GPU. They take turns at it; nothing limits their memory.",
    ).tag(config=True)

    def __init__(self, state: State, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state = state

    def cards(self) -> list[Card]:
        gpus = read_inventory()
        with self.state.transaction() as db:
            return seating(gpus, _leases(db), self.seats_per_gpu)

    def lease(self, holder: str, user: str, count: int, exclusive: bool = False) -> list[Lease]:
        gpus = read_inventory() if count else []
        with self.state.transaction() as db:
            chosen = place(seating(gpus, _leases(db), self.seats_per_gpu), count, exclusive)
            if chosen is None:
                raise AchError(_full(count, exclusive), status=503)
            leases = [Lease(holder, user, gpu.uuid, gpu.name, exclusive) for gpu in chosen]
            db.executemany("INSERT INTO leases VALUES (?, ?, ?, ?, ?)", map(astuple, leases))
        return leases

    def held_by(self, holder: str) -> list[Lease]:
        with self.state.transaction() as db:
            return [lease for lease in _leases(db) if lease.holder == holder]

    def release(self, holder: str) -> None:
        self.state.execute("DELETE FROM leases WHERE holder = ?", holder)


def _leases(db: sqlite3.Connection) -> list[Lease]:
    rows = db.execute("SELECT holder, user, uuid, name, exclusive FROM leases ORDER BY rowid")
    return [
        Lease(holder, user, uuid, name, bool(whole)) for holder, user, uuid, name, whole in rows
    ]


def _full(count: int, exclusive: bool) -> str:
    if count > 1:
        cause = f"fewer than {count} GPUs {'are unused' if exclusive else 'have a free seat'}"
    else:
        cause = "every GPU is in use" if exclusive else "every GPU seat is taken"
    return f"The GPU pool is full: {cause}. Try again when someone stops, or start without a GPU."
