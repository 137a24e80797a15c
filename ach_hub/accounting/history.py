"""The times of all leases, past and present.

Triggers in base/schema.py open a record when a lease is granted and close it when the lease is
released, in the same transaction and in whichever process does so. The service does the rest: it
notes each lease's fraction of its GPU, and moves the end of each open record up to the present.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ..base.schema import LEASE_GAP_SECONDS
from ..base.state import State
from ..gpu.model import Card, Need

Kind = Literal["class", "learner"]
COLUMNS: dict[Kind, str] = {"class": "class", "learner": "user"}
HOUR = 3600
VALIDATION = "(validation)"  # both the class and the learner of a validation run's leases


@dataclass(frozen=True)
class LeaseRecord:
    """One lease's times. Outside a class, `class_name` is a label in brackets: "(self-study)"."""

    holder: str
    user: str
    class_name: str
    uuid: str | None
    gpu: str
    fraction: float
    began: float
    until: float  # when it ended or, while it is open, when the service last saw it
    is_open: bool

    @property
    def hours(self) -> float:
        return self.fraction * (self.until - self.began) / HOUR


def fraction_of(card: Card, need: Need) -> float:
    """How much of a GPU a lease counts for: one slot, or more if it needs more memory."""
    if need.exclusive:
        return 1
    return max(1 / card.slots, min(1, need.memory / card.gpu.memory) if card.gpu.memory else 0)


class LeaseHistory:
    """Reads and updates the records of leases. Methods block."""

    def __init__(self, state: State) -> None:
        self.state = state

    def note_fractions(self, cards: Iterable[Card]) -> None:
        """Give each new record its fraction, which stays even if the pool's settings change."""
        by_uuid = {card.gpu.uuid: card for card in cards}
        query = "SELECT id, uuid, exclusive, memory FROM lease_history WHERE fraction IS NULL"
        found = [
            (fraction_of(by_uuid[uuid], Need(1, exclusive, memory)) if uuid else 1, id_)
            for id_, uuid, exclusive, memory in self.state.read(query)
            if uuid is None or uuid in by_uuid
        ]
        if found:
            with self.state.transaction() as db:
                db.executemany("UPDATE lease_history SET fraction = ? WHERE id = ?", found)

    def extend(self, now: float, across_gaps: bool) -> None:
        """Count the open leases up to `now`.

        A gap is a time when the hub was down. A server may have died in it, so the caller bridges
        gaps only once the hub has had time to release the leases of dead servers.
        """
        self.state.execute(
            """UPDATE lease_history SET until = max(until, ?1)
                WHERE open AND (?2 OR until > ?1 - ?3)
                AND holder NOT IN (SELECT id FROM seats WHERE closing)""",
            *(now, across_gaps, LEASE_GAP_SECONDS),
        )

    def open(self) -> list[LeaseRecord]:
        return self._where("open")

    def between(self, begins: float, ends: float) -> list[LeaseRecord]:
        """The leases that overlap a span of time, oldest first."""
        return self._where("until >= ? AND began < ?", begins, ends)

    def hours_since(self, since: float, kind: Kind) -> dict[str, float]:
        """The GPU-hours of each class or of each learner, from that time on."""
        rows = self.state.read(
            f"""SELECT {COLUMNS[kind]}, total(fraction * (until - max(began, ?1)))
                FROM lease_history INDEXED BY lease_history_by_end WHERE until > ?1 GROUP BY 1""",
            since,
        )
        return {name: seconds / HOUR for name, seconds in rows}

    def hours_by_class(self) -> dict[str, float]:
        """All the GPU-hours that each class has ever used."""
        query = "SELECT class, total(fraction * (until - began)) FROM lease_history GROUP BY class"
        return {name: seconds / HOUR for name, seconds in self.state.read(query)}

    def hours_of(self, kind: Kind, name: str) -> float:
        """All the GPU-hours that one class or learner has ever used."""
        query = "SELECT total(fraction * (until - began)) FROM lease_history"
        return float(self.state.read(f"{query} WHERE {COLUMNS[kind]} = ?", name)[0][0]) / HOUR

    def _where(self, condition: str, *values: object) -> list[LeaseRecord]:
        rows = self.state.read(
            f"""SELECT holder, user, class, uuid, name, coalesce(fraction, 0), began, until, open
                FROM lease_history WHERE {condition} ORDER BY began""",
            *values,
        )
        return [LeaseRecord(*row) for row in rows]
