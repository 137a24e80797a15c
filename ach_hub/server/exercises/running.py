"""Runs a notebook's steps without a browser, and goes on whatever one of them does. It blocks."""

import contextlib
import queue
import subprocess
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jupyter_client.manager import KernelManager

from ..sockets import kernel_settings
from .sheet import MAX_PRINTED, Json, Step, arming_code, report

START_SECONDS = 300
PATIENCE = 5  # for a kernel to obey an interrupt, or to send the rest of its output
POLL_SECONDS = 0.1
DIED = "The kernel died. It may have crashed, or run out of memory."
EXITED = "The cell ended its kernel."


def run_steps(
    steps: Iterable[Step], folder: Path | str, kernel_name: str, cell_seconds: float
) -> Iterator[Json]:
    """Run the steps in a new kernel, and yield the report of each that has a watch.

    If a step ends the kernel, the next one gets a new kernel, in which the steps that had passed
    have run again. An empty `kernel_name` is the default kernel.
    """
    passed: list[Step] = []
    kernel = None
    try:
        for step in steps:
            while not kernel or kernel.is_gone:
                kernel = _Kernel(folder, kernel_name, cell_seconds)
                kernel.catch_up(passed)
            reply, outputs = kernel.run(step)
            if reply["status"] == "ok":
                passed.append(step)
            if step["watch"] is not None:
                yield report(step, reply, outputs)
    finally:
        if kernel:
            kernel.end()


class _Kernel:
    def __init__(self, folder: Path | str, name: str, cell_seconds: float) -> None:
        self._seconds, self.is_gone = cell_seconds, False
        # ipykernel echoes to its own standard output what it also sends us.
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._manager = KernelManager(kernel_name=name or "python", **kernel_settings())
        self._manager.start_kernel(cwd=str(folder), **quiet)
        self._client = self._manager.client()
        self._client.start_channels()
        try:
            self._client.wait_for_ready(START_SECONDS)
        except RuntimeError:
            self.end()
            raise
        about: Any = self._client.kernel_info(reply=True, timeout=START_SECONDS)
        self._is_ipython = about["content"].get("implementation") == "ipython"

    def catch_up(self, passed: list[Step]) -> None:
        """Run earlier steps again. One that ends this kernel too is taken off the list."""
        for index, step in enumerate(passed):
            self._execute(step["source"])
            if self.is_gone:
                del passed[index]
                return

    def run(self, step: Step) -> tuple[Json, list[Json]]:
        if step["watch"] is not None and self._is_ipython:
            reply, outputs = self._execute(arming_code(step["watch"]), silent=True)
            if self.is_gone:
                return reply, outputs
        return self._execute(step["source"])

    def end(self) -> None:
        if not self.is_gone:
            self.is_gone = True
            self._client.stop_channels()
            self._manager.shutdown_kernel(now=True)

    def _execute(self, code: str, silent: bool = False) -> tuple[Json, list[Json]]:
        """Return the content of the kernel's reply, and the cell's outputs."""
        options = {"store_history": not silent, "allow_stdin": False, "stop_on_error": False}
        request, outputs = self._client.execute(code, silent, **options), _Outputs()
        reply = self._follow(request, outputs, self._seconds)
        if reply is None and self._manager.is_alive():
            self._manager.interrupt_kernel()
            if self._follow(request, outputs, PATIENCE) is None:
                self.end()
            reply = _failure("Timeout", f"It was stopped after {self._seconds:g} seconds.")
        elif reply is None:
            self.end()
            reply = _failure("DeadKernel", DIED)
        elif any(map(_asks_to_exit, reply.get("payload", ()))):
            self.end()
            reply = _failure("DeadKernel", EXITED)
        return reply, outputs.as_in_a_notebook()

    def _follow(self, request: str, outputs: "_Outputs", seconds: float) -> Json | None:
        """Gather output until the reply comes. None if time runs out, or the kernel dies."""
        deadline, reply = time.monotonic() + seconds, None
        while time.monotonic() < deadline and not (reply and outputs.are_complete):
            channel = "shell" if outputs.are_complete else "iopub"
            # A kernel drops output that we can't keep up with, perhaps even its word that it is
            # idle. So a reply is taken whenever there is one.
            if not reply and self._client.shell_channel.msg_ready():
                channel = "shell"
            message = self._next(channel, request)
            if message and channel == "shell":
                reply, deadline = message["content"], time.monotonic() + PATIENCE
            elif message:
                outputs.add(message["msg_type"], message["content"])
            elif not self._manager.is_alive():
                break
        return reply

    def _next(self, channel: str, request: str) -> Json | None:
        with contextlib.suppress(queue.Empty):
            message: Json = getattr(self._client, f"get_{channel}_msg")(timeout=POLL_SECONDS)
            return message if message["parent_header"].get("msg_id") == request else None
        return None


class _Outputs:
    """As much of a cell's output as a report has: both ends of each stream, and the first error."""

    def __init__(self) -> None:
        self.are_complete = False
        self._streams = {"stdout": "", "stderr": ""}
        self._errors: list[Json] = []

    def add(self, kind: str, content: Json) -> None:
        if kind == "stream" and content["name"] in self._streams:
            text = self._streams[content["name"]] + content["text"]
            self._streams[content["name"]] = text[:MAX_PRINTED] + text[MAX_PRINTED:][-MAX_PRINTED:]
        elif kind == "error" and not self._errors:
            self._errors.append({**content, "output_type": "error"})
        elif kind == "status" and content["execution_state"] == "idle":
            self.are_complete = True

    def as_in_a_notebook(self) -> list[Json]:
        streams = self._streams.items()
        return [{"output_type": "stream", "name": x, "text": t} for x, t in streams] + self._errors


def _asks_to_exit(payload: Json) -> bool:
    return payload.get("source") == "ask_exit" and not payload.get("keepkernel")


def _failure(name: str, message: str) -> Json:
    return {"status": "error", "ename": name, "evalue": message}
