"""What this server is teaching: its tutorial, syllabus, content and GPUs."""

import contextlib
import os
import threading
import time
from functools import partial
from pathlib import Path
from typing import Any

from ..base.errors import AchError
from ..workspace.journal import Change
from ..workspace.record import Record
from ..workspace.sync import sync
from .data_sets.placing import CourseData
from .home import NOTICE
from .hub import Hub, HubUnreachable
from .places import Places

Json = dict[str, Any]

HUB_PATIENCE = 30


class Session:
    """This server's tutorial, syllabus and content. Methods that call the hub block."""

    def __init__(self, hub: Hub, workspace: Path, seat: Json, content: Json) -> None:
        self.hub, self.workspace, self.seat, self.content = hub, workspace, seat, content
        self.chosen: str | None = seat["syllabus"]
        self.failure: str | None = None
        self.wants_first_kernel = False
        self._places = Places(workspace)
        self._syncing = threading.Lock()
        self._data = CourseData(workspace, self._newest_if_same, self._syncing)

    @classmethod
    def open(cls, hub: Hub, workspace: Path) -> "Session":
        session = cls(hub, workspace, _wait_for(hub, "seat"), _wait_for(hub, "content/start"))
        is_new = Record.load(workspace) is None
        ahead = is_new and session.seat.get("first_kernel_ahead")
        session.wants_first_kernel = bool(ahead or session.seat.get("prepared"))
        try:
            session._bring_to(session.content)
        except AchError as error:
            if (record := Record.load(workspace)) is None:
                raise
            session.content["revision"] = record.revision or ""
            session.failure = error.message  # Their work is here: let them reach it.
        return session

    def update(self) -> list[Change]:
        with self._syncing:
            return self._bring_to(_wait_for(self.hub, "content/sync"))

    def is_behind(self) -> bool:
        """Whether there is an update. A commit that leaves this tutorial's files alone is none."""
        if self.failure or not (newest := self._newest_if_same()):
            return True
        self.content["warnings"] = newest["warnings"]  # The remote may be back, or have gone.
        self._data.refresh(newest)
        return False

    def choose(self, name: str | None) -> None:
        names = [syllabus["name"] for syllabus in self.content["syllabi"]]
        if name is not None and name not in names:
            advice = f"Choose from: {', '.join(names)}" if names else "This tutorial has none"
            message = f"There is no syllabus {name[:100]!r}. {advice}; null is all lessons."
            raise AchError(message, status=400)
        self.chosen = name
        with contextlib.suppress(AchError):  # The hub only keeps it for the next spawn page.
            self.hub.ask("PUT", "syllabus", name=self.chosen)

    @property
    def syllabus(self) -> Json | None:
        """The chosen syllabus. It is None for all lessons, or if an update has removed it."""
        return next((each for each in self.content["syllabi"] if each["name"] == self.chosen), None)

    @property
    def landing(self) -> str:
        return str(self.syllabus["path"] if self.syllabus else self.content["landing"])

    @property
    def lessons(self) -> list[Json]:
        """List the syllabus's lessons, in its order."""
        lessons = {lesson["path"]: lesson for lesson in self.content["lessons"]}
        return [lessons[path] for path in (self.syllabus["lessons"] if self.syllabus else lessons)]

    @property
    def place(self) -> str | None:
        """The lesson of this syllabus that the learner was last in."""
        path = self._places.of(self.syllabus["name"] if self.syllabus else None)
        return path if self._is_lesson(path) else None

    def mark_place(self, path: str) -> None:
        if not self._is_lesson(path):
            raise AchError(f"{path[:200]!r} is no lesson of this syllabus.", status=400)
        self._places.mark(self.syllabus["name"] if self.syllabus else None, path)

    def _is_lesson(self, path: str | None) -> bool:
        return any(lesson["path"] == path for lesson in self.lessons)

    def describe(self) -> Json:
        content, syllabus = self.content, self.syllabus
        return {
            **self.seat,
            "title": content["title"],
            "syllabus": syllabus["name"] if syllabus else None,
            "commit": content["commit"],
            "revision": content["revision"],
            "workspace": str(self.workspace),
            "server": os.environ["ACH_SEAT"],
            "spawn_query": os.environ["ACH_OPTIONS"],
            "landing": self.landing,
            "lessons": self.lessons,
            "place": self.place,
            "slides": content["slides"],
            "shared": [f"{os.environ['ACH_SHARED']}/{name}" for name in self.seat["shared"]],
            "held": content.get("held", []),
            "warnings": [
                *filter(None, [self.failure, os.environ["ACH_NOTICE"], os.environ.get(NOTICE)]),
                *content["warnings"],
                *self._data.warnings,
            ],
        }

    def _bring_to(self, content: Json) -> list[Change]:
        revision = content["revision"]
        download = partial(self.hub.download, f"packs/{revision}")
        result, before = "failed", self.content
        try:
            changes = sync(
                self.workspace, revision, lambda have: download(have=have), content["lacking"]
            )
            result = "updated" if changes else "unchanged"
        finally:
            threading.Thread(target=self._count, args=[result, content["commit"]]).start()
        self.content, self.failure = content, None
        self._places.follow(changes)
        self._data.place(content)
        if content.get("taught") != before.get("taught"):  # The instructor chose another.
            self.chosen = content.get("taught")
        return changes

    def _newest_if_same(self) -> Json | None:
        """What the hub offers now, unless that is an update."""
        newest = self.hub.ask("GET", "content/look")
        return dict(newest) if newest["tree"] == self.content["tree"] else None

    def _count(self, result: str, commit: str) -> None:
        with contextlib.suppress(AchError):
            self.hub.ask("POST", f"syncs/{result}", commit=commit)


def _wait_for(hub: Hub, path: str) -> Json:
    """Ask the service, and keep trying while JupyterHub starts or restarts it."""
    deadline = time.monotonic() + HUB_PATIENCE
    while True:
        try:
            return dict(hub.ask("GET", path))
        except HubUnreachable:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.5)
