"""What the board says of exercises and of who needs help. No I/O."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..classes.model import Class, Member
from ..classes.progress import Progress
from ..exercises.standings import Standing
from . import exercise_grid
from .exercise_grid import Json, Taught
from .help_queue import Need, Situation, ranked, snag_of

UNBEGUN = Standing()


@dataclass(frozen=True)
class Room:
    """The grid is of the tutorial that the class is on, and the queue is of them all."""

    class_: Class
    taught: Sequence[Taught]  # in all its tutorials
    members: Sequence[Member]
    progress: Mapping[str, Mapping[str, Progress]]  # by learner, and then by lesson's key
    standings: Mapping[str, Mapping[str, Standing]]  # likewise

    def describe(self, lessons: Sequence[Json], rows: Sequence[Json], now: float) -> Json:
        """Add to the board's lessons and to its rows, which are in the order of `members`."""
        situations = [self._situation(*pair, now) for pair in zip(self.members, rows, strict=True)]
        shown = [each for each in self.taught if self.class_.has_key(each.lesson_key)]
        exercises = {each.lesson.path: self._exercises(each, situations) for each in shown}
        keys = {each.lesson.path: each.key for each in shown}
        members = {member.name: member for member in self.members}
        queue = [] if self.class_.ended else ranked(situations, now)
        return {
            "lessons": [
                each | {"exercises": exercises.get(each["path"], []), "key": keys.get(each["path"])}
                for each in lessons
            ],
            "learners": [
                row | {"results": exercise_grid.letters(shown, self.standings.get(row["name"], {}))}
                for row in rows
            ],
            "queue": [self._entry(need, members[need.learner]) for need in queue],
            "hardest": exercise_grid.hardest(exercises),
        }

    @cached_property
    def _by_key(self) -> dict[str | None, Taught]:
        return {each.lesson_key: each for each in self.taught}

    def _lesson_of(self, member: Member) -> str:
        """The key of the lesson that they are in. It is empty just after a change of tutorial."""
        key = member.lesson or ""
        return key if self.class_.on(member.tutorial).has_key(key) else ""

    def _standing(self, member: Member, lesson_key: str) -> Standing:
        return self.standings.get(member.name, {}).get(lesson_key, UNBEGUN)

    def _situation(self, member: Member, row: Json, now: float) -> Situation:
        snag = None
        if row["state"] == "in":
            key = self._lesson_of(member)
            exercises = self._by_key[key].exercises if key in self._by_key else ()
            progress = self.progress.get(member.name, {}).get(key)
            snag = snag_of(exercises, self._standing(member, key), progress, now)
        failure = member.failure if row["state"] == "failed" else None
        is_visited = bool(row["visitors"])
        return Situation(member.name, member.hand, snag, failure, member.failed_at, is_visited)

    def _exercises(self, taught: Taught, situations: Sequence[Situation]) -> list[Json]:
        key = taught.lesson_key
        stuck = Counter(
            each.snag.exercise.id
            for member, each in zip(self.members, situations, strict=True)
            if member.lesson == key and each.snag and each.snag.exercise
        )
        standings = [self._standing(member, key) for member in self.members if member.joined]
        return exercise_grid.describe_exercises(taught, standings, stuck)

    def _entry(self, need: Need, member: Member) -> Json:
        taught = None if need.kind == "failed" else self._by_key.get(self._lesson_of(member))
        return vars(need) | {
            "tutorial": self.class_.on(member.tutorial).tutorial,
            "lesson": taught and {"path": taught.lesson.path, "title": taught.lesson.title},
            "exercise": need.exercise and need.exercise.model_dump(include={"id", "title"}),
        }
