"""Copies of the image's kernels that need a change to run here. They hide the originals."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from ...base.files import write_whole
from ...base.nsight import TOOLS
from .. import WRAPPERS
from ..profilers.programs import is_wrapper
from ..sockets import is_network_shared

Spec = dict[str, Any]


def adapt_kernels(specs: Any, python: str, copies: Path) -> None:
    """Write kernel specs that use the learner's packages. Validation reads these files too."""
    shutil.rmtree(copies, ignore_errors=True)
    for name, found in specs.get_all_specs().items():
        spec, folder = found["spec"], found["resource_dir"]
        if not spec["argv"]:
            continue
        if (adapted := _kept_private(_with_our_profilers(_on_python(spec, python)))) != spec:
            adapted["argv"] = [word.replace("{resource_dir}", folder) for word in adapted["argv"]]
            write_whole(copies / name / "kernel.json", json.dumps(adapted), durable=False)
            for logo in Path(folder).glob("logo-*"):
                shutil.copyfile(logo, copies / name / logo.name)
    specs.kernel_dirs = [str(copies), *specs.kernel_dirs]


def _on_python(spec: Spec, python: str) -> Spec:
    """Point a kernel at the layer's Python. Jupyter takes "python" to mean the server's own."""
    names = {"python", "python3", os.path.basename(os.path.realpath(sys.executable))}
    own = names | {os.path.join(os.path.dirname(sys.executable), name) for name in names}
    program, *arguments = spec["argv"]
    changes = python != sys.executable and program in own
    return spec | {"argv": [python, *arguments]} if changes else spec


def _kept_private(spec: Spec) -> Spec:
    """Lab's debugger has a kernel open a port, at which whoever connects can run code."""
    if not is_network_shared():
        return spec
    return spec | {"metadata": spec["metadata"] | {"debugger": False}}


def _with_our_profilers(spec: Spec) -> Spec:
    """Have a kernel use our `ncu`. Any other would take no turn, or need privileges."""
    (program, *arguments), env = spec["argv"], dict(spec["env"])
    if "PATH" in env:
        env["PATH"] = f"{WRAPPERS}{os.pathsep}{env['PATH']}"
    if (tool := os.path.basename(program)) in TOOLS and os.path.isabs(program):
        if not is_wrapper(program):
            env[f"ACH_{tool.upper()}_PATH"] = program
        program = str(WRAPPERS / tool)
    return spec | {"argv": [program, *arguments], "env": env}
