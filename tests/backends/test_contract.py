"""What holds on every back end."""

import io
import json
import os
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from ..rigs.backends import slowly_on_each
from ..rigs.classes import Caller
from ..rigs.command import finished
from ..rigs.hub import ANSWER_AT_ONCE
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, SOLUTION, adding, notebook


def held(hub):
    return sorted(user for users in hub.holders().values() for user in users)


def visible_gpus(server, backend):
    if backend == "kubernetes":  # Only its device plugin would know.
        return None
    if backend == "local":
        return server.shell("echo ${CUDA_VISIBLE_DEVICES-all}")
    if server.shell("echo $NVIDIA_VISIBLE_DEVICES") == "void" and not server.shell(
        "ls /run/fake-gpu.json 2>&-"
    ):
        return ""
    granted = json.loads(server.shell("cat /run/fake-gpu.json"))
    assert not granted["all_devices"]
    return dict(granted["env"])["NVIDIA_VISIBLE_DEVICES"]


def kill(server, backend, request):
    if backend == "local":
        os.kill(int(server.execute("import os; print(os.getppid())")), signal.SIGKILL)
    elif backend == "kubernetes":
        namespace = request.getfixturevalue("namespace")
        namespace.kubectl("delete", "pod", namespace.pod_of(server.user)["metadata"]["name"])
    else:
        labels = {"label": f"ach-hub.user={server.user}"}
        request.getfixturevalue("engine").containers.list(filters=labels)[0].kill()


def test_each_learner_sees_only_the_gpu_that_they_lease(
    backend, repository, gpus, run_hub, request
):
    hub = run_hub(repository, backend, env=gpus)
    ada, bo, cy = (hub.server(name) for name in ("ada", "bo", "cy"))
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda server: server.start(), [ada, bo]))
    leased = [server.session["gpus"][0]["uuid"] for server in (ada, bo)]
    assert [visible_gpus(server, backend) for server in (ada, bo)] == leased
    assert held(hub) == ["ada", "bo"]
    if backend != "kubernetes":
        assert hub.holders() == {leased[0]: ["ada"], leased[1]: ["bo"]}
        assert sorted(leased) == ["GPU-aaaa", "GPU-bbbb"]

    assert "needs 3 GPUs, and the hub has 2" in cy.failure(gpus=3)
    assert cy.start(gpus=0).session["gpus"] == []
    assert not visible_gpus(cy, backend)

    assert hub.request("PATCH", ada.account, json={"name": "renamed"}).ok
    hub.server("renamed").stop()
    assert held(hub) == ["bo"]
    kill(bo, backend, request)
    eventually(lambda: not hub.holders())


def test_a_server_that_dies_at_start_fails_with_its_log(backend, repository, gpus, run_hub):
    config = (
        """c.Spawner.cmd = ["sh", "-c", "echo $JUPYTERHUB_API_TOKEN '<b>last words'; exit 3"]"""
    )
    hub = run_hub(repository, backend, config=config, env=gpus)
    ada = hub.server("ada")
    assert ada.failure().endswith("*** <b>last words")
    assert "&lt;b&gt;last words" in ada.progress()[-1]["html_message"]
    assert hub.holders() == {}


def test_servers_and_leases_outlive_a_killed_hub(backend, repository, gpus, run_hub):
    hub = run_hub(repository, backend, env=gpus)
    ada = hub.server("ada").start()
    ada.answer(LESSON, "mine")
    hub.kill()
    hub.start()
    assert held(hub) == ["ada"]
    repository.commit({LESSON: adding("fixed")})
    assert ada.request("POST", "ach/api/sync").ok
    assert ada.sources(LESSON)[1:] == ["# TODO: your answer\nmine", "fixed"]
    ada.stop()
    assert hub.holders() == {}


@pytest.mark.parametrize("ending", ["cancelled", "hub killed"])
def test_a_start_that_is_cut_short_leaves_nothing(
    backend, repository, gpus, run_hub, request, ending
):
    command = ["sleep", f"987.{os.getpid()}"]
    config = f"c.Spawner.cmd = {command}\n{ANSWER_AT_ONCE}"
    hub = run_hub(repository, backend, config=config, env=gpus)
    ada = hub.server("ada")
    ada.ask_to_start()

    def sleepers():
        found = psutil.process_iter(["cmdline"])
        return [each for each in found if each.info["cmdline"] == command]

    eventually(sleepers)
    if ending == "cancelled":
        ada.stop()
    else:
        hub.kill()
        hub.start()
    eventually(lambda: not hub.holders() and not sleepers())


def test_any_name_has_a_workspace_of_its_own(backend, repository, run_hub):
    hub = run_hub(repository, backend)
    users = ["a_b", "a-b", "a_2db", "zoë o'neil+{x}@example.org"]
    with ThreadPoolExecutor(4) as threads:
        servers = list(threads.map(lambda user: hub.server(user).start(gpus=0), users))
    for server in servers:
        server.answer(LESSON, server.user)
    assert [server.sources(LESSON)[1].split("\n")[1:] for server in servers] == [[u] for u in users]


def test_a_workspace_follows_its_learner_between_named_servers(backend, repository, run_hub):
    hub = run_hub(repository, backend)
    first, second = hub.server("ada", "first").start(), hub.server("ada", "second")
    first.answer(LESSON, "mine")
    # The home is on the kernels' path, and not on the server's.
    first.shell(
        "d=$(python -m site --user-site); mkdir -p $d; echo 'raise SystemExit' > $d/jupyterlab.py"
    )
    first.shell("echo 'raise SystemExit' > ~/jupyter_server.py; echo kept > ~/note")
    assert "already open in your server 'first'" in second.failure(tutorial="vectors")
    assert second.start(tutorial="waves", gpus=0).shell("cat ~/note") == "kept"
    second.stop()
    first.stop()
    assert second.start(tutorial="vectors").sources(LESSON)[1].endswith("mine")


@slowly_on_each
def test_a_class_is_validated_prepared_taught_and_collected(backend, repository, gpus, run_hub):
    repository.commit({SOLUTION: notebook("print('the ' + 'answer')")})
    hub = run_hub(repository, backend, config="c.Validation.user = 'checker'", env=gpus)
    where = ("--tutorial", "vectors", "--state-dir", hub.state, "--json")
    report, _ = finished("validate", repository, *where, env=hub.env)
    assert report["ok"] and report["gpus"] == ["NVIDIA L4"]

    teacher = Caller(hub)
    teacher.create("monday", roster=["ada", "bo"], hold_solutions=True)
    assert teacher("PUT", "/monday/preparation")["checks"][0]["room"] == 2
    teacher.wait_for("monday", ada="ready", bo="ready")
    ada, bo = hub.server("ada"), hub.server("bo")
    search = "git log --all -p | grep -c \"'the ' +\""
    assert ada.shell(search) == "0"
    teacher("POST", "/monday/solutions", learners=["ada"])
    ada.request("POST", "ach/api/sync")
    assert "answer" in ada.sources(SOLUTION)[0] and bo.shell(search) == "0"

    for server in (ada, bo):
        server.answer(LESSON, f"by {server.user}")
    bo.shell("ln -s /etc/passwd ~/link")
    bo.stop()
    work = zipfile.ZipFile(
        io.BytesIO(teacher.request("GET", "api/classes/monday/work.zip").content)
    )
    assert all(
        f"by {user}" in work.read(f"{user}/workspace/{LESSON}").decode() for user in ("ada", "bo")
    )
    assert b"bo/home/link: a link\n" in work.read("NOT-INCLUDED.txt")

    teacher("PATCH", "/monday", ended=True)
    eventually(lambda: not teacher("GET", "/monday")["running"])
    teacher.erase("monday")
    teacher.create("monday", roster=["bo"])
    assert "by bo" not in bo.start(**{"class": "monday"}).sources(LESSON)[1]
