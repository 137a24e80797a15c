"""Runs programs for a release's steps, within their time."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..base.errors import AchError
from ..base.files import read_tail

FIRST_WITH_BUILDKIT = 23  # by default. Upstream's Dockerfiles need it.
SECONDS_TO_END = 10


class Step:
    """Its programs share one time limit and one log."""

    def __init__(self, limit: float, setting: str, log: Path, client: Mapping[str, Any]) -> None:
        """`client` are the settings that the hub's Docker client has."""
        self._limit, self._setting, self._log = limit, setting, log
        self._deadline = time.monotonic() + limit
        self._env = {"DOCKER_HOST": client["base_url"]} if client.get("base_url") else {}

    def docker(self, *arguments: str, failure: str) -> None:
        self.run([docker_command(), *arguments], failure)

    def build(self, *arguments: str, failure: str) -> None:
        version = subprocess.run([docker_command(), "--version"], capture_output=True, text=True)
        major = re.search(r"version (\d+)", version.stdout)
        if major and int(major[1]) < FIRST_WITH_BUILDKIT:
            self._env["DOCKER_BUILDKIT"] = os.environ.get("DOCKER_BUILDKIT", "1")
        self.docker("build", "--force-rm", *arguments, failure=failure)

    def run(self, command: Sequence[str], failure: str, **options: Any) -> None:
        with open(self._log, "ab") as log:
            begins = log.tell()
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            with _ending(command, env=os.environ | self._env, **streams | options) as process:
                try:
                    if not process.wait(max(0, self._deadline - time.monotonic())):
                        return
                except subprocess.TimeoutExpired:
                    failure = (
                        f"It was stopped after {self._limit:g} seconds. Raise {self._setting}."
                    )
        said = read_tail(self._log, min(2000, self._log.stat().st_size - begins))
        raise AchError(f"{failure} Its log is {self._log}.", log=said)


def docker_command() -> str:
    if found := shutil.which("docker"):
        return found
    raise AchError("Releases need the `docker` command. Install it, with its buildx plugin.")


@contextmanager
def _ending(command: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """With all that it has started. The engine gives up a build when its client has gone."""
    process = subprocess.Popen(command, start_new_session=True, **options)
    try:
        yield process
    finally:
        for ending in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, ending)
                process.wait(SECONDS_TO_END)
