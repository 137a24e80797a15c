"""Keys, and the plans that exercises' ids are carried over from, as the database holds them."""

import contextlib
import json
import math
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from pydantic import TypeAdapter, ValidationError

from ..base.forms import Form
from ..base.names import digest
from ..base.state import State
from .key import Key
from .plan import Plan

RETRY_SECONDS = (60, 600, 3600, 86400)  # after each failure in a row; the last is repeated
SECOND_TRY_SECONDS = 600  # for a key whose solution had a cell that failed

_PLANS = TypeAdapter(dict[str, Plan])


def version_of(repository: str, folder: str, commit: str) -> str:
    """Name one version of a tutorial. What is stored is kept or pruned by this name."""
    return digest(repository, folder, commit)


@dataclass(frozen=True)
class KeyName:
    """What one lesson's key belongs to."""

    version: str
    lesson: str
    family: str  # It is shared by keys that differ only in their commit.

    @property
    def id(self) -> str:
        return digest(self.version, self.lesson, self.family)


class Entry(Form):
    """How the last try to make a key went. It is small, and a key is not."""

    id: str
    family: str
    tried: float
    tries: int = 1
    failure: str = ""
    made: float | None = None  # when the key was made, if there is one
    is_whole: bool = False  # None of the solution's watched cells failed.
    unchecked: int = 0
    seconds: float = 0  # that the solution took
    image_id: str | None = None

    @property
    def next_try(self) -> float:
        """A cell may have failed by chance, as in a download, or may fail every time."""
        if self.made is None:
            return self.tried + RETRY_SECONDS[min(self.tries, len(RETRY_SECONDS)) - 1]
        return math.inf if self.is_whole or self.tries > 1 else self.tried + SECOND_TRY_SECONDS


class KeyStore:
    """Every method blocks."""

    def __init__(self, state: State) -> None:
        self.state = state

    def entries(self) -> dict[str, Entry]:
        rows = self.state.read("SELECT id, entry FROM answer_keys")
        return {id_: Entry.model_validate_json(entry) for id_, entry in rows}

    def entry(self, id_: str) -> Entry | None:
        rows = self.state.read("SELECT entry FROM answer_keys WHERE id = ?", id_)
        return Entry.model_validate_json(rows[0]["entry"]) if rows else None

    def key(self, id_: str) -> Key | None:
        """A key that this release can't read is deleted, so that it is made again."""
        for row in self.state.read(
            "SELECT data FROM answer_keys WHERE id = ? AND data NOTNULL", id_
        ):
            with contextlib.suppress(ValidationError):
                return Key.model_validate_json(row["data"])
            self.state.execute("DELETE FROM answer_keys WHERE id = ?", id_)
        return None

    def put(self, name: KeyName, entry: Entry, key: Key | None, keep: float = 0) -> None:
        """Record a try. One that gave no key leaves the stored key as it is."""
        data, until = key and key.model_dump_json(), time.time() + keep
        self.state.execute(
            """INSERT INTO answer_keys VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
            SET entry = excluded.entry, data = coalesce(excluded.data, data)""",
            *(name.id, name.version, until, entry.model_dump_json(), data),
        )

    def keep(self, id_: str, seconds: float) -> None:
        """Keep a key for that long, even if no class needs it."""
        query = "UPDATE answer_keys SET kept_until = ? WHERE id = ?"
        self.state.execute(query, time.time() + seconds, id_)

    def plans(self, history: str) -> dict[str, Plan] | None:
        """The plans that were made at the end of a history of commits, by lesson."""
        for row in self.state.read("SELECT data FROM plans WHERE history = ?", history):
            with contextlib.suppress(ValidationError):
                return _PLANS.validate_json(row["data"])
        return None

    def put_plans(self, history: str, version: str, plans: Mapping[str, Plan]) -> None:
        data = _PLANS.dump_json({**plans}).decode()
        self.state.execute("INSERT OR REPLACE INTO plans VALUES (?, ?, ?)", history, version, data)

    def prune(self, versions: Collection[str]) -> None:
        """Delete what belongs to none of `versions`, and is not kept."""
        unwanted = "version NOT IN (SELECT value FROM json_each(:versions))"
        values = {"versions": json.dumps([*versions]), "now": time.time()}
        with self.state.transaction() as db:
            db.execute(f"DELETE FROM plans WHERE {unwanted}", values)
            db.execute(f"DELETE FROM answer_keys WHERE {unwanted} AND kept_until < :now", values)
