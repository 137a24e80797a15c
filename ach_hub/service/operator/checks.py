"""Runs `ach-hub doctor` for the operator's page, as a child process, and keeps its findings.

The checks are slow and block, and they belong to a layer that the service may not import.
"""

import asyncio
import contextlib
import json
import math
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import Path
from typing import Any

FRESH_SECONDS = 3600
TIMEOUT = 600
NO_CONFIG_FILE = ("config", "warning")
BY_HAND = "Run `ach-hub doctor` on the hub's machine to see why."


class Checks:
    def __init__(self, state_folder: Path) -> None:
        self._folder = state_folder
        self._findings: list[dict[str, str]] = []
        self._finished: float | None = None
        self._fresh_until = -math.inf
        self._run: asyncio.Task[None] | None = None

    @property
    def is_running(self) -> bool:
        return self._run is not None and not self._run.done()

    def start(self) -> None:
        """Begin a run, unless one is under way."""
        if not self.is_running:
            self._fresh_until = time.monotonic() + FRESH_SECONDS
            self._run = asyncio.create_task(self._examine())

    def start_if_stale(self) -> None:
        if time.monotonic() > self._fresh_until:
            self.start()

    def expire(self) -> None:
        """Have the checks run again when someone next looks at them."""
        self._fresh_until = -math.inf

    def describe(self) -> dict[str, Any]:
        return {"running": self.is_running, "finished": self._finished, "checks": self._findings}

    async def _examine(self) -> None:
        try:
            findings = json.loads(await self._doctors_output())["checks"]
            # Without a config file, the only such warning is that there was none.
            self._findings = [x for x in findings if (x["check"], x["level"]) != NO_CONFIG_FILE]
        except asyncio.TimeoutError:
            self._findings = [_failure(f"The checks took more than {TIMEOUT // 60} minutes.")]
        except (OSError, ValueError):
            self._findings = [_failure("The checks ended without a report.")]
        self._finished = time.time()

    async def _doctors_output(self) -> bytes:
        arguments = ["-m", "ach_hub", "doctor", "--json", "--state-dir", str(self._folder)]
        child = await asyncio.create_subprocess_exec(
            sys.executable, *arguments, stdin=DEVNULL, stdout=PIPE
        )
        try:
            return (await asyncio.wait_for(child.communicate(), TIMEOUT))[0]
        finally:
            with contextlib.suppress(ProcessLookupError):
                child.kill()


def _failure(message: str) -> dict[str, str]:
    return {"check": "doctor", "level": "failure", "message": message, "fix": BY_HAND}
