"""Whom an instructor should help next. No I/O."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ..classes.progress import Progress
from ..exercises.model import Exercise
from ..exercises.standings import Standing

# A first wrong answer is part of learning. Someone is queued after this long, or this many tries.
PATIENCE_SECONDS, PATIENCE_TRIES = 120, 3
GONE_SECONDS = 1800  # Someone who has run no cell for this long has probably left.

Kind = Literal["hand", "exercise", "error", "failed", "visited"]
RANKS: dict[Kind, int] = {"hand": 0, "exercise": 1, "error": 1, "failed": 2, "visited": 3}


@dataclass(frozen=True)
class Snag:
    """What a learner is stuck on, in the lesson that they are working in."""

    since: float
    reason: str
    exercise: Exercise | None = None  # None is an error outside the exercises.
    tries: int = 0


@dataclass(frozen=True)
class Situation:
    """All that decides one learner's place in the queue."""

    learner: str
    hand: float | None = None  # when it was raised
    snag: Snag | None = None
    failure: str | None = None  # why their server is down
    failed_at: float | None = None
    is_visited: bool = False


@dataclass(frozen=True)
class Need:
    learner: str
    kind: Kind
    since: float | None
    reason: str = ""
    exercise: Exercise | None = None
    tries: int = 0


def snag_of(
    exercises: Sequence[Exercise], standing: Standing, progress: Progress | None, now: float
) -> Snag | None:
    """Find the wrong exercise that was tried last, or else an error that stands.

    Someone who has a later exercise right, and has had a right verdict since, has moved on.
    """
    rights = (each.cell for each in exercises if standing.verdicts.get(each.id) == "right")
    furthest = max(rights, default=-1)
    wrong = [
        (attempt, exercise)
        for exercise in exercises
        if (attempt := standing.wrong.get(exercise.id))
        and (exercise.cell > furthest or attempt.changed >= standing.last_right)
    ]
    times = [attempt.changed for attempt, _ in wrong] + [progress.active if progress else 0]
    if now - max(times) > GONE_SECONDS:
        return None
    if wrong:
        attempt, exercise = max(wrong, key=lambda pair: pair[0].changed)
        since = attempt.wrong_since or attempt.changed
        return Snag(since, attempt.result.reason, exercise, attempt.wrong_runs)
    if progress and progress.failed_at is not None:
        since = progress.failing_since or progress.active
        return Snag(since, progress.error or "", tries=progress.failures)
    return None


def ranked(situations: Iterable[Situation], now: float) -> list[Need]:
    """Raised hands, then who is stuck, then failed servers: in each, the longest wait first.

    Those who are being helped come last, so that two instructors don't go to the same learner.
    """
    needs = filter(None, (_need(each, now) for each in situations))
    return sorted(needs, key=lambda need: (RANKS[need.kind], need.since or now, need.learner))


def _need(situation: Situation, now: float) -> Need | None:
    learner, snag = situation.learner, situation.snag
    need = Need(learner, "failed", situation.failed_at, situation.failure or "")
    if snag:
        kind: Kind = "exercise" if snag.exercise else "error"
        need = Need(learner, kind, snag.since, snag.reason, snag.exercise, snag.tries)
    if situation.hand is not None:
        return replace(need, kind="hand", since=situation.hand)
    if situation.is_visited:
        return replace(need, kind="visited", since=None)
    is_long = snag and (snag.tries >= PATIENCE_TRIES or now - snag.since >= PATIENCE_SECONDS)
    return need if is_long or situation.failure else None
