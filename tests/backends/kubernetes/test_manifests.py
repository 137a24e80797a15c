"""Manifests and settings, with no cluster."""

import asyncio
from types import SimpleNamespace

import pytest
from traitlets.config import Config

from ach_hub.backends.kubernetes import pods
from ach_hub.backends.kubernetes.backend import KubernetesBackend
from ach_hub.backends.kubernetes.host import KubernetesHost
from ach_hub.backends.kubernetes.waiting import Cause, wait_of
from ach_hub.base.errors import AchError
from ach_hub.base.state import State
from ach_hub.gpu.pool import GpuPool
from ach_hub.launch.sharing import Shares

MIG = "nvidia.com/mig-1g.10gb"
GIVEN = {
    "metadata": {},
    "spec": {
        "nodeSelector": {"pool": "learners"},
        "containers": [
            {
                "name": "notebook",
                "image": "i",
                "env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}],
                "securityContext": {"privileged": True},
                "resources": {"limits": {MIG: "8"}, "requests": {MIG: "8"}},
            }
        ],
    },
}


@pytest.mark.parametrize("count", [0, 1])
def test_a_pod_sees_a_gpu_only_through_the_scheduler(count):
    gpus = pods.Gpus(MIG, {"gpu": "a100"}, [{"key": "spot"}], "nvidia")
    spec = pods.server(GIVEN, pods.Storage("w", "h"), Shares(), None, count, gpus)["spec"]
    (main,), (first,), void = (
        spec["containers"],
        spec["initContainers"],
        pods.variables(pods.NO_GPUS),
    )
    assert main["resources"] == {"limits": {MIG: "1"} if count else {}, "requests": {}}
    assert (main["env"], first["env"]) == ([] if count else void, void)
    assert MIG not in str(first["resources"]) and not main["securityContext"]["privileged"]
    assert spec["nodeSelector"] == {"pool": "learners"} | ({"gpu": "a100"} if count else {})
    assert [each["key"] for each in spec.get("tolerations", ())] == [MIG, "spot"] * count
    assert spec.get("runtimeClassName") == ("nvidia" if count else None)


def test_an_images_architectures_narrow_every_choice_of_node():
    def spec(*terms):
        return {"affinity": {"nodeAffinity": {pods.REQUIRED: {"nodeSelectorTerms": [*terms]}}}}

    arm = {"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]}
    zone, named = {"key": "zone", "operator": "Exists"}, {"matchFields": ["a node's name"]}
    assert pods.on_architectures({}, ()) == {}
    assert pods.on_architectures({}, ["arm64"]) == spec({"matchExpressions": [arm]})
    assert pods.on_architectures(spec({"matchExpressions": [zone]}, named), ["arm64"]) == spec(
        {"matchExpressions": [zone, arm]}, named | {"matchExpressions": [arm]}
    )


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        (
            f"0/3 nodes are available: 1 node(s) had untolerated taint, 2 Insufficient {MIG}.",
            Cause.GPU,
        ),
        ("0/2 nodes are available: 2 Insufficient memory. preemption: 0/2", Cause.ROOM),
        ("0/1 nodes are available: 1 Too many pods.", Cause.ROOM),
        ("0/1 nodes are available: 1 node(s) exceed max volume count.", Cause.ROOM),
        (
            "0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims.",
            Cause.PLACE,
        ),
    ],
)
def test_the_schedulers_words_are_told_apart(said, cause):
    pod = {"spec": {}, "status": {"phase": "Pending", "conditions": [{"message": said}]}}
    assert wait_of(pod, MIG).cause is cause and not wait_of(pod, MIG).has_nodes_out
    pod["status"]["conditions"].append({"message": "1 node(s) were unschedulable."})
    assert wait_of(pod, MIG).has_nodes_out


def test_the_pool_lends_places_and_helpers_go_where_learners_do(tmp_path):
    c, state = Config(), State(folder=tmp_path)
    c.KubernetesHost.update(gpu_count=3, gpu_resource=MIG, gpu_model={"memory": "10g"})
    c.KubeSpawner.tolerations.append({"key": "user"})
    c.KubeSpawner.image_pull_secrets = "login"
    KubernetesBackend().configure(c, state)
    gpus = GpuPool(state, config=c).inventory()
    assert [(gpu.uuid, gpu.memory) for gpu in gpus] == [
        (f"MIG-slot-{n}", 10 * 2**30) for n in "123"
    ]
    placement = KubernetesHost(state, config=c).placement(with_gpu=False)
    assert placement["tolerations"] == [{"key": "user"}]
    assert placement["imagePullSecrets"] == [{"name": "login"}]


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"KubeSpawner": {"storage_pvc_ensure": True}}, "storage.type to none"),
        ({"KubeSpawner": {"profile_list": [{}]}}, "Tutorials take its place"),
        ({"GpuPool": {"seats_per_gpu": 4}}, "device plugin"),
        ({"GpuPool": {"gpus": [{"uuid": "GPU-a"}]}}, "gpu_count"),
        ({"Turn": {"mode": "per-streamer"}}, "shared relay"),
    ],
)
def test_what_cannot_work_there_is_refused_with_its_fix(tmp_path, settings, says):
    with pytest.raises(AchError, match=says):
        KubernetesBackend().configure(Config(settings), State(folder=tmp_path))


@pytest.mark.parametrize(
    ("image_id", "helper"),
    [
        ("docker-pullable://example.org/hub@sha256:ab", "example.org/hub@sha256:ab"),
        ("docker.io/library/import-2030-01-31@sha256:ab", "hub:1"),
        ("sha256:ab", "hub:1"),
    ],
)
def test_work_is_collected_with_the_very_image_that_the_hub_runs(tmp_path, image_id, helper):
    async def own_pod(name):
        statuses = [{"name": "a-sidecar", "imageID": "other@sha256:cd"}]
        statuses.append({"name": "hub", "imageID": image_id})
        spec = {"containers": [{"name": "hub", "image": "hub:1"}]}
        return {"spec": spec, "status": {"containerStatuses": statuses}}

    host = KubernetesHost(State(folder=tmp_path))
    host.cluster.pods = SimpleNamespace(find=own_pod)
    assert asyncio.run(host.helper()) == helper
