"""Processes on this machine. A seat's may leave its group, but they keep its variables."""

import contextlib
import ctypes
import os
import re
import signal
import sys
from collections.abc import Mapping
from pathlib import Path

import psutil

SEAT_VARIABLE = "ACH_SEAT"
HUB_VARIABLE = "ACH_HUB_PID"  # in the environment of the hub's services
PR_SET_PDEATHSIG = 1


def end_with_hub() -> None:
    """Make this service end when the hub does. A hub that is killed can't stop its services."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != int(os.environ[HUB_VARIABLE]):
        sys.exit("The hub ended while this service was starting.")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A hub in the background has it ignored.


def belongs_to(pid: int, seat_id: str) -> bool:
    return _has(pid, {SEAT_VARIABLE: seat_id})


def inner_pid(pid: int) -> int | None:
    """The number that a process has inside its own container, or None if it has ended."""
    with contextlib.suppress(OSError):
        status = Path(f"/proc/{pid}/status").read_bytes()
        found = re.search(rb"^NSpid:.*\s(\d+)$", status, re.MULTILINE)
        return int(found[1]) if found else pid
    return None


def cgroup_of(pid: int) -> str | None:
    """The full path of a process's cgroup of version 2, if that is within our view."""
    mounts = [x.mountpoint for x in psutil.disk_partitions(all=True) if x.fstype == "cgroup2"]
    with contextlib.suppress(OSError):
        found = re.search(r"^0::(/.*)", Path(f"/proc/{pid}/cgroup").read_text(), re.MULTILINE)
        if mounts and found and "/.." not in found[1]:
            return f"{mounts[0]}{found[1]}"
    return None


def command_lines(seat_id: str) -> dict[int, str]:
    found = (each for each in psutil.process_iter(["cmdline"]) if belongs_to(each.pid, seat_id))
    return {each.pid: " ".join(each.info["cmdline"] or ()) for each in found}


def kill_all(variables: Mapping[str, str]) -> None:
    """Kill every process that has these variables, and repeat in case one started another."""
    killed: set[int] = set()
    while found := [pid for pid in psutil.pids() if pid not in killed and _has(pid, variables)]:
        for pid in found:
            with contextlib.suppress(psutil.Error):
                psutil.Process(pid).kill()
        killed.update(found)


def _has(pid: int, variables: Mapping[str, str]) -> bool:
    try:
        return variables.items() <= psutil.Process(pid).environ().items()
    except psutil.Error:
        return False
