"""An operator's whole way: our values on the Zero to JupyterHub chart, in a real cluster."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
import yaml

from ...rigs import images
from ...rigs.classes import Caller
from ...rigs.cluster import ADDRESS, ROOT, node_address
from ...rigs.git_server import git_daemon
from ...rigs.hub import DeployedHub, said_to
from ...rigs.needs import eventually, missing
from ...rigs.nsight import NOTEBOOKS, Tab
from ...rigs.repository import LESSON, adding

pytestmark = [pytest.mark.kubernetes, pytest.mark.browser]

NODE, WEB_PORT, TURN_PORT = node_address("node1"), 30080, 30478
TOKEN = "0123456789abcdef" * 4
NAME, TAG = images.HUB.split(":")


@pytest.fixture
def chart():
    if not os.environ.get("ACH_Z2JH"):
        missing("ACH_Z2JH doesn't name a clone of jupyterhub/zero-to-jupyterhub-k8s")
    return Path(os.environ["ACH_Z2JH"], "jupyterhub")


def install(namespace, chart, url, folder):
    """As docs/kubernetes.md says, but with ports on the nodes, for want of a load balancer."""
    own = {
        "hub": {
            "image": {"name": NAME, "tag": TAG, "pullPolicy": "Always"},
            "config": {
                "Catalog": {"repositories": [url]},
                "KubernetesHost": {"gpu_count": 2},
                "Turn": {"host": NODE, "port": TURN_PORT},
            },
            "services": {"test": {"apiToken": TOKEN, "admin": True}},
        },
        "proxy": {
            "chp": {"image": {"name": NAME, "tag": TAG}},
            "https": {"type": "offload"},  # The test stands where the load balancer would.
            "service": {
                "type": "NodePort",
                "nodePorts": {"https": WEB_PORT},
                "disableHttpPort": True,
            },
        },
    }
    (folder / "own.yaml").write_text(yaml.safe_dump(own))
    beside = shutil.copytree(ROOT / "deploy/kubernetes", folder / "deploy")
    listed = yaml.safe_load((beside / "kustomization.yaml").read_text())
    listed["images"][0] |= {"newName": NAME, "newTag": TAG}
    (beside / "kustomization.yaml").write_text(yaml.safe_dump(listed))
    namespace.kubectl(
        "create", "secret", "generic", "ach-relay", f"--from-literal=secret={TOKEN[:32]}"
    )
    namespace.kubectl("apply", "-k", beside)
    ports = {"spec": {"ports": [{"port": 3478, "nodePort": TURN_PORT}]}}
    namespace.kubectl("patch", "service", "ach-relay", "-p", json.dumps(ports))
    values = ["-f", beside / "values.yaml", "-f", folder / "own.yaml"]
    command = ["helm", "install", "ach", chart, "-n", namespace.name, *values]
    subprocess.run(command, env=namespace.cluster.env, check=True)
    return DeployedHub(f"http://{NODE}:{WEB_PORT}/", TOKEN).wait_until_up()


@pytest.fixture
def hub(chart, namespace, repository, tmp_path):
    with git_daemon(repository.path, ADDRESS) as url:
        try:
            yield install(namespace, chart, url, tmp_path)
        finally:
            print(namespace.kubectl("logs", "deploy/hub", "--tail=80", check=False))


def test_a_class_on_two_nodes(hub, namespace, repository, learner):
    ada, bo, cy = (hub.server(name) for name in ("ada", "bo", "cy"))
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda s: s.start(tutorial="vectors", syllabus="backwards"), [ada, bo]))
    assert {namespace.pod_of(user)["spec"]["nodeName"] for user in ("ada", "bo")} == {
        "node1",
        "node2",
    }
    assert ada.execute("print(6 * 7)") == bo.execute("print(6 * 7)") == "42"

    cy.ask_to_start(tutorial="vectors")
    assert said_to(cy, "The GPU pool is full")["queue"]["place"] == 1
    bo.stop()
    assert cy.progress()[-1]["ready"]

    ada.answer(LESSON, "mine")
    repository.commit({LESSON: adding("fixed")})
    assert ada.request("POST", "ach/api/sync").ok
    merged = ["# TODO: your answer\nmine", "fixed"]
    assert ada.sources(LESSON)[1:] == merged

    namespace.kubectl("delete", "pod", namespace.pod_of("ada")["metadata"]["name"])
    eventually(lambda: not ada.is_active)
    namespace.kubectl("delete", "pod", "-l", "component=hub")
    hub.wait_until_up()
    assert cy.request("POST", "ach/api/sync").ok
    assert ada.start(tutorial="vectors", syllabus="backwards").sources(LESSON)[1:] == merged

    namespace.enforce("baseline")  # for NVIDIA's streamers
    password = namespace.kubectl("exec", "deploy/hub", "--", "ach-hub", "login", "ada").split()[-1]
    ada.write(f"{NOTEBOOKS}/first.nsys-rep", b"I am a report")
    learner.log_in(f"{hub.url}hub/login", "ada", password)
    learner.sees_heading("Back &")
    learner.panel.get_by_role("button", name="first.nsys-rep").click()
    relayed = {"relayed": "tcp", "via": f"turn:{NODE}:{TURN_PORT}?transport=tcp"}
    assert Tab(learner, "nsys").video() == relayed
    assert ada.get("nsys/request")["reports"] == ["I am a report"]
    learner.photograph("kubernetes")
    (streamer,) = namespace.get("pods", "ach-hub.streamer")
    assert requests.get(f"http://{streamer['status']['podIP']}:8080/request").status_code == 401
    assert len(namespace.get("networkpolicies", "ach-hub.seat")) == 1
    ada.stop()
    eventually(lambda: not namespace.get("pods,networkpolicies", "ach-hub.seat", "!component"))

    teacher = Caller(hub)
    teacher.create("monday", roster=["bo"], gpus=0)
    bo.start(**{"class": "monday"})
    assert LESSON.encode() in teacher.request("GET", "api/classes/monday/work.zip").content
