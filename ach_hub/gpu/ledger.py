"""Leases, the queue and what is known about each GPU, as the database holds them."""

import json
import sqlite3
from collections.abc import Iterable, Mapping
from functools import lru_cache

from pydantic import TypeAdapter

from .accounts import Account
from .model import Lease, Loan, Need, Outage, Request

_NEED = TypeAdapter(Need)
_ACCOUNT = TypeAdapter(Account)
_LOAN = TypeAdapter(Loan)
_LEASES = "SELECT *, user IN (SELECT account FROM spares) AS is_spare FROM leases"


class Ledger:
    """Reads and writes the pool's tables, within the caller's transaction."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def leases(self) -> list[Lease]:
        return [_lease(row) for row in self.db.execute(f"{_LEASES} ORDER BY rowid")]

    def held_by(self, holder: str) -> list[Lease]:
        query = f"{_LEASES} WHERE holder = ? ORDER BY rowid"
        return [_lease(row) for row in self.db.execute(query, [holder])]

    def queue(self) -> list[Request]:
        return [
            Request(row["holder"], row["user"], _NEED.validate_json(row["need"]), _groups(row))
            for row in self.db.execute("SELECT * FROM queue ORDER BY place")
        ]

    def gpus_of(self, user: str) -> int:
        """How many GPUs the user holds or waits for."""
        held = sum(lease.user == user for lease in self.leases())
        return held + sum(each.need.count for each in self.queue() if each.user == user)

    def outages(self) -> dict[str, Outage]:
        rows = self.db.execute("SELECT * FROM outages")
        return {row["uuid"]: Outage(row["kind"], row["detail"]) for row in rows}

    def accounts(self) -> dict[str, Account]:
        rows = self.db.execute("SELECT * FROM gpu_accounts")
        return {row["uuid"]: _ACCOUNT.validate_json(row["data"]) for row in rows}

    def set_account(self, uuid: str, account: Account) -> None:
        data = _ACCOUNT.dump_json(account).decode()
        self.db.execute("INSERT OR REPLACE INTO gpu_accounts VALUES (?, ?)", [uuid, data])

    def loans(self) -> dict[str, Loan]:
        rows = self.db.execute("SELECT * FROM gpu_loans")
        return {row["uuid"]: _LOAN.validate_json(row["data"]) for row in rows}

    def set_loan(self, uuid: str, loan: Loan | None) -> None:
        self.db.execute("DELETE FROM gpu_loans WHERE uuid = ?", [uuid])
        if loan:
            data = _LOAN.dump_json(loan).decode()
            self.db.execute("INSERT INTO gpu_loans VALUES (?, ?)", [uuid, data])

    def enqueue(self, request: Request) -> None:
        need = _NEED.dump_json(request.need).decode()
        self.db.execute(
            "INSERT INTO queue (holder, user, need, groups) VALUES (?, ?, ?, ?)",
            [request.holder, request.user, need, _json(request.groups)],
        )

    def grant(self, leases: Iterable[Lease]) -> None:
        for each in leases:
            self.db.execute("DELETE FROM queue WHERE holder = ?", [each.holder])
            self.db.execute(
                """INSERT INTO leases (holder, user, uuid, name, exclusive, groups, memory)
                VALUES (:holder, :user, :uuid, :name, :exclusive, :groups, :memory)""",
                vars(each) | {"groups": _json(each.groups)},
            )

    def grant_fractions(self, fractions: Mapping[Lease, float]) -> None:
        """Grant leases whose fractions are known. A repeated call replaces an earlier one's."""
        for holder in {lease.holder for lease in fractions}:
            self.release(holder)
        self.grant(fractions)
        self.db.executemany(
            "UPDATE lease_history SET fraction = ? WHERE open AND holder = ? AND uuid IS ?",
            ((fraction, lease.holder, lease.uuid) for lease, fraction in fractions.items()),
        )

    def release(self, holder: str) -> None:
        for table in ("queue", "leases"):
            self.db.execute(f"DELETE FROM {table} WHERE holder = ?", [holder])

    def release_seatless(self) -> None:
        holders = "SELECT id FROM seats UNION SELECT 'run-' || id FROM runs WHERE NOT ended"
        for table in ("queue", "leases"):
            self.db.execute(f"DELETE FROM {table} WHERE holder NOT IN ({holders})")

    def take_out(self, uuid: str, outage: Outage) -> None:
        values = [uuid, outage.kind, outage.detail]
        self.db.execute("INSERT OR REPLACE INTO outages VALUES (?, ?, ?)", values)

    def bring_back(self, uuid: str) -> None:
        self.db.execute("DELETE FROM outages WHERE uuid = ?", [uuid])


@lru_cache(4096)  # Every decision reads all leases, and few of them are new.
def _lease(row: sqlite3.Row) -> Lease:
    holder, user, uuid, name = row["holder"], row["user"], row["uuid"], row["name"]
    exclusive, is_spare = bool(row["exclusive"]), bool(row["is_spare"])
    return Lease(holder, user, uuid, name, exclusive, _groups(row), row["memory"], is_spare)


def _groups(row: sqlite3.Row) -> frozenset[str]:
    return frozenset(json.loads(row["groups"]))


def _json(groups: frozenset[str]) -> str:
    return json.dumps(sorted(groups))
