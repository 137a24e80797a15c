"""Runs what the hub asks, one by one, and reports each. It blocks."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import IO, Any

from .. import BOOT
from ..hub import Hub, HubUnreachable
from ..session import Json

KEPT_BYTES = 256 * 1024  # of the output's end
KEPT_CHARACTERS = 2000  # of a cell, and of an error
SECONDS_TO_END = 5


def carry_out(hub: Hub, workspace: Path, kernel_dirs: list[str]) -> None:
    job = _ask(hub, "GET")
    for path in job["paths"]:
        file, began = workspace / path, time.monotonic()
        pairs = job["answers"].get(path, {}).items()
        answers = {str(workspace / exercise): str(workspace / answer) for exercise, answer in pairs}
        try:
            result = _run(file, job["arguments"], answers, job["timeout"], kernel_dirs)
        except (OSError, ValueError) as error:
            result = {"error": f"It can't be run: {error}"}
        _ask(hub, "POST", {"path": path, "seconds": time.monotonic() - began, **result})


def _run(
    file: Path,
    arguments: list[str],
    answers: dict[str, str],
    timeout: float,
    kernel_dirs: list[str],
) -> Json:
    # With this, other programs find the kernels that the server does.
    env = os.environ | {"JUPYTER_PATH": os.pathsep.join(map(os.path.dirname, kernel_dirs))}
    with tempfile.NamedTemporaryFile() as status_file:
        if file.suffix.lower() == ".ipynb":
            command = [sys.executable, "-s", str(BOOT), "--notebook", str(file), status_file.name]
            command.append(json.dumps(answers))
        else:
            command = ["bash", str(file), *arguments]
        status, output = _supervise(command, timeout, cwd=file.parent.parent, env=env)
        told: Json = {}
        with contextlib.suppress(ValueError):
            told = json.load(status_file)
    if status == 0:
        return {"output": output}
    if status is None:
        told["error"] = f"It was stopped after {timeout:g} seconds."
    return {
        "error": _text(told.get("error") or f"It ended with the status {status}."),
        "cell": told.get("cell"),
        "found_no_gpu": told.get("found_no_gpu", False),
        "source": _text(told.get("source", "")),
        "output": output,
    }


def _supervise(command: list[str], timeout: float, **options: Any) -> tuple[int | None, str]:
    """Run a command. Return its status, or None if time ran out, and the end of its output."""
    options |= {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen(command, start_new_session=True, **options)
    tail, status = bytearray(), None
    reader = threading.Thread(target=_keep_tail, args=[process.stdout, tail], daemon=True)
    reader.start()
    with contextlib.suppress(subprocess.TimeoutExpired):
        status = process.wait(timeout)
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, ending)
            process.wait(SECONDS_TO_END)
    reader.join(1)  # A process that it left behind may hold the pipe open.
    return status, bytes(tail).decode(errors="replace")


def _keep_tail(pipe: IO[bytes], tail: bytearray) -> None:
    with pipe:
        while chunk := os.read(pipe.fileno(), 2**16):
            tail += chunk
            del tail[:-KEPT_BYTES]


def _text(text: str) -> str:
    return text[:KEPT_CHARACTERS].encode(errors="replace").decode()


def _ask(hub: Hub, method: str, body: object = None) -> Any:
    """Call the hub, and keep trying while it restarts."""
    while True:
        with contextlib.suppress(HubUnreachable):
            return hub.ask(method, "job", body)
        time.sleep(2)
