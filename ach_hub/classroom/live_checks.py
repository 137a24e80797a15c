"""Checks a learner's exercises as they run them. Nothing that it returns holds an answer."""

from typing import Any

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.names import digest
from ..classes.edition import Edition
from ..exercises.judging import judge
from ..exercises.key import Key
from ..exercises.model import Exercise, Report, Result
from ..exercises.plan import Plan
from ..exercises.results import Attempt, ResultStore
from ..launch.seats import Seat
from . import keys
from .classroom import Classroom

Json = dict[str, Any]

MAKING = "The hub is still preparing this lesson's checks."
FAILED = "The hub could not run this lesson's solution. Your answer may well be right."
TURNED_OFF = "The course has no check for it."
UPDATED = "The lesson has just been updated. Run the cell again."


class LiveChecks:
    """The exercises of the learner in one seat."""

    def __init__(self, classroom: Classroom, seat: Seat, edition: Edition) -> None:
        self._classroom, self._seat, self._edition = classroom, seat, edition
        self._store = ResultStore(classroom.state)
        self._learner = (edition.class_.name, seat.user)

    async def sheet(self, path: str) -> Json:
        plan = await self._plan(path)
        return {"sheet": plan.sheet(), "version": _version(plan), "edition": self._edition.stamp}

    async def verdicts(self) -> dict[str, list[Json]]:
        """By the path of each lesson that has exercises."""
        plans = await self._plans()
        classroom, edition, gpus = self._classroom, self._edition, self._seat.launch.gpus
        made = await keys.keys_of(classroom, edition, plans, gpus)
        states = await keys.states_of(classroom, edition, gpus) if plans.keys() - made else {}
        failed = {path for path, each in states.items() if each["state"] == "failed"}

        def describe() -> dict[str, list[Json]]:
            attempts = self._catch_up(plans)
            return {
                path: _described(plan, made.get(path), attempts[path], path in failed)
                for path, plan in plans.items()
            }

        return await in_thread(describe) if plans else {}

    async def take(self, path: str, version: str, report: Report, code: str) -> list[Json]:
        """Judge a cell's run, and return the lesson's verdicts. `code` is a digest of the cell."""
        classroom, plan = self._classroom, await self._plan(path)
        if version != _version(plan):
            raise AchError(UPDATED, status=409)
        if not (key := await self._key(path)):
            states = await keys.states_of(classroom, self._edition, self._seat.launch.gpus)
            is_failed = states[path]["state"] == "failed"
            raise AchError(FAILED, status=409) if is_failed else AchError(MAKING, status=503)
        return await in_thread(self._judge, path, plan, key, report, code)

    def _judge(self, path: str, plan: Plan, key: Key, report: Report, code: str) -> list[Json]:
        attempts = self._catch_up({path: plan})[path]
        # What was right before its exercise changed must not clear it of blame now.
        before = {id_: each.result for id_, each in attempts.items() if not each.outdated}
        card = next((each.name for each in self._classroom.pool.held_by(self._seat.id)), "")
        results = judge(key, before, report, card)
        ran = next((each.id for each in plan.exercises if each.cell == report.cell), "")
        if ran in before and not report.extra:  # The same verdict again is still another try.
            results.setdefault(ran, before[ran])
        if results:
            lesson = self._edition.class_.key(path)
            attempts |= self._store.record(*self._learner, lesson, results, ran, code, plan)
        return _described(plan, key, attempts)

    def _catch_up(self, plans: dict[str, Plan]) -> dict[str, dict[str, Attempt]]:
        """Read the learner's attempts in these lessons, and apply any fix since they were made."""
        stored, found = self._store.of_learner(*self._learner), {}
        for path, plan in plans.items():
            lesson = self._edition.class_.key(path)
            found[path] = self._store.follow_fix(*self._learner, lesson, stored[lesson], plan)
        return found

    async def _plans(self) -> dict[str, Plan]:
        """Of the lessons that are released."""
        plans = await keys.plans_of(self._classroom, self._edition)
        return {x.path: plans[x.path] for x in self._edition.tutorial.lessons if x.path in plans}

    async def _plan(self, path: str) -> Plan:
        if plan := (await self._plans()).get(path):
            return plan
        raise AchError(f"Your class has no exercises in {path[:200]!r}.", status=404)

    async def _key(self, path: str) -> Key | None:
        found = await keys.keys_of(self._classroom, self._edition, [path], self._seat.launch.gpus)
        return found.get(path)


def _version(plan: Plan) -> str:
    """It changes when a report would mean something else. No solution's text goes into it."""
    return digest(repr([(each.cell, each.source, each.watch) for each in plan.code if each.watch]))


def _described(
    plan: Plan, key: Key | None, attempts: dict[str, Attempt], failed: bool = False
) -> list[Json]:
    def describe(exercise: Exercise) -> Json:
        attempt = attempts.get(exercise.id)
        result = attempt.result if attempt else None
        why_not = TURNED_OFF if exercise.off else FAILED if failed else ""
        why_not = why_not or (key.unchecked.get(exercise.id, "") if key else "")
        if why_not and (not result or result.verdict == "untouched"):
            attempt, result = None, Result(verdict="unchecked", reason=why_not)
        verdict = result.verdict if result else None
        is_unknown = result and verdict == "unchecked" and not result.waiting
        return {
            "id": exercise.id,
            "title": exercise.title,
            "verdict": verdict,
            "reason": result.reason if result else "",
            "speed": result.speed if result else "",
            "waiting": bool(result and result.waiting),
            "checkable": verdict == "right" or not (why_not or is_unknown),
            "code": attempt.code if attempt else "",
            "outdated": bool(attempt and attempt.outdated),
        }

    return [*map(describe, plan.exercises)]
