"""Each learner's verdicts in a class. They rest on their server's word, so they are no grade."""

import time
from collections import defaultdict
from collections.abc import Mapping

from ..base.forms import Form
from ..base.state import State
from .model import Result


class Attempt(Form):
    """Where one learner stands with one exercise. Times are seconds since the epoch."""

    result: Result
    changed: float  # when it was last judged anew, or its cell last ran
    wrong_since: float | None = None
    wrong_runs: int = 0  # in a row
    code: str = ""  # a digest of the learner's cell, by which Lab finds it and sees later edits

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
    ) -> None:
        """Store new results, by exercise's id. `ran` is the one whose own cell gave them."""
        now = time.time()
        query = "SELECT data FROM results WHERE (class, user, lesson, exercise) = (?, ?, ?, ?)"
        with self.state.transaction() as db:
            for exercise, result in results.items():
                place = [name, user, lesson, exercise]
                row = db.execute(query, place).fetchone()
                first = Attempt(result=Result(verdict="untouched"), changed=now)
                before = Attempt.model_validate_json(row["data"]) if row else first
                data = before.after(result, now, code if exercise == ran else None)
                values = [*place, data.model_dump_json()]
                db.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)", values)
