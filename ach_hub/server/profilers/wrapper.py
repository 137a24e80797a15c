"""Runs the real `nsys` or `ncu`, with no privilege, when it is this learner's turn."""

import contextlib
import os
import resource
import shutil
import signal
import sys
import time
from functools import partial
from pathlib import Path
from typing import NoReturn

from .. import WRAPPERS
from .arguments import for_mig, reads_counters

NOT_FOUND, CANNOT_RUN = 127, 126
SECONDS_TO_END = 10
EXPLANATIONS = {
    b"ERR_NVGPUCTRPERM": """\
This machine keeps the GPU's performance counters for administrators. Your code is not at fault.
Show this to the operator, who can open them to everyone. On the GPU machine, as root:
    echo 'options nvidia NVreg_RestrictProfilingToAdminUsers=0' >/etc/modprobe.d/profiling.conf
    update-initramfs -u   # or: dracut -f
    reboot
Where the driver can't be changed, ach-hub's manual describes allow_sys_admin and its risk.""",
    b"a driver resource was unavailable": """\
Something outside the class is reading this GPU's counters. Try again. If it goes on, the operator
should look for DCGM (`dcgmi profile --pause`) or another profiler on the machine.""",
}


def run(tool: str, arguments: list[str]) -> NoReturn:
    say = partial(_say, tool)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    program = find_program(tool)
    if program is None:
        say(f"not installed here: it is neither at $ACH_{tool.upper()}_PATH nor on PATH.")
        sys.exit(NOT_FOUND)
    try:
        if reads_counters(tool, arguments):
            _end_like(_profile(tool, program, arguments))
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execv(program, [program, *arguments])
    except OSError as error:
        say(f"can't run {program}: {error.strerror}.")
        sys.exit(CANNOT_RUN)


def find_program(tool: str) -> str | None:
    """Upstream's images put wrappers of their own on PATH, and name the real program apart."""
    on_path = (os.path.join(folder or ".", tool) for folder in os.get_exec_path())
    for candidate in (os.environ.get(f"ACH_{tool.upper()}_PATH", ""), *on_path):
        folder = Path(candidate).resolve().parent
        wrapper = folder.parts[-2:] in (WRAPPERS.parts[-2:], ("brev", "wrappers"))
        if not wrapper and (program := shutil.which(candidate)):
            return program
    return None


def _profile(tool: str, program: str, arguments: list[str]) -> int:
    from .child import Child
    from .turn import Turn

    say, gpus = partial(_say, tool), os.environ.get("ACH_GPUS", "")
    signal.signal(signal.SIGTSTP, lambda *_: say("Suspended, it would hold the GPU. Use Ctrl-C."))
    turn = Turn(say)
    if gpus:
        turn.wait()
    child = Child([program, *(for_mig(tool, arguments) if "MIG-" in gpus else arguments)])

    def give_way(limit: float) -> None:
        say(
            f"Stopping this run: it has kept a classmate waiting for {limit:.0f} seconds. Profile "
            "fewer kernels, with --launch-count or --kernel-name."
        )
        child.send(signal.SIGINT)
        time.sleep(SECONDS_TO_END)
        child.send(signal.SIGKILL)

    if gpus:
        turn.hold(give_way)
    for phrase in child.follow(EXPLANATIONS):
        say(EXPLANATIONS[phrase])
    return child.process.returncode


def _end_like(status: int) -> NoReturn:
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(OSError):  # SIGKILL has no handler to reset.
            signal.signal(-status, signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    sys.exit(status)


def _say(tool: str, text: str) -> None:
    with contextlib.suppress(OSError):
        os.write(2, f"{tool}: {text}\n".encode(errors="replace"))
