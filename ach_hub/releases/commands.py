"""Runs programs for a release's steps, within their time."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..base.errors import AchError
from ..base.files import read_tail

SECONDS_TO_END = 10


class BuildStep:
    """One step of a release. The programs that it runs share one time limit and one log."""

    def __init__(self, limit: float, setting: str, log: Path) -> None:
        self._limit, self._setting, self._log = limit, setting, log
        self._deadline = time.monotonic() + limit

    def run(self, command: Sequence[str], failure: str, **options: Any) -> None:
        with open(self._log, "ab") as log:
            begins = log.tell()
            streams: Any = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            process = subprocess.Popen(command, start_new_session=True, **streams | options)
            try:
                if not process.wait(max(0, self._deadline - time.monotonic())):
                    return
            except subprocess.TimeoutExpired:
                failure = f"It was stopped after {self._limit:g} seconds. Raise {self._setting}."
            finally:  # Ending the program and its children also cancels a build.
                for ending in (signal.SIGTERM, signal.SIGKILL):
                    with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
                        os.killpg(process.pid, ending)
                        process.wait(SECONDS_TO_END)
        said = read_tail(self._log, min(2000, self._log.stat().st_size - begins))
        raise AchError(f"{failure} Its log is {self._log}.", log=said)
