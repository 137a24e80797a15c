"""What is particular to Kubernetes, with a hub beside a real cluster."""

import hashlib
import json
import platform

import pytest
import requests

from ...rigs import images
from ...rigs.classes import Caller
from ...rigs.cluster import ADDRESS, FOLDER, NODES, REGISTRY_PORT, ROOT
from ...rigs.command import finished
from ...rigs.hub import ANSWER_AT_ONCE, said_to
from ...rigs.needs import eventually
from ...rigs.nsight import ask
from ...rigs.repository import LESSON

pytestmark = pytest.mark.kubernetes

OTHER_CPU = "arm64" if platform.machine() == "x86_64" else "amd64"


def test_a_pod_is_restricted_and_has_what_a_container_has(namespace, repository, run_hub):
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    shared = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "spec": claim}
    namespace.cluster.apply(shared | {"metadata": {"name": "shared", "namespace": namespace.name}})
    config = """
c.KubeSpawner.privileged = True
c.KubeSpawner.extra_resource_limits = {"nvidia.com/gpu": "2"}
c.KubeSpawner.environment = {"NVIDIA_VISIBLE_DEVICES": "all", "THEIRS": "{username}"}
c.KubernetesHost.shared_claim = "shared"
c.Catalog.overrides = {"*": {"architectures": ["amd64", "arm64"]}}
c.Turn.secret = "a secret of the relay"
c.Sharing.tutorials = {"*": {"data": {"tables": "/data/tables"}}}
"""
    hub = run_hub(repository, "kubernetes", config=config)
    assert "/data/tables doesn't exist" in hub.server("ada").failure(tutorial="vectors", gpus=0)
    (claim,) = namespace.get("pvc", "!ach-hub.hub")
    (FOLDER / "volumes" / claim["spec"]["volumeName"] / "data/tables").mkdir(parents=True)
    ada = hub.server("ada").start(tutorial="vectors", gpus=0)
    facts = (
        "id -un; echo $NVIDIA_VISIBLE_DEVICES $THEIRS; git status -sb; df -h --output=size /dev/shm"
    )
    assert ada.shell(facts).split() == [
        "ach",
        "void",
        "ada",
        "##",
        "main",
        "Size",
        "256M",
    ]
    assert "NVIDIA_DRIVER_CAPABILITIES" not in str(namespace.pod_of("ada")["spec"])  # The image's.
    assert "no new privileges" in ada.shell("sudo true")
    assert ada.shell("touch /opt/ach-hub/x /shared/tables/x").count("Read-only") == 2
    assert "No such file" in ada.shell("ls /var/run/secrets/kubernetes.io")
    assert "nvidia.com/gpu" not in str(namespace.pod_of("ada")["spec"])

    refused = ask(ada)
    assert not refused.ok and "need `baseline`" in refused.text
    report, _ = finished("doctor", "--state-dir", hub.state, "--json", env=hub.env)
    assert any("rights that it needs" in each["message"] for each in report["checks"])


@pytest.mark.parametrize(
    ("config", "says"),
    [
        ("c.Catalog.overrides = {'*': {'image': 'gone:1'}}", "Can't download the image gone:1"),
        ("c.Catalog.overrides = {'*': {'image': 'ach-test-pause:1'}}", "can't run a learner's"),
        ("c.KubernetesHost.gpu_node_selector = {'kind': 'none'}", "didn't match Pod's node"),
        (
            f"c.Catalog.overrides = {{'*': {{'architectures': [{OTHER_CPU!r}]}}}}",
            "match Pod's node",
        ),
    ],
    ids=["no image", "unfit image", "no node", "another architecture"],
)
def test_a_failed_start_says_why_and_leaves_nothing(namespace, repository, run_hub, config, says):
    hub = run_hub(
        repository, "kubernetes", config=f"{config}\nc.KubernetesHost.placement_timeout = 8"
    )
    assert says in hub.server("ada").failure()
    eventually(lambda: not namespace.get("pods,pvc") and not hub.holders())


def test_the_scheduler_has_the_last_word_and_waiting_costs_no_work(namespace, repository, run_hub):
    config = f"c.KubernetesHost.gpu_count = 9\nc.Spawner.start_timeout = 60\n{ANSWER_AT_ONCE}"
    hub = run_hub(repository, "kubernetes", config=config)
    ada, bo, cy = (hub.server(name) for name in ("ada", "bo", "cy"))
    cy.start(tutorial="vectors", gpus=0).answer(LESSON, "mine")
    cy.stop()
    ada.start(), bo.start()
    cy.ask_to_start(tutorial="vectors", gpus=1)
    assert said_to(cy, "Every GPU of the cluster is in use")["queue"]["place"] == 1
    cy.stop()
    assert len(namespace.get("pods")) == 2 and len(namespace.get("pvc")) == 6

    cy.ask_to_start(tutorial="vectors", gpus=1)
    said_to(cy, "Every GPU")
    ada.stop(), bo.stop()
    assert cy.progress()[-1]["ready"] and cy.sources(LESSON)[1].endswith("mine")
    assert cy.session["gpus"] == [{"uuid": None, "name": "NVIDIA L4"}]


def test_a_hub_that_starts_while_the_api_refuses_ends_no_server(namespace, repository, run_hub):
    hub = run_hub(repository, "kubernetes")
    ada = hub.server("ada").start(tutorial="vectors")
    pod = namespace.pod_of("ada")["metadata"]
    hub.halt()
    namespace.kubectl("delete", "rolebinding", "ach-hub")
    hub.start()
    assert "is taken to be running" in hub.log
    namespace.kubectl("apply", "-f", ROOT / "deploy/kubernetes/role.yaml")
    assert ada.execute("print(1)") == "1"
    assert namespace.pod_of("ada")["metadata"]["uid"] == pod["uid"]
    namespace.kubectl("delete", "pod", pod["name"])
    eventually(lambda: not ada.is_active and not hub.holders())


def test_preparing_a_class_pins_its_image_and_pulls_on_every_node(namespace, repository, run_hub):
    cluster, streamer = namespace.cluster, images.STREAMER.partition(":")[0]
    cluster.remove_image(streamer)
    teacher = Caller(run_hub(repository, "kubernetes"))
    teacher.create("monday")
    teacher("PUT", "/monday/preparation")
    eventually(lambda: teacher("GET", "/monday")["preparation"]["state"] != "running", 300)
    prepared = teacher("GET", "/monday")
    assert (prepared["preparation"]["state"], prepared["preparation"]["detail"]) == ("done", "")
    for node in NODES:
        assert {prepared["image"]["id"], f"docker.io/{images.STREAMER}"} <= {
            *cluster.images_on(node)
        }
    eventually(lambda: not namespace.get("pods,daemonsets"))


def move_tag(version):
    """The stand-in image's tag `moving` gets a copy of it that has this VERSION."""
    name, tag = images.TUTORIAL.split(":")
    url = f"http://{ADDRESS}:{REGISTRY_PORT}/v2/library/{name}"
    kind = "application/vnd.docker.distribution.manifest.v2+json"
    manifest = requests.get(f"{url}/manifests/{tag}", headers={"Accept": kind}).json()
    config = requests.get(f"{url}/blobs/{manifest['config']['digest']}").json()
    config["config"]["Env"].append(f"VERSION={version}")
    blob = json.dumps(config).encode()
    digest = f"sha256:{hashlib.sha256(blob).hexdigest()}"
    upload = requests.post(f"{url}/blobs/uploads/").headers["Location"]
    assert requests.put(upload, params={"digest": digest}, data=blob).ok
    manifest["config"] |= {"digest": digest, "size": len(blob)}
    assert requests.put(f"{url}/manifests/moving", json=manifest, headers={"Content-Type": kind}).ok


def test_new_lessons_get_the_tags_new_image_and_a_class_keeps_its_own(
    namespace, repository, run_hub
):
    move_tag(1)
    config = f"""
c.Catalog.overrides = {{"*": {{"image": "{images.TUTORIAL.partition(":")[0]}:moving"}}}}
import ach_hub.backends.kubernetes.images; ach_hub.backends.kubernetes.images.PATIENCE_SECONDS = 120
"""
    hub = run_hub(repository, "kubernetes", config=config)
    Caller(hub).create("monday", roster=["bo"])
    ada, bo = hub.server("ada").start(tutorial="vectors"), hub.server("bo")
    assert bo.start(**{"class": "monday"}).shell("echo $VERSION") == "1"
    ada.stop(), bo.stop()
    move_tag(2)
    repository.commit({"tutorials/vectors/news.md": "needs the new image"})
    assert ada.start(tutorial="vectors").shell("echo $VERSION") == "2"
    assert bo.start(**{"class": "monday"}).shell("echo $VERSION") == "1"


def test_placeholders_keep_room_for_newcomers_and_give_it_up_to_anyone(
    namespace, repository, run_hub
):
    low = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": -10}
    namespace.cluster.apply(low | {"metadata": {"name": "ach-placeholder"}})
    config = """
c.Classes.max_spares = 5
c.KubernetesHost.placeholder_priority_class = "ach-placeholder"
c.KubeSpawner.mem_guarantee = "100M"
"""
    hub = run_hub(repository, "kubernetes", config=config)
    teacher = Caller(hub)
    teacher.create("walk", head_count=4)
    teacher("PUT", "/walk/preparation", anyway=True)

    def placeholders(count):
        found = namespace.get("pods", "ach-hub.placeholder")
        return [pod["status"]["phase"] for pod in found] == ["Running"] * count and [found]

    (found,) = eventually(lambda: placeholders(2), 300)  # The cluster has two GPUs.
    wanted = {"cpu": "100m", "memory": str(100 * 2**20), "nvidia.com/gpu": "1"}
    assert [pod["spec"]["containers"][0]["resources"]["requests"] for pod in found] == [wanted] * 2
    assert hub.server("alone").start(tutorial="vectors").execute("print(1)") == "1"
    eventually(lambda: placeholders(1))
    teacher("PATCH", "/walk", ended=True)
    eventually(lambda: placeholders(0))
