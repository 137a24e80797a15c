"""Builds the manifests of pods, in the API's own terms. No I/O."""

import inspect
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from ...catalog.model import CHECKOUT
from ...launch.runtime import NO_GPUS, PYTHON, RUNTIME, shared_folders
from ...launch.sharing import Shares
from ...server import cores
from ...server.account import HOME, UID
from . import arrival
from .cluster import Body

SERVER, ARRIVAL = "notebook", "ach-runtime"  # containers; the first name is KubeSpawner's
DEFAULT_SHM = 64 * 2**20
CPU_GUARANTEE, MEM_GUARANTEE = 0.1, 2**30  # of a server, by default
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
SECCOMP = {"seccompProfile": {"type": "RuntimeDefault"}}
RESTRICTED = {
    "runAsUser": UID,
    "runAsGroup": UID,
    "runAsNonRoot": True,
    "privileged": False,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
}
SMALL = {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"cpu": "1", "memory": "512Mi"}}
SHUT_IN: Body = {"automountServiceAccountToken": False, "enableServiceLinks": False}


@dataclass(frozen=True)
class Gpus:
    """How a pod asks this cluster for GPUs."""

    resource: str
    node_selector: Mapping[str, str] = field(default_factory=dict)
    tolerations: Sequence[Body] = ()
    runtime_class: str = ""

    def reaching(self, spec: Body, selecting: bool = True) -> Body:
        """Let `spec` onto the GPUs' nodes and, if `selecting`, keep it to them."""
        taint = {"key": self.resource, "operator": "Exists", "effect": "NoSchedule"}
        tolerations = [*spec.get("tolerations", ()), taint, *self.tolerations]
        selector = spec.get("nodeSelector", {}) | dict(self.node_selector if selecting else {})
        return spec | {"tolerations": tolerations, "nodeSelector": selector}


@dataclass(frozen=True)
class Storage:
    """The names of the claims that a server mounts."""

    workspace: str
    home: str
    shared: str = ""


def variables(given: Mapping[str, str]) -> list[Body]:
    """List a container's variables, escaped so that Kubernetes doesn't expand $(NAME)."""
    return [{"name": name, "value": value.replace("$", "$$")} for name, value in given.items()]


def claimed(name: str, claim: str, read_only: bool = False) -> Body:
    return {"name": name, "persistentVolumeClaim": {"claimName": claim, "readOnly": read_only}}


def own_folder(volume: str, path: str) -> Body:
    return {"name": volume, "mountPath": path, "subPath": arrival.FOLDER}


def shared_memory(size: int) -> tuple[Body, Body]:
    """Return a volume for /dev/shm, and its mount."""
    volume = {"name": "ach-shm", "emptyDir": {"medium": "Memory", "sizeLimit": str(size)}}
    return volume, {"name": "ach-shm", "mountPath": "/dev/shm"}


def on_node(spec: Body, node: str | None) -> Body:
    """Keep `spec` to one node, because a claim can be mounted on only one at a time."""
    if node is None:
        return spec
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    required = {REQUIRED: {"nodeSelectorTerms": [term]}}
    return spec | {"affinity": spec.get("affinity", {}) | {"nodeAffinity": required}}


def on_architectures(spec: Body, architectures: Sequence[str]) -> Body:
    """Keep `spec` to these CPUs. A node may match any term, so each gets the requirement."""
    if not architectures:
        return spec
    spec = deepcopy(spec)
    required = (
        spec.setdefault("affinity", {}).setdefault("nodeAffinity", {}).setdefault(REQUIRED, {})
    )
    wanted = {"key": "kubernetes.io/arch", "operator": "In", "values": [*architectures]}
    for term in required.setdefault("nodeSelectorTerms", [{}]):
        term.setdefault("matchExpressions", []).append(wanted)
    return spec


def helper(name: str, labels: Mapping[str, str], container: Body, spec: Body) -> Body:
    """Describe a helper pod, with one container that is restricted unless it says otherwise."""
    container = {"name": "main", "securityContext": RESTRICTED, "resources": SMALL} | container
    container["env"] = [*container.get("env", ()), *variables(NO_GPUS)]
    return {
        "metadata": {"name": name, "labels": dict(labels)},
        "spec": {
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            **SHUT_IN,
            "securityContext": SECCOMP,
            "containers": [container],
            **spec,
        },
    }


def server(
    given: Body, storage: Storage, shares: Shares, shm_size: int | None, count: int, gpus: Gpus
) -> Body:
    """Add our settings to KubeSpawner's manifest, which holds the operator's."""
    pod = deepcopy(given)
    spec = pod["spec"] = (gpus.reaching(pod["spec"]) if count else pod["spec"]) | SHUT_IN
    (main,) = (each for each in spec["containers"] if each["name"] == SERVER)
    main["env"] = [each for each in main["env"] if each["name"] not in NO_GPUS]
    for amounts in main.setdefault("resources", {}).values():
        amounts.pop(gpus.resource, None)
    main |= {"securityContext": RESTRICTED, "workingDir": HOME}
    spec["initContainers"] = [_arrival(main), *spec.get("initContainers", ())]
    if count:
        main["resources"].setdefault("limits", {})[gpus.resource] = str(count)
        spec |= {"runtimeClassName": gpus.runtime_class} if gpus.runtime_class else {}
    else:
        main["env"] += variables(NO_GPUS)
    volumes, mounts = _server_volumes(storage, shares, shm_size or DEFAULT_SHM)
    if any(each["name"] == cores.LIMIT for each in main["env"]):
        cpus = {"mountPath": cores.FOLDER, "subPath": arrival.CPUS, "readOnly": True}
        mounts.append({"name": "ach-runtime", **cpus})
    spec["volumes"] = [*spec.get("volumes", ()), *volumes]
    main["volumeMounts"] = [*main.get("volumeMounts", ()), *mounts]
    ownership = {"fsGroup": UID, "fsGroupChangePolicy": "OnRootMismatch"}
    spec["securityContext"] = ownership | spec.get("securityContext", {}) | SECCOMP
    # With one process namespace, the pod's own first process reaps what kernels leave.
    spec |= {"restartPolicy": "Never", "shareProcessNamespace": True}
    return pod


def _arrival(main: Body) -> Body:
    mounts = {"ach-runtime": RUNTIME, "ach-workspace": "/ach/workspace", "ach-home": "/ach/home"}
    return {
        **{key: deepcopy(main[key]) for key in ("image", "resources", "securityContext")},
        "name": ARRIVAL,
        "imagePullPolicy": main.get("imagePullPolicy", "IfNotPresent"),
        "command": [*PYTHON, "-s", "-c", inspect.getsource(arrival), *mounts.values()],
        "workingDir": "/",
        "env": [*main["env"], *variables(NO_GPUS)],
        "volumeMounts": [{"name": name, "mountPath": path} for name, path in mounts.items()],
    }


def _server_volumes(storage: Storage, shares: Shares, shm: int) -> tuple[list[Body], list[Body]]:
    runtime, (shm_volume, shm_mount) = {"name": "ach-runtime"}, shared_memory(shm)
    volumes = [
        claimed("ach-workspace", storage.workspace),
        claimed("ach-home", storage.home),
        runtime | {"emptyDir": {}},
        shm_volume,
        *[claimed("ach-shared", storage.shared, read_only=True)] * bool(shares.folders),
    ]
    read_only = [
        runtime | {"mountPath": RUNTIME},
        *(runtime | {"mountPath": f"/{f}", "subPath": f} for f in ("etc/passwd", "etc/group")),
        *(
            {"name": "ach-shared", "mountPath": target, "subPath": folder.strip("/")}
            for target, folder in shared_folders(shares).items()
        ),
    ]
    mounts = [own_folder("ach-workspace", CHECKOUT), own_folder("ach-home", HOME), shm_mount]
    return volumes, [*mounts, *(each | {"readOnly": True} for each in read_only)]
