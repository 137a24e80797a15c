"""The environment variables by which GPU libraries limit their own memory.

A program that passes such a limit gets its library's usual out-of-memory error, and lives on.
"""

import os
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

Limits = Sequence[Mapping[str, Any]]  # as the hub gives them, for each GPU that is shared

OURS = "ACH_GPU_LIMITS"  # It lists each limit that we set, as NAME=value.
CUPY, TORCH = "CUPY_GPU_MEMORY_LIMIT", "ACH_TORCH_MEMORY_FRACTION"
JAX, JAX_NEW_NAME = "XLA_PYTHON_CLIENT_MEM_FRACTION", "XLA_CLIENT_MEM_FRACTION"
SITE = os.path.join(os.path.dirname(__file__), "site")
LEAST = 2**20  # To CuPy, a limit of 0 is none.
# These libraries would take, or keep, a large part of the card that they don't use.
FRUGAL = {
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    "CUDF_PANDAS_RMM_MODE": "cuda",
    "NUMBA_CUDA_MAX_PENDING_DEALLOCS_RATIO": "0.001",
}


def context_bytes(gpu: Mapping[str, Any]) -> int:
    """The room for a process's CUDA context, which no library counts. It grows with the card."""
    return int(min(2**30, 256 * 2**20 + gpu["memory"] // 128, gpu["share"] // 2))


def limiting(limits: Limits, rooms: Sequence[int]) -> dict[str, str]:
    """The variables that keep a process within `rooms`, the bytes that it has on each GPU."""
    sizes = [max(LEAST, room - context_bytes(x)) for room, x in zip(rooms, limits, strict=True)]
    fraction = min(size / gpu["memory"] for size, gpu in zip(sizes, limits, strict=True))
    return {CUPY: str(min(sizes)), TORCH: f"{fraction:.6f}"}


def still_ours(environ: Mapping[str, str]) -> dict[str, str]:
    """The limits that we set, without those that a kernel spec or a lesson has changed since."""
    listed = (each.partition("=") for each in environ.get(OURS, "").split())
    return {name: text for name, _, text in listed if environ.get(name) == text}


def set_ours(environ: MutableMapping[str, str], values: Mapping[str, str]) -> None:
    ours = still_ours(environ) | dict(values)
    environ.update(values)
    environ[OURS] = " ".join(f"{name}={text}" for name, text in ours.items())


def search_our_site_first(environ: MutableMapping[str, str]) -> None:
    if SITE not in (others := environ.get("PYTHONPATH", "")).split(os.pathsep):
        environ["PYTHONPATH"] = os.pathsep.join(filter(None, [SITE, others]))


def limit_server(environ: MutableMapping[str, str], limits: Limits) -> None:
    """Limit all that a server will start to its share. What the image or operator has set stays."""
    if not limits:
        return
    environ.update({name: text for name, text in FRUGAL.items() if name not in environ})
    wanted = {}
    # Under the driver's cap, CUDA reports the share as the total, and a fraction would shrink it.
    if uncapped := [gpu for gpu in limits if not gpu["capped"]]:
        wanted = limiting(uncapped, [gpu["share"] for gpu in uncapped])
        # JAX never gives memory back, so it keeps to the share. It refuses to have both names.
        if JAX_NEW_NAME not in environ:
            wanted[JAX] = wanted[TORCH]
        search_our_site_first(environ)
    set_ours(environ, {name: text for name, text in wanted.items() if name not in environ})
