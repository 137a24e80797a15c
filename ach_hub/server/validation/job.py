"""Runs what the hub asks, one by one, and reports each. It blocks."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from .. import BOOT
from ..hub import Hub, HubUnreachable
from ..session import Json

KEPT_BYTES = 256 * 1024  # of the output's end
KEPT_CHARACTERS = 2000  # of a cell, and of an error
SECONDS_TO_END = 5
BATCH_BYTES = 2**20


def carry_out(hub: Hub, workspace: Path, kernel_dirs: list[str]) -> None:
    job = _ask(hub, "GET")
    # With this, other programs find the kernels that the server does.
    env = os.environ | {"JUPYTER_PATH": os.pathsep.join(map(os.path.dirname, kernel_dirs))}
    for path in job["paths"]:
        began = time.monotonic()
        try:
            if "steps" in job:
                result = _run_steps(hub, job, path, workspace, env)
            else:
                result = _run_file(job, path, workspace, env)
        except (OSError, ValueError) as error:
            result = {"error": f"It can't be run: {error}"}
        _ask(hub, "POST", {"path": path, "seconds": time.monotonic() - began, **result})


def _run_steps(hub: Hub, job: Json, part: str, workspace: Path, env: dict[str, str]) -> Json:
    """Run one part of a stepwise run, and send its reports, even if it was cut short."""
    folder = (workspace / job["stepwise"]["lesson"]).parent
    # The untouched lesson comes first, and the solution must not find what that has written.
    comes_first = part == job["paths"][0] and len(job["paths"]) > 1
    with tempfile.TemporaryDirectory() as scratch:
        given, reports = Path(scratch, "given"), Path(scratch, "reports")
        given.write_text(json.dumps({**job["stepwise"], "steps": job["steps"][part]}))
        reports.touch()
        command = [sys.executable, "-s", str(BOOT), "--steps", str(given), str(reports)]
        with _restored(workspace) if comes_first else contextlib.nullcontext():
            status, output = _supervise(command, job["timeout"], cwd=folder, env=env)
        for batch in _batches(reports):
            _ask(hub, "PATCH", {"path": part, "reports": batch})
    if status is None:
        return {"error": f"It was stopped after {job['timeout']:g} seconds."}
    last_line = output.strip().rpartition("\n")[2] or f"It ended with the status {status}."
    return {"error": _text(last_line), "output": output} if status else {}


@contextlib.contextmanager
def _restored(workspace: Path) -> Iterator[None]:
    """Undo what the block does to the workspace. The server may link data into it meanwhile."""

    def git(*arguments: str) -> set[bytes]:
        options: Any = {"cwd": workspace, "capture_output": True}
        return {*subprocess.run(["git", *arguments], **options).stdout.split(b"\0")[:-1]}

    before = git("ls-files", "-z", "--others", "--directory")
    yield
    for name in git("ls-files", "-z", "--others", "--directory") - before:
        path = workspace / os.fsdecode(name)
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path, ignore_errors=True)
        elif not path.is_symlink():
            path.unlink()
    git("checkout", "--quiet", "--", ".")


def _batches(reports: Path) -> Iterator[Json]:
    """The reports by their steps' numbers, as many at a time as the hub takes."""
    batch: Json = {}
    room = BATCH_BYTES
    with open(reports, "rb") as lines:
        for line in lines:
            if len(line) > room and batch:
                yield batch
                batch, room = {}, BATCH_BYTES
            with contextlib.suppress(ValueError):  # A kill may have cut the last one.
                number, report = json.loads(line)
                batch[number], room = report if len(line) <= room else {}, room - len(line)
    yield batch


def _run_file(job: Json, path: str, workspace: Path, env: dict[str, str]) -> Json:
    file, arguments, timeout = workspace / path, job["arguments"], job["timeout"]
    pairs = job["answers"].get(path, {}).items()
    answers = {str(workspace / exercise): str(workspace / answer) for exercise, answer in pairs}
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
