"""Measures what learners keep on the engine's disk, from outside their containers."""

import asyncio
import contextlib
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ...launch.host import Disk, DiskUse
from ..labels import CLASS_LABEL, HUB_LABEL, SEAT_LABEL, USER_LABEL
from .engine import Engine
from .toolbox import MACHINE, Toolbox

SECONDS = 600
ANONYMOUS = re.compile(r"[0-9a-f]{64}")  # a volume that an image declares
# Arguments: containers' first processes, a folder on the disk, and the folders to measure.
# `du` complains of files that go while it reads. A deleted file that is still open takes room too.
MEASURE = f"""
pids=$1 disk=$2
shift 2
chroot {MACHINE} stat -f -c 'free %a %S' "$disk"
[ $# = 0 ] || chroot {MACHINE} du -sxk "$@" | sed 's/^/folder /'
for pid in $pids; do
    find /proc/$pid/root/proc/[0-9]*/fd -lname '* (deleted)' ! -lname '/memfd:*' ! -lname '/dev/*' \
        -exec stat -L -c "open %b $pid %d:%i" {{}} + || :
done
"""
# Run inside a server's container. The first child of its init is the server.
SIGNAL_PROGRAMS = """
read -r server _ </proc/1/task/1/children
[ -n "$server" ] || exit
for process in /proc/[0-9]*; do
    case ${process#/proc/} in 1 | "$server" | $$) ;; *) kill -s "$1" "${process#/proc/}" ;; esac
done
"""


async def measure(
    toolbox: Toolbox, folders: Iterable[str], pids: Iterable[int] = ()
) -> tuple[int, Counter[str]]:
    """Return the free bytes, and the bytes in each folder and held open under each process."""
    root = (await toolbox.engine.call("info"))["DockerRootDir"]
    output = await toolbox.run(
        MEASURE,
        *(" ".join(map(str, pids)), f"{root}/volumes", *folders),
        seconds=SECONDS,
        PidMode="host",
        CapAdd=["DAC_READ_SEARCH", "SYS_CHROOT", "SYS_PTRACE"],
    )
    free, sizes = 0, Counter[str]()
    for line in {*output.splitlines()}:  # A file may be open many times.
        kind, number, rest = line.split(maxsplit=2)
        if kind == "free":
            free = int(number) * int(rest)
        elif kind == "folder":
            sizes[rest] = int(number) * 1024
        else:
            sizes[rest.split()[0]] += int(number) * 512
    return free, sizes


def shared_disk(engine: Engine, state_folder: Path, quota: int) -> Disk:
    """Measure the disks that hold the engine's data and the hub's state. This blocks.

    A hub in a container can't see the engine's folder, but its state is on the same disk.
    """
    disks = {}
    for folder in (state_folder, *engine.folders):
        with contextlib.suppress(OSError):
            disks[folder.stat().st_dev] = shutil.disk_usage(folder)
    free = min((each.free for each in disks.values()), default=0)
    return Disk(free, sum(each.used for each in disks.values()), quota)


async def measure_classes(
    toolbox: Toolbox, hub: str, owners: Mapping[str, str]
) -> dict[str, dict[str, int]]:
    """Return the bytes in learners' volumes, by class and learner."""
    volumes = await toolbox.engine.volumes(label=[f"{HUB_LABEL}={hub}", CLASS_LABEL])
    _, sizes = await measure(toolbox, (each["Mountpoint"] for each in volumes))
    used: dict[str, Counter[str]] = defaultdict(Counter)
    for each in volumes:
        used[each["Labels"][CLASS_LABEL]][_owner(each, owners)] += sizes[each["Mountpoint"]]
    return dict(used)


async def measure_seats(toolbox: Toolbox, hub: str, owners: Mapping[str, str]) -> DiskUse:
    """Add up each running seat's containers, volumes and deleted files that are still open."""
    filters = {"label": f"{HUB_LABEL}={hub}"}
    containers = await toolbox.engine.call("containers", size=True, filters=filters)
    inspected = await asyncio.gather(
        *(toolbox.engine.find("container", each["Id"]) for each in containers)
    )
    used: Counter[str] = Counter()
    folders: set[tuple[str, str]] = set()  # with their seats; a home may be two seats'
    pids: dict[int, str] = {}
    for listed, found in zip(containers, inspected, strict=True):
        if found and found["State"]["Running"]:
            pids[found["State"]["Pid"]] = seat_id = listed["Labels"][SEAT_LABEL]
            used[seat_id] += max(0, listed.get("SizeRw", 0))
            folders |= {(seat_id, x["Source"]) for x in found["Mounts"] if _is_learners(x, hub)}
    volumes = await toolbox.engine.volumes(**filters)
    others = {
        (each["Labels"][SEAT_LABEL], volume["Mountpoint"])
        for volume in volumes
        for each in containers
        if _owner(volume, owners) == _owner(each, owners)
    } - folders
    free, sizes = await measure(toolbox, {folder for _, folder in folders | others}, pids)
    for seat_id, place in (*folders, *((seat_id, str(pid)) for pid, seat_id in pids.items())):
        used[seat_id] += sizes[place]
    elsewhere = dict.fromkeys(used, 0)
    for seat_id, folder in others:
        elsewhere[seat_id] = elsewhere.get(seat_id, 0) + sizes[folder]
    return DiskUse(free, dict(used), elsewhere)


def _owner(described: dict[str, Any], owners: Mapping[str, str]) -> str:
    """Labels can't be changed, so what a spare seat had still bears the spare's name."""
    name: str = described["Labels"].get(USER_LABEL, "")
    return owners.get(name, name)


def _is_learners(mount: dict[str, Any], hub: str) -> bool:
    name = mount.get("Name", "")
    return bool(mount["RW"] and (name.startswith(f"{hub}-") or ANONYMOUS.fullmatch(name)))
