"""Each learner's verdicts in a class. They rest on their server's word, so they are no grade."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache

from ..base.forms import Form
from ..base.names import digest
from ..base.state import State
from ..workspace.code import essence
from .judging import OWN
from .model import Result
from .plan import Plan

WHERE = "WHERE (class, user, lesson, exercise) = (?, ?, ?, ?)"

_essence = lru_cache(4096)(essence)  # After a fix, every learner's attempts are compared with it.


class Attempt(Form):
    """Where one learner stands with one exercise. Times are seconds since the epoch."""

    result: Result
    changed: float  # when it was last judged anew, or its cell last ran
    wrong_since: float | None = None
    wrong_runs: int = 0  # in a row
    code: str = ""  # a digest of the learner's cell, by which Lab finds it and sees later edits
    plan: str = ""  # the digest of the lesson's plan, whose cell numbers the evidence has
    task: str = ""  # a digest of the exercise as it was when it was judged
    outdated: bool = False  # It was right, and the exercise has been changed since.

    def in_plan(self, plan: Plan, exercise: str) -> "Attempt | None":
        """What is left of it after a fix. A wrong answer to a changed exercise may be right now."""
        outdated = self.task != _task(plan, exercise)
        if outdated and self.result.verdict != "right":
            return None
        own = {cell: note for cell, note in self.result.evidence.items() if cell == OWN}
        result = self.result.model_copy(update={"evidence": own})
        return self.model_copy(update={"result": result, "plan": plan.digest, "outdated": outdated})

    def after(self, result: Result, now: float, code: str | None) -> "Attempt":
        """`code` is None if another cell ran, and not the exercise's own."""
        since, runs = self.wrong_since, self.wrong_runs
        if result.verdict == "wrong":
            # One try may be judged twice: at its own cell, and at the cell that uses it.
            is_new = code is not None or self.result.verdict != "wrong"
            since, runs = since or now, runs + is_new
        elif not result.waiting:
            since, runs = None, 0
        code = self.code if code is None else code
        return Attempt(result=result, changed=now, wrong_since=since, wrong_runs=runs, code=code)


ByLesson = dict[str, dict[str, Attempt]]  # by lesson's key, and then by exercise's id


class ResultStore:
    """Methods block. A lesson is given by its key, as `Class.key` makes it."""

    def __init__(self, state: State) -> None:
        self.state = state

    def of_class(self, name: str) -> dict[str, ByLesson]:
        """A class's attempts, by learner. Learners who were removed are among them."""
        found: dict[str, ByLesson] = defaultdict(lambda: defaultdict(dict))
        query = "SELECT user, lesson, exercise, data FROM results WHERE class = ?"
        for user, lesson, exercise, data in self.state.read(query, name):
            found[user][lesson][exercise] = Attempt.model_validate_json(data)
        return found

    def of_learner(self, name: str, user: str) -> ByLesson:
        found: ByLesson = defaultdict(dict)
        query = "SELECT lesson, exercise, data FROM results WHERE class = ? AND user = ?"
        for lesson, exercise, data in self.state.read(query, name, user):
            found[lesson][exercise] = Attempt.model_validate_json(data)
        return found

    def record(
        self,
        name: str,
        user: str,
        lesson: str,
        results: Mapping[str, Result],
        ran: str = "",
        code: str = "",
        plan: Plan | None = None,
    ) -> dict[str, Attempt]:
        """Store new results, by exercise's id. `ran` is the one whose own cell gave them."""
        now, stored = time.time(), {}
        first = Attempt(result=Result(verdict="untouched"), changed=now)
        with self.state.transaction() as db:
            for exercise, result in results.items():
                place = [name, user, lesson, exercise]
                row = db.execute(f"SELECT data FROM results {WHERE}", place).fetchone()
                before = Attempt.model_validate_json(row["data"]) if row else first
                after = before.after(result, now, code if exercise == ran else None)
                about = {"plan": plan.digest, "task": _task(plan, exercise)} if plan else {}
                stored[exercise] = after.model_copy(update=about)
                _write(db, place, stored[exercise])
        return stored

    def follow_fix(
        self, name: str, user: str, lesson: str, attempts: Mapping[str, Attempt], plan: Plan
    ) -> dict[str, Attempt]:
        """Bring a learner's attempts to the lesson's plan of today, and return those in it.

        Attempts at exercises that the plan has lost stay stored, as the fix may be rolled back.
        """
        own = {each.id: attempts[each.id] for each in plan.exercises if each.id in attempts}
        moved = {id_: x.in_plan(plan, id_) for id_, x in own.items() if x.plan != plan.digest}
        if moved:
            with self.state.transaction() as db:
                for exercise, attempt in moved.items():
                    _write(db, [name, user, lesson, exercise], attempt)
        return {id_: attempt for id_, attempt in (own | moved).items() if attempt}


def _write(db: sqlite3.Connection, place: list[str], attempt: Attempt | None) -> None:
    if attempt:
        values = [*place, attempt.model_dump_json()]
        db.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)", values)
    else:
        db.execute(f"DELETE FROM results {WHERE}", place)


def _task(plan: Plan, exercise: str) -> str:
    cell = next(each for each in plan.code if each.exercise == exercise)
    codes = map(_essence, (cell.source, cell.solved, cell.asserts))
    return digest(*codes, cell.rules.model_dump_json())
