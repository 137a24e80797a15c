"""The contract of a back end: what holds for every installed one.

A hub that starts covers `Backend`'s set-up, and a server that starts and stops covers the spawner.
"""

import asyncio
import io
import json
import os
import re
import signal
import zipfile
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from ach_hub.backends.base import backend_named, load_spawner
from ach_hub.classroom.classroom import Classroom
from ach_hub.launch.backends import backend_names
from ach_hub.launch.host import Host
from ach_hub.launch.image import Image
from ach_hub.spawner.base import TutorialSpawner

from ..rigs import images
from ..rigs.backends import on_each, slowly_on_each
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
    if backend == "slurm":  # It gives an index, which the hub puts after the node's name.
        return server.shell("echo ${CUDA_VISIBLE_DEVICES:+n1:}${CUDA_VISIBLE_DEVICES-all}")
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
    elif backend == "slurm":
        server.begin("import os; os.kill(os.getppid(), 9)")
    elif backend == "kubernetes":
        namespace = request.getfixturevalue("namespace")
        namespace.kubectl("delete", "pod", namespace.pod_of(server.user)["metadata"]["name"])
    else:
        labels = {"label": f"ach-hub.user={server.user}"}
        request.getfixturevalue("engine").containers.list(filters=labels)[0].kill()


@pytest.fixture
def classroom_of(monkeypatch):
    """Opens a running hub's parts in this process, as a command does."""

    def open_classroom(hub):
        if kubeconfig := hub.env.get("KUBECONFIG"):  # The client reads that variable only once.
            from kubespawner.clients import load_config

            default = "kubernetes_asyncio.config.kube_config.KUBE_CONFIG_DEFAULT_LOCATION"
            monkeypatch.setattr(default, kubeconfig)
            load_config.cache_clear()
        return Classroom.published_in(hub.state)

    return open_classroom


@pytest.mark.parametrize("name", backend_names())
def test_a_back_end_names_its_parts_and_they_name_it(name):
    backend = backend_named(name)
    spawner = load_spawner(backend.spawner)
    assert issubclass(spawner, TutorialSpawner) and spawner.backend == name
    assert issubclass(backend.host_class, Host) and backend.host_class in backend.settings_classes()
    for method in ("clear", "discard", "collect"):
        assert getattr(backend.host_class, method) is not getattr(Host, method)


def test_each_learner_sees_only_the_gpu_that_they_lease(
    backend, repository, gpus, run_hub, request
):
    hub = run_hub(repository, backend, env=gpus)
    ada, bo, cy = (hub.server(name) for name in ("ada", "bo", "cy"))
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda server: server.start(), [ada, bo]))
    leased = [server.session["gpus"][0]["uuid"] for server in (ada, bo)]
    if backend == "slurm":
        leased = sorted(hub.holders(), key=hub.holders().get)
    assert [visible_gpus(server, backend) for server in (ada, bo)] == leased
    assert held(hub) == ["ada", "bo"]
    if backend != "kubernetes":
        assert hub.holders() == {leased[0]: ["ada"], leased[1]: ["bo"]}
        assert sorted(leased) in (["GPU-aaaa", "GPU-bbbb"], ["n1:0", "n1:1"])

    assert re.search(
        "needs 3 GPUs, and the (hub has|partition gpu has at most) 2", cy.failure(gpus=3)
    )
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
    assert ada.shell("git commit -qam Mine 2>&1; git log -1 --format=%an") == "ada"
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
    assert report["ok"] and report["gpus"] == ["l4" if backend == "slurm" else "NVIDIA L4"]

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


@on_each(slow=["docker"])
def test_a_backup_brings_a_hub_back_whole_or_says_what_it_leaves_out(
    backend, repository, run_hub, classroom_of, tmp_path
):
    hub, file = run_hub(repository, backend), tmp_path / "backup.zip"
    made = Caller(hub).create("monday", roster=["ada"])
    ada = hub.server("ada").start(**{"class": "monday"})
    ada.answer(LESSON, "mine")
    ada.shell("ln -s /etc ~/link; echo kept >~/'zoë $x'")
    volumes = backend_named(backend).volumes(classroom_of(hub).host)
    _, warned = finished("backup", file, "--state-dir", hub.state, env=hub.env)
    assert volumes.left_out in " ".join(warned.split()) and bool(warned) == bool(volumes.left_out)
    assert file.stat().st_mode & 0o777 == 0o600
    restore = ("restore", file, "--state-dir", hub.state)
    assert "not empty" in finished(*restore, status=1)[1]

    hub.halt()
    hub.run("down", "--state-dir", hub.state)
    names = asyncio.run(volumes.of_hub())
    hub.state.rename(tmp_path / "lost")
    repository.path.rename(tmp_path / "gone")
    if names:
        assert "may hold newer work" in finished(*restore, status=1)[1]
    for name in names:
        asyncio.run(volumes.remove(name))
    assert asyncio.run(volumes.of_hub()) == {}

    hub.run(*restore)
    hub.start()
    assert Caller(hub)("GET", "/monday")["code"] == made["code"]
    assert ada.start(**{"class": "monday"}).sources(LESSON)[1].endswith("mine")
    look = "readlink ~/link; cat ~/zo*; touch ~/new new; git log -1 >/dev/null"
    assert ada.shell(look) == "/etc\nkept"


@slowly_on_each
def test_a_host_describes_its_machine_and_passes_its_checks(
    backend, repository, run_hub, classroom_of
):
    hub = run_hub(repository, backend)
    classroom, parts = classroom_of(hub), backend_named(backend)
    host = classroom.host

    async def describe():
        await host.take_over()
        await host.maintain()
        assert await host.starts_at_once() == await host.cores() > 0
        assert await host.version() and not host.grants_sys_admin
        assert await host.architectures() <= {"amd64", "arm64"}
        memory, disk = await host.memory(), await host.disk()
        assert (memory > 0 and disk.free > 0) if host.is_one_machine else memory is disk is None

        image = Image(images.TUTORIAL, "a-pin")
        assert host.pinned_id(image) == (None if host.runs_images else "")
        await host.fetch_image(image)
        await host.spread(image.name, with_gpu=False)
        assert bool(host.pinned_id(image)) == host.runs_images

    asyncio.run(describe())
    assert parts.warnings(classroom.config) == []
    findings = [finding for _, finding in parts.checks(classroom, "you chose it")]
    assert findings and [each for each in findings if each.level == "failure"] == []
    if builder := parts.builder(host):
        builder.check()
        assert builder.find(images.TUTORIAL).size > 0 and builder.find("no-such:1") is None


@slowly_on_each
def test_a_host_finds_clears_and_discards_a_seat(backend, repository, run_hub, classroom_of):
    hub = run_hub(repository, backend)
    Caller(hub).create("monday", roster=["ada"])
    ada = hub.server("ada").start(**{"class": "monday"})
    ada.answer(LESSON, "mine")
    ada.shell("head -c 3M /dev/urandom >~/data; setsid sleep 987 >/dev/null 2>&1 &")
    classroom = classroom_of(hub)
    host, (seat,) = classroom.host, classroom.seats.all()

    def is_sleeping():
        return "sleep 987" in asyncio.run(host.processes(seat.id)).values()

    assert asyncio.run(host.occupied_seats()) <= {seat.id}
    assert bool(asyncio.run(host.image_of(seat.id))) == host.runs_images
    assert is_sleeping() == host.picks_devices  # Processes matter only to the watch on our GPUs.
    if used := asyncio.run(host.disk_use()):
        assert used["monday"]["ada"] > 3 * 2**20
    if (disk := asyncio.run(host.disk())) and disk.quota:
        assert asyncio.run(host.disk_use_by_seat()).by_seat[seat.id] > 3 * 2**20
        asyncio.run(host.signal_programs(seat.id, "KILL"))
        eventually(lambda: not is_sleeping())
        assert ada.execute("print(1)") == "1"

    for _ in range(2):  # A seat that has gone is no error.
        asyncio.run(host.clear(seat.id))
    eventually(lambda: not ada.is_active)
    assert not asyncio.run(host.occupied_seats()) and not is_sleeping()
    assert ada.start(**{"class": "monday"}).sources(LESSON)[1].endswith("mine")
    ada.stop()

    for _ in range(2):
        asyncio.run(host.discard(seat.workspace, seat.home))
    assert "mine" not in ada.start(**{"class": "monday"}).sources(LESSON)[1]
    assert "data" not in ada.shell("ls ~")
    ada.stop()
    hub.halt()
    hub.run("down", "--state-dir", hub.state)
    asyncio.run(host.erase_hub())
    assert asyncio.run(backend_named(backend).volumes(host).of_hub()) == {}
