import hashlib
import os
import subprocess
from dataclasses import replace

import pytest

from ach_hub.base.state import State
from ach_hub.classes.hand_ins import HandIn, HandIns, counted
from ach_hub.classes.logins import Logins
from ach_hub.classes.model import Class
from ach_hub.classes.store import ClassStore
from ach_hub.classroom.renaming import rename

FILES = {"a/one.ipynb": b"{}", "a/kernel.cu": b"// mine"}
ADAS = HandIn("term", "ada", "a/one.ipynb", "a/one.ipynb", "c" * 40, 100, 100, "deadline")


@pytest.fixture
def store(tmp_path):
    state = State(folder=str(tmp_path / "state"))
    ClassStore(state).create(Class("term", "Term", "r", "f", "code", ("c" * 40,), ()))
    ClassStore(state).enrol("term", ["ada", "bo"])
    return HandIns(state)


def test_a_receipt_can_be_checked_with_sha256sum(store, tmp_path):
    kept = store.keep(ADAS, FILES)
    assert store.get("term", kept.id) == kept
    assert store.notebook(kept) == b"{}"
    (tmp_path / "a").mkdir()
    for path, data in store.files(kept).items():
        (tmp_path / path).write_bytes(data)
    printed = subprocess.check_output(["sha256sum", *sorted(FILES)], cwd=tmp_path)
    assert hashlib.sha256(printed).hexdigest() == kept.digest


def test_a_late_version_counts_only_where_nothing_was_on_time():
    early, empty = replace(ADAS, taken=50), replace(ADAS, state="empty")
    late = replace(ADAS, taken=200, late=True)
    assert counted([early, ADAS, late]) == ADAS
    assert counted([early, empty, late]) == early
    assert counted([empty, late]) == late


def test_hand_ins_follow_a_rename_and_one_learners_can_be_erased(store):
    store.keep(ADAS, FILES)
    bos = store.keep(replace(ADAS, user="bo"), FILES)
    rename(store.state, "ada", "lovelace")
    assert dict(store.export("term", "lovelace"))["hand-ins/1/files/a/kernel.cu"] == b"// mine"
    unrecorded = store.write(ADAS, FILES)
    os.utime(store.state.path / "hand-ins/term" / unrecorded.file, (0, 0))
    store.erase("term", "lovelace")
    assert store.of_class("term") == [bos]
    assert [each.name for each in store.state.path.glob("hand-ins/*/*")] == [bos.file]
    store.erase("term")
    assert not store.of_class("term")
    assert not [*store.state.path.glob("hand-ins/*")]


def test_a_password_follows_a_rename_to_a_guests_name_but_not_to_a_real_account(store):
    logins = Logins(store.state)
    logins.issue_slips(["ada"], "term")
    rename(store.state, "ada", "ada@guest")
    assert logins.find("ada@guest") and not logins.find("ada")
    rename(store.state, "ada@guest", "lovelace")
    assert not logins.find("lovelace")
