"""The real `nsys` and `ncu`, behind ours."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .. import WRAPPERS

RESET_CLOCKS = ("--clock-control", "reset")
COMMAND_SECONDS = 60
# How a profiler gets into the programs that it runs. A second profiler must not inherit them.
INJECTED = (
    *("LD_PRELOAD", "CUDA_INJECTION", "NVTX_INJECTION", "QUADD_", "NSYS_PROFILING_SESSION"),
    *("NV_COMPUTE_PROFILER_", "NV_NSIGHT_INJECTION_", "NV_TPS_", "NV_CUDA_START_SUSPENDED"),
)


def is_wrapper(path: str) -> bool:
    """Whether a program is our wrapper, or one of upstream's, which need privileges."""
    return Path(path).resolve().parent.parts[-2:] in (WRAPPERS.parts[-2:], ("brev", "wrappers"))


def find_program(tool: str) -> str | None:
    """Find the real profiler. Images with wrappers of their own name it separately."""
    on_path = (os.path.join(folder or ".", tool) for folder in os.get_exec_path())
    for candidate in (os.environ.get(f"ACH_{tool.upper()}_PATH", ""), *on_path):
        if not is_wrapper(candidate) and (program := shutil.which(candidate)):
            return program
    return None


def run_quietly(command: Sequence[str]) -> str | None:
    """Run a command out of reach of Ctrl-C. Return its output, or None if it fails."""
    try:
        return subprocess.run(
            command,
            env={name: text for name, text in os.environ.items() if not name.startswith(INJECTED)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            start_new_session=True,
            timeout=COMMAND_SECONDS,
            check=True,
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.SubprocessError):
        return None


def reset_clocks() -> bool:
    """Undo what a killed ncu left. Call it in a turn, or it would unlock a classmate's run."""
    program = find_program("ncu")
    return program is not None and run_quietly([program, *RESET_CLOCKS]) is not None
