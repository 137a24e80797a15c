"""The lesson that the learner was last in. It is kept in the workspace, for any browser."""

import contextlib
import json
from collections.abc import Iterable
from pathlib import Path

from ..base.files import write_whole
from ..workspace.journal import Change
from ..workspace.store import PRIVATE

ALL_LESSONS = ""


class Places:
    """Remembers the learner's last lesson in each syllabus. `mark` and `follow` block."""

    def __init__(self, workspace: Path) -> None:
        self._file = workspace / PRIVATE / "places.json"
        self._lessons: dict[str, str] = {}
        with contextlib.suppress(OSError, ValueError, AttributeError, RecursionError):
            stored = json.loads(self._file.read_bytes())
            self._lessons = {name: path for name, path in stored.items() if isinstance(path, str)}

    def of(self, syllabus: str | None) -> str | None:
        return self._lessons.get(syllabus or ALL_LESSONS)

    def mark(self, syllabus: str | None, lesson: str) -> None:
        self._keep(self._lessons | {syllabus or ALL_LESSONS: lesson, ALL_LESSONS: lesson})

    def follow(self, changes: Iterable[Change]) -> None:
        """Move the remembered places along with the lessons that an update has moved."""
        moved = {change.moved_from: change.path for change in changes}
        self._keep({name: moved.get(path, path) for name, path in self._lessons.items()})

    def _keep(self, lessons: dict[str, str]) -> None:
        if lessons != self._lessons:
            self._lessons = lessons
            with contextlib.suppress(OSError):  # A full disk must not fail a start or an update.
                write_whole(self._file, json.dumps(lessons), durable=False)
