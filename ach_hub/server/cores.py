"""Makes a server count the CPUs that it was granted, and not the machine's.

A quota is invisible to most programs. They count either the CPUs that they may run on, or those
that sysfs says are online. So a server gets a copy of sysfs's CPU folder in which all others are
offline. Where it may still run on every CPU, variables size its thread pools.

This file also runs alone, in a container that still sees the real folder. Given a path, it writes
the copy there. Given none, it prints the machine for the hub to choose from.
"""

import contextlib
import json
import math
import os
import random
import sys
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

FOLDER = "/sys/devices/system/cpu"
LIMIT = "CPU_LIMIT"  # JupyterHub sets it.
# What describes the machine and never changes.
COPIED = (
    *("kernel_max", "possible", "present", "smt/active"),
    *(f"cpu[0-9]*/{part}" for part in ("cache/index*/*", "cpu_capacity", "regs/*/*", "topology/*")),
)


@dataclass(frozen=True)
class Machine:
    allowed: list[int]  # the CPUs that a container may run on
    files: dict[str, str]  # by their paths in FOLDER

    @classmethod
    def read(cls) -> "Machine":
        files = {}
        for file in (file for pattern in COPIED for file in Path(FOLDER).glob(pattern)):
            with contextlib.suppress(OSError):
                files[str(file.relative_to(FOLDER))] = file.read_text()
        return cls(sorted(os.sched_getaffinity(0)), files)

    def choose(self, count: int, load: Mapping[int, float]) -> list[int]:
        """Pick the least loaded CPUs, on separate cores if possible: MPI and psutil count cores."""
        cores: dict[object, list[int]] = {}
        for cpu in self.allowed:
            core = self.files.get(f"cpu{cpu}/topology/thread_siblings_list", cpu)
            cores.setdefault(core, []).append(cpu)
        ranked = sorted(
            (turn, sum(load.get(each, 0) for each in threads), cpu)
            for threads in cores.values()
            for turn, cpu in enumerate(sorted(threads, key=lambda each: load.get(each, 0)))
        )
        return sorted(cpu for _, _, cpu in ranked[:count])

    def with_only(self, cpus: Collection[int]) -> dict[str, str]:
        """Rewrite the CPUs' files as they would be if the other CPUs were offline."""
        files, offline = {}, set()
        for path, text in self.files.items():
            number = path.partition("/")[0].removeprefix("cpu")
            if not number.isdigit():
                files[path] = text
                continue
            is_online = int(number) in cpus
            files[f"cpu{number}/online"] = f"{is_online:d}\n"
            # Programs read the first CPU's caches for the machine's, since it is never offline.
            if is_online or (number == "0" and "/topology/" not in path):
                files[path] = text
            if not is_online:
                offline.add(int(number))
        return files | {"online": f"{cpu_list(cpus)}\n", "offline": f"{cpu_list(offline)}\n"}


def cpu_list(cpus: Collection[int]) -> str:
    """Write a list of CPUs as the kernel does, like 0-3,8."""
    groups = groupby(enumerate(sorted(cpus)), key=lambda pair: pair[1] - pair[0])
    runs = ([cpu for _, cpu in group] for _, group in groups)
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def limit_threads() -> None:
    """Size thread pools by the CPU limit, unless the image or the operator has."""
    if not (count := _granted()) or count >= len(os.sched_getaffinity(0)):
        return
    # OpenBLAS, MKL, PyTorch and nproc follow OpenMP's variable. Their own would take precedence
    # over it, and so over a lesson that sets it.
    for name in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS", "PYTHON_CPU_COUNT"):
        os.environ.setdefault(name, str(count))
    # Open MPI 4 and 5 would bind ranks to cores that classmates use too.
    for name in ("OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy"):
        os.environ.setdefault(name, "none")


def _granted() -> int:
    return math.ceil(float(os.environ.get(LIMIT) or 0))


def _write_copy(machine: Machine, folder: str) -> None:
    # No pod knows its neighbours. Chance spreads the programs that pin themselves.
    cpus = machine.choose(_granted(), {cpu: random.random() for cpu in machine.allowed})
    for name, text in machine.with_only(cpus).items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


if __name__ == "__main__":
    if sys.argv[1:]:
        _write_copy(Machine.read(), sys.argv[1])
    else:
        json.dump(asdict(Machine.read()), sys.stdout, indent=0)
