"""What works on the other back ends, and needs more than the contract on this one."""

import json
import subprocess

import pytest

from ...rigs import images, nsight
from ...rigs.needs import eventually
from ...rigs.supercomputer import OWN_ACCOUNTS, SHARED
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
