"""A deleted class can be restored for a while, and then nothing is left of it."""

import csv
import io
import time
from dataclasses import replace
from pathlib import Path

from ach_hub.base.state import State
from ach_hub.classes.store import KEPT_EVENTS, ClassStore

from ..rigs.classes import CLASS, Caller, report
from ..rigs.command import as_json
from ..rigs.needs import eventually
from ..rigs.repository import LESSON


def test_a_deleted_class_comes_back_whole_until_its_time_is_up(hub, owner):
    state, store = ["--state-dir", hub.state], ClassStore(State(folder=hub.state))
    class_ = owner.create("bin", roster=["binned1", "binned2"], gpus=0)
    server = hub.server("binned1").start(**{"class": "bin"})
    workspace = Path(server.session["workspace"])
    (log,) = hub.state.glob("logs/binned1-*")
    server.answer(LESSON, "my answer")
    report(server, LESSON, cell=0, error="A very private error")
    owner("POST", "/bin/remove", learners=["binned1"])
    as_json("class", "end", "bin", *state)

    deleted = owner("DELETE", "/bin", confirm="bin")
    assert round((deleted["kept_until"] - time.time()) / 86400) == 30
    assert deleted in owner("GET", "")["deleted"] and not Caller(hub, "rival")("GET", "")["deleted"]
    assert owner.refusal("GET", "/bin").startswith("404")
    assert Caller(hub, "binned2").join(class_).status_code == 404
    assert "A deleted class is called bin" in owner.refusal(
        "POST", "", name="bin", tutorial="waves"
    )
    restore = ("POST", "api/deleted-classes/bin/restore")
    assert Caller(hub, "rival").request(*restore).status_code == 403

    assert owner.request(*restore).json()["code"] == class_["code"]
    assert hub.request("GET", "hub/api/groups/ach-class-bin").json()["users"] == ["binned2"]
    assert "my answer" in (workspace / LESSON).read_text()
    text = owner.request("GET", "api/classes/bin/progress.csv").content.decode("utf-8-sig")
    rows = [row for row in csv.DictReader(io.StringIO(text)) if row["path"] == LESSON]
    assert [(row["learner"], row["cells_run"], row["removed"]) for row in rows] == [
        ("binned1", "1", "yes"),
        ("binned2", "0", "no"),
    ]

    owner("DELETE", "/bin", confirm="bin")
    store.change("bin", lambda now: replace(now, kept_until=time.time()), deleted=True)
    assert owner.request(*restore).status_code in (404, 409)
    eventually(lambda: not store.find("bin", deleted_too=True))
    assert not (workspace.exists() or log.exists() or store.events("bin"))
    assert b"A very private error" not in (hub.state / "ach.sqlite").read_bytes()
    assert owner.create("bin")["learners"] == []


def test_the_log_keeps_the_newest_of_each_kind(tmp_path):
    store = ClassStore(State(folder=tmp_path))
    store.create(CLASS)
    store.log("c", "prof", "visit", "", ["ada"])
    store.log("c", "prof", "message", "old", map(str, range(KEPT_EVENTS)))
    store.log("c", "prof", "message", "new")
    events = store.events("c")
    assert (len(events), events[0].text, events[-1].kind) == (KEPT_EVENTS + 1, "new", "visit")
