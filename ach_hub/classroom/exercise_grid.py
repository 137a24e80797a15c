"""A class's results as learners against exercises: for the board, and as CSV. No I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from ..base import spreadsheets
from ..catalog.model import Lesson
from ..classes.model import Member
from ..exercises.model import Exercise, Result, Verdict
from ..exercises.results import Attempt, ByLesson
from ..exercises.standings import Standing

Json = dict[str, Any]

LETTERS: dict[Verdict, str] = {"right": "r", "wrong": "w", "unchecked": "?", "untouched": "."}
COMMONEST_REASONS = 3
TURNED_OFF = "Its author turned the check off."
UNTOUCHED = Attempt(result=Result(verdict="untouched"), changed=0)
COLUMNS = (
    *("learner", "tutorial", "lesson", "path", "exercise", "cell", "title"),
    *("verdict", "reason", "wrong_tries", "last_tried", "removed"),
)


@dataclass(frozen=True)
class Taught:
    """One lesson of a class, with its exercises."""

    tutorial: str
    lesson_key: str
    lesson: Lesson
    exercises: Sequence[Exercise] = ()
    uncheckable: Mapping[str, str] = field(default_factory=dict)  # why, by exercise's id
    key: Json | None = None  # the `state` of its answer key and a `message`, until that is ready


def letters(lessons: Iterable[Taught], own: Mapping[str, Standing]) -> str:
    """One learner's verdicts, as a letter for each exercise."""
    found = []
    for taught in lessons:
        verdicts = own[taught.lesson_key].verdicts if taught.lesson_key in own else {}
        found += [LETTERS[verdicts.get(each.id, "untouched")] for each in taught.exercises]
    return "".join(found)


def describe_exercises(
    taught: Taught, standings: Sequence[Standing], stuck: Mapping[str, int]
) -> list[Json]:
    """Count each exercise's verdicts. `standings` has one for each learner who is counted."""
    verdicts = Counter(chain.from_iterable(each.verdicts.items() for each in standings))
    given = defaultdict[str, Counter[str]](Counter)
    for id_, attempt in chain.from_iterable(each.wrong.items() for each in standings):
        given[id_][attempt.result.reason] += 1
    described = []
    for exercise in taught.exercises:
        counts = {each: verdicts[exercise.id, each] for each in ("right", "wrong", "unchecked")}
        reasons = given[exercise.id].most_common(COMMONEST_REASONS)
        described.append(
            {
                **exercise.model_dump(include={"id", "cell", "title"}),
                "uncheckable": TURNED_OFF if exercise.off else taught.uncheckable.get(exercise.id),
                "counts": counts | {"untouched": len(standings) - sum(counts.values())},
                "stuck": stuck.get(exercise.id, 0),
                "reasons": [{"text": text, "count": count} for text, count in reasons],
            }
        )
    return described


def hardest(exercises: Mapping[str, Sequence[Json]]) -> Json | None:
    """Of each lesson's described exercises: where most are stuck, or else what most have wrong."""
    wrong = [(path, x) for path, each in exercises.items() for x in each if x["counts"]["wrong"]]
    if not wrong:
        return None
    path, exercise = max(wrong, key=lambda pair: (pair[1]["stuck"], pair[1]["counts"]["wrong"]))
    return {"lesson": path, "exercise": exercise["id"]}


def describe_results(lessons: Iterable[Taught], own: ByLesson) -> list[Json]:
    """One learner's result in each exercise, with its reason."""
    return [
        {
            "lesson": taught.lesson.path,
            "exercise": exercise.id,
            **attempt.result.model_dump(include={"verdict", "reason", "speed"}),
            "wrong_since": attempt.wrong_since,
            "tries": attempt.wrong_runs,
        }
        for taught, exercise, attempt in _attempts(lessons, own)
    ]


def as_csv(
    lessons: Sequence[Taught], members: Iterable[Member], attempts: Mapping[str, ByLesson]
) -> bytes:
    rows = (
        [
            *(member.name, taught.tutorial, taught.lesson.title, taught.lesson.path),
            *(exercise.id, exercise.cell, exercise.title),
            *(attempt.result.verdict, attempt.result.reason, attempt.wrong_runs),
            spreadsheets.as_time(attempt.changed) if attempt.changed else "",
            "yes" if member.removed else "no",
        ]
        for member in members
        for taught, exercise, attempt in _attempts(lessons, attempts.get(member.name, {}))
    )
    return spreadsheets.as_csv(COLUMNS, rows)


def _attempts(
    lessons: Iterable[Taught], own: ByLesson
) -> Iterator[tuple[Taught, Exercise, Attempt]]:
    for taught in lessons:
        for exercise in taught.exercises:
            yield taught, exercise, own.get(taught.lesson_key, {}).get(exercise.id, UNTOUCHED)
