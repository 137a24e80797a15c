"""Seats: one for each server that is running or on its way, written before anything starts."""

import hashlib
import json
import secrets
import sqlite3
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter

from ..base.errors import AchError
from ..base.state import State
from .model import Launch

USED_BACKEND = "backend"  # in the state's facts: where seats were last opened

_LAUNCH = TypeAdapter(Launch)
_read_launch = lru_cache(256)(_LAUNCH.validate_json)  # All of a class's seats have the same one.


@dataclass(frozen=True)
class Seat:
    id: str  # labels its leases, containers and processes
    user: str
    server: str
    workspace: str
    launch: Launch
    revision: str | None = None  # the one that its server may download
    closing: bool = False
    # Of a seat that is followed: the phase of its start, then "ready", and "in" once Lab is open.
    phase: str = ""

    @property
    def home(self) -> str:
        return self.launch.home(self.user)

    @property
    def is_up(self) -> bool:
        return self.phase in ("ready", "in") and not self.closing


class Seats:
    """Reads and writes seats, and each user's last choice, in the database. Methods block."""

    def __init__(self, state: State) -> None:
        self.state = state

    def open(self, user: str, server: str, token: str, launch: Launch) -> Seat:
        seat = Seat(secrets.token_hex(6), user, server, launch.workspace(user), launch)
        stored = _LAUNCH.dump_json(launch).decode()
        with self.state.transaction() as db:
            query = """SELECT server, workspace FROM seats WHERE workspace = ?
                OR (user = ? AND json_extract(launch, '$.class_name') = nullif(?, ''))"""
            if other := db.execute(query, [seat.workspace, user, launch.class_name]).fetchone():
                where = f"server {other['server']!r}" if other["server"] else "default server"
                what = launch.tutorial if other["workspace"] == seat.workspace else "This class"
                raise AchError(
                    f"{what} is already open in your {where}. Use that one, or stop it.", status=409
                )
            db.execute(
                "INSERT INTO seats (id, user, server, workspace, token_hash, launch)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                [seat.id, user, server, seat.workspace, _hash(token), stored],
            )
        return seat

    def all(self) -> list[Seat]:
        return self._where("true")

    def count(self, class_name: str | None = None) -> int:
        """How many seats a class has, or with no name, the whole hub."""
        condition = "? IS NULL OR json_extract(launch, '$.class_name') = ?"
        query = f"SELECT count(*) FROM seats WHERE {condition}"
        return int(self.state.read(query, class_name, class_name)[0][0])

    def of_class(self, name: str) -> dict[str, Seat]:
        """A class's seats by learner. Each has one at most, as `open` allows no second."""
        seats = self._where("json_extract(launch, '$.class_name') = ?", name)
        return {seat.user: seat for seat in seats}

    def of_learner(self, class_name: str, user: str) -> Seat | None:
        condition = "user = ? AND json_extract(launch, '$.class_name') = ?"
        return next(iter(self._where(condition, user, class_name)), None)

    def spares_of(self, class_name: str) -> list[Seat]:
        return self._where("json_extract(launch, '$.spare_for') = ?", class_name)

    def of_server(self, user: str, server: str, seat_id: str) -> list[Seat]:
        return self._where("(user = ? AND server = ?) OR id = ?", user, server, seat_id)

    def is_open(self, seat: Seat) -> bool:
        return bool(self._where("id = ? AND NOT closing", seat.id))

    def with_token(self, token: str) -> Seat | None:
        return next(iter(self._where("token_hash = ? AND NOT closing", _hash(token))), None)

    def offer(self, seat: Seat, revision: str) -> None:
        self.state.execute("UPDATE seats SET revision = ? WHERE id = ?", revision, seat.id)

    def reach(self, seat: Seat, phase: str) -> None:
        self.state.execute("UPDATE seats SET phase = ? WHERE id = ?", phase, seat.id)

    def mark_ready(self, seat_id: str) -> None:
        if self._where("id = ? AND phase = 'server'", seat_id):
            self.state.execute("UPDATE seats SET phase = 'ready' WHERE id = ?", seat_id)

    def start_closing(self, seat: Seat) -> None:
        self.state.execute("UPDATE seats SET closing = 1 WHERE id = ?", seat.id)

    def remove(self, seat: Seat) -> None:
        self.state.execute("DELETE FROM seats WHERE id = ?", seat.id)

    def last_choice(self, user: str) -> dict[str, Any]:
        rows = self.state.read("SELECT options FROM choices WHERE user = ?", user)
        return dict(json.loads(rows[0]["options"])) if rows else {}

    def last_syllabi(self, user: str) -> dict[str, str | None]:
        """The syllabus that they last had in each tutorial, by the tutorial's full name."""
        last = self.last_choice(user)
        newest = {last["tutorial"]: last.get("syllabus")} if "tutorial" in last else {}
        return {**last.get("earlier_syllabi", {}), **newest}

    def remember_choice(self, user: str, options: dict[str, Any]) -> None:
        earlier = {"earlier_syllabi": self.last_syllabi(user)}
        merged = json.dumps(self.last_choice(user) | earlier | options)
        self.state.execute("INSERT OR REPLACE INTO choices VALUES (?, ?)", user, merged)

    def _where(self, condition: str, *values: str) -> list[Seat]:
        query = "SELECT id, user, server, workspace, launch, revision, closing, phase FROM seats"
        return [*map(_read_seat, self.state.read(f"{query} WHERE {condition}", *values))]


@lru_cache(4096)  # The service reads all seats several times a second, and few have changed.
def _read_seat(row: sqlite3.Row) -> Seat:
    return Seat(**{**row, "launch": _read_launch(row["launch"]), "closing": bool(row["closing"])})


def as_stored(launch: Launch) -> Launch:
    """The launch as a seat that is read back has it, so that the two can be compared."""
    return _read_launch(_LAUNCH.dump_json(launch).decode())


def move_into(db: sqlite3.Connection, seat: Seat, spare: Seat) -> Seat | None:
    """Let a spare replace a new seat. Returns None if either is closing, or the spare has gone."""
    query = "SELECT token_hash FROM seats WHERE id = ? AND user = ? AND NOT closing"
    own, free = (db.execute(query, [each.id, each.user]).fetchone() for each in (seat, spare))
    if not (own and free):
        return None
    launch = replace(seat.launch, stored_as=spare.user)
    db.execute("DELETE FROM seats WHERE id = ?", [seat.id])
    db.execute(
        "UPDATE seats SET (user, server, token_hash, launch, phase) = (?,?,?,?,'') WHERE id = ?",
        [seat.user, seat.server, own["token_hash"], _LAUNCH.dump_json(launch).decode(), spare.id],
    )
    return replace(spare, user=seat.user, server=seat.server, launch=launch, phase="")


def has_been_used(state: State) -> bool:
    """Whether the hub has work or classes to lose."""
    return bool(state.recall(USED_BACKEND) or state.read("SELECT 1 FROM classes"))


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
