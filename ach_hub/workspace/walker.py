"""Goes through a folder that is in use, for an archive.

A learner may be changing it meanwhile, so every step is taken from an open folder and refuses a
link. Files come as whole versions, and a Git repository in an order that keeps it whole.
"""

import errno
import os
import re
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .versions import Copy, copy_of, opened

FILE_SECONDS, FOLDER_SECONDS = 5, 30  # to wait for writers: at one file, and at all together
MAX_LISTINGS = 5
GITS_DRAFT = re.compile(
    r"(index|config|packed-refs|\w*HEAD|(logs|objects|refs)/.*)\.lock|gc\.pid|objects/.*/\.?tmp[_-].*"
)
INCOMPLETE = ".incomplete"
STILL_WRITTEN = f"a program was still writing it. What it had written ends in {INCOMPLETE}"
NOT_COPIED = "it could not be copied. The disk may be full"


@dataclass(frozen=True)
class Entry:
    folder: int | None  # the open folder that it is in
    name: str
    parts: tuple[str, ...]  # its path from the root
    status: os.stat_result
    in_git: tuple[str, ...] = ()  # its path from a Git folder, if it is in one


class Walker:
    """Subclasses say what to take, and where it goes. Methods yield whenever they have written."""

    max_depth = 64
    patience: float | None = None  # seconds to wait for writers, if not FOLDER_SECONDS
    room = float("inf")  # bytes
    fatal: tuple[int | None, ...] = ()  # the errors that end the walk. Others leave a file out.

    def __init__(self) -> None:
        self.left_out: dict[tuple[str, ...], str] = {}
        self._patience: float = self.patience or FOLDER_SECONDS

    def wants(self, entry: Entry) -> bool:
        return True

    def listing(self, folder: int, parts: tuple[str, ...]) -> set[str]:
        """The names to look at in an open folder."""
        return {*os.listdir(folder)}

    def order(self, parts: tuple[str, ...]) -> Any:
        """A sort key for the entries of one folder."""
        return _order(parts[-1])

    def add_folder(self, entry: Entry, is_empty: bool) -> None:
        raise NotImplementedError

    def add_link(self, entry: Entry) -> None:
        raise NotImplementedError

    def add_file(self, entry: Entry, parts: tuple[str, ...], copy: Copy) -> Iterator[None]:
        raise NotImplementedError

    def take_back(self, parts: tuple[str, ...]) -> None:
        """Drop the file that was just added, because it changed while it was read."""
        raise NotImplementedError

    def walk(self, root: str) -> Iterator[None]:
        yield from self._visit(None, os.fspath(root), (), (), set())

    def _visit(
        self,
        folder: int | None,
        name: str,
        parts: tuple[str, ...],
        in_git: tuple[str, ...],
        done: set[str],
    ) -> Iterator[None]:
        """Adds to `done` the names in `folder` that it has dealt with."""
        try:
            entry = Entry(folder, name, parts, os.lstat(name, dir_fd=folder), in_git)
            if _is_gits_draft(entry) or not self.wants(entry):
                pass
            elif stat.S_ISDIR(entry.status.st_mode):
                yield from self._visit_folder(entry)
            elif stat.S_ISLNK(entry.status.st_mode):
                self.add_link(entry)
            elif stat.S_ISREG(entry.status.st_mode):
                yield from self._visit_file(entry, done)
            else:
                self.left_out[parts] = "not a plain file"
        except FileNotFoundError:  # If it was renamed or replaced, the next listing will have it.
            if parts:
                return
            self.left_out[parts] = os.strerror(errno.ENOENT)
        except OSError as error:
            if error.errno in self.fatal:
                raise
            self.left_out[parts] = str(error.strerror)
        done.add(name)

    def _visit_folder(self, entry: Entry) -> Iterator[None]:
        if len(entry.parts) > self.max_depth:
            self.left_out[entry.parts] = "nested too deeply"
            return
        with opened(entry.folder, entry.name, os.O_DIRECTORY) as folder:
            names = self.listing(folder, entry.parts)
            self.add_folder(entry, is_empty=not names)
            is_git = {"objects", "refs"} <= {name.lower() for name in names}

            def visit(name: str) -> Iterator[None]:
                in_git = (name,) if is_git else entry.in_git and (*entry.in_git, name)
                return self._visit(folder, name, (*entry.parts, name), in_git, done)

            # Git writes objects before what names them, so they are read after it.
            done = {"objects"} if is_git else set[str]()
            for _ in range(MAX_LISTINGS):
                for name in sorted(tried := names, key=lambda x: self.order((*entry.parts, x))):
                    if name not in done:
                        yield from visit(name)
                if not (names := self.listing(folder, entry.parts) - done):
                    break
            self.left_out |= {(*entry.parts, name): NOT_COPIED for name in names & tried}
            if is_git:
                yield from visit("objects")

    def _visit_file(self, entry: Entry, done: set[str]) -> Iterator[None]:
        began, parts = time.monotonic(), entry.parts
        # A share of what is left, or a job's open logs would leave no time to wait for a save.
        seconds = FILE_SECONDS * max(0, self._patience) / FOLDER_SECONDS
        with copy_of(entry.folder, entry.name, seconds, self.room) as copy:
            if copy is None:
                self.left_out[parts] = "past the limit on one learner's bytes"
                return
            if not copy.is_whole:
                self._patience -= time.monotonic() - began
                self.left_out[parts] = STILL_WRITTEN
                if not parts:
                    return
                parts = (*parts[:-1], entry.name + INCOMPLETE)
                done.add(parts[-1])
            self.room -= copy.size
            done.update(copy.absorbed)
            yield from self.add_file(entry, parts, copy)
            if copy.is_still_whole():
                return
        self.take_back(parts)
        self.room += copy.size
        self.left_out[parts] = "it changed as it was read"


def _order(name: str) -> tuple[bool, bool, bool, str]:
    """A sort key: lessons first, and Git's packs last, since Git moves objects into them."""
    is_first = name in ("tutorials", "notebooks", "info", ".ach")
    return name in ("pack", "packed-refs"), not is_first, name.startswith("."), name


def _is_gits_draft(entry: Entry) -> bool:
    """Whether it is a temporary file of Git's. A copied lock would block Git for ever."""
    if not entry.in_git or not stat.S_ISREG(entry.status.st_mode):
        return False
    return bool(GITS_DRAFT.fullmatch("/".join(entry.in_git)))
