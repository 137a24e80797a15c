"""Looks at, and makes room in, a folder where anything may be anything. It follows no link."""

import contextlib
import hashlib
import itertools
import os
import posixpath
import stat
from collections.abc import Iterator
from pathlib import Path

from .data_links import is_data_link
from .store import LINK_MODE, PRIVATE, Version

MAX_MERGE_BYTES = 128 * 2**20
NOT_WORK = {".git", PRIVATE, ".ipynb_checkpoints", "__pycache__"}
MAX_STEM_BYTES = 200
OPAQUE = Version("", "opaque")  # a pipe, a socket, or a file that can't be read


class Disk:
    def __init__(self, root: Path) -> None:
        self.root = root

    def absent(self, paths: list[str]) -> list[str]:
        folders = {folder: self._is_folder(folder) for folder in {*map(posixpath.dirname, paths)}}
        return [
            path
            for path in paths
            if not (folders[posixpath.dirname(path)] and os.path.lexists(f"{self.root}/{path}"))
        ]

    def version(self, path: str) -> Version | None:
        """What Git would call the file at `path`. None for nothing, a folder or a link to data."""
        if self.absent([path]):
            return None
        file = self.root / path
        try:
            status = file.lstat()
            if stat.S_ISLNK(status.st_mode):
                link = Version(LINK_MODE, blob_id(os.fsencode(os.readlink(file))))
                return None if is_data_link(file) else link
            if not stat.S_ISREG(status.st_mode):
                return None if stat.S_ISDIR(status.st_mode) else OPAQUE
            digest = hashlib.sha1(b"blob %d\0" % status.st_size, usedforsecurity=False)
            with open(file, "rb") as stream:
                while chunk := stream.read(2**20):
                    digest.update(chunk)
        except FileNotFoundError:
            return None
        except OSError:
            return OPAQUE
        return Version("100755" if status.st_mode & stat.S_IXUSR else "100644", digest.hexdigest())

    def read(self, path: str, version: Version) -> bytes | None:
        """The content of a plain file that is small enough to merge."""
        if not version.mode.startswith("100"):
            return None
        with contextlib.suppress(OSError), open(self.root / path, "rb") as stream:
            if os.fstat(stream.fileno()).st_size <= MAX_MERGE_BYTES:
                return stream.read()
        return None

    def make_way(self, path: str) -> list[tuple[str, str]]:
        """Make the folders for a file at `path`. Returns what had to be renamed, and to what."""
        renamed = []
        self._allow_writing("")
        for folder in _ancestors(path):
            if not self._is_folder(folder):
                if is_data_link(self.root / folder):  # It is made again after the sync.
                    (self.root / folder).unlink()
                elif os.path.lexists(self.root / folder):
                    renamed.append(self._set_aside(folder))
                (self.root / folder).mkdir()
            self._allow_writing(folder)
        if self._is_folder(path):
            try:
                (self.root / path).rmdir()
            except OSError:
                renamed.append(self._set_aside(path))
        return renamed

    def remove(self, path: str) -> None:
        self._allow_writing(posixpath.dirname(path))
        (self.root / path).unlink()
        with contextlib.suppress(OSError):
            for folder in reversed(_ancestors(path)):
                (self.root / folder).rmdir()

    def free_name(self, path: str, label: str) -> str:
        return next(name for name in copy_names(path, label) if self.absent([name]))

    def _set_aside(self, path: str) -> tuple[str, str]:
        name = self.free_name(path, "mine")
        (self.root / path).rename(self.root / name)
        return path, name

    def _is_folder(self, path: str) -> bool:
        try:
            steps = _ancestors(f"{path}/") if path else []
            return all(stat.S_ISDIR(os.lstat(f"{self.root}/{step}").st_mode) for step in steps)
        except OSError:
            return False

    def _allow_writing(self, folder: str) -> None:
        mode = (self.root / folder).stat().st_mode
        if mode & stat.S_IRWXU != stat.S_IRWXU:
            (self.root / folder).chmod(mode | stat.S_IRWXU)


def walk(root: Path) -> Iterator[str]:
    """Every file and link, but for Git's, ours and Jupyter's own."""
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(set(folders) - NOT_WORK)
        links = [name for name in folders if os.path.islink(os.path.join(folder, name))]
        for name in sorted([*files, *links]):
            yield os.path.relpath(os.path.join(folder, name), root)


def blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def copy_names(path: str, label: str) -> Iterator[str]:
    """For a.py and "new": a.new.py, a.new-2.py, and so on."""
    folder, name = posixpath.split(path)
    stem, suffix = posixpath.splitext(name)
    if len(suffix) > 10:
        stem, suffix = name, ""
    while len(os.fsencode(stem)) > MAX_STEM_BYTES:
        stem = stem[:-1]
    for count in itertools.count(1):
        yield posixpath.join(folder, f"{stem}.{label}{f'-{count}' if count > 1 else ''}{suffix}")


def _ancestors(path: str) -> list[str]:
    return list(itertools.accumulate(path.split("/")[:-1], posixpath.join))
