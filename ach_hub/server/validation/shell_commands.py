"""Runs in a notebook's kernel, and reports each shell command that fails.

IPython raises nothing when `!command` fails. The cell goes on here too, as it would for a learner.
The kernel may be another Python than the server's, so this file imports nothing of ours.
"""

import contextlib
import io
import os
import subprocess
import sys
from typing import Any
from unittest.mock import patch

FAILED_COMMAND = "application/vnd.ach-hub.failed-command+json"
KEPT_CHARACTERS = 64 * 1024  # of a command's output: its end


def watch(shell: Any) -> None:
    from IPython.utils.text import LSString, SList

    run, publisher = shell.system, shell.display_pub  # %%capture swaps the shell's publisher.

    def report(command: str, status: int, output: str) -> None:
        if status:
            failure = {"command": command, "status": status, "output": output[-KEPT_CHARACTERS:]}
            publisher.publish({FAILED_COMMAND: failure})

    def system(cmd: str) -> None:
        command, output = shell.var_expand(cmd, depth=1), _Copying(sys.stdout)
        # Expanding it again would spoil {{braces}}, and miss the caller's variables.
        with patch.object(shell, "var_expand", return_value=command):  # noqa: SIM117
            with contextlib.redirect_stdout(output):
                run(cmd)
        report(command, shell.user_ns["_exit_code"], output.tail)

    def getoutput(cmd: str, split: bool = True, depth: int = 0) -> Any:
        """Run a command as IPython's `getoutput` does, but keep its status."""
        command = shell.var_expand(cmd, depth=depth + 1)
        arguments = [os.environ.get("SHELL", "/bin/sh"), "-c", command]
        ended = subprocess.run(
            arguments, input=b"", stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        output = ended.stdout.decode(errors="replace")
        report(command, ended.returncode, output)
        return SList(output.splitlines()) if split else LSString(output)

    shell.system, shell.getoutput = system, getoutput


class _Copying(io.StringIO):
    def __init__(self, stream: Any) -> None:
        self._stream, self.tail = stream, ""

    def write(self, text: str) -> int:
        self.tail = (self.tail + text)[-KEPT_CHARACTERS:]
        self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        self._stream.flush()
