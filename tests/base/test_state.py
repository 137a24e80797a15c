import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from ach_hub.base.errors import AchError
from ach_hub.base.state import MIGRATIONS, State
from ach_hub.gpu.model import Lease
from ach_hub.gpu.pool import GpuPool


def test_a_failed_transaction_leaves_nothing(tmp_path):
    state = State(folder=tmp_path)
    with pytest.raises(ZeroDivisionError), state.transaction() as db:
        db.execute("INSERT INTO facts VALUES ('a', 'b')")
        raise ZeroDivisionError
    assert state.recall("a") is None


def test_a_hub_keeps_its_name(tmp_path):
    names = [State(folder=tmp_path / folder).hub_name for folder in ("a", "a", "b")]
    assert names[0] == names[1] != names[2]


def test_leases_from_the_first_format_open_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "ach.sqlite")) as db:
        lease = "INSERT INTO leases VALUES ('seat', 'ada', 'GPU-a', 'L4', 1)"
        db.executescript(";".join([*MIGRATIONS[0], lease, "PRAGMA user_version = 1"]))
    with State(folder=tmp_path).occupied_by("service"), pytest.raises(AchError, match="Restart"):
        State(folder=tmp_path).recall("a")
    assert GpuPool(State(folder=tmp_path)).held_by("seat") == [
        Lease("seat", "ada", "GPU-a", "L4", True)
    ]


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
