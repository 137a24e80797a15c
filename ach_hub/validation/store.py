"""Runs, as the database holds them. Every method blocks."""

import json
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from ..base.errors import AchError
from ..base.state import State
from ..server.exercises.sheet import Json, Step
from .model import Order, Outcome, Run

MAX_UNFINISHED = 50  # not counting those in the background
STEPWISE_KEPT_SECONDS = 86400  # after it has ended, if whoever ordered it doesn't come back

_json = TypeAdapter(Run)


class Runs:
    def __init__(self, state: State) -> None:
        self.state = state

    def add(
        self, order: Order, elsewhere: str = "", steps: Mapping[str, Sequence[Step]] = {}
    ) -> Run:
        """Add a run. `steps` are those of a stepwise one, by part."""
        with self.state.transaction() as db:
            (unfinished,) = db.execute(
                "SELECT count(*) FROM runs WHERE NOT ended"
                " AND json_extract(data, '$.order.background') IS NOT 1"
            ).fetchone()
            if unfinished >= MAX_UNFINISHED and not order.background:
                raise AchError(f"{unfinished} runs are waiting. Try again later.", status=429)
            id_ = db.execute(
                "INSERT INTO runs (repository, folder) VALUES (?, ?)",
                [None, None] if order.stepwise else [order.launch.repository, order.launch.folder],
            ).lastrowid
            assert id_
            db.executemany(
                "INSERT INTO run_steps (run, part, number, step) VALUES (?, ?, ?, ?)",
                ((id_, x, n, json.dumps(step)) for x in steps for n, step in enumerate(steps[x])),
            )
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
        self._change(id_, lambda run: run if run.has_result else replace(run, cancelled=True))

    def give_way(self, id_: int) -> None:
        self._change(id_, lambda run: replace(run, giving_way=not run.has_result))

    def report(self, id_: int, outcome: Outcome) -> None:
        def add(run: Run) -> Run:
            awaited = outcome.path in run.remaining and not run.is_decided
            return replace(run, outcomes=(*run.outcomes, outcome)) if awaited else run

        self._change(id_, add)

    def end(self, id_: int) -> Run:
        """End a run whose server has gone. One that gave way waits again, as if it were new."""

        def ended(run: Run) -> Run:
            if run.giving_way and not run.has_result:
                return Run(run.id, run.order, run.asked)
            return replace(run, ended=time.time())

        self.state.execute(
            "UPDATE run_steps SET report = NULL WHERE run IN"
            " (SELECT id FROM runs WHERE id = ? AND json_extract(data, '$.giving_way'))",
            id_,
        )
        return self._change(id_, ended)

    def stepwise(self) -> list[Run]:
        """The stepwise runs whose results nobody has taken yet, oldest first."""
        return self._where("id IN (SELECT run FROM run_steps) ORDER BY id")

    def steps(self, id_: int, part: str) -> list[tuple[Step, str | None]]:
        """Each step, with what the run's server has reported of it, which is unchecked JSON."""
        query = "SELECT step, report FROM run_steps WHERE run = ? AND part = ? ORDER BY number"
        return [(json.loads(step), report) for step, report in self.state.read(query, id_, part)]

    def report_steps(self, id_: int, part: str, reports: Mapping[int, Json]) -> None:
        with self.state.transaction() as db:
            db.executemany(
                "UPDATE run_steps SET report = ? WHERE (run, part, number) = (?, ?, ?)",
                ((json.dumps(report), id_, part, number) for number, report in reports.items()),
            )

    def forget(self, id_: int) -> None:
        """Cancel a stepwise run if need be, and delete its steps. `prune` deletes the rest."""
        self.cancel(id_)
        self.state.execute("DELETE FROM run_steps WHERE run = ?", id_)

    def erase_learner(self, class_name: str, learner: str) -> None:
        """Take a learner's name, code and errors out of the runs that marked their work."""
        name = "json_extract(data, '$.order.stepwise.{}') = ?"
        theirs = f"{name.format('class_name')} AND {name.format('learner')}"
        for run in self._where(theirs, class_name, learner):
            self.forget(run.id)
        self.state.execute(
            f"""UPDATE runs SET data = json_set(data, '$.order.stepwise.learner', '',
                '$.outcomes', json('[]'), '$.failure', 'Its hand-in was erased.') WHERE {theirs}""",
            *(class_name, learner),
        )

    def prune(self) -> None:
        old = "FROM runs WHERE repository IS NULL AND json_extract(data, '$.ended') < ?"
        before = [time.time() - STEPWISE_KEPT_SECONDS]
        with self.state.transaction() as db:
            db.execute(f"DELETE FROM run_steps WHERE run IN (SELECT id {old})", before)
            db.execute(f"DELETE {old}", before)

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
