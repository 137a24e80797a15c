"""Runs the real `nsys` or `ncu`, with no privilege, when it is this learner's turn."""

import contextlib
import os
import resource
import signal
import sys
import time
from functools import partial
from typing import NoReturn

from .arguments import for_mig, kernel_arguments, locks_clocks, profiles_every_cell, reads_counters
from .programs import RESET_CLOCKS, find_program

NOT_FOUND, CANNOT_RUN = 127, 126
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
    profiles = reads_counters(tool, arguments)
    if profiles and "MIG-" in os.environ.get("ACH_GPUS", ""):
        arguments = for_mig(tool, arguments)
    try:
        if kernel_arguments(arguments):
            _have_cells_take_turns(tool, arguments)
            if tool == "ncu":  # nsys passes interrupts on by itself.
                _end_like(_run_kernel_under_ncu(program, arguments))
        elif profiles and tool == "nsys" and arguments[0] == "start":
            from .collection import start_collection

            _end_like(start_collection(program, arguments, say))
        elif profiles:
            _end_like(_profile(tool, program, arguments))
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execv(program, [program, *arguments])
    except OSError as error:
        say(f"can't run {program}: {error.strerror}.")
        sys.exit(CANNOT_RUN)


def _profile(tool: str, program: str, arguments: list[str]) -> int:
    from .child import SECONDS_TO_END, Child
    from .turn import ProfilingTurn

    say, locks = partial(_say, tool), locks_clocks(tool, arguments)
    signal.signal(signal.SIGTSTP, lambda *_: say("Suspended, it would hold the GPU. Use Ctrl-C."))
    turn = ProfilingTurn(say, locks)
    turn.wait()
    unknown_to_hub = locks and not turn.is_granted
    child = Child([program, *arguments], [program, *RESET_CLOCKS] if unknown_to_hub else ())

    def give_way(limit: float) -> None:
        say(
            f"Stopping this run: it has kept a classmate waiting for {limit:.0f} seconds. Profile "
            "fewer kernels, with --launch-count or --kernel-name."
        )
        child.send(signal.SIGINT)
        time.sleep(SECONDS_TO_END)
        child.send(signal.SIGKILL)

    turn.hold(give_way)
    for phrase in child.follow(EXPLANATIONS):
        say(EXPLANATIONS[phrase])
    turn.free_clocks(reset=child.was_signalled or child.process.returncode != 0)
    child.dismiss_guard()
    return child.process.returncode


def _run_kernel_under_ncu(program: str, arguments: list[str]) -> int:
    """Run a kernel under ncu, and pass interrupts on. Its cells take their own turns."""
    from .child import Child

    child, own = Child([program, *arguments]), kernel_arguments(arguments)
    signal.signal(signal.SIGINT, lambda *_: child.interrupt_only(own))
    child.follow(())
    child.dismiss_guard()
    return child.process.returncode


def _have_cells_take_turns(tool: str, arguments: list[str]) -> None:
    """Load `cells.py` into the kernel by PYTHONSTARTUP, which works with any IPYTHONDIR."""
    import json

    os.environ["ACH_PROFILED_KERNEL"] = json.dumps(
        {
            "tool": tool,
            "every_cell": profiles_every_cell(tool, arguments),
            "locks_clocks": locks_clocks(tool, arguments),
            "startup": os.environ.get("PYTHONSTARTUP", ""),
        }
    )
    os.environ["PYTHONSTARTUP"] = os.path.join(os.path.dirname(__file__), "startup.py")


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
