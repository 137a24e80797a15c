"""What NVIDIA's tutorials need, which only their prose says. The operator's overrides win."""

from typing import Any

KNOWN_NEEDS: dict[str, dict[str, Any]] = {
    "cuda-tile": {"compute_capability": 10.0},  # Blackwell
    "nvmath-python": {"gpu_hint": "Lesson 08 needs 2 GPUs; the rest need one."},
}
