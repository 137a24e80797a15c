import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ach_hub.base.errors import AchError
from ach_hub.base.state import State


def test_a_failed_transaction_leaves_nothing(tmp_path):
    state = State(folder=tmp_path)
    with pytest.raises(ZeroDivisionError), state.transaction() as db:
        db.execute("INSERT INTO facts VALUES ('a', 'b')")
        raise ZeroDivisionError
    assert state.recall("a") is None


def test_a_hub_keeps_its_name(tmp_path):
    names = [State(folder=tmp_path / folder).hub_name for folder in ("a", "a", "b")]
    assert names[0] == names[1] != names[2]


def test_state_from_before_the_first_release_is_refused_and_left_alone(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "ach.sqlite")) as db:
        db.executescript("CREATE TABLE facts (key, value); PRAGMA user_version = 3")
    before = file.read_bytes()
    with pytest.raises(AchError, match="before ach-hub's first release"):
        State(folder=tmp_path).recall("a")
    assert file.read_bytes() == before


def test_state_from_a_newer_version_is_left_alone(tmp_path):
    State(folder=tmp_path).execute("PRAGMA user_version = 99")
    with pytest.raises(AchError, match="newer ach-hub"):
        State(folder=tmp_path).recall("a")


def test_looking_at_a_lock_is_never_wrong_and_keeps_no_hub_from_taking_it(tmp_path):
    state = State(folder=tmp_path)
    with state.occupied_by("service"), ThreadPoolExecutor(8) as threads:
        assert all(threads.map(lambda _: state.hub_is_up(), range(500)))
    with ThreadPoolExecutor(8) as threads:
        assert not any(threads.map(lambda _: state.hub_is_up(), range(4000)))
        looks = [threads.submit(state.hub_is_up) for _ in range(2000)]
        while not looks[-1].done():
            with state.occupied_by("service"):
                pass
