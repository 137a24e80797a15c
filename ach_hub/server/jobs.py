"""Tells whether a learner's programs are at work, though they print nothing."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

# An idle kernel, shell or Dask worker stays below both.
BUSY_CORES = 0.05
BUSY_BYTES_PER_SECOND = 100_000
GPU_DEVICES = "/dev/nvidia"
MARKS = ("ACH_SEAT", "ACH_WORKSPACE_ID")  # A local streamer has only the first.


class Usage(NamedTuple):
    """What a process, and the children that it has waited for, have done so far."""

    cpu_seconds: float = 0
    bytes_moved: int = 0


class Jobs:
    """Tells whether the learner's programs are at work. With `by_device`, an open GPU counts.

    That is for hubs that can't see the load on the GPUs themselves.
    """

    def __init__(self, by_device: bool) -> None:
        self._by_device = by_device
        self._usage: dict[psutil.Process, Usage] = {}
        self._looked = time.monotonic()

    def are_at_work(self) -> bool:
        """Whether any program has been at work since the last call. This blocks."""
        before, self._usage, at_work = self._usage, {}, False
        seconds, self._looked = time.monotonic() - self._looked, time.monotonic()
        for process in _learners_processes():
            with contextlib.suppress(psutil.Error, OSError):
                now = self._usage[process] = _usage_of(process)
                then = before.get(process, Usage())
                at_work |= now.cpu_seconds - then.cpu_seconds > BUSY_CORES * seconds
                at_work |= now.bytes_moved - then.bytes_moved > BUSY_BYTES_PER_SECOND * seconds
                at_work |= self._by_device and _is_gpu_job(process)
        return at_work


def _learners_processes() -> Iterator[psutil.Process]:
    """List the server's descendants, and those that have left it, as under `nohup`."""
    server = psutil.Process()
    family, above = {*server.children(recursive=True)}, {server, *server.parents()}
    yield from family
    for process in {*psutil.process_iter()} - family - above:
        with contextlib.suppress(psutil.Error):
            variables = process.environ()
            if all(variables.get(name) == os.environ[name] for name in MARKS):
                yield process


def _usage_of(process: psutil.Process) -> Usage:
    cpu, io = process.cpu_times(), process.io_counters()
    seconds = cpu.user + cpu.system + cpu.children_user + cpu.children_system
    return Usage(seconds, io.read_chars + io.write_chars)


def _is_gpu_job(process: psutil.Process) -> bool:
    """Whether a process has a GPU open and is no kernel. An idle kernel keeps its GPU open."""
    if any("/kernel-" in word and word.endswith(".json") for word in process.cmdline()):
        return False
    opened = (os.path.realpath(each) for each in Path(f"/proc/{process.pid}/fd").iterdir())
    return any(path.startswith(GPU_DEVICES) for path in opened)
