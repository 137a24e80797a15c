"""What a learner is told while a lesson has no key."""

from types import SimpleNamespace

import pytest

from ach_hub.base.errors import AchError
from ach_hub.classroom import key_making
from ach_hub.classroom.live_checks import FAILED, MAKING, LiveChecks
from ach_hub.exercises.model import Report

from ..rigs.keys import SECRET, SQUARES
from .test_keys import School

SEAT = SimpleNamespace(id="seat", user="ada", launch=SimpleNamespace(gpus=1))


async def run_a_cell(classroom, edition):
    checks = LiveChecks(classroom, SEAT, edition)
    version = (await checks.sheet(SQUARES))["version"]
    with pytest.raises(AchError) as refusal:
        await checks.take(SQUARES, version, Report(cell=2, edited=True, error="Oops"), "0" * 8)
    exercises = (await checks.verdicts())[SQUARES]
    stands = {(each["verdict"], each["reason"], each["checkable"]) for each in exercises}
    return refusal.value.status, refusal.value.message, stands


def test_nothing_is_called_wrong_while_the_key_is_made_or_once_that_has_failed(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(key_making, "REVIEW_SECONDS", 0)
    school = School(tmp_path)
    assert school.ask(run_a_cell) == (503, MAKING, {(None, "", True)})
    school.finish(failure=f"It stopped at {SECRET}.")
    assert school.ask(run_a_cell) == (409, FAILED, {("unchecked", FAILED, False)})
