"""Runs one notebook, in a process of its own. It prints the cells' output as it comes."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import nbformat
from jupyter_client.kernelspec import NoSuchKernel
from nbclient import NotebookClient
from nbclient.exceptions import DeadKernelError
from traitlets.config import Config

from ...workspace.writefile import written_file
from ..sockets import kernel_settings
from . import shell_commands
from .gpu_errors import found_no_gpu
from .shell_commands import FAILED_COMMAND, KEPT_CHARACTERS

DIED = "The kernel died. It may have crashed, or run out of memory."
WATCH = f"__import__('runpy').run_path({shell_commands.__file__!r})['watch'](get_ipython())"
FIRST_ERROR = re.compile(r"^.*?error\b", re.IGNORECASE | re.MULTILINE)  # A colour may precede it.
SHOWN_COMMAND, SHOWN_OUTPUT = 300, 1500  # characters


class CellFailed(Exception):
    """A cell failed. `evidence` is any further text that may tell why."""

    def __init__(self, message: str, evidence: str) -> None:
        super().__init__(message)
        self.evidence = evidence


def execute(path: str, status_file: str, answers: str) -> None:
    """Run a notebook. `status_file` records the cell, so that a killed run can be placed.

    `answers` is JSON: the file of each exercise, and that of its solution.
    """
    status: dict[str, Any] = {}

    def tell(**news: object) -> None:
        status.update(news)
        Path(status_file).write_text(json.dumps(status))

    try:
        notebook, folder = nbformat.read(path, as_version=4), os.path.dirname(path)
        sources = [cell.source for cell in notebook.cells]
        _fill_in(notebook.cells, folder, json.loads(answers))
        config = Config({"KernelManager": kernel_settings()})
        client = _Printing(
            notebook, timeout=None, startup_timeout=300, record_timing=False, config=config
        )
        # ipykernel echoes to its own standard output what it also sends us.
        with client.setup_kernel(cwd=folder, stdout=subprocess.DEVNULL):
            client.watch_shell_commands()
            for index, cell in enumerate(notebook.cells):
                tell(cell=index + 1, source=sources[index])
                client.run_cell(cell, index)
    except CellFailed as failure:
        tell(error=str(failure), found_no_gpu=found_no_gpu(f"{failure}\n{failure.evidence}"))
    except NoSuchKernel as error:
        tell(error=f"It asks for the kernel {error.name!r}, which is not installed.")
    except Exception as error:
        tell(error=f"It can't be run: {type(error).__name__}: {error}")
    sys.exit("error" in status)


def _fill_in(cells: list[Any], folder: str, answers: dict[str, str]) -> None:
    """Do what a learner would: put each answer in its file, and in the cell that writes that."""
    for exercise, solution in answers.items():
        if os.path.exists(exercise):
            shutil.copyfile(solution, exercise)
    for cell in cells:
        name = cell.cell_type == "code" and written_file(cell.source)
        if name and (answer := answers.get(os.path.normpath(os.path.join(folder, name)))):
            magic = cell.source.lstrip().partition("\n")[0]
            cell.source = f"{magic}\n{Path(answer).read_text('utf-8-sig', 'replace')}"


class _Printing(NotebookClient):
    _errors = ""  # what the running cell has written to standard error

    def watch_shell_commands(self) -> None:
        """Have a failed `!command` noticed, if the kernel is IPython."""
        kernel: Any = self.kc
        about = self.wait_for_reply(kernel.kernel_info())
        if about and about["content"]["implementation"] == "ipython":
            reply = self.wait_for_reply(kernel.execute(WATCH, silent=True))
            if reply and reply["content"]["status"] != "ok":
                raise RuntimeError(reply["content"].get("evalue"))

    def run_cell(self, cell: Any, index: int) -> None:
        self._errors = ""
        try:
            self.execute_cell(cell, index)
        except DeadKernelError:
            raise CellFailed(DIED, self._errors) from None

    def process_message(self, msg: dict[str, Any], cell: Any, cell_index: int) -> Any:
        content, kind = msg["content"], msg["msg_type"]
        data, traceback = content.get("data", {}), "\n".join(content.get("traceback", ()))
        shown = data.get("text/plain") or traceback
        if text := content.get("text") or shown and f"{shown}\n":
            sys.stdout.buffer.write(str(text).encode(errors="replace"))
            sys.stdout.buffer.flush()
        if content.get("name") == "stderr":
            self._errors = (self._errors + text)[-KEPT_CHARACTERS:]
        if "raises-exception" not in cell.metadata.get("tags", ()):
            # Under %%capture or %run, a cell can show a traceback and still be answered with "ok".
            if kind == "error":
                message = ": ".join(filter(None, [content["ename"], content["evalue"]]))
                raise CellFailed(message, self._errors)
            if FAILED_COMMAND in data:
                raise _command_failed(**data[FAILED_COMMAND])
        return super().process_message(msg, cell, cell_index)

    def output(self, outs: Any, msg: dict[str, Any], display_id: Any, cell_index: int) -> None:
        """Keep no output, so that a notebook that prints without end fills no memory."""


def _command_failed(command: str, status: int, output: str) -> CellFailed:
    """Of a compiler's many lines, the first error says most. Otherwise the last lines do."""
    output = output.replace("\r\n", "\n").strip()
    start = found.start() if (found := FIRST_ERROR.search(output)) else -SHOWN_OUTPUT
    status = status if status > 0 else 128 - status  # For a signal, as a shell gives it.
    headline = f"A command ended with the status {status}: {command.strip()[:SHOWN_COMMAND]}"
    return CellFailed(f"{headline}\n{output[start:][:SHOWN_OUTPUT]}".strip(), output)
