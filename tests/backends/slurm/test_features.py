"""What works on the other back ends, and needs more than the contract on this one."""

import asyncio
import hashlib
import json
import platform
import subprocess

import pytest
import requests

from ach_hub.backends.slurm import shared_folder
from ach_hub.backends.slurm.host import ARCHITECTURES, SlurmHost
from ach_hub.base.errors import AchError
from ach_hub.base.state import State
from ach_hub.launch.image import Image
from ach_hub.launch.runtime import member, tar_of

from ...rigs import images, nsight
from ...rigs.downloads import Site
from ...rigs.needs import eventually
from ...rigs.supercomputer import ADDRESSES, OWN_ACCOUNTS, SHARED, apptainer
from ...server.test_packages import wheel
from .test_isolation import knock

pytestmark = pytest.mark.slurm


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return nsight.real_reports(tmp_path_factory.mktemp("reports"))


@pytest.mark.browser
@pytest.mark.image(images.OWN_STREAMER)
def test_both_streamers_run_inside_the_job(reports, site, hub_with, learner):
    hub = hub_with(f"{OWN_ACCOUNTS}c.Streamers.image = {images.OWN_STREAMER!r}")
    ada = hub.server("ada").start(tutorial="vectors", syllabus="backwards")
    for name in ("edges.ncu-rep", "nap.nsys-rep"):
        ada.write(f"{nsight.NOTEBOOKS}/{name}", reports[name])
    nsight.enter(learner, hub, "ada")
    compute, systems = nsight.Tab(learner, "ncu"), nsight.Tab(learner, "nsys")
    compute.double_click("edges.ncu-rep")
    compute.shows("Sobel")
    learner.photograph("slurm-nsight")
    systems.double_click("nap.nsys-rep")
    systems.shows("Timeline")
    assert len(site.jobs()) == 1 and systems.inside("peers.length") == 0
    assert knock(site, "ada", "ada") == [403, 403]
    hub.kill()
    hub.start()
    assert nsight.ask(ada, "ncu").json()["ready"]
    ada.stop()
    assert site.left_on("n1") == []


def test_a_learners_packages_lie_on_top_of_the_sites(site, hub_with, repository):
    repository.commit(wheel("common", "2.0"))
    (layer := SHARED / "packages/python/common").mkdir(parents=True)
    (layer / "__init__.py").write_text("V = 'the site'")
    hub = hub_with(f"c.Sharing.tutorials = {{'*': {{'packages': '{SHARED}/packages'}}}}")
    ada, look = hub.server("ada").start(), "import common; print(common.V, common.__file__[:12])"
    assert ada.execute(look) == "the site /opt/ach-hub"
    assert ada.shell("grep ' /opt/ach-hub ' /proc/mounts").startswith("squashfuse")
    ada.execute("%pip install --no-index common-2.0-py3-none-any.whl")
    ada.stop()
    assert ada.start().execute(look) == "2.0 /home/ach/.a"

    (layer / "__init__.py").write_text("V = 'changed'")
    hub.halt()  # Or the hub would notice within half a minute.
    assert hub.start().server("bo").start().execute(look) == "changed /opt/ach-hub"
    assert len([*SHARED.glob("ach/*/bundles/*.sqfs")]) == 2


def test_doctor_tries_the_hubs_rights_and_a_node(site, hub_with):
    hub = hub_with(f"{OWN_ACCOUNTS}c.JupyterHub.spawner_class = 'ach-slurm'\n")

    def findings(config=""):
        (file := SHARED / "doctor.py").write_text((hub.folder / "config.py").read_text() + config)
        command = [*hub.command, "doctor", "-f", file, "--state-dir", hub.state, "--json"]
        done = subprocess.run(command, env=hub.env, capture_output=True, cwd=hub.folder)
        assert done.stdout, done.stderr.decode()
        return "\n".join(
            "{level}: {message}".format(**x) for x in json.loads(done.stdout)["checks"]
        )

    found = findings()
    for line in ("as ada, and read its work", "can reach the hub", "has GPUs for 8 learners"):
        assert line in found
    assert "warning: Slurm confines no devices" in found and "failure" not in found
    assert "failure: A job can't run Python 3.9" in findings("c.SlurmHost.node_python = 'none'")
    assert "failure: As eve, the hub can't run" in findings("c.SlurmHost.project_account = 'eve'")
    eventually(lambda: not site.jobs())


def test_a_container_downloads_through_the_job_from_allowed_hosts_alone(site, hub_with):
    with Site(address=ADDRESSES["login"]) as mirror, Site(address=ADDRESSES["login"]) as private:
        for each in (mirror, private):
            each.offer("a.txt", b"here", "a.txt")
        ada = hub_with(f"c.SlurmHost.allowed_hosts = [{mirror.host!r}]").server("ada").start()
        get = "python -c 'import urllib.request as r; print(r.urlopen(\"{}/a.txt\").read())'"
        assert ada.shell(get.format(mirror.url)) == "b'here'"
        assert "is not on the public web" in ada.shell(get.format(private.url))
        assert private.asked == []


def push(registry, text):
    """Put an image of one file in a registry, as `tiny:1`."""
    layer, base = tar_of([member("version", text.encode())]), f"http://{registry}/v2/tiny"
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
    config = {"architecture": ARCHITECTURES[platform.machine()], "os": "linux", "rootfs": rootfs}

    def blob(data, kind):
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        place = requests.post(f"{base}/blobs/uploads/").headers["Location"]
        requests.put(place, data, params={"digest": digest}).raise_for_status()
        return {
            "mediaType": f"application/vnd.oci.image.{kind}",
            "digest": digest,
            "size": len(data),
        }

    manifest = {"schemaVersion": 2, "config": blob(json.dumps(config).encode(), "config.v1+json")}
    manifest["layers"] = [blob(layer, "layer.v1.tar")]
    kind = {"Content-Type": "application/vnd.oci.image.manifest.v1+json"}
    requests.put(f"{base}/manifests/1", json.dumps(manifest), headers=kind).raise_for_status()


def test_an_image_is_converted_once_and_a_class_keeps_its_own(registry, tmp_path, monkeypatch):
    monkeypatch.setenv("APPTAINER_NOHTTPS", "1")
    settings = {"folder": tmp_path / "shared", "prologue": f"PATH=$PATH:{apptainer()}"}
    hub, service = (SlurmHost(State(folder=tmp_path / "state"), **settings) for _ in range(2))
    name, said = f"{registry}/tiny:1", []

    def pin(key, newest=False):
        return hub.images.pin(Image(name, key, newest), said.append)

    async def teach():
        with pytest.raises(AchError, match="can't download and convert"):
            await pin("first")
        push(registry, "one")
        others = (host.images.ensure(name, said.append) for host in (hub, service) * 5)
        (first,) = {*await asyncio.gather(pin("first"), *others)}
        push(registry, "two")
        second = await pin("second", newest=True)
        assert (await pin("first"), await hub.images.ensure(name, said.append)) == (first, second)
        assert sorted(x.name for x in hub.images.file("").iterdir()) == sorted({first, second})

        monkeypatch.setattr(shared_folder, "UNUSED_SECONDS", -1)
        hub.images.release(Image(name, "first"))
        await hub.maintain()
        assert [x.name for x in hub.images.file("").iterdir()] == [second] != [first]

    asyncio.run(teach())
    assert "once for everyone" in said[0]
