"""A whole class's results in brief, for a board that asks for them every two seconds."""

import json
from collections import defaultdict
from dataclasses import dataclass, field

from ..base.state import State
from .model import Verdict
from .results import Attempt

# A large class has 100,000 results. SQLite sums them up, because it does so without Python's lock.
QUERY = """
SELECT user, lesson,
    json_group_object(exercise, iif(verdict = 'wrong', json(data), verdict)),
    max(iif(verdict = 'right', json_extract(data, '$.changed'), 0))
FROM (SELECT *, json_extract(data, '$.result.verdict') AS verdict FROM results WHERE class = ?)
GROUP BY user, lesson
"""


@dataclass(frozen=True)
class Standing:
    """Where one learner stands in one lesson. Exercises are given by id."""

    verdicts: dict[str, Verdict] = field(default_factory=dict)
    wrong: dict[str, Attempt] = field(default_factory=dict)
    last_right: float = 0  # when they last got one right


def standings(state: State, class_name: str) -> dict[str, dict[str, Standing]]:
    """By learner, and then by lesson's key. It blocks."""
    found: dict[str, dict[str, Standing]] = defaultdict(dict)
    for user, lesson, text, last_right in state.read(QUERY, class_name):
        verdicts = json.loads(text)
        wrong = {id_: Attempt.read(x) for id_, x in verdicts.items() if isinstance(x, dict)}
        found[user][lesson] = Standing(verdicts | dict.fromkeys(wrong, "wrong"), wrong, last_right)
    return found
