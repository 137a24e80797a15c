"""The Kubernetes back end's entry point, which fits a hub's config to its cluster."""

from pathlib import Path
from typing import Any, cast

from jupyterhub.traitlets import ByteSpecification
from traitlets.config import Config, Configurable

from ...base.config import resolved
from ...base.errors import AchError
from ...base.state import State
from ...classroom.classroom import Classroom
from ...launch.host import Host
from ..base import Backend
from ..findings import Results, named
from ..streamer_checks import check_streamer_tags
from ..volumes import Volumes
from . import pods
from .checks import check_cluster
from .host import KubernetesHost

OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
SECTIONS = ("KubeSpawner", "KubernetesTutorialSpawner")
MAX_STREAMERS = 100
# Section, setting, and what to do in its place.
NOT_HERE = [
    *((each, "enable_user_namespaces", "Turn it off") for each in SECTIONS),
    *((each, "profile_list", "Tutorials take its place") for each in SECTIONS),
    *((each, "storage_pvc_ensure", "Set singleuser.storage.type to none") for each in SECTIONS),
    ("GpuPool", "gpus", "Set c.KubernetesHost.gpu_count"),
]


class ClaimsLeftOut(Volumes):
    left_out = "Learners' claims are not in it. Back them up with the cluster's own tools."


class KubernetesBackend(Backend):
    spawner = "ach-kubernetes"
    host_class = KubernetesHost
    variable_prefixes = ("KUBE",)
    hub_address_changes = True

    def settings_classes(self) -> list[type[Configurable]]:
        return [KubernetesHost]  # KubeSpawner is installed only where it is used.

    def configure(self, c: Config, state: State) -> list[dict[str, Any]]:
        _check(c)
        own = OWN_NAMESPACE.read_text().strip() if OWN_NAMESPACE.exists() else "default"
        c.KubernetesHost.namespace = _spawners(c, "namespace", own)
        c.KubernetesHost.connection = {
            name: _spawners(c, f"k8s_api_{name}", None)
            for name in ("host", "ssl_ca_cert", "verify_ssl")
        }
        c.KubernetesHost.learners_nodes = _learners_nodes(c)
        c.KubernetesHost.learners_requests = _learners_requests(c)
        host = KubernetesHost(state, config=c)
        # The pool lends slots, with all its rules, and the scheduler finds each a device.
        kind = "MIG" if "/mig-" in host.gpu_resource else "GPU"
        slots = (f"{kind}-slot-{number + 1}" for number in range(host.gpu_count))
        c.GpuPool.gpus = [{**host.gpu_model, "uuid": slot, "card": slot} for slot in slots]
        c.GpuPool.claims_folder = ""  # They are no devices, so no other hub can hold them.
        c.Streamers.setdefault("max_running", MAX_STREAMERS)
        return []

    def checks(self, classroom: Classroom, reason: str) -> Results:
        yield from named("cluster", check_cluster(classroom, cast(KubernetesHost, classroom.host)))
        yield from named("relay", check_streamer_tags(classroom))

    def volumes(self, host: Host) -> Volumes:
        return ClaimsLeftOut()


def _check(c: Config) -> None:
    for section, name, advice in NOT_HERE:
        value = resolved(c[section], name, [])
        # Our own, from settings that the hub has published, are no operator's.
        if value and not (name == "gpus" and "-slot-" in str(value[0])):
            raise AchError(f"c.{section}.{name} doesn't work with ach-kubernetes. {advice}.")
    if c.GpuPool.get("seats_per_gpu", 1) != 1:
        raise AchError(
            "On Kubernetes the device plugin shares GPUs, not c.GpuPool.seats_per_gpu. Name its "
            "resource in c.KubernetesHost.gpu_resource."
        )
    if c.Turn.get("mode") == "per-streamer":
        raise AchError("On Kubernetes, streamers need the shared relay. Drop c.Turn.mode.")


def _learners_nodes(c: Config) -> dict[str, Any]:
    secrets = _spawners(c, "image_pull_secrets", [])
    secrets = [secrets] if isinstance(secrets, str) else secrets
    spec = {
        "nodeSelector": _spawners(c, "node_selector", {}),
        "tolerations": _listed(_spawners(c, "tolerations", [])),
        "imagePullSecrets": [{"name": x} if isinstance(x, str) else x for x in secrets],
    }
    if terms := _listed(_spawners(c, "node_affinity_required", [])):
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        spec["affinity"] = {"nodeAffinity": required}
    return spec


def _learners_requests(c: Config) -> dict[str, str]:
    memory = _spawners(c, "mem_guarantee", pods.MEM_GUARANTEE) or 0
    return {
        "cpu": str(_spawners(c, "cpu_guarantee", pods.CPU_GUARANTEE) or 0),
        "memory": str(ByteSpecification().validate(None, memory)),
    }


def _spawners(c: Config, name: str, default: Any) -> Any:
    for section in SECTIONS:
        default = resolved(c[section], name, default)
    return default


def _listed(value: Any) -> list[Any]:
    return [*(value.values() if isinstance(value, dict) else value)]
