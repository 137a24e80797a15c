"""Seats that are started ahead with no learner, on the back ends that keep them."""

import io
import json
import os
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import requests

from ach_hub.classroom.classroom import Classroom

from ..rigs.classes import Caller, log_in
from ..rigs.command import finished
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, SOLUTION, adding

SPARES = "c.Classes.max_spares = 5\n"
DOCKER = pytest.param("docker", marks=pytest.mark.docker)
ABOUT_ITSELF = """
import json, os, sys
variables = {k: v for k, v in os.environ.items() if k != "JPY_PARENT_PID"}
command = open("/proc/self/cmdline").read()
print(json.dumps([variables, os.getcwd(), sys.path, sys.executable, command]))
"""


def spares_of(hub, count, but=()):
    """Wait until there are just so many, all ready, and return their seats."""

    def found():
        classroom = Classroom.published_in(hub.state)
        seats = [seat for seat in classroom.seats.all() if seat.launch.spare_for]
        is_settled = all(seat.is_up and seat.id not in but for seat in seats)
        return is_settled and len(seats) == len(classroom.spares.all()) == count and [seats]

    return eventually(found, 120, f"{count} spares")[0]


def walk_in(hub, name, class_, **options):
    Caller(hub, name).join(class_)
    return hub.server(name).start(**{"class": class_["name"]}, **options)


def accounts(hub):
    return sorted(user["name"] for user in hub.request("GET", "hub/api/users").json())


def storage(hub, backend, request):
    if backend == "local":
        return [
            path.name for part in ("homes", "workspaces") for path in hub.state.glob(f"{part}/*")
        ]
    names = (each.name for each in request.getfixturevalue("engine").volumes.list())
    return [name for name in names if "-home-" in name or "-workspace-" in name]


def in_first_kernel(server, code):
    (session,) = eventually(lambda: server.get("api/sessions"))
    return server._run(session["kernel"]["id"], code, until="idle")


@pytest.mark.parametrize("backend", ["local", DOCKER], indirect=True)
def test_a_newcomer_takes_a_spare_and_it_is_theirs_from_then_on(
    backend, repository, gpus, run_hub, request
):
    hub = run_hub(repository, backend, env=gpus, config=SPARES)
    teacher = Caller(hub)
    class_ = teacher.create("walk", head_count=1, hold_solutions=True, syllabus="backwards")
    (spare,) = spares_of(hub, 1)
    assert teacher("GET", "/walk/board")["spares"] == 1
    assert teacher("GET", "/walk/board")["learners"] == []
    stranger = requests.post(f"{hub.url}user/{spare.user}/", json={"JUPYTERHUB_USER": "eve"})
    assert stranger.status_code == 403

    ada = walk_in(hub, "ada", class_)
    assert (ada.session["server"], ada.session["class"]) == (spare.id, "walk")
    variables, folder, *_, command = json.loads(in_first_kernel(ada, ABOUT_ITSELF))
    assert "kernel_program.py" in command
    assert folder == os.path.dirname(
        f"{ada.session['workspace']}/{ada.session['lessons'][0]['path']}"
    )
    assert variables["JUPYTERHUB_USER"] == "ada" and "ACH_SPARE_KEY" not in variables
    named = {
        name for name, value in variables.items() if "JUPYTERHUB" in name and spare.user in value
    }
    assert not named
    browser = log_in(hub, "ada", "any").browser
    assert '"hubUser": "ada"' in browser.get(f"{hub.url}user/ada/lab").text
    assert log_in(hub, "eve", "any").browser.get(f"{hub.url}user/ada/lab").status_code == 403
    assert ada.shell("git config user.name") == "ada"
    assert "Adding, solved" not in ada.request("GET", f"api/contents/{SOLUTION}").text
    assert [*hub.holders().values()] == [["ada"]]
    history = Classroom.published_in(hub.state).lease_history.between(0, 1e12)
    assert [(x.user, x.class_name, x.is_open) for x in history] == [
        ("(spare seats)", "(spare seats)", False),
        ("ada", "walk", True),
    ]

    spares_of(hub, 0)
    assert spare.user not in accounts(hub)
    assert not Classroom.published_in(hub.state).spares.withdraw(spare.user)  # It would be deleted.
    ada.answer(LESSON, "mine = 1")  # Her server has outlasted the spare's account.
    ada.stop()
    assert not hub.holders()

    teacher("PATCH", "/walk", head_count=2)
    (second,) = spares_of(hub, 1)
    ada.start(**{"class": "walk"})
    assert ada.session["server"] != second.id and "mine = 1" in "".join(ada.sources(LESSON))
    work = zipfile.ZipFile(io.BytesIO(teacher.request("GET", "api/classes/walk/work.zip").content))
    assert any(x.startswith("ada") and b"mine = 1" in work.read(x) for x in work.namelist())

    teacher("PATCH", "/walk", ended=True)
    spares_of(hub, 0)
    assert len(storage(hub, backend, request)) == 2  # Hers alone.
    eventually(lambda: not ada.is_active)
    teacher.erase("walk")
    assert not storage(hub, backend, request) and not hub.holders()


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["local", DOCKER], indirect=True)
def test_a_kernel_that_was_loaded_ahead_is_like_any_other(backend, repository, gpus, run_hub):
    hub = run_hub(repository, backend, env=gpus, config=f"{SPARES}c.GpuPool.seats_per_gpu = 2")
    class_ = Caller(hub).create("walk", head_count=1)
    spares_of(hub, 1)
    ada = walk_in(hub, "ada", class_)
    *ahead, command = json.loads(in_first_kernel(ada, ABOUT_ITSELF))
    kernel = ada.get("api/sessions")[0]["kernel"]["id"]
    ada._run(kernel, "import time; time.sleep(600)", until="busy")
    assert ada.request("POST", f"api/kernels/{kernel}/interrupt").ok
    assert ada.request("POST", f"api/kernels/{kernel}/restart").ok
    *usual, usual_command = json.loads(in_first_kernel(ada, ABOUT_ITSELF))
    assert "kernel_program.py" in command and "kernel_program.py" not in usual_command
    assert ahead == usual


def test_spares_give_their_gpus_up_one_by_one_to_those_who_wait(repository, gpus, run_hub):
    hub = run_hub(repository, "local", env=gpus, config=SPARES)
    teacher = Caller(hub)
    class_ = teacher.create("walk")
    before = spares_of(hub, 2)
    assert teacher("GET", "/walk/fit?size=2")["fits"]
    hub.server("alone").start(tutorial="vectors")
    (left,) = spares_of(hub, 1)
    assert left in before
    without_gpu = walk_in(hub, "bo", class_, gpus=0)
    assert without_gpu.session["server"] != left.id and not without_gpu.session["gpus"]


@pytest.mark.slow
def test_a_spare_has_the_lessons_that_its_learner_may_have(repository, run_hub):
    hub = run_hub(repository, "local", config=SPARES)
    teacher = Caller(hub)
    class_ = teacher.create("walk", head_count=3)
    first = spares_of(hub, 2)
    repository.commit({LESSON: adding("print('fixed')")})
    teacher("POST", "/walk/publish")
    second = {seat.id for seat in spares_of(hub, 2, but={seat.id for seat in first})}

    teacher.create("exam", roster=["ada"], hold_solutions=True, gpus=0)
    ada = walk_in(hub, "ada", class_)
    assert ada.session["server"] not in second
    assert "Adding, solved" not in ada.request("GET", f"api/contents/{SOLUTION}").text
    bo = walk_in(hub, "bo", class_)
    assert bo.session["server"] in second and "print('fixed')" in bo.sources(LESSON)


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["local", DOCKER], indirect=True)
def test_a_restart_renews_the_spares_and_each_is_taken_once(backend, repository, run_hub, request):
    hub = run_hub(repository, backend, config=SPARES)
    teacher = Caller(hub)
    class_ = teacher.create("walk", head_count=3)
    teacher("PUT", "/walk/preparation")
    earlier = {seat.id for seat in spares_of(hub, 3)}
    hub.halt()
    assert not Classroom.published_in(hub.state).seats.all() and not hub.holders()
    hub.start()
    earlier |= {seat.id for seat in spares_of(hub, 3, but=earlier)}
    hub.kill()
    hub.start()
    spares = {seat.id for seat in spares_of(hub, 3, but=earlier)}
    assert len(storage(hub, backend, request)) == 6
    with ThreadPoolExecutor(4) as threads:
        servers = [*threads.map(lambda name: walk_in(hub, name, class_), "abcd")]
    seats = {server.session["server"] for server in servers}
    assert len(seats) == 4 and spares < seats
    for server in servers:
        server.write("mine", server.user.encode())
    spares_of(hub, 0)
    hub.halt()
    hub.start()
    assert [x.get("api/contents/mine")["content"] for x in servers] == [*"abcd"]


@pytest.mark.slow
def test_a_learner_whose_spare_has_hung_gets_a_new_server_in_its_place(repository, run_hub):
    hub = run_hub(repository, "local", config=SPARES)
    class_ = Caller(hub).create("walk", head_count=1)
    (spare,) = spares_of(hub, 1)
    (process,) = hub.descendants("boot.py")
    process.send_signal(signal.SIGSTOP)
    ada = walk_in(hub, "ada", class_)
    assert ada.session["server"] == spare.id and ada.execute("print(1 + 1)") == "2"
    assert not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    spares_of(hub, 0)
    assert ada.execute("print(2 + 2)") == "4"


@pytest.mark.slow
def test_spares_keep_within_memory_and_a_dead_one_is_replaced(repository, run_hub, request):
    each = psutil.virtual_memory().total / 2**30 / 2.5
    hub = run_hub(repository, "local", config=f"{SPARES}c.Classes.memory_per_learner = {each}")
    Caller(hub).create("walk")
    spares_of(hub, 2)
    hub.server("alone").start(tutorial="vectors")
    (spare,) = spares_of(hub, 1)
    (process,) = [x for x in hub.descendants("boot.py") if x.environ()["ACH_SEAT"] == spare.id]
    process.kill()
    spares_of(hub, 1, but=[spare.id])
    assert len(storage(hub, "local", request)) == 4


@pytest.mark.slow
def test_the_last_spare_is_kept_for_one_whose_start_has_just_begun(repository, run_hub):
    slowly = """
import asyncio
from ach_hub.spawner.base import TutorialSpawner
TutorialSpawner._wait_for_data = lambda self: asyncio.sleep(3 * (self.user.name == "ada"))
"""
    each = psutil.virtual_memory().total / 2**30 / 1.5  # There is room for no other seat.
    config = f"{SPARES}{slowly}c.Classes.memory_per_learner = {each}"
    hub = run_hub(repository, "local", config=config)
    class_ = Caller(hub).create("walk", head_count=1)
    (spare,) = spares_of(hub, 1)
    assert walk_in(hub, "ada", class_).session["server"] == spare.id


@pytest.mark.slow
def test_a_class_whose_spares_fail_leaves_another_class_its_own(repository, run_hub):
    failing = """
from ach_hub.spawner.base import TutorialSpawner
async def wait_for_data(self):
    assert self.seat.launch.spare_for != "broken"
TutorialSpawner._wait_for_data = wait_for_data
"""
    hub = run_hub(repository, "local", config=SPARES + failing)
    Caller(hub).create("broken")
    eventually(lambda: "A spare seat of broken did not start" in hub.log)
    Caller(hub).create("sound")
    assert {seat.launch.spare_for for seat in spares_of(hub, 2)} == {"sound"}
    assert "tried in 60 seconds" not in hub.log


@pytest.mark.slow
def test_a_hub_with_a_hook_keeps_no_spares_and_doctor_says_why(repository, run_hub):
    hub = run_hub(repository, "local", config=f"{SPARES}c.Spawner.pre_spawn_hook = print")
    class_ = Caller(hub).create("walk")
    walk_in(hub, "ada", class_)
    assert "ach-spare-" not in hub.log
    report, _ = finished("doctor", "--state-dir", hub.state, "--json", env=hub.env)
    assert any("because of c.Spawner.pre_spawn_hook" in x["message"] for x in report["checks"])


@pytest.mark.slow
def test_nobody_gets_a_drained_gpu_by_a_spare(repository, gpus, run_hub):
    hub = run_hub(repository, "local", env=gpus, config=SPARES)
    class_ = Caller(hub).create("walk", head_count=1)
    (spare,) = spares_of(hub, 1)
    pool = Classroom.published_in(hub.state).pool
    (lease,) = pool.held_by(spare.id)
    finished("gpus", "drain", lease.uuid, "--state-dir", hub.state, env=hub.env)
    assert walk_in(hub, "ada", class_).session["gpus"][0]["uuid"] != lease.uuid
    spares_of(hub, 0)


@pytest.mark.slow
def test_the_culler_stops_a_learner_and_no_spare_and_erasing_leaves_no_name(repository, run_hub):
    hub = run_hub(repository, "local", config=f"{SPARES}c.Reclaim.idle_timeout = 4")
    class_ = Caller(hub).create("walk", head_count=2)
    spares = spares_of(hub, 2)
    ada = walk_in(hub, "ada", class_)
    eventually(lambda: not ada.is_active)
    assert spares_of(hub, 1)[0] in spares

    state = ("--state-dir", hub.state)
    finished("rename", "ada", "bea", *state, env=hub.env)
    finished("erase-user", "bea", "--confirm", "bea", *state, env=hub.env)
    assert Classroom.published_in(hub.state).classes.get("walk").stored_as == {}
