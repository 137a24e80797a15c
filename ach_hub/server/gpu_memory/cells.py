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
from .site.sitecustomize import limit_torch, watch_imports
from .variables import (
    CUPY,
    SITE,
    TORCH,
    Limits,
    limiting,
    search_our_site_first,
    set_ours,
    still_ours,
)

FRESH_SECONDS = 2  # The hub looks at the GPUs no more often than this.
HUB_SECONDS, RETRY_SECONDS = 1, 20  # A hub that is down must not slow every cell.
OUT_OF_MEMORY = re.compile(r"OutOfMemory|out of memory|OUT_OF_MEMORY|MemoryAllocation", re.I)


def enter_kernel(shell: Any) -> None:
    if TORCH in os.environ and SITE not in sys.path:  # Its kernel spec has replaced PYTHONPATH.
        search_our_site_first(os.environ)
        watch_imports()
    kernel = KernelLimits()
    shell.events.register("pre_run_cell", kernel.before_cell)
    shell.events.register("post_run_cell", kernel.after_cell)


class KernelLimits:
    def __init__(self) -> None:
        self._limits: Limits = []
        self._ask_at = 0.0
        self._cupy_limits = {0}  # A pool with any other limit has it from a lesson. 0 is none.

    def before_cell(self, info: Any) -> None:
        self._ask_hub()
        if not (uncapped := [gpu for gpu in self._limits if not gpu["capped"]]):
            return
        wanted = limiting(uncapped, [gpu["allowance"] - _held_by_others(gpu) for gpu in uncapped])
        ours = still_ours(os.environ)
        set_ours(os.environ, {name: text for name, text in wanted.items() if name in ours})
        # A library reads its variable once, so one that is already at work must be told.
        if CUPY in ours:
            self._cupy_limits |= {int(ours[CUPY]), int(wanted[CUPY])}
            with contextlib.suppress(Exception):  # After a CUDA error, every call fails.
                for pool in _cupy_pool():
                    if pool.get_limit() in self._cupy_limits:
                        pool.set_limit(size=int(wanted[CUPY]))
        # Older versions of PyTorch don't tell their limit, so a lesson's holds until ours moves.
        if TORCH in ours and ours[TORCH] != wanted[TORCH]:
            for cuda in _torch_cuda():
                limit_torch(cuda)

    def after_cell(self, result: Any) -> None:
        if not self._limits:
            return
        with contextlib.suppress(Exception):
            _release_caches(min(gpu["share"] - _held_by_others(gpu) for gpu in self._limits) // 4)
        error = result and result.error_in_exec
        if error and OUT_OF_MEMORY.search(f"{type(error).__name__} {error}"):
            print(_explanation(self._limits[0], str(error)), file=sys.stderr)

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


def _explanation(gpu: Any, error: str) -> str:
    said = f"This GPU is shared, and you may use {gpu['allowance'] / 2**30:.1f} GiB of its memory."
    if "RESOURCE_EXHAUSTED" in error and not gpu["capped"] and gpu["share"] < gpu["allowance"]:
        said += f" JAX can use only your share, which is {gpu['share'] / 2**30:.1f} GiB."
    elif others := _held_by_others(gpu):
        return (
            f"{said} Your other kernels and programs hold {others / 2**30:.1f} GiB of that. Free "
            "them under GPU in the Syllabus panel, and run this cell again."
        )
    return f"{said} Delete the arrays that you are done with, or make this one smaller."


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
