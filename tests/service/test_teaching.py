"""A class at work, on the local back end."""

import io
import zipfile
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from ..rigs.classes import Caller, report
from ..rigs.command import ach_hub, as_json
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, SECOND, SOLUTION, Repository, adding, course, notebook


def from_now(seconds):
    return (datetime.now(timezone.utc) + timedelta(seconds=seconds)).isoformat()


def arrive_at(server, commit):
    """As an open Lab does, it asks for the status."""
    eventually(lambda: server.get("ach/api/status") and server.session["commit"] == commit)


@pytest.fixture(scope="module")
def room(hub, owner, courses):
    """Two learners are seated on the two GPUs, and a third did not fit."""
    courses.git("checkout", "-qb", "room")
    courses.commit({LESSON: adding("on the branch")})
    courses.git("checkout", "-q", "main")
    settings = {"ref": "room", "lessons": [SECOND, LESSON], "hold_solutions": True}
    owner.create("room", roster=["al", "bea", "cal"], **settings)
    assert "1 would queue" in owner.refusal("PUT", "/room/preparation")
    owner("PUT", "/room/preparation", at=from_now(2), anyway=True)
    owner.wait_for("room", al="ready", bea="ready", cal="absent")
    yield hub.server("al"), hub.server("bea")
    as_json("class", "end", "room", "--state-dir", hub.state)


def push(courses, files):
    courses.git("checkout", "-q", "room")
    try:
        return courses.commit(files)
    finally:
        courses.git("checkout", "-q", "main")


def test_preparing_starts_what_fits_and_the_rest_queue(hub, owner, room):
    eventually(lambda: "no room for 1" in owner("GET", "/room")["preparation"]["detail"])
    assert [lesson["path"] for lesson in room[0].session["lessons"]] == [SECOND, LESSON]
    owner("POST", "/room/start")
    assert owner.wait_for("room", cal="queued")["cal"]["detail"] == "Number 1 for a GPU"
    owner("POST", "/room/stop", learners=["cal"])
    owner.wait_for("room", cal="absent")
    assert "has not joined yet" in owner.refusal("POST", "/room/visits/al")


def test_nothing_shifts_until_it_is_published_and_one_can_try_it_first(owner, courses, room):
    al, bea = room
    old, new = al.session["commit"], push(courses, {LESSON: adding("fixed")})
    assert al.request("POST", "ach/api/sync").json()["commit"] == old
    preview = owner("GET", "/room/changes")
    assert (preview["commit"], [each["path"] for each in preview["files"]]) == (new, [LESSON])
    newer = push(courses, {LESSON: adding("not previewed")})
    owner("POST", "/room/publish", commit=new, learners=["al"])
    arrive_at(al, new)
    assert bea.request("POST", "ach/api/sync").json()["commit"] == old
    owner("POST", "/room/publish")
    arrive_at(bea, newer)
    owner("POST", "/room/roll-back", what="content", learners=["bea"])
    arrive_at(bea, old)
    assert owner("POST", "/room/roll-back", what="content")["commit"] == old
    assert "no earlier content" in owner.refusal("POST", "/room/roll-back", what="content")
    push(courses, {"tutorials/vectors/brev/docker-compose.yml": "["})
    assert "missing or broken" in owner.refusal("POST", "/room/publish")
    push(courses, {path: text for path, text in course().items() if "compose" in path})


def test_progress_releases_and_order_follow_a_renumbered_lesson(owner, courses, room):
    al, bea = room
    report(al, LESSON, cell=0, error="Oops")
    owner("POST", "/room/solutions", lessons=[LESSON], learners=["al"])
    lesson, solution = (path.replace("01__", "20__") for path in (LESSON, SOLUTION))
    moved = {lesson: adding("on the branch"), solution: notebook("# Adding, solved")}
    commit = push(courses, {LESSON: None, SOLUTION: None} | moved)
    assert owner("GET", "/room/changes")["warnings"] == []
    owner("POST", "/room/publish")
    for server in room:
        arrive_at(server, commit)
    assert [each["path"] for each in al.session["lessons"]] == [SECOND, lesson]
    assert al.sources(solution) == ["# Adding, solved"]
    assert "Not released yet" in bea.sources(solution)[0]
    assert owner.rows("room")["al"]["progress"][lesson]["error"] == "Oops"


def test_a_learner_is_told_nothing_of_the_others(owner, room):
    al, bea = room
    report(al, SECOND, cell=1, error="private")
    al.request("PUT", "ach/api/hand", json={"raised": True})
    owner("POST", "/room/messages", text="private", learners=["al"])
    owner("POST", "/room/messages", text="public")
    status = report(bea, "README.md")
    assert (status["progress"], status["hand"]) == ({}, False)
    assert [event["text"] for event in status["events"]] == ["public"]
    assert owner.rows("room")["al"]["hand"]
    too_far = {"steps": [{"path": SECOND, "cells": 1, "cell": 10**9}]}
    assert bea.request("POST", "ach/api/progress", json=too_far).status_code == 400


def test_a_visit_ends_with_its_seat(hub, owner, room):
    al, _ = room

    def gets_in():
        return hub.request("GET", f"{tunnel}api/contents").ok

    al.get("ach/api/status")
    page = owner.request("GET", owner("POST", "/room/visits/al")["url"].split("/ach/")[1])
    tunnel = page.text.split('data-root="/')[1].split('"')[0]
    assert gets_in()
    al.answer(al.session["lessons"][1]["path"], "kept")
    al.stop()
    al.start(tutorial="vectors", gpus=0)
    assert not gets_in()
    assert "kept" not in str(al.sources(LESSON))
    assert owner.rows("room")["al"]["state"] == "elsewhere"
    owner("POST", "/room/stop", learners=["al"])
    assert "Switch to" in Caller(hub, "al").join(owner("GET", "/room")).text and al.is_active
    al.stop()


def test_a_class_only_tutorial_is_taught_and_not_studied(hub, owner):
    owner.create("exam", tutorial="exam", roster=["sitter"], gpus=0)
    assert "in class only" in hub.server("sitter").failure(tutorial="exam")
    assert hub.server("sitter").start(**{"class": "exam"}).session["tutorial"] == "exam"
    workspace = Path(hub.server("sitter").session["workspace"])
    state = ["--state-dir", hub.state]
    assert (
        "End the class first"
        in ach_hub("class", "delete", "exam", "--confirm", "exam", *state).output
    )
    as_json("class", "end", "exam", *state)
    assert "has ended" in hub.server("sitter").failure(**{"class": "exam"})
    own = Caller(hub, "sitter").request("GET", "api/classes/exam/my-work.zip").content
    file = as_json("class", "collect", "exam", "-o", hub.folder / "exam.zip", *state)["path"]
    for archive in (io.BytesIO(own), file):
        assert "sitter/workspace/README.md" in zipfile.ZipFile(archive).namelist()
    assert ach_hub("class", "delete", "exam", *state).exit_code == 2 and workspace.exists()
    as_json("class", "delete", "exam", "--confirm", "exam", *state)
    assert hub.request("GET", "hub/api/groups/ach-class-exam").status_code == 404
    as_json("class", "erase", "exam", "--confirm", "exam", *state)
    assert not workspace.exists()


@pytest.mark.slow
def test_a_class_outlives_its_hub_and_its_seats_are_kept_until_it_begins(tmp_path, run_hub):
    repository = Repository(tmp_path / "courses", course())
    hub = run_hub(repository, "local", config="c.Reclaim.idle_timeout = 4")
    admin = Caller(hub)
    admin.create("early", roster=["ada"])
    before = admin("PUT", "/early/preparation", at=from_now(5))
    hub.kill()
    repository.commit({LESSON: adding("later")})
    repository.path.rename(tmp_path / "down")
    hub.start()
    admin.wait_for("early", ada="ready")
    assert hub.server("ada").session["commit"] == before["commit"]
    assert admin("GET", "/early")["code"] == before["code"]
    control = hub.server("control").start()
    eventually(lambda: not control.is_active)
    assert hub.server("ada").is_active
    admin("DELETE", "/early/preparation")
    admin.wait_for("early", ada="absent")
