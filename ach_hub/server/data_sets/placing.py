"""Puts the course's data where its lessons look for it."""

import contextlib
import os
import shlex
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...base.errors import AchError
from ...base.files import write_whole
from ...workspace import data_links
from ...workspace.store import PRIVATE

DOWNLOADS = Path(__file__).with_name("downloads.py")
PROGRAMS = f"{PRIVATE}/bin"
VARIABLE = "ACH_DATA_URLS"  # the addresses that need no download, parted by spaces
POLL_SECONDS = 5

Json = dict[str, Any]


class CourseData:
    """Keeps a workspace's links to data as the hub's content says, and waits for what is coming.

    `look` asks the hub, and gives None if it has other lessons now. A sync holds `syncing`.
    """

    def __init__(
        self, workspace: Path, look: Callable[[], Json | None], syncing: threading.Lock
    ) -> None:
        self._workspace, self._look, self._syncing = workspace, look, syncing
        self._timer: threading.Timer | None = None
        self._tree = ""
        self.warnings: list[str] = []

    def place(self, content: Json) -> None:
        """As the last step of a sync."""
        self._tree = content["tree"]
        self.warnings = [*content.get("data_warnings", ()), *_place(self._workspace, content)]
        if self._timer:
            self._timer.cancel()
        if content.get("data_is_coming"):
            self._look_later()

    def refresh(self, content: Json) -> None:
        """Between syncs."""
        with self._syncing:
            if content["tree"] == self._tree:
                self.place(content)

    def _look_later(self) -> None:
        self._timer = threading.Timer(POLL_SECONDS, self._look_again)
        self._timer.daemon = True
        self._timer.start()

    def _look_again(self) -> None:
        try:
            if content := self._look():  # Otherwise the next update brings the data.
                self.refresh(content)
        except AchError:
            self._look_later()


def _place(workspace: Path, content: Json) -> list[str]:
    """Returns warnings for the learner."""
    wanted, warnings, urls = {}, [], []
    for path, each in content.get("data", {}).items():
        copy = Path(os.environ.get("ACH_DATA", ""), each["key"], data_links.CONTENT)
        if copy.exists():
            wanted[path] = copy
            urls += [each["url"]] * each["is_newest"]
        else:
            if not content.get("data_is_coming"):
                warnings.append(f"There is new data for {path}. Restart your server to get it.")
            if data_links.is_data_link(workspace / path):
                wanted[path] = Path(os.readlink(workspace / path))
    if taken := data_links.link(workspace, wanted):
        warnings.append(
            f"The course's data is not at {', '.join(taken[:5])}, since other files are there. To "
            "get it, rename them, and check for updates."
        )
    if urls:
        os.environ[VARIABLE] = " ".join(urls)
        _stand_before_downloaders(workspace / PROGRAMS)
    else:
        os.environ.pop(VARIABLE, None)
    return warnings


def _stand_before_downloaders(folder: Path) -> None:
    if str(folder) in os.get_exec_path():
        return
    with contextlib.suppress(OSError):
        for name in ("wget", "curl"):
            command = shlex.join([sys.executable, "-I", str(DOWNLOADS), name, str(folder)])
            write_whole(folder / name, f'#!/bin/sh\nexec {command} "$@"\n', durable=False)
            (folder / name).chmod(0o755)
        os.environ["PATH"] = os.pathsep.join([str(folder), *os.get_exec_path()])
