"""Merges one file that both the learner and the course changed."""

import tempfile
from pathlib import Path

from . import notebooks
from .store import start_git

Merged = tuple[bytes, bool]  # the content, and whether some new cells are only shown in notes


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def has_work(path: str, base: bytes | None, mine: bytes | None) -> bool:
    """Whether a file that differs from the course's holds more than the traces of a run."""
    if is_notebook(path) and (old := notebooks.parse(base)) and (own := notebooks.parse(mine)):
        return notebooks.has_edits(old, own)
    return True


def merge_file(path: str, base: bytes, mine: bytes, new: bytes, scratch: Path) -> Merged | None:
    """Merge a file's three versions, or return None if both sides must be kept apart."""
    if is_notebook(path):
        return _merge_notebook(base, mine, new)
    return _merge_lines(base, mine, new, scratch)


def _merge_notebook(base: bytes, mine: bytes, new: bytes) -> Merged | None:
    old, own, latest = map(notebooks.parse, (base, mine, new))
    if not (old and own and latest):
        return None
    merged, has_notes = notebooks.merge(old, own, latest)
    data = mine if merged == own else new if merged == latest else notebooks.serialise(merged)
    return data, has_notes


def _merge_lines(base: bytes, mine: bytes, new: bytes, scratch: Path) -> Merged | None:
    if any(b"\0" in data for data in (base, mine, new)):
        return None
    # An editor that changed every line ending has not changed every line.
    crlf = b"\r\n" in mine and mine.count(b"\r\n") == mine.count(b"\n")
    if crlf or b"\r\n" not in mine:
        ending = b"\r\n" if crlf else b"\n"
        base, new = (data.replace(b"\r\n", b"\n").replace(b"\n", ending) for data in (base, new))
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        for name, data in (("mine", mine), ("base", base), ("new", new)):
            Path(folder, name).write_bytes(data)
        git = start_git(Path(folder, "none"), "merge-file", "--stdout", "mine", "base", "new")
        merged, _ = git.communicate()
    return None if git.returncode else (merged, False)
