"""Runs in a learner's kernel, observes one cell, and removes itself.

The kernel may be another Python than the server's, so this file imports nothing of ours by name.
It sets no variable, prints nothing, and adds nothing to the history.
"""

from __future__ import annotations

import contextlib
import importlib.util
import io
import os
import time
from typing import Any

EVENTS = ("pre_run_cell", "post_run_cell")
MAX_MESSAGE = 300


def observe_next(shell: Any, watch: dict[str, Any]) -> None:
    for callback in list(shell.events.callbacks["post_run_cell"]):
        if type(getattr(callback, "__self__", None)).__name__ == _CellObserver.__name__:
            callback.__self__.leave()  # Its cell never came.
    observer = _CellObserver(shell, watch)
    for event in EVENTS:
        shell.events.register(event, getattr(observer, event))


class _CellObserver:
    def __init__(self, shell: Any, watch: dict[str, Any]) -> None:
        self._shell, self._watch, self._depth = shell, watch, 0
        file = os.path.join(os.path.dirname(__file__), "summaries.py")
        spec: Any = importlib.util.spec_from_file_location("ach_hub_summaries", file)
        self._summaries = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self._summaries)

    def leave(self) -> None:
        for event in EVENTS:
            self._shell.events.unregister(event, getattr(self, event))

    def pre_run_cell(self, info: Any) -> None:
        self._depth += 1  # Magics such as %%capture run a cell within the cell.
        if self._depth == 1:
            self._inputs = self._variables("inputs", self._summaries.Summariser(totals=0))
            self._began = time.perf_counter()

    def post_run_cell(self, result: Any) -> None:
        self._depth -= 1
        if self._depth > 0:
            return
        self.leave()
        if self._depth < 0:  # The cell was empty.
            return
        summariser = self._summaries.Summariser()
        seconds, value = time.perf_counter() - self._began, getattr(result, "result", None)
        seen = {
            "seconds": seconds,
            "inputs": self._inputs,
            "outputs": self._variables("outputs", summariser),
            "result": None if value is None else summariser.of(value),
            "failed_assert": self._failed_assert() if result and result.success else None,
        }
        self._shell.payload_manager.write_payload({"source": "ach-hub", "seen": seen})

    def _variables(self, which: str, summariser: Any) -> dict[str, Any]:
        names = self._shell.user_ns
        return {name: summariser.of(names[name]) for name in self._watch[which] if name in names}

    def _failed_assert(self) -> str | None:
        """Run the author's check on a copy of the names. Return its message if it fails."""
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                exec(self._watch["asserts"], dict(self._shell.user_ns))
        except AssertionError as error:
            return str(error)[:MAX_MESSAGE]
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            return f"{type(error).__name__}: in the check"
        return None
