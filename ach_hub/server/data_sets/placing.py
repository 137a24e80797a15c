"""Puts the course's data where its lessons look for it."""

import contextlib
import os
import shlex
import sys
from pathlib import Path
from typing import Any

from ...base.files import write_whole
from ...workspace import data_links
from ...workspace.store import PRIVATE

DOWNLOADS = Path(__file__).with_name("downloads.py")
PROGRAMS = f"{PRIVATE}/bin"
VARIABLE = "ACH_DATA_URLS"  # the addresses that need no download, parted by spaces


def clear_way(workspace: Path, content: dict[str, Any]) -> None:
    """Before a sync, which would take a link that is no longer wanted for a learner's file."""
    data_links.unlink(workspace, keep=[*content.get("data", {})])


def place(workspace: Path, content: dict[str, Any]) -> list[str]:
    """After a sync. Returns warnings for the learner."""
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
