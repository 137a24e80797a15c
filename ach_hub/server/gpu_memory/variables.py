"""The environment variables by which GPU libraries limit their own memory.

A program that passes such a limit gets its library's usual out-of-memory error, and lives on.
"""

import os
from collections.abc import Mapping, MutableMapping, Sequence
from typing import Any

Limits = Sequence[Mapping[str, Any]]  # as the hub gives them, for each GPU that is shared

OURS = "ACH_GPU_LIMITS"  # It lists the variables that we set, and so may change.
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


def context_bytes(card_memory: int) -> int:
    """The room for a process's CUDA context, which no library counts. It grows with the card."""
    return min(2**30, 256 * 2**20 + card_memory // 128)


def limiting(limits: Limits, rooms: Sequence[int]) -> dict[str, str]:
    """The variables that keep a process within `rooms`, the bytes that it has on each GPU."""
    totals = [gpu["memory"] for gpu in limits]
    sizes = [max(LEAST, room - context_bytes(x)) for room, x in zip(rooms, totals, strict=True)]
    fraction = f"{min(size / x for size, x in zip(sizes, totals, strict=True)):.6f}"
    return {CUPY: str(min(sizes)), TORCH: fraction, JAX: fraction}


def limit_server(environ: MutableMapping[str, str], limits: Limits) -> None:
    """Limit all that a server will start to its share. What the image or operator has set stays."""
    if not limits:
        return
    # Under the driver's cap, CUDA reports the share as the total, and a fraction would shrink it.
    uncapped = [gpu for gpu in limits if not gpu["capped"]]
    wanted = limiting(uncapped, [gpu["share"] for gpu in uncapped]) if uncapped else {}
    taken = {*environ, *([JAX] if JAX_NEW_NAME in environ else ())}  # JAX refuses to have both.
    environ[OURS] = ",".join(name for name in wanted if name not in taken)
    environ.update({name: text for name, text in (FRUGAL | wanted).items() if name not in taken})
    if uncapped:
        environ["PYTHONPATH"] = os.pathsep.join(filter(None, [SITE, environ.get("PYTHONPATH")]))
