"""Runs, as the database holds them. Every method blocks."""

import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from ..base.errors import AchError
from ..base.state import State
from .model import Order, Outcome, Run

MAX_UNFINISHED = 50

_json = TypeAdapter(Run)


class Runs:
    def __init__(self, state: State) -> None:
        self.state = state

    def add(self, order: Order, elsewhere: str = "") -> Run:
        with self.state.transaction() as db:
            (unfinished,) = db.execute("SELECT count(*) FROM runs WHERE NOT ended").fetchone()
            if unfinished >= MAX_UNFINISHED:
                raise AchError(f"{unfinished} runs are waiting. Try again later.", status=429)
            id_ = db.execute(
                "INSERT INTO runs (repository, folder) VALUES (?, ?)",
                [order.launch.repository, order.launch.folder],
            ).lastrowid
            assert id_
            launch = replace(order.launch, run=id_)
            run = Run(id_, replace(order, launch=launch), time.time(), elsewhere=elsewhere)
            return _write(db, run)

    def get(self, id_: int) -> Run:
        if runs := self._where("id = ?", id_):
            return runs[0]
        raise AchError(f"There is no run {id_}.", status=404)

    def unfinished(self) -> list[Run]:
        return self._where("NOT ended ORDER BY id")

    def history(self, repository: str, folder: str, limit: int, up_to: int = 2**62) -> list[Run]:
        """A tutorial's runs, newest first."""
        condition = "repository = ? AND folder = ? AND id <= ? ORDER BY id DESC LIMIT ?"
        return self._where(condition, repository, folder, up_to, limit)

    def at_commit(self, repository: str, folder: str, commit: str, limit: int) -> list[Run]:
        """A tutorial's runs on one commit, newest first."""
        condition = (
            "repository = ? AND folder = ? AND json_extract(data, '$.order.launch.commit') = ?"
        )
        return self._where(
            f"{condition} ORDER BY id DESC LIMIT ?", repository, folder, commit, limit
        )

    def repositories(self, folder: str) -> list[str]:
        rows = self.state.read("SELECT DISTINCT repository FROM runs WHERE folder = ?", folder)
        return [row["repository"] for row in rows]

    def set(self, id_: int, **fields: Any) -> Run:
        return self._change(id_, lambda run: replace(run, **fields))

    def fail(self, id_: int, failure: object) -> None:
        """Record a failure, unless the run is decided: the first failure causes any other."""
        self._change(id_, lambda run: run if run.is_decided else replace(run, failure=str(failure)))

    def cancel(self, id_: int) -> None:
        self._change(id_, lambda run: run if run.is_decided else replace(run, cancelled=True))

    def report(self, id_: int, outcome: Outcome) -> None:
        def add(run: Run) -> Run:
            awaited = outcome.path in run.remaining and not run.is_decided
            return replace(run, outcomes=(*run.outcomes, outcome)) if awaited else run

        self._change(id_, add)

    def end(self, id_: int) -> Run:
        return self.set(id_, ended=time.time())

    @contextmanager
    def add_elsewhere(self, order: Order) -> Iterator[Run]:
        """Add a run that a command carries out on a hub of its own. It ends with the block."""
        name = f"run-{secrets.token_hex(6)}"
        with self.state.occupied_by(name), ExitStack() as cleanup:
            cleanup.callback(self.state.lock_of(name).unlink)
            run = self.add(order, name)
            cleanup.callback(self.end, run.id)
            yield run

    def end_abandoned(self) -> None:
        """End the runs whose commands were killed."""
        for run in self.unfinished():
            if run.elsewhere and not self.state.is_occupied_by(run.elsewhere):
                self.fail(run.id, "The command that ran it was killed.")
                self.end(run.id)
                self.state.lock_of(run.elsewhere).unlink(missing_ok=True)

    def _change(self, id_: int, change: Callable[[Run], Run]) -> Run:
        """Change a run, unless it has ended."""
        with self.state.transaction() as db:
            (data,) = db.execute("SELECT data FROM runs WHERE id = ?", [id_]).fetchone()
            run = _json.validate_json(data)
            return run if run.ended else _write(db, change(run))

    def _where(self, condition: str, *values: object) -> list[Run]:
        rows = self.state.read(f"SELECT data FROM runs WHERE {condition}", *values)
        return [_json.validate_json(row["data"]) for row in rows]


def _write(db: sqlite3.Connection, run: Run) -> Run:
    data = _json.dump_json(run).decode()
    _json.validate_json(data)  # One that can't be read back would stop all the others.
    values = [run.ended is not None, data, run.id]
    db.execute("UPDATE runs SET ended = ?, data = ? WHERE id = ?", values)
    return run
