"""Runs in the state database."""

import pytest

from ach_hub.base.errors import AchError
from ach_hub.base.state import State
from ach_hub.validation.model import Outcome
from ach_hub.validation.store import Runs

from ..rigs.validation import ORDER


def test_a_run_is_stored_whole_and_takes_only_what_it_awaits(tmp_path):
    runs = Runs(State(folder=tmp_path))
    added = runs.add(ORDER)
    assert Runs(State(folder=tmp_path)).get(added.id) == added
    for outcome in (Outcome("other", 1), Outcome("a.ipynb", 2, "First"), Outcome("a.ipynb", 3)):
        runs.report(added.id, outcome)
    runs.cancel(added.id)
    ended = runs.end(added.id)
    assert (ended.outcomes, ended.cancelled) == ((Outcome("a.ipynb", 2, "First"),), False)
    assert runs.set(added.id, outcomes=()) == ended and runs.unfinished() == []


def test_the_queue_of_runs_has_an_end(tmp_path):
    runs = Runs(State(folder=tmp_path))
    with pytest.raises(AchError, match="50 runs are waiting"):
        for _ in range(51):
            runs.add(ORDER)
