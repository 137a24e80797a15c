"""A Python kernel that has loaded ahead, and becomes the first one that the learner starts.

It gets its folder, its variables and its connection only then, so it is as any other kernel.
"""

import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jupyter_client.launcher import launch_kernel
from jupyter_client.provisioning.local_provisioner import LocalProvisioner

from ..gpu_memory.variables import OURS

PROGRAM = str(Path(__file__).with_name("kernel_program.py"))
MODULE = ["-m", "ipykernel_launcher"]
READ_AT_START = ("PYTHON", "LD_", "LC_", "LANG", "TZ", OURS)  # by their beginnings


class WaitingKernel:
    def __init__(self, python: list[str]) -> None:
        self._python, self._variables = python, _read_at_start(os.environ)
        command = [*python, PROGRAM, MODULE[1]]
        self._process = launch_kernel(command, stdin=subprocess.PIPE, cwd="/")

    @classmethod
    def for_command(cls, argv: list[str]) -> "WaitingKernel | None":
        """Load the kernel that has this command, if it is a plain ipykernel."""
        if not (python := _before_module(argv)):
            return None
        is_ours = python[0] in ("python", "python3")  # as Jupyter takes it
        return cls([sys.executable, *python[1:]] if is_ours else python)

    def offer_to(self, kernels: Any) -> None:
        """Make it the next kernel of a server's kernel manager, if it suits that one."""
        make, waiting = kernels.kernel_manager_factory, self

        class Provisioner(LocalProvisioner):
            async def launch_kernel(self, cmd: list[str], **kwargs: Any) -> Any:
                cwd = kwargs.get("cwd") or os.getcwd()
                if process := waiting.become(cmd, kwargs.get("env") or os.environ, cwd):
                    self.process, self.pid, self.pgid = process, process.pid, process.pid
                    self.cwd = cwd
                    return self.connection_info
                return await super().launch_kernel(cmd, **kwargs)

        def make_first(*args: Any, **kwargs: Any) -> Any:
            kernels.kernel_manager_factory, manager = make, make(*args, **kwargs)
            if "kernel_provisioner" not in manager.kernel_spec.metadata:
                manager.provisioner = Provisioner(kernel_spec=manager.kernel_spec, parent=manager)
            return manager

        kernels.kernel_manager_factory = make_first

    def become(
        self, command: list[str], env: Mapping[str, str], cwd: str
    ) -> "subprocess.Popen[bytes] | None":
        """Become that kernel, and return its process. If it is another kind, end instead."""
        process, pipe = self._process, self._process.stdin
        if pipe is None or pipe.closed:
            return None
        with contextlib.suppress(BrokenPipeError), pipe:
            if (_before_module(command), _read_at_start(env)) == (self._python, self._variables):
                arguments = command[len(self._python) + len(MODULE) :]
                order = {"arguments": arguments, "env": dict(env), "cwd": str(cwd)}
                pipe.write(f"{json.dumps(order)}\n".encode())
                pipe.flush()
                return process
        process.kill()
        process.wait()
        return None


def _before_module(command: list[str]) -> list[str]:
    """Return the Python and its options, or nothing if the command does more than run ipykernel."""
    at = command.index("-m") if "-m" in command else 0
    is_python = at and os.path.basename(command[0]).startswith("python")
    return command[:at] if is_python and command[at : at + len(MODULE)] == MODULE else []


def _read_at_start(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: text for name, text in variables.items() if name.startswith(READ_AT_START)}
