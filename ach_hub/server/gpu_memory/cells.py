"""Runs inside a kernel, and moves its libraries' limits before each cell.

The limit is the seat's allowance, less what the learner's other kernels and programs hold. Both
change as classmates come and go, and as the learner works.
"""

import contextlib
import ctypes
import json
import os
import re
import sys
import time
from collections.abc import Iterator
from typing import Any

from ..plain_hub import HUB_TROUBLE, Refused, ask, connect
from .variables import CUPY, OURS, TORCH, Limits, limiting

FRESH_SECONDS = 2  # The hub looks at the GPUs no more often than this.
HUB_SECONDS, RETRY_SECONDS = 1, 20  # A hub that is down must not slow every cell.
OUT_OF_MEMORY = re.compile(r"OutOfMemory|out of memory|OUT_OF_MEMORY|MemoryAllocation", re.I)


def enter_kernel(shell: Any) -> None:
    kernel = KernelLimits()
    shell.events.register("pre_run_cell", kernel.before_cell)
    shell.events.register("post_run_cell", kernel.after_cell)


class KernelLimits:
    def __init__(self) -> None:
        self._limits: Limits = []
        self._ask_at = 0.0
        self._applied: dict[str, str] = {}

    def before_cell(self, info: Any) -> None:
        self._ask_hub()
        if not (uncapped := [gpu for gpu in self._limits if not gpu["capped"]]):
            return
        wanted = limiting(uncapped, [gpu["allowance"] - _held_by_others(gpu) for gpu in uncapped])
        for name in filter(None, os.environ.get(OURS, "").split(",")):
            # Only a change is applied, so that a limit which a lesson sets for itself holds.
            if wanted[name] != self._applied.get(name):
                os.environ[name] = self._applied[name] = wanted[name]
                with contextlib.suppress(Exception):  # After a CUDA error, every call fails.
                    _limit_loaded_library(name, wanted[name])

    def after_cell(self, result: Any) -> None:
        if not self._limits:
            return
        with contextlib.suppress(Exception):
            _release_caches(min(gpu["share"] - _held_by_others(gpu) for gpu in self._limits) // 4)
        error = result and result.error_in_exec
        if error and OUT_OF_MEMORY.search(f"{type(error).__name__} {error}"):
            print(_explanation(self._limits[0]), file=sys.stderr)

    def _ask_hub(self) -> None:
        if time.monotonic() < self._ask_at:
            return
        try:
            with contextlib.closing(connect(HUB_SECONDS)) as hub:
                self._limits = json.load(ask(hub, "GET", "gpu-limits", {}))["limits"]
            self._ask_at = time.monotonic() + FRESH_SECONDS
        except (Refused, *HUB_TROUBLE):
            self._ask_at = time.monotonic() + RETRY_SECONDS


def _held_by_others(gpu: Any) -> int:
    """What the seat's other processes hold, without those that have ended since the hub looked."""
    return sum(
        each["memory"] or 0
        for each in gpu["processes"]
        if each["pid"] != os.getpid() and os.path.exists(f"/proc/{each['pid']}")
    )


def _explanation(gpu: Any) -> str:
    said = f"This GPU is shared, and you may use {gpu['allowance'] / 2**30:.1f} GiB of its memory."
    if others := _held_by_others(gpu):
        return (
            f"{said} Your other kernels and programs hold {others / 2**30:.1f} GiB of that. Free "
            "them under GPU in the Syllabus panel, and run this cell again."
        )
    return f"{said} Delete the arrays that you are done with, or make this one smaller."


def _limit_loaded_library(variable: str, value: str) -> None:
    """A library reads its variable once, so one that is already at work must be told."""
    if variable == CUPY:
        for pool in _cupy_pool():
            pool.set_limit(size=int(value))
    elif variable == TORCH:
        for cuda in _torch_cuda():
            for device in range(cuda.device_count()):
                cuda.set_per_process_memory_fraction(float(value), device)


def _release_caches(most: int) -> None:
    """Give back the memory that a library keeps for reuse, if that is more than `most` bytes.

    Otherwise an idle kernel could be ended for memory that no array of its learner's is in.
    """
    for pool in _cupy_pool():
        if pool.free_bytes() > most:
            pool.free_all_blocks()
    for cuda in _torch_cuda():
        if cuda.memory_reserved() - cuda.memory_allocated() > most:
            cuda.empty_cache()


def _cupy_pool() -> Iterator[Any]:
    """Yield CuPy's pool if CUDA is in use. Any sooner, a call would start CUDA and break forks."""
    if "cupy" in sys.modules and _cuda_has_started():
        yield sys.modules["cupy"].get_default_memory_pool()


def _torch_cuda() -> Iterator[Any]:
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda and cuda.is_initialized():
        yield cuda


def _cuda_has_started() -> bool:
    with contextlib.suppress(OSError):
        driver = ctypes.CDLL("libcuda.so.1", os.RTLD_NOLOAD)
        return not driver.cuCtxGetCurrent(ctypes.byref(ctypes.c_void_p()))
    return False
