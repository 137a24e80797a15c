"""Changes a workspace so that a crash or a full disk at any point tears and loses nothing.

New content is written to a staging folder first. Then a journal lists the renames that put it
in place, and whoever finds a journal finishes it.
"""

import errno
import json
import os
import posixpath
import shutil
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..base.files import write_whole
from .disk import Disk
from .record import Record
from .store import LINK_MODE, PRIVATE, Version, create_repository, link_or_copy

OUTCOMES = {
    "added": "new",
    "restored": "restored",
    "updated": "updated",
    "merged": "updated, with your work kept",
    "noted": "updated; where you had changed a cell, the new version is shown below yours",
    "beside": "yours is unchanged, and the new version is {other}",
    "removed": "removed from the course",
    "kept": "removed from the course, but kept because you changed it",
    "renamed": "yours is now {other}, because the course needs its name",
    "failed": "could not be updated: {other}",
}


@dataclass(frozen=True)
class Change:
    """What a sync did to one path, to tell the learner."""

    path: str
    outcome: str  # a key of OUTCOMES
    other: str | None = None
    moved_from: str | None = None

    def describe(self) -> str:
        text = OUTCOMES[self.outcome].format(other=posixpath.basename(self.other or ""))
        return f"{text} (moved from {self.moved_from})" if self.moved_from else text


@dataclass(frozen=True)
class _Step:
    path: str
    expected: str | None  # what must still be there for the step to be right
    staged: str | None  # None removes the file
    backup: bool
    replannable: bool = False  # the next plan can do it again, as it holds nothing of the learner's


class Journal:
    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        self.disk = Disk(workspace)
        self.staging = workspace / PRIVATE / "staging"
        self._file = workspace / PRIVATE / "journal.json"
        self._steps: list[_Step] = []

    def scratch(self) -> Path:
        self.staging.mkdir(exist_ok=True)
        return self.staging

    def put(
        self,
        path: str,
        data: bytes,
        mode: str,
        over: Version | None,
        *,
        backup: bool = False,
        replannable: bool = True,
    ) -> None:
        staged = self.scratch() / str(len(self._steps))
        if mode == LINK_MODE:
            staged.symlink_to(os.fsdecode(data))
        else:
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with open(os.open(staged, flags, 0o777 if mode == "100755" else 0o666), "wb") as file:
                file.write(data)
                if over or not replannable:  # It must be on disk before the old one is gone.
                    file.flush()
                    os.fsync(file.fileno())
        self._steps.append(
            _Step(path, over.sha if over else None, staged.name, backup, replannable)
        )

    def put_link(self, path: str, existing: str) -> None:
        """Give a file a second name, however large or unreadable it is."""
        staged = self.scratch() / str(len(self._steps))
        link_or_copy(self.workspace / existing, staged)
        self._steps.append(_Step(path, None, staged.name, backup=False))

    def remove(self, path: str, version: Version, *, backup: bool) -> None:
        self._steps.append(_Step(path, version.sha, None, backup))

    def commit(self, before: Record, after: Record, reason: str) -> list[Change]:
        journal = {
            "steps": [asdict(step) for step in self._steps],
            "before": before.as_json(),
            "after": after.as_json(),
            "backup": f"{time.time_ns()}-{reason}-{before.revision or ''}",
        }
        write_whole(self._file, json.dumps(journal))
        return self._carry_out(journal)

    def recover(self) -> list[Change]:
        """Finish what a crash left, unless it had not begun: then it is better planned again."""
        try:
            journal = json.loads(self._file.read_bytes())
            staged = [self.staging / step["staged"] for step in journal["steps"] if step["staged"]]
            if not all(map(os.path.lexists, staged)):
                return self._carry_out(journal)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            pass
        self._clear()
        return []

    def _carry_out(self, journal: dict[str, Any]) -> list[Change]:
        """Take a journal's steps, and return the changes that the plan could not foresee."""
        before, after = Record.from_json(journal["before"]), Record.from_json(journal["after"])
        backups = self.workspace / PRIVATE / "backups" / journal["backup"]
        surprises: list[Change] = []
        skipped = set()
        for step in (_Step(**each) for each in journal["steps"]):
            try:
                if not self._take(step, backups, surprises):
                    skipped.add(step.path)
            except OSError as error:
                # One path that can't be written must not hold up the rest for ever. What it
                # replaces or moves is in the backup.
                if error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise
                skipped.add(step.path)
                surprises.append(Change(step.path, "failed", error.strerror))
        if skipped:
            files = {path: v for path, v in after.files.items() if path not in skipped}
            files |= {path: before.files[path] for path in skipped & before.files.keys()}
            after = Record(None, files, before.lineage)
        after.save(self.workspace)
        self._clear()
        return surprises

    def _clear(self) -> None:
        self._steps = []
        if self._file.exists():
            self._file.unlink()
        if self.staging.exists():
            shutil.rmtree(self.staging)

    def _take(self, step: _Step, backups: Path, surprises: list[Change]) -> bool:
        """Take one step. False means that the learner changed the file, so we must plan again."""
        staged = self.staging / step.staged if step.staged else None
        if staged and not os.path.lexists(staged):
            return True  # It was done before a crash.
        if staged:
            surprises += [Change(a, "renamed", b) for a, b in self.disk.make_way(step.path)]
        found = self.disk.version(step.path)
        path = step.path
        if found and found.sha != step.expected:
            if not staged or step.replannable:
                return not staged
            path = self.disk.free_name(path, "new")
            surprises.append(Change(step.path, "beside", path))
        elif found and step.backup and not os.path.lexists(backups / path):
            (backups / path).parent.mkdir(parents=True, exist_ok=True)
            create_repository(backups.parent / ".git")  # `git clean -x` spares a repository.
            link_or_copy(self.workspace / path, backups / path)
        if staged:
            staged.replace(self.workspace / path)
        elif found:
            self.disk.remove(path)
        return True
