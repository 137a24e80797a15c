"""Nsight reports in a workspace. Every function blocks."""

import contextlib
import hashlib
import heapq
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...base.errors import AchError
from ...base.nsight import REPORT_SUFFIXES, TOOLS, is_plain
from ...workspace.store import PRIVATE
from .formats import recorded_by

RECENT = 6
MAX_ENTRIES = 20_000


@dataclass(frozen=True)
class Offer:
    """What a streamer needs to know of a report."""

    report: str  # a plain path by which it can be opened
    version: str  # changes when the report is written anew
    recorded_by: str  # the release of the profiler, if the report names it


def recent(workspace: Path) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for entry in itertools.islice(_walk(str(workspace)), MAX_ENTRIES):
        with contextlib.suppress(OSError):
            if (tool := REPORT_SUFFIXES.get(_suffix(entry.name))) and entry.is_file():
                path = os.path.relpath(entry.path, workspace)
                found.append({"path": path, "tool": tool, "modified": entry.stat().st_mtime})
    return heapq.nlargest(RECENT, found, key=lambda report: report["modified"])


def offer(workspace: Path, path: str, tool: str) -> Offer:
    suffix = _suffix(path)
    if REPORT_SUFFIXES.get(suffix) != tool:
        known = " or ".join(each for each, opener in REPORT_SUFFIXES.items() if opener == tool)
        raise AchError(f"{TOOLS[tool]} opens files that end in {known}.", status=400)
    root = workspace.resolve()
    try:
        file = (root / path).resolve()
        if not file.is_relative_to(root):
            raise AchError("Nsight sees only your workspace. Copy the report into it.", status=400)
        if not file.is_file():
            raise FileNotFoundError
        details, place = file.stat(), str(file.relative_to(root))
    except (OSError, ValueError, RuntimeError):
        raise AchError(f"There is no report {path[:200]}. Profile again.", status=404) from None
    if not details.st_size:
        raise AchError(f"{path} is empty. Wait for the profiler, or run it again.", status=409)
    if not (is_plain(place) and place.endswith(suffix)):
        place = _link(root, file, suffix)
    return Offer(place, f"{details.st_mtime_ns}-{details.st_size}", recorded_by(file))


def _suffix(path: str) -> str:
    return os.path.splitext(path)[1].lower()


def _link(root: Path, file: Path, suffix: str) -> str:
    name = re.sub(r"[^\w.+-]+", "_", file.stem, flags=re.ASCII)[:100]
    folder = hashlib.sha256(os.fsencode(file)).hexdigest()[:12]
    link = root / PRIVATE / "reports" / folder / f"{name}{suffix}"
    try:
        link.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):
            link.symlink_to(os.path.relpath(file, link.parent))
    except OSError as error:
        message = f"Can't open that name ({error.strerror}). Rename it with letters and digits."
        raise AchError(message, status=409) from None
    return str(link.relative_to(root))


def _walk(top: str) -> Iterator[os.DirEntry[str]]:
    """List files, shallow folders first, so that a huge one deep down hides nothing."""
    folders = [top]
    for folder in folders:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if not entry.name.startswith("."):
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    yield entry
