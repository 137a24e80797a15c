"""The record of spare seats, and the one transaction in which a spare becomes a learner's.

Each spare is the server of a JupyterHub account of its own. Volumes can't be renamed, so a learner
who takes a spare keeps their work in that class under the account's name, as after a renaming.
"""

import secrets
from collections.abc import Collection
from dataclasses import astuple, dataclass, replace

from ..base.state import State
from ..classes.model import Class
from ..classes.store import store_as_in
from ..gpu.ledger import Ledger
from ..gpu.model import Learner
from ..gpu.pool import Occupancy
from ..launch.seats import Seat, move_into

PREFIX = "ach-spare-"


@dataclass(frozen=True)
class Spare:
    account: str
    class_name: str
    workspace: str
    home: str
    taken: bool = False  # Its seat and its storage are a learner's now.


class SpareStore:
    """A spare is recorded before anything is made for it, and forgotten last. Methods block."""

    def __init__(self, state: State) -> None:
        self.state = state

    def add(self, class_: Class) -> Spare:
        account = PREFIX + secrets.token_hex(6)
        spare = Spare(account, class_.name, *class_.storage_of(account))
        self.state.execute("INSERT INTO spares VALUES (?, ?, ?, ?, ?)", *astuple(spare))
        return spare

    def all(self) -> list[Spare]:
        return [Spare(*row) for row in self.state.read("SELECT * FROM spares ORDER BY rowid")]

    def find(self, account: str) -> Spare | None:
        rows = self.state.read("SELECT * FROM spares WHERE account = ?", account)
        return Spare(*rows[0]) if rows else None

    def forget(self, account: str) -> None:
        self.state.execute("DELETE FROM spares WHERE account = ?", account)

    def withdraw(self, account: str) -> bool:
        """Let nobody take a spare any more. Returns whether its storage is nobody's."""
        with self.state.transaction() as db:
            db.execute("UPDATE seats SET closing = 1 WHERE user = ?", [account])
            query = "SELECT 1 FROM spares WHERE account = ? AND NOT taken"
            return bool(db.execute(query, [account]).fetchone())

    def take(
        self,
        seat: Seat,
        spares: list[Seat],
        learner: Learner,
        most_gpus: int | None,
        blocked: Collection[str] = (),
    ) -> Seat | None:
        """Move a learner from their new `seat` into the first of `spares` that is still free.

        It returns None if that would take them past `most_gpus`, or past anyone in the GPU queue
        but those who are `blocked`.
        """
        with self.state.transaction() as db:
            ledger, gpus = Ledger(db), seat.launch.gpus
            is_too_many = most_gpus is not None and ledger.gpus_of(seat.user) + gpus > most_gpus
            if gpus and (is_too_many or any(x.holder not in blocked for x in ledger.queue())):
                return None
            for spare in spares:
                if moved := move_into(db, seat, spare):
                    db.execute("UPDATE spares SET taken = 1 WHERE account = ?", [spare.user])
                    store_as_in(db, seat.launch.class_name, seat.user, spare.user)
                    # Granted anew, so that the learner's GPU-hours count from now.
                    leases = ledger.held_by(spare.id)
                    ledger.release(spare.id)
                    ledger.grant(replace(x, user=seat.user, groups=learner.groups) for x in leases)
                    return moved
        return None


def withdraw_all(state: State) -> None:
    """Let nobody take the spares of an earlier run, whose config and code may have been others."""
    waiting = "SELECT account FROM spares WHERE NOT taken"
    state.execute(f"UPDATE seats SET closing = 1 WHERE user IN ({waiting})")


def has_sound_gpus(spare: Seat, occupancy: Occupancy) -> bool:
    """Whether a started spare's GPUs are all still in service."""
    cards = occupancy.cards_of(spare.id)
    return len(cards) >= spare.launch.gpus and not any(card.outage for card in cards)


def owners_of_storage(classes: list[Class]) -> dict[str, str]:
    """By the account of each spare that was taken, the learner whose work its storage holds."""
    pairs = (pair for class_ in classes for pair in class_.stored_as.items())
    return {stored: user for user, stored in pairs if stored.startswith(PREFIX)}
