"""Links in a workspace, from where lessons look for their data to the hub's read-only copies."""

import contextlib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from ..base.files import write_whole
from .store import PRIVATE

KEY = re.compile(r"[0-9a-f]{64}(-unpacked)?")
CONTENT = "data"
TARGET = re.compile(rf"/.*/{KEY.pattern}/{CONTENT}(/[^/]+)?")
RECORD = f"{PRIVATE}/data-links.json"
MAX_LINKS = 1000  # into a folder that is there already
BEGIN, END = "# The course's data\n", "# End of the course's data\n"


def is_data_link(path: str | Path, folder: int | None = None) -> bool:
    try:
        return bool(TARGET.fullmatch(os.readlink(path, dir_fd=folder)))
    except OSError:
        return False


def link(workspace: Path, wanted: Mapping[str, Path]) -> list[str]:
    """Link each path to its data, and remove earlier links. Returns the paths that are taken."""
    links, taken, before = {}, [], _recorded(workspace)
    for path, target in wanted.items():
        place = workspace / path
        if not (target.is_dir() and place.is_dir() and not place.is_symlink()):
            links[path] = target
        elif len(names := os.listdir(target)) <= MAX_LINKS:  # The course has the folder too.
            links |= {f"{path}/{name}": target / name for name in names}
        else:
            taken.append(path)
    for path in {*before} - links.keys():
        if is_data_link(workspace / path):
            with contextlib.suppress(OSError):
                (workspace / path).unlink()
    for path, target in links.items():
        try:
            _link(workspace, path, target)
        except OSError:
            taken.append(path)
    if (made := sorted(links.keys() - {*taken})) or before:
        with contextlib.suppress(OSError):  # A full disk is reported elsewhere.
            _write_if_changed(workspace / RECORD, json.dumps(made))
            _hide_from_git(workspace, made)
    return taken


def _link(workspace: Path, path: str, target: Path) -> None:
    place = workspace / path
    if not Path(os.path.realpath(place.parent)).is_relative_to(workspace.resolve()):
        raise NotADirectoryError
    if is_data_link(place):
        if os.readlink(place) == str(target):
            return
        place.unlink()
    place.parent.mkdir(parents=True, exist_ok=True)
    place.symlink_to(target)


def _recorded(workspace: Path) -> list[str]:
    with contextlib.suppress(OSError, ValueError, TypeError):
        return [*map(str, json.loads((workspace / RECORD).read_bytes()))]
    return []


def _hide_from_git(workspace: Path, paths: list[str]) -> None:
    if (workspace / ".git/info").is_dir():
        file = workspace / ".git/info/exclude"
        text = file.read_text(errors="replace") if file.exists() else ""
        theirs = re.sub(f"\n?{BEGIN}.*?{END}", "", text, flags=re.DOTALL)
        escaped = (re.sub(r"[\\*?[ ]", r"\\\g<0>", path) for path in paths if path.isprintable())
        ours = "".join(f"/{path}\n" for path in escaped)
        _write_if_changed(file, f"{theirs}\n{BEGIN}{ours}{END}" if ours else theirs)


def _write_if_changed(file: Path, text: str) -> None:
    if not file.exists() or file.read_text(errors="replace") != text:
        write_whole(file, text)
