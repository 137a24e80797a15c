"""Limits PyTorch to $ACH_TORCH_MEMORY_FRACTION of the GPU, in every Python that a learner starts.

PyTorch 2.10 has a variable of its own for this, but older versions refuse to run if it is set.
Every Python from 3.6 on loads this file, so it imports little and uses no newer syntax. It then
runs the `sitecustomize` that it hides.
"""

import os
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class LibraryFinder:
    """Watches imports. It has PyTorch set its limit when it first uses a GPU."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name.startswith("jax"):  # The last of these is its plugin, which reads the variables.
            give_way_to_a_lessons_jax_fraction()
        spec: Any = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec is None or spec.origin is None:
            return None
        load = spec.loader.exec_module

        def load_and_limit(torch: "Any") -> None:
            load(torch)
            # Setting it now would take a CUDA context, even in a program that uses no GPU.
            if hasattr(getattr(torch, "cuda", None), "_lazy_call"):
                torch.cuda._lazy_call(lambda: limit_torch(torch.cuda))

        spec.loader.exec_module = load_and_limit
        return spec


def limit_torch(cuda: "Any") -> None:
    try:
        fraction = float(os.environ["ACH_TORCH_MEMORY_FRACTION"])
        for index in range(cuda.device_count()):
            with cuda.device(index):  # Older versions would stay on the last device.
                cuda.set_per_process_memory_fraction(fraction, index)
    except Exception:  # An error would keep PyTorch off the GPU. The hub's watch still applies.
        return


def give_way_to_a_lessons_jax_fraction() -> None:
    """Remove our variable if a lesson has set its other name. JAX refuses to have both."""
    name, ours = "XLA_PYTHON_CLIENT_MEM_FRACTION", os.environ.get("ACH_GPU_LIMITS", "").split()
    if os.environ.get("XLA_CLIENT_MEM_FRACTION") and f"{name}={os.environ.get(name)}" in ours:
        del os.environ[name]


def watch_imports() -> None:
    sys.meta_path.insert(0, LibraryFinder())


def run_the_hidden_one() -> None:
    here = os.path.dirname(__file__)
    later = sys.path[sys.path.index(here) + 1 :] if here in sys.path else []
    spec = PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = hidden = module_from_spec(spec)
        spec.loader.exec_module(hidden)


if not __package__:  # A kernel also imports it as a part of ach_hub.
    watch_imports()
    run_the_hidden_one()
