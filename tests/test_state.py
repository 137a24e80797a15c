import pytest

from ach_hub.errors import AchError
from ach_hub.state import State


def test_a_failed_transaction_leaves_nothing(tmp_path):
    state = State(folder=tmp_path)
    with pytest.raises(ZeroDivisionError), state.transaction() as db:
        db.execute("INSERT INTO facts VALUES ('a', 'b')")
        raise ZeroDivisionError
    assert state.recall("a") is None


def test_a_hub_keeps_its_name(tmp_path):
    names = [State(folder=tmp_path / folder).hub_name for folder in ("a", "a", "b")]
    assert names[0] == names[1] != names[2]


def test_state_from_a_newer_version_is_left_alone(tmp_path):
    State(folder=tmp_path).execute("PRAGMA user_version = 99")
    with pytest.raises(AchError, match="newer ach-hub"):
        State(folder=tmp_path).recall("a")
