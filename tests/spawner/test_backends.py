"""What holds on every back end."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from ..rigs.hub import ANSWER_AT_ONCE
from ..rigs.needs import eventually
from ..rigs.repository import LESSON, adding


def visible_gpus(server, backend):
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
    assert sorted(leased) == ["GPU-aaaa", "GPU-bbbb"]
    assert [visible_gpus(server, backend) for server in (ada, bo)] == leased
    assert hub.holders() == {leased[0]: ["ada"], leased[1]: ["bo"]}

    assert "needs 3 GPUs, and the hub has 2" in cy.failure(gpus=3)
    assert cy.start(gpus=0).session["gpus"] == []
    assert visible_gpus(cy, backend) == ""

    assert hub.request("PATCH", ada.account, json={"name": "renamed"}).ok
    hub.server("renamed").stop()
    assert hub.holders() == {leased[1]: ["bo"]}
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
    assert hub.holders() == {"GPU-aaaa": ["ada"]}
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
        servers = list(threads.map(lambda user: hub.server(user).start(), users))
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
    assert second.start(tutorial="waves").shell("cat ~/note") == "kept"
    second.stop()
    first.stop()
    assert second.start(tutorial="vectors").sources(LESSON)[1].endswith("mine")
