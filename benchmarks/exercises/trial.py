"""Runs a lesson in a process of its own, and keeps all that it leaves, beside the reports.

Whether a mutation changed a result is decided here, from whole values, with none of the checker's
code.
"""

import multiprocessing
import re
import shutil
import signal
import sys
import tempfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ach_hub.exercises.model import Report
from ach_hub.server.exercises.sheet import Step
from tests.rigs.exercises import run_step, shell_in

SECONDS = 150
TIMINGS = re.compile(r"[\d.,e+-]+ ?(ns|ms|s|GB/s|times)\b")


@dataclass(frozen=True)
class Trial:
    reports: list[Report]
    left: dict[tuple[int, str], str]  # by cell, and by variable, "result" or "printed"

    @property
    def crashed(self) -> bool:
        return any(x.error or re.search(r"\berror\b", x.printed) for x in self.reports)


def run(steps: Sequence[Step], folder: Path, seconds: float = SECONDS, since: float = 0) -> Trial:
    """`seconds` is for each cell. Whole values are kept from the cell `since` on."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(folder, scratch, dirs_exist_ok=True)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            return pool.apply(_run, [steps, scratch, seconds, since])


class Timeout(Exception):
    pass


def _stop(*_: object) -> None:
    raise Timeout


def _run(steps: Sequence[Step], folder: str, seconds: float, since: float) -> Trial:
    signal.signal(signal.SIGALRM, _stop)
    reports, left = [], {}
    np.random.seed()
    sys.path.insert(0, folder)  # as in a kernel
    with shell_in(folder) as shell:
        for step in steps:
            # Lessons build in /tmp, where one run would find the program of another.
            step = {**step, "source": step["source"].replace("/tmp/", f"{folder}/")}
            signal.setitimer(signal.ITIMER_REAL, seconds)
            report = run_step(shell, step)
            signal.setitimer(signal.ITIMER_REAL, 0)
            if not report:
                continue
            reports.append(report)
            if report.cell < since:
                continue
            names = {name: shell.user_ns.get(name) for name in re.findall(r"\w+", step["source"])}
            seen = {name: _whole(value) for name, value in names.items()}
            seen["result"] = _whole(shell.last_execution_result.result)
            seen["printed"] = TIMINGS.sub("", report.printed)
            for name, text in seen.items():
                left[report.cell, name] = text
                left[report.cell, f"{name}'s shape"] = text.partition(":")[0]
    return Trial(reports, left)


def _whole(value: object) -> str:
    value = value.copy_to_host() if type(value).__name__ == "FakeCUDAArray" else value
    if not isinstance(value, np.ndarray | np.generic | int | float | tuple):
        return ""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        return ""
    return f"{array.shape}:{zlib.crc32(np.ascontiguousarray(array))}"
