"""Learners' work outlasts a prune, and none of them can fill the disk."""

import asyncio
import subprocess

import pytest
import requests

from ach_hub.base.state import State
from ach_hub.classroom.classroom import Classroom
from ach_hub.service.disk import GIB, MIB, QuotaStatus, judge, limit_for

from ...rigs import images
from ...rigs.classes import Caller
from ...rigs.engine import container_of
from ...rigs.needs import eventually, program
from ...rigs.repository import LESSON

BY_TESTS = "ach-test.prunable"  # A label, so that a prune spares the rig's cached images.
QUOTA = "c.DockerHost.disk_quota = 0.1"
# It writes in steps, so that it is never far past the limit, and it has an end.
WRITER = """
import itertools, pathlib, tempfile, time
kept = "in memory"
def write(places):
    for number, place in zip(range(600), itertools.cycle(places)):
        pathlib.Path(place, f"data-{number}").expanduser().write_bytes(bytes(2**21))
        time.sleep(0.1)
"""


def prune_everything(engine):
    docker, label = program("docker"), f"--filter=label={BY_TESTS}"
    every = ["--all"] if int(engine.version()["Version"].split(".")[0]) >= 23 else []
    for command in (
        ["system", "prune", "--force", "--volumes"],
        ["volume", "prune", "--force", *every],
        ["system", "prune", "--force", "--all", label],
    ):
        subprocess.run([docker, *command], check=True, capture_output=True)


def as_the_last_release_made_them(engine, hub, user):
    """With no option on a volume, and nothing but a tag on a pinned image."""
    for keeper in engine.containers.list(filters={"label": "ach-hub.keeper"}):
        keeper.remove(force=True)
    for volume in engine.volumes.list(filters={"label": f"ach-hub.user={user}"}):
        data, aside = volume.attrs["Mountpoint"], hub.folder / volume.name
        subprocess.run(["cp", "-a", data, aside], check=True)
        volume.remove()
        engine.volumes.create(volume.name, labels=volume.attrs["Labels"])
        subprocess.run(["cp", "-aT", aside, data], check=True)


@pytest.mark.docker
@pytest.mark.slow
def test_a_prune_deletes_no_work_and_no_pinned_image(running_engine, engine, repository, run_hub):
    maker = engine.containers.create(images.TUTORIAL)
    image = maker.commit("localhost/taught", "1", changes=f"LABEL {BY_TESTS}=1")
    maker.remove()
    config = "c.Catalog.overrides = {'vectors': {'image': 'localhost/taught:1'}}"
    hub = run_hub(repository, "docker", config=config)
    teacher, in_class = Caller(hub), {"class": "monday"}
    teacher.create("monday", roster=["ada", "bo"])
    servers = [hub.server(name).start(**in_class) for name in ("ada", "bo")]
    for server in servers:
        server.answer(LESSON, f"by {server.user}")
        server.stop()
    prune_everything(engine)
    eventually(lambda: engine.api.images("*-pinned"))

    hub.halt()
    as_the_last_release_made_them(engine, hub, "bo")
    hub.start()
    keepers = {"label": f"ach-hub.keeper={State(folder=hub.state).hub_name}"}
    eventually(lambda: len(engine.api.containers(filters=keepers)) == 2)
    hub.halt()
    hub.run("down", "--state-dir", hub.state)
    with running_engine.stopped():
        pass
    engine.volumes.create("not-a-learners")
    prune_everything(engine)
    owners = sorted(each.attrs["Labels"]["ach-hub.user"] for each in engine.volumes.list())
    assert owners == ["ada", "ada", "bo", "bo"]

    hub.start()
    for server in servers:
        assert server.start(**in_class).sources(LESSON)[1].endswith(f"by {server.user}")
    assert container_of(engine, "bo").image.id == image.id
    hub.run("class", "end", "monday", "--state-dir", hub.state)
    teacher.erase("monday")
    assert not engine.volumes.list(filters={"label": "ach-hub.user"})
    assert not engine.api.containers(all=True, filters=keepers)


def disk_of(engine, user):
    """What the service tells that learner's server."""
    variables = dict(x.split("=", 1) for x in container_of(engine, user).attrs["Config"]["Env"])
    headers = {"Authorization": f"Bearer {variables['JUPYTERHUB_API_TOKEN']}"}
    reply = requests.get(f"{variables['ACH_SERVICE_URL']}api/status", headers=headers, timeout=60)
    return reply.json().get("disk") or {"warning": None, "used": 0}


def told(engine, user, words):
    def warning():
        return words in (said := disk_of(engine, user)["warning"] or "") and said

    return eventually(warning, 120, what=words)


@pytest.mark.docker
@pytest.mark.slow
def test_one_who_writes_past_the_quota_is_stopped_and_can_get_back_under(
    engine, repository, run_hub
):
    ada = run_hub(repository, "docker", config=QUOTA).server("ada").start()
    assert "limit exceeded" in ada.shell("bash -c 'fallocate -l 1G huge; :'; rm huge")
    ada.write("upload", bytes(20 * MIB))
    code = f"""{WRITER}
hidden = tempfile.TemporaryFile(); hidden.write(bytes(30 * 2**20)); hidden.flush()
try:
    write([".", "~", "/tmp", "/var/tmp"])
except KeyboardInterrupt:
    print(kept)
"""
    assert ada.execute(code) == "in memory"
    warning = told(engine, "ada", "interrupted")
    assert "may use 0.1 GiB" in warning
    ada.answer(LESSON, "while over")
    assert ada.shell("ls data-0 ~/data-1 /tmp/data-2 /var/tmp/data-3 | wc -l") == "4"

    assert ada.request("DELETE", "api/contents/upload").ok
    ada.shell(f"rm data-* ~/data-* /tmp/data-* /var/tmp/data-*; {warning.split('terminal: ')[1]}")
    eventually(lambda: disk_of(engine, "ada")["used"] < 15 * MIB, 120)
    assert ada.sources(LESSON)[1].endswith("while over")


@pytest.mark.docker
@pytest.mark.slow
def test_one_who_writes_on_is_ended_then_stopped_and_loses_no_file(engine, repository, run_hub):
    hub = run_hub(repository, "docker", config=QUOTA)
    ada, bo = hub.server("ada").start(), hub.server("bo").start()
    ada.answer(LESSON, "mine")
    stubborn = f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\n{WRITER}"
    ada.begin(f"{stubborn}write(['~'])")
    told(engine, "ada", "were ended")
    assert ada.execute("print(1)") == "1"
    ada.begin(f"{stubborn}write(['.'])")
    eventually(lambda: not ada.is_active, 120)

    ada.start(tutorial="waves")
    use = asyncio.run(Classroom.published_in(hub.state).host.disk_use_by_seat())
    assert sorted(size > 16 * MIB for size in use.elsewhere.values()) == [False, True]
    ada.stop()
    assert ada.start(tutorial="vectors").sources(LESSON)[1].endswith("mine")
    told(engine, "ada", "server was stopped")
    assert ada.shell("ls ~/data-0 data-0 | wc -l; rm ~/data-* data-*") == "2"
    eventually(lambda: disk_of(engine, "ada")["used"] < 15 * MIB, 120)
    assert bo.execute("print(1)") == "1" and not disk_of(engine, "bo")["warning"]


def test_a_learner_gets_no_more_than_half_of_the_room():
    assert limit_for(used=GIB, free=500 * GIB, quota=50 * GIB) == 50 * GIB
    assert limit_for(used=4 * GIB, free=6 * GIB, quota=50 * GIB) == 5 * GIB
    assert limit_for(used=0, free=6 * GIB, quota=50 * GIB, elsewhere=4 * GIB) == GIB
    assert limit_for(used=20 * MIB, free=0, quota=50 * GIB) == 256 * MIB


@pytest.mark.parametrize(
    ("uses", "strikes"),
    [
        ([5000], [0]),  # over from the start
        ([500, 1100, 1200, 1300, 1400, 1500], [0, 1, 1, 2, 2, 3]),
        ([500, 1100, 1400, 1400], [0, 1, 1, 1]),  # until the interrupt arrived
        ([500, 1100, 1105, 1110], [0, 1, 1, 1]),  # saving notebooks
        ([1100, 1110, 1120, 1130], [0, 0, 0, 1]),  # slowly
        ([500, 3000, 2000, 2100], [0, 1, 1, 2]),
        ([500, 1100, 900, 1100], [0, 1, 0, 1]),
    ],
)
def test_only_growing_while_over_is_a_strike(uses, strikes):
    standing: QuotaStatus | None = None
    for used, expected in zip(uses, strikes, strict=True):
        standing = judge(standing, used * MIB, 1000 * MIB)
        assert standing.strikes == expected
