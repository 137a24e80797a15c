"""What NVIDIA's tutorials need, which their files don't say. The operator's overrides win."""

import re
from typing import Any

from .model import Tutorial

KNOWN_NEEDS: dict[str, dict[str, Any]] = {
    "cuda-tile": {"compute_capability": 10.0},  # Blackwell
    "nvmath-python": {"gpu_hint": "Lesson 08 needs 2 GPUs; the rest need one."},
    # The Fortran heat lab solves on two grids of 8 GiB in managed memory, and saves one.
    "stdpar": {
        "gpu_hint": "The Fortran heat lab's largest run wants a GPU with 16 GiB.",
        "peak_memory": "18g",
        "peak_disk": "8g",
    },
}
NVIDIAS_IMAGE = re.compile(r"[^/]+/nvidia/[\w-]+-tutorial\b")


def known_needs(tutorial: Tutorial) -> dict[str, Any]:
    """NVIDIA builds for x86-64 alone, unless the Compose file lists architectures."""
    if tutorial.is_plain:
        return {}
    x86_only = NVIDIAS_IMAGE.match(tutorial.image) and not tutorial.architectures
    return KNOWN_NEEDS.get(tutorial.folder, {}) | ({"architectures": ["amd64"]} if x86_only else {})
