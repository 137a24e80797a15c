"""What the hub remembers of its jobs and folders, in the state database. Every method blocks."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Generic, TypeVar

from ...base.state import State

T = TypeVar("T")


@dataclass(frozen=True)
class Submission:
    """A seat's job. It is written before the job is submitted, so that none can be forgotten."""

    seat: str
    account: str
    log: str
    image: str  # its id
    bundle: str  # This and the next are the names of files that it has yet to read, or has read.
    program: str
    reserved_until: float | None = None
    id: int | None = None
    submitted: float | None = None
    # Once it has begun: when Slurm said so, and where it listens.
    began: float = 0
    address: str = ""
    port: int = 0
    control_port: int = 0


@dataclass(frozen=True)
class Folder:
    """A workspace or a home. It stays where it is if the settings, or its user's groups, change."""

    account: str
    path: str


class Records(Generic[T]):
    """Records of one kind, by name."""

    def __init__(self, state: State, kind: str, record: type[T]) -> None:
        self._state, self._prefix, self._record = state, f"slurm {kind} ", record

    def get(self, name: str) -> T | None:
        stored = self._state.recall(self._prefix + name)
        return self._record(**json.loads(stored)) if stored else None

    def all(self) -> dict[str, T]:
        query = "SELECT substr(key, ?2), value FROM facts WHERE key > ?1 AND key < ?1 || char(127)"
        rows = self._state.read(query, self._prefix, len(self._prefix) + 1)
        return {name: self._record(**json.loads(value)) for name, value in rows}

    def put(self, name: str, record: Any) -> None:
        self._state.record(self._prefix + name, json.dumps(asdict(record)))

    def change(self, name: str, **fields: object) -> None:
        """Change some fields of a record, if it is still there. Processes may do so at once."""
        query = "UPDATE facts SET value = json_patch(value, ?) WHERE key = ?"
        self._state.execute(query, json.dumps(fields), self._prefix + name)

    def remove(self, name: str) -> None:
        self._state.execute("DELETE FROM facts WHERE key = ?", self._prefix + name)
