"""Builds the requests that create containers, in the Docker API's own terms. No I/O."""

import tarfile
from collections.abc import Mapping, Sequence
from typing import Any

from ...catalog.model import CHECKOUT, Limits
from ...launch.runtime import NO_GPUS, member, shared_folders, tar_of
from ...launch.sharing import Shares
from ...server.account import HOME, UID, account_files

Body = dict[str, Any]

NO_NEW_PRIVILEGES = "no-new-privileges:true"  # Tutorial images give everyone sudo.
# Docker's default log has no limit, and a learner's programs can print to it.
BOUNDED_LOG = {"Type": "json-file", "Config": {"max-size": "10m", "max-file": "2"}}


def env_list(variables: Mapping[str, str]) -> list[str]:
    return [f"{name}={value}" for name, value in variables.items()]


def volume(name: str, target: str, read_only: bool = False) -> Body:
    # NoCopy: images carry a stale copy of the repository where the workspace goes.
    options = {"ReadOnly": read_only, "VolumeOptions": {"NoCopy": True}}
    return {"Type": "volume", "Source": name, "Target": target, **options}


def shared_mounts(shares: Shares) -> list[Body]:
    # Before Docker 25, what is mounted below a read-only folder would be writable.
    options = {"Type": "bind", "ReadOnly": True, "BindOptions": {"NonRecursive": True}}
    return [
        {"Source": folder, "Target": target, **options}
        for target, folder in shared_folders(shares).items()
    ]


def helper(image: str, user: str, command: Sequence[str], **host_config: Any) -> Body:
    """Describe a helper container, with no network, no privilege and by default no GPU."""
    shut_in = {"NetworkMode": "none", "CapDrop": ["ALL"], "SecurityOpt": [NO_NEW_PRIVILEGES]}
    return {
        "Image": image,
        "User": user,
        "WorkingDir": "/",
        "Entrypoint": [*command],
        "Env": env_list(NO_GPUS),
        "Healthcheck": {"Test": ["NONE"]},
        "HostConfig": shut_in | host_config,
    }


def server_host_config(
    network: str, mounts: Sequence[Body], limits: Limits, gpus: Sequence[str], cdi: bool
) -> Body:
    """Build a server's HostConfig, but for memory and CPU limits, which DockerSpawner sets."""
    return {
        "NetworkMode": network,
        "Mounts": [*mounts],
        "Init": True,
        "Privileged": False,
        "CapDrop": ["ALL"],
        "SecurityOpt": [NO_NEW_PRIVILEGES],
        "PidsLimit": limits.processes,
        "ShmSize": limits.shm_size,
        "Ulimits": [{"Name": n, "Soft": s, "Hard": h} for n, (s, h) in limits.ulimits.items()],
        "DeviceRequests": device_requests(gpus, cdi),
    }


def device_requests(gpus: Sequence[str], cdi: bool) -> list[Body]:
    if not gpus:  # A request that names no device would grant them all.
        return []
    if cdi:
        return [{"Driver": "cdi", "DeviceIDs": [f"nvidia.com/gpu={uuid}" for uuid in gpus]}]
    return [{"Driver": "nvidia", "DeviceIDs": [*gpus], "Capabilities": [["gpu"]]}]


def combine(ours: Body, operators: Body) -> Body:
    """Merge two HostConfigs. The operator's lists add to ours, and their other values fill gaps.

    GPUs are the exception: the usual request in a config is for all of them.
    """
    combined = {**operators}
    for key, value in ours.items():
        if isinstance(value, list) and key != "DeviceRequests":
            named = {
                each.get("Name") for each in operators.get(key) or () if isinstance(each, dict)
            }
            kept = (v for v in value if key != "Ulimits" or v["Name"] not in named)
            combined[key] = [*(operators.get(key) or ()), *kept]
        elif value is not None:
            combined[key] = value
    return combined


def account_archive(passwd: str, group: str) -> bytes:
    """Build a tar file that, unpacked at /, makes the learner's account and its folders."""
    own = {"type": tarfile.DIRTYPE, "mode": 0o755, "uid": UID, "gid": UID}
    folders = (member(folder.lstrip("/"), b"", **own) for folder in (CHECKOUT, HOME))
    return tar_of([*folders, *(member(*each) for each in account_files(passwd, group).items())])


def archive_of(files: Mapping[str, bytes], owner: int) -> bytes:
    return tar_of(member(name, data, uid=owner, gid=owner) for name, data in files.items())
