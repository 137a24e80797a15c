"""Which runs of ncu may have a GPU's clocks locked. Every method blocks.

A run is noted before it starts, and struck off once it says that the clocks are free. So one that
dies in any way stays on record, through a restart of the hub too.
"""

import json
from collections.abc import Callable, Collection, Iterable

from ..base.state import State
from .profiling import MAX_RUNS


class ClockLocks:
    def __init__(self, state: State, uuids: Iterable[str]) -> None:
        self._state, self._keys = state, [f"clock locks {uuid}" for uuid in sorted(uuids)]

    def runs(self) -> list[str]:
        """The runs on record for these GPUs, each GPU's oldest first."""
        found = (run for key in self._keys for run in json.loads(self._state.recall(key) or "[]"))
        return list(dict.fromkeys(found))

    def add(self, run: str) -> None:
        self._change(lambda runs: [*dict.fromkeys([*runs, run])][-MAX_RUNS:])

    def remove(self, freed: Collection[str]) -> None:
        self._change(lambda runs: [run for run in runs if run not in freed])

    def _change(self, change: Callable[[list[str]], list[str]]) -> None:
        with self._state.transaction() as db:
            for key in self._keys:
                row = db.execute("SELECT value FROM facts WHERE key = ?", [key]).fetchone()
                runs = change(json.loads(row["value"]) if row else [])
                db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", [key, json.dumps(runs)])
