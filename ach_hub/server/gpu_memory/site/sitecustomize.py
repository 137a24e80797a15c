"""Limits PyTorch to $ACH_TORCH_MEMORY_FRACTION of the GPU, in every Python that a learner starts.

PyTorch 2.10 has a variable of its own for this, but older versions refuse to run if it is set.
Every Python loads this file, so it imports little. It then runs the `sitecustomize` that it hides.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class TorchFinder:
    """Finds PyTorch as Python would, and has it set the limit when it first uses a GPU."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec is None or spec.origin is None:
            return None
        load = spec.loader.exec_module

        def load_and_limit(torch: Any) -> None:
            load(torch)
            # Setting it now would take a CUDA context, even in a program that uses no GPU.
            if when_ready := getattr(getattr(torch, "cuda", None), "_lazy_call", None):
                when_ready(lambda: limit_torch(torch.cuda))

        spec.loader.exec_module = load_and_limit
        return spec


def limit_torch(cuda: Any) -> None:
    if fraction := os.environ.get("ACH_TORCH_MEMORY_FRACTION"):
        for device in range(cuda.device_count()):
            cuda.set_per_process_memory_fraction(float(fraction), device)


def run_the_hidden_one() -> None:
    here = os.path.dirname(__file__)
    later = sys.path[sys.path.index(here) + 1 :] if here in sys.path else []
    spec = PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


sys.meta_path.insert(0, TorchFinder())
run_the_hidden_one()
