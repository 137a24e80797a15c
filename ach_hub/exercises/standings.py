"""A whole class's results in brief, for a board that asks for them every two seconds."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from ..base.state import State
from .model import Verdict
from .results import Attempt

# A large class has 100,000 results, so a learner's are read again only when their stamp changes.
# Each write replaces a row by a newer one, which holds its time. A deletion changes the count.
STAMPS = """
SELECT user, size, (SELECT data FROM results WHERE rowid = newest)
FROM (SELECT user, count(*) AS size, max(rowid) AS newest FROM results WHERE class = ? GROUP BY 1)
"""
BY_LESSON = """
SELECT lesson,
    json_group_object(exercise, iif(verdict = 'wrong', json(data), verdict)),
    max(iif(verdict = 'right', json_extract(data, '$.changed'), 0))
FROM (
    SELECT *, json_extract(data, '$.result.verdict') AS verdict
    FROM results WHERE class = ? AND user = ?
)
GROUP BY lesson
"""
REMEMBERED_LEARNERS = 3000


@dataclass(frozen=True)
class Standing:
    """Where one learner stands in one lesson. Exercises are given by id."""

    verdicts: dict[str, Verdict] = field(default_factory=dict)
    wrong: dict[str, Attempt] = field(default_factory=dict)
    last_right: float = 0  # when they last got one right


def standings(state: State, class_name: str) -> dict[str, Mapping[str, Standing]]:
    """By learner, and then by lesson's key. It blocks."""
    stamps = state.read(STAMPS, class_name)
    return {user: _of_learner(state, class_name, user, *stamp) for user, *stamp in stamps}


@lru_cache(REMEMBERED_LEARNERS)
def _of_learner(state: State, class_name: str, user: str, *_: object) -> Mapping[str, Standing]:
    found = {}
    for lesson, text, last_right in state.read(BY_LESSON, class_name, user):
        verdicts = json.loads(text)
        wrong = {id_: Attempt.read(x) for id_, x in verdicts.items() if isinstance(x, dict)}
        found[lesson] = Standing(verdicts | dict.fromkeys(wrong, "wrong"), wrong, last_right)
    return found
