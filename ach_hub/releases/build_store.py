"""What is known of each build of an environment, in a folder that all processes share.

A build's process holds its lock, which the kernel frees if that process dies. Methods block.
"""

import contextlib
import fcntl
import os
import re
import shutil
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from ..base.errors import AchError
from ..base.files import read_tail, write_whole
from ..base.messages import without_colours
from ..catalog.environment import Environment
from ..launch.build import build_key

MAX_LOG_BYTES = 8 * 2**20
SHOWN_BYTES, SHOWN_LINES, SHOWN_WIDTH = 2**14, 40, 300
LOGIN = re.compile(r"(?<=://)[^/\s]+(?=@)")

Stage = Literal["new", "waiting", "building", "ready", "failed", "refused"]
UNDER_WAY = ("waiting", "building")


@dataclass(frozen=True)
class Plan:
    """What a build is made from. It is stored as JSON, so new fields need defaults."""

    name: str
    repository: str
    commit: str  # one of those with these files
    base: str
    environment: Environment


@dataclass(frozen=True)
class Outcome:
    stage: Stage = "new"
    failure: str = ""
    time: float = 0


_plans, _outcomes = TypeAdapter(Plan), TypeAdapter(Outcome)


class BuildStore:
    def __init__(self, state: Path) -> None:
        self.root = state / "builds"

    def note(self, plan: Plan) -> None:
        """Keep a plan, which a class may need long after its repository has moved on."""
        file = self._file(plan.name, "plan.json")
        try:
            os.utime(file)
        except FileNotFoundError:
            write_whole(file, _plans.dump_json(plan).decode())

    def plan(self, name: str) -> Plan | None:
        with contextlib.suppress(FileNotFoundError):
            return _plans.validate_json(self._file(name, "plan.json").read_bytes())
        return None

    def plans(self) -> list[Plan]:
        return [_plans.validate_json(x.read_bytes()) for x in self.root.glob("*/plan.json")]

    def unused_for(self, name: str) -> float:
        """Seconds since its plan was last noted."""
        return time.time() - self._file(name, "plan.json").stat().st_mtime

    def outcome(self, name: str) -> Outcome:
        with contextlib.suppress(FileNotFoundError):
            return _outcomes.validate_json(self._file(name, "outcome.json").read_bytes())
        return Outcome()

    def record(self, name: str, stage: Stage, failure: str = "") -> None:
        outcome = _outcomes.dump_json(Outcome(stage, failure, time.time()))
        write_whole(self._file(name, "outcome.json"), outcome.decode())

    def lock(self, name: str) -> Path:
        return self._file(name, "lock")

    def is_running(self, name: str) -> bool:
        with open(self.lock(name), "a") as lock, contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)  # Shared: two looks don't collide.
            return False
        return True

    def log(self, name: str) -> Path:
        return self._file(name, "log")

    def last_lines(self, name: str) -> list[str]:
        text = LOGIN.sub("***", without_colours(read_tail(self.log(name), SHOWN_BYTES)))
        return [line[:SHOWN_WIDTH] for line in text.splitlines() if line.strip()][-SHOWN_LINES:]

    def forget(self, name: str) -> None:
        shutil.rmtree(self.lock(name).parent, ignore_errors=True)

    def _file(self, name: str, file: str) -> Path:
        return self.root / str(build_key(name)) / file


class BuildLog:
    """Takes a build's output without blocking, until `save` writes it."""

    def __init__(self, file: Path) -> None:
        self._file, self._size = file, 0
        self._unsaved: list[str] = []
        self._lock = threading.Lock()

    def write(self, text: str) -> None:
        with self._lock:
            if self._size <= MAX_LOG_BYTES:
                self._unsaved.append(text)
            self._size += len(text)

    def save(self) -> None:
        with self._lock:
            text, self._unsaved = "".join(self._unsaved), []
        with open(self._file, "a", encoding="utf-8", errors="replace") as file:
            file.write(text)

    def check_size(self) -> None:
        if self._size > MAX_LOG_BYTES:
            raise AchError(f"It printed more than {MAX_LOG_BYTES // 2**20} MiB. Make it quieter.")
