"""Where a class's jobs go, and what is said while they wait or when they are refused."""

import io
import json
import sqlite3
import zipfile
from datetime import datetime

import pytest
from playwright.sync_api import expect

from ...rigs.classes import Board, Caller
from ...rigs.hub import said_to
from ...rigs.needs import eventually
from ...rigs.repository import LESSON, SOLUTION, notebook
from ...rigs.supercomputer import PROJECT, SHARED

pytestmark = pytest.mark.slurm


def reserve(site, name, *more, minutes=30, user=PROJECT):
    words = [f"ReservationName={name}", f"Duration={minutes}", f"Users={user}", "Nodes=n2"]
    site.run("scontrol", "create", "reservation", *words, *(more or ["StartTime=now"]))


@pytest.mark.browser
def test_a_class_from_the_first_click_to_the_last(site, hub_with, learner):
    hub = hub_with("c.Classes.instructors = ['teacher']")
    reserve(site, "class-monday")
    page = learner.page
    learner.log_in(hub.url, "teacher")
    expect(page.locator("#ach-form")).to_contain_text("a job in the cluster's partition gpu")
    page.locator(".card", has_text="Vectors").click()
    learner.photograph("slurm-spawn")
    page.get_by_role("link", name="Teach this to a class").click()
    page.get_by_label("Short name").fill("monday")
    page.get_by_label("Partition").fill("urgent")
    page.get_by_label("Reservation").fill("class-monday")
    page.get_by_label("User names").fill("ada\nbo")
    page.get_by_role("button", name="Create the class").click()
    expect(page.locator("main, form").first).to_contain_text("doesn't allow the partition 'urgent'")
    page.get_by_label("Partition").fill("shared")
    learner.photograph("slurm-new-class")
    page.get_by_role("button", name="Create the class").click()
    page.wait_for_url("**/classes/monday")

    board = Board(page)
    expect(board.open("Prepare")).to_contain_text("shared has GPUs for 8 learners")
    board.confirm()
    board.shows(ada="Ready", bo="Ready")
    jobs = site.run("squeue", "-h", "-o%P %v %b %N").splitlines()
    assert {each.replace("/", ":") for each in jobs} == {"shared class-monday gres:shard:1 n2"}
    assert {"28:00", "29:00"} >= {*site.run("squeue", "-h", "-o%l").split()}
    assert sorted(hub.holders()["n2:0"]) == ["ada", "bo"]
    with sqlite3.connect(hub.state / "ach.sqlite") as db:
        assert (
            db.execute("SELECT name, fraction FROM lease_history").fetchall()
            == [("a100", 0.25)] * 2
        )
    overview = eventually(lambda: Caller(hub).request("GET", "api/operator").json()["gpus"])
    assert [each["uuid"] for each in overview] == ["n2:0"] and "has gone" not in hub.log
    learner.photograph("slurm-board")
    expect(board.open("Settings").get_by_label("Reservation")).to_have_value("class-monday")
    page.keyboard.press("Escape")

    ada, teacher = learner.classmate(), Caller(hub)
    ada.log_in(teacher("GET", "/monday")["join_url"], "ada")
    ada.sees_heading("Back & Forth")
    ada.open("Adding")
    expect(ada.run("TODO", "print(6 * 111)")).to_contain_text("666")
    expect(ada.panel).to_contain_text("a100")
    ada.type_in("TODO", "unsaved = 1")
    teacher("PATCH", "/monday", ended=True)
    expect(ada.dialog).to_contain_text("Your instructor has ended the class.")
    eventually(lambda: not site.jobs())
    work = zipfile.ZipFile(
        io.BytesIO(teacher.request("GET", "api/classes/monday/work.zip").content)
    )
    assert b"unsaved = 1" in work.read(f"ada/workspace/{LESSON}")
    assert site.left_on("n2") == []


@pytest.mark.browser
def test_a_waiting_learner_is_told_why_and_for_how_long(site, hub_with, learner):
    hub = hub_with("c.Spawner.start_timeout = 60")
    teacher, page = Caller(hub), learner.page
    link = teacher.create("monday", roster=["ada", "bo"])["join_url"]
    busy = site.submit("sleep 3000", "--gres=gpu:2", "--time=50")
    learner.log_in(link, "ada")
    queue = page.locator("#ach-queue")
    expect(queue).to_contain_text("Every suitable node is busy, and your job is next.")
    expect(queue).to_contain_text("Slurm expects to start it in about 50 minutes.")
    assert "number" not in queue.inner_text()
    learner.photograph("slurm-waiting")
    assert "(Slurm: Resources)" in teacher.wait_for("monday", ada="queued")["ada"]["detail"]
    assert hub.holders() == {}  # A wait takes no GPU-hours.

    site.run("scontrol", "hold", site.job(PROJECT)["JobId"])
    expect(queue.get_by_role("alert").first).to_contain_text("Someone has put your job on hold.")
    page.get_by_role("button", name="Leave the queue").click()
    eventually(lambda: [*site.jobs()] == [busy])

    bo = hub.server("bo")
    bo.ask_to_start(**{"class": "monday"})
    said_to(bo, "Resources")
    hub.kill()
    hub.start()
    eventually(lambda: [*site.jobs()] == [busy])
    bo.ask_to_start(**{"class": "monday"})
    said_to(bo, "Resources")
    site.run("scancel", busy)
    assert bo.progress()[-1]["ready"]


@pytest.mark.slurm(accounting=True)
def test_a_refusal_says_which_it_is(site, hub_with):
    for words in (
        "add qos single MaxSubmitJobsPerUser=1",
        "add qos brief MaxWall=10",
        "add account course,other",
        f"add user {PROJECT} account=course qos=normal,single,brief defaultqos=normal",
    ):
        site.run("sacctmgr", "-i", *words.split())
    hub = hub_with(
        "c.SlurmHost.defaults = {'account': 'course'}\n"
        "c.SlurmHost.allowed |= {'account': ['other'], 'qos': ['*']}"
    )
    teacher, ada, bo = Caller(hub), hub.server("ada"), hub.server("bo")
    teacher.create("monday", roster=["ada", "bo"], qos="single")

    def failure_with(**settings):
        teacher("PATCH", "/monday", **dict.fromkeys(["account", "qos", "reservation"]) | settings)
        return bo.failure(**{"class": "monday"})

    ada.start(**{"class": "monday"})
    assert (site.job()["Account"], site.job()["QOS"]) == ("course", "single")
    assert "have as many jobs as the cluster allows" in failure_with(qos="single")
    ada.stop()
    assert "You are not in the account other" in failure_with(account="other")
    assert "may not use the quality of service gold" in failure_with(qos="gold")
    assert "can never run. It asks for more time" in failure_with(qos="brief")
    assert "Choose from: course, other." in teacher.refusal("PATCH", "/monday", account="root")

    reserve(site, "class-theirs", user="root")
    assert "may not use the reservation" in failure_with(
        reservation="class-theirs", partition="shared"
    )
    site.run("scontrol", "delete", "ReservationName=class-theirs")
    assert "is over" in bo.failure(**{"class": "monday"})
    eventually(lambda: "is over" in teacher("GET", "/monday/fit")["checks"][0]["message"])
    assert "is over" in teacher.refusal("PATCH", "/monday", reservation="class-typo")
    assert "is over" in teacher.rows("monday")["bo"]["detail"] and not site.jobs()


def test_one_squeue_and_one_conversion_serve_everyone(site, hub_with):
    calls = SHARED / "calls"
    calls.touch()
    calls.chmod(0o666)
    (SHARED / "counting").mkdir()
    for name, real in (("squeue", "/usr/bin"), ("apptainer", site.programs)):
        (wrapper := SHARED / "counting" / name).write_text(
            f'#!/bin/sh\necho {name} "$@" >>{calls}\nexec {real}/{name} "$@"\n'
        )
        wrapper.chmod(0o755)
    hub = hub_with(f"import os; os.environ['PATH'] = '{SHARED}/counting:' + os.environ['PATH']\n")
    site.submit("sleep 3000", "--gres=gpu:2")
    servers = [hub.server(f"learner{number}") for number in range(30)]
    for server in servers:
        server.ask_to_start()
    eventually(lambda: len(site.jobs()) == 31, 120)
    assert calls.read_text().count("--check") == len([*SHARED.glob("ach/*/images/*")]) == 1

    # The hub's two processes each look once a second. Thirty learners add nothing to that.
    before, began = calls.read_text().count("squeue"), datetime.now()
    eventually(lambda: calls.read_text().count("squeue") >= before + 8)
    assert (datetime.now() - began).total_seconds() > 6


def test_validation_runs_on_a_schedule_in_each_partition(site, hub_with, repository):
    repository.commit({SOLUTION: notebook("print(1)")})
    entry = {"schedule": f"{datetime.now():%H:%M}", "partitions": ["gpu", "shared"]}
    hub = hub_with(f"c.Validation.tutorials = {{'vectors': {entry}}}")

    def history():
        runs = json.loads(hub.run("runs", "vectors", "--state-dir", hub.state, "--json"))["runs"]
        return sorted((x["partition"], x["state"], *x["gpus"]) for x in runs if x["ended"])

    eventually(lambda: len(history()) == 2, 180)
    assert history() == [("gpu", "passed", "l4"), ("shared", "passed", "a100")]
    where = ("--tutorial", "vectors", "--state-dir", hub.state)
    assert "with a100, in shared" in hub.run("validate", repository, *where, "--partition=shared")
    assert not site.jobs() and not [*SHARED.glob(f"home/{PROJECT}/ach-hub/*/*/*")]
