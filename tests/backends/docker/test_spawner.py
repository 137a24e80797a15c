"""On a real engine, with an image that has only JupyterLab and Git."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

from ach_hub.backends.docker.host import DockerHost
from ach_hub.base.state import State

from ...rigs import images
from ...rigs.engine import address_of, container_of, seats_containers
from ...rigs.hub import ANSWER_AT_ONCE

pytestmark = pytest.mark.docker


@pytest.mark.slow
def test_sys_admin_is_for_gpu_holders_when_the_operator_says_so(engine, repository, gpus, run_hub):
    config = "c.DockerHost.allow_sys_admin = True"
    hub = run_hub(repository, "docker", env=gpus, config=config)
    ada, bo = hub.server("ada").start(), hub.server("bo").start(gpus=0)
    rights = "id -u; grep -E 'Cap(Prm|Eff)' /proc/self/status | cut -f2"
    assert ada.shell(rights).split() == ["1000", *[f"{1 << 21:016x}"] * 2]
    assert bo.shell(rights).split() == ["1000", *["0" * 16] * 2]
    assert "no new privileges" in ada.shell("sudo id")
    container = container_of(engine, "ada")
    container.kill("TERM")
    assert container.wait(timeout=60)["StatusCode"] == 0


def test_a_learner_is_confined_whatever_the_tutorial_asks(engine, repository, run_hub, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/shared").write_text("from the operator")
    config = f"""
c.Catalog.overrides = {{"vectors": {{"memory": "1g", "cpus": 1.5, "processes": 300}}}}
c.DockerSpawner.mounts = [{{"type": "bind", "source": "{tmp_path}/data", "target": "/data"}}]
c.DockerSpawner.extra_host_config = {{
    "extra_hosts": {{"added": "127.0.0.9"}},
    "device_requests": [{{"Count": -1, "Capabilities": [["gpu"]]}}],
}}
c.Spawner.cmd = ["jupyterhub-singleuser"]
"""
    hub = run_hub(repository, "docker", config=config)
    ada, bo = hub.server("ada").start(), hub.server("bo").start(tutorial="waves")
    assert ada.shell("whoami; id -u").split() == ["ach", "1000"]
    assert "no new privileges" in ada.shell("sudo id")
    assert ada.shell("grep CapBnd /proc/self/status").split()[1] == "0" * 16
    assert "Read-only" in ada.shell("touch /opt/ach-hub/x")
    assert ada.shell("echo $BREV_ENV_ID; cat /data/shared") == "ach-hub\nfrom the operator"
    assert "not installed here" in ada.shell("nsys --version")
    assert "added" in ada.shell("cat /etc/hosts")
    assert ada.session["workspace"] == "/accelerated-computing-hub"
    assert ada.shell("ls; git status --short").split() == ["README.md", "brev", "tutorials"]
    assert ada.shell("ls /var/run/docker.sock 2>&-") == ""

    host = container_of(engine, "ada").attrs["HostConfig"]
    assert not (host["Privileged"] or host["PortBindings"] or host["DeviceRequests"])
    assert (host["Memory"], host["MemorySwap"], host["ShmSize"]) == (2**30, 2**30, 2**28)
    assert (host["CpuQuota"] / host["CpuPeriod"], host["PidsLimit"]) == (1.5, 300)
    defaults = container_of(engine, "bo").attrs["HostConfig"]
    assert (defaults["Memory"], defaults["PidsLimit"]) == (16 * 2**30, 4096)

    def reaches(server, user):
        address = address_of(container_of(engine, user))
        return server.shell(f"timeout 2 bash -c ': > /dev/tcp/{address}/8888' && echo in") == "in"

    assert (reaches(ada, "ada"), reaches(ada, "bo")) == (True, False)
    ada.stop()
    bo.stop()
    assert seats_containers(engine, all=True) == []
    assert engine.networks.list(filters={"label": "ach-hub.hub"}) == []


def test_a_device_error_frees_the_lease(engine, repository, gpus, run_hub):
    Path(gpus["FAKE_NVML"]).write_text("GPU-BAD -1 0 1 0 0 - NVIDIA L4\n")
    hub = run_hub(repository, "docker", env=gpus)
    assert "unknown device" in hub.server("ada").failure()
    assert (hub.holders(), engine.containers.list(all=True)) == ({}, [])


def test_an_image_that_cannot_work_says_why(engine, repository, run_hub):
    overrides = {"vectors": {"image": images.BASE}, "waves": {"image": "127.0.0.1:1/none"}}
    ada = run_hub(repository, "docker", config=f"c.Catalog.overrides = {overrides}").server("ada")
    assert "No python on PATH" in ada.failure(tutorial="vectors")
    assert "Can't download the image 127.0.0.1:1/none" in ada.failure(tutorial="waves")


@pytest.mark.slow
def test_a_pruned_runtime_comes_back(engine, repository, run_hub):
    ada = run_hub(repository, "docker").server("ada").start()
    ada.stop()
    engine.volumes.list(filters={"label": "ach-hub.runtime"})[0].remove()
    assert ada.start().session["tutorial"] == "vectors"


@pytest.mark.slow
def test_one_pull_serves_everyone_who_waits(engine, registry, repository, run_hub, tmp_path):
    command = ["-c", "head -c 100M /dev/urandom > /big"]
    maker = engine.containers.run(images.TUTORIAL, command, entrypoint="sh", detach=True)
    maker.wait()
    name = f"{registry}/vectors"
    image = maker.commit(name, "1")
    maker.remove()
    engine.images.push(name, "1")
    image.remove()
    assert requests.get(f"http://{registry}/v2/vectors/tags/list").json()["tags"] == ["1"]

    config = f"""
c.Catalog.overrides = {{"vectors": {{"image": "{name}:1"}}}}
{ANSWER_AT_ONCE}
"""
    hub = run_hub(repository, "docker", config=config)
    servers = [hub.server(user) for user in ("ada", "bo")]

    def watch(server):
        server.ask_to_start()
        return server.progress()

    try:
        with ThreadPoolExecutor(2) as threads:
            for events in threads.map(watch, servers):
                bar = [event["progress"] for event in events]
                assert events[-1]["ready"] and bar == sorted(bar)
                assert any(12 < percent < 70 for percent in bar)
                assert any("Downloading" in event.get("message", "") for event in events)
        assert (tmp_path / "registry.log").read_text().count('"HEAD /v2/vectors/manifests/1 ') == 1
    finally:
        for server in servers:
            server.stop()
        engine.images.remove(f"{name}:1")


def test_a_stalled_pull_blocks_nobody_else(engine, repository, run_hub):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        stalled = f"127.0.0.1:{silent.getsockname()[1]}/vectors:1"
        config = f"""
c.Catalog.overrides = {{"vectors": {{"image": "{stalled}"}}}}
{ANSWER_AT_ONCE}
"""
        hub = run_hub(repository, "docker", config=config)
        bo = hub.server("bo").start(tutorial="waves")
        bo.stop()
        ada = hub.server("ada")
        ada.ask_to_start(tutorial="vectors")
        bo.start(tutorial="waves")
        assert hub.request("GET", ada.account).json()["pending"] == "spawn"


def test_a_seat_is_cleared_though_its_network_was_made_twice(running_engine, engine, tmp_path):
    host = DockerHost(State(folder=tmp_path))
    labels = {"ach-hub.hub": host.name, "ach-hub.seat": "twice"}
    for _ in range(2 if running_engine.release < 25 else 1):
        engine.api.create_network(host.network("twice"), labels=labels, check_duplicate=False)
    asyncio.run(host.clear("twice"))
    assert asyncio.run(host.occupied_seats()) == set()
