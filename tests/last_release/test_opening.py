"""What the last release stored opens whole. make.py says how each file here was made."""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from backports import tarfile

from ach_hub.base.errors import AchError
from ach_hub.base.state import State
from ach_hub.classes.logins import Logins
from ach_hub.classes.model import Preparation
from ach_hub.classes.store import ClassStore
from ach_hub.launch.seats import Seats

from ..rigs.classes import OWN_LOGINS, Caller, log_in
from ..rigs.command import ach_hub, as_json
from ..rigs.hub import Hub
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, SECOND, SOLUTION, git
from ..service.test_logins import is_readable

HERE = Path(__file__).parent
# Plain text: admin's, ada's unused slip, and cy's of a deleted class. scrypt: bo's and walker's.
PASSWORDS = json.loads((HERE / "passwords.json").read_text())
ANSWER = "my_answer = 42"


def unpack(name, folder):
    with tarfile.open(HERE / f"{name}.tar.xz") as tar:
        tar.extractall(folder, filter="fully_trusted")
    return folder / name


@pytest.fixture
def courses(tmp_path):
    git(tmp_path, "clone", "-q", HERE / "courses.bundle", "courses")
    return tmp_path / "courses"


def files_in(folder):
    """Each file's mode and bytes, and each link's target."""
    return {
        path.relative_to(folder).as_posix(): str(path.readlink())
        if path.is_symlink()
        else (path.stat().st_mode & 0o7777, path.read_bytes())
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def sources(notebook):
    return ["".join(cell["source"]) for cell in json.loads(notebook.read_text())["cells"]]


def schema_of(state):
    rows = state.read("SELECT name, sql FROM sqlite_master")
    version = state.read("PRAGMA user_version")[0][0]
    return version, {name: "".join((sql or "").split()) for name, sql in rows}


def test_a_new_database_is_the_same_as_a_migrated_one(tmp_path):
    migrated = State(folder=unpack("state", tmp_path))
    assert schema_of(State(folder=tmp_path / "new")) == schema_of(migrated)


def test_a_database_is_not_migrated_under_the_release_that_uses_it(tmp_path):
    folder = unpack("state", tmp_path)
    with State(folder=folder).occupied_by("service"), pytest.raises(AchError, match="Restart"):
        State(folder=folder).recall("backend")
    assert State(folder=folder).recall("backend") == "local"


def test_a_preparation_that_was_scheduled_is_still_to_come(tmp_path):
    folder, plan = unpack("state", tmp_path), {"at": 5.0, "begins": 9.0, "state": "scheduled"}
    with closing(sqlite3.connect(folder / "ach.sqlite")) as db, db:
        query = "UPDATE classes SET data = json_set(data, '$.preparation', json(?)) WHERE name = ?"
        db.executemany(query, [(json.dumps(plan), "monday"), ("null", "open")])
    monday, other = ClassStore(State(folder=folder)).all()
    assert (monday.plans, other.plans) == ([Preparation(**plan)], [])


def test_what_the_last_release_stored_opens_whole_and_is_no_longer_readable(tmp_path):
    folder = unpack("state", tmp_path)
    with closing(sqlite3.connect(folder / "ach.sqlite")) as db:
        db.execute("PRAGMA secure_delete = OFF")  # as SQLite is built by default
        db.execute("INSERT INTO facts VALUES ('freed', ?)", [PASSWORDS["bo"] * 2000])
        db.execute("DELETE FROM facts WHERE key = 'freed'")
        db.commit()
    assert is_readable(folder, PASSWORDS["bo"])
    state = State(folder=folder)
    logins, store = Logins(state), ClassStore(state)
    assert logins.unused_slips("monday") == {"ada": PASSWORDS["ada"]}
    assert not any(is_readable(folder, password) for password in PASSWORDS.values())
    for user, password in PASSWORDS.items():
        assert not logins.verify(logins.find(user), f"{password}é")
        assert logins.verify(logins.find(user), password)
        assert logins.find(user).hash.startswith("$argon2id$v=19$m=19456,t=2")
        assert logins.verify(logins.find(user), password)
    held = {user: [c.name for c, _ in x] for user, x in store.holders([*PASSWORDS]).items() if x}
    assert held == {"ada": ["monday"], "bo": ["monday"], "walker": ["monday"]}
    store.enrol("open", ["dee"], rostered=True)
    assert [class_.is_roster_only for class_ in store.all()] == [True, True]


def test_a_workspace_takes_the_next_update_and_keeps_its_answer_and_backup(tmp_path, courses):
    workspace = unpack("workspace", tmp_path)
    backups = files_in(workspace / ".ach/backups")
    assert any(name.endswith(LESSON) for name in backups)
    changes = as_json("sync", courses, workspace)["changes"]
    assert sorted(change["path"] for change in changes) == [SECOND, LESSON]
    assert sources(workspace / LESSON)[1:] == [f"# TODO: your answer\n{ANSWER}", "print(6 * 7)"]
    assert sources(workspace / SECOND)[1] == "3 * 3"
    assert backups.items() <= files_in(workspace / ".ach/backups").items()
    assert as_json("sync", courses, workspace)["changes"] == []


def test_a_backup_restores_every_file_and_the_seat_that_was_running(tmp_path):
    with zipfile.ZipFile(HERE / "backup.zip") as archive:
        # Every backup of that release has this shape, whatever its back end.
        assert json.loads(archive.read("manifest.json")).keys() == {"format", "volumes", "docker"}
        with tarfile.open(fileobj=archive.open("state.tar"), mode="r|") as tar:
            tar.extractall(tmp_path / "expected", filter="fully_trusted")
    folder = tmp_path / "state"
    assert ach_hub("restore", HERE / "backup.zip", "--state-dir", folder).exit_code == 0
    assert files_in(folder) == files_in(tmp_path / "expected")
    (seat,) = Seats(State(folder=folder)).all()
    assert (seat.user, seat.launch.class_name) == ("ada", "monday")
    assert seat.launch.workspace("ada") == seat.workspace
    assert seat.launch.limits.ulimits["memlock"] == (-1, -1) and "nsys" in seat.launch.streamers


@pytest.mark.parametrize("source", ["state", pytest.param("backup", marks=pytest.mark.slow)])
def test_a_hub_carries_on_with_its_class(tmp_path, courses, source):
    hub = Hub(tmp_path / "hub", "--repo", courses, "--backend", "local", config=OWN_LOGINS)
    if source == "state":
        unpack("state", hub.folder)
    else:
        hub.run("restore", HERE / "backup.zip", "--state-dir", hub.state)
    with hub:
        admin = Caller(hub)
        if source == "backup":  # It is from before the last commit was published.
            admin("POST", "/monday/publish", ref="main")
        for user in ("admin", "ada", "bo", "walker"):
            assert log_in(hub, user, PASSWORDS[user]).status_code == 302
        classes = admin("GET", "")["classes"]
        learners = {x["name"]: [each["name"] for each in x["learners"]] for x in classes}
        assert learners == {"monday": ["ada", "bo"], "open": ["walker"]}
        progress = admin.rows("monday")["ada"]["progress"][LESSON]
        assert (progress["run"], progress["cells"]) == (1, 2)
        (run,) = admin("GET", "/monday/validations")["runs"]
        assert [(x["path"], x["ok"]) for x in run["notebooks"]] == [(SOLUTION, True)]

        ada = hub.server("ada")
        eventually(lambda: not ada.is_active)
        ada.start(**{"class": "monday"})
        assert ada.sources(LESSON)[1:] == [f"# TODO: your answer\n{ANSWER}", "print(6 * 7)"]
        assert ada.get("api/contents/tutorials/vectors/notes.txt")["content"] == "Ada's notes"
        assert "Adding, solved" not in ada.request("GET", f"api/contents/{SOLUTION}").text
        assert ada.shell("readlink ~/link; ~/run.sh") == "/etc\nhi"
        admin("POST", "/monday/solutions", released=True)
        eventually(lambda: "Adding, solved" in ada.request("GET", f"api/contents/{SOLUTION}").text)
