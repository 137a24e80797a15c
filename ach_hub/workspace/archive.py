"""A learner's folders as a zip file, made as it is read. What is left out is listed in it."""

import io
import math
import os
import stat
import time
import zipfile
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .exclusions import reason_to_leave
from .versions import Copy
from .walker import Entry, Walker

LEFT_OUT = "NOT-INCLUDED.txt"
FIRST_ZIP_TIME, LAST_ZIP_TIME = 315_700_000, 4_300_000_000
# The rounds of a walk. A data set or a backup must not use up the room for notebooks.
NOTEBOOKS, OTHER_FILES, HIDDEN = ROUNDS = range(3)


class Sink(io.RawIOBase):
    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, data: Any) -> int:
        self._written += data
        return len(data)

    def take(self) -> bytes:
        data, self._written = bytes(self._written), bytearray()
        return data


class Zipper(Walker):
    """Adds one learner's folders to an archive. Links are stored as links, never followed."""

    max_entries = math.inf  # in one folder's round
    rounds: Sequence[int] = ROUNDS
    compression = zipfile.ZIP_DEFLATED

    def __init__(self, folders: Mapping[str, str | Path], home: str | None) -> None:
        """`folders` are by their names in the archive, and `home` is the name of their home."""
        super().__init__()
        self.folders, self.home = folders, home
        self.lines: set[str] = set()

    def add_to(self, archive: zipfile.ZipFile) -> Iterator[None]:
        self.archive = archive
        for round_ in self.rounds:
            self._round = round_
            for top, folder in self.folders.items():
                self._top, self._entries, self.left_out = top, 0, {}
                yield from self.walk(str(folder))
                self.lines |= {f"{self._name(at)}: {why}" for at, why in self.left_out.items()}

    def wants(self, entry: Entry) -> bool:
        is_hidden = any(part.startswith(".") for part in entry.parts)
        if is_hidden and self._round != HIDDEN:
            return False
        self._entries += 1
        if self._entries > self.max_entries:
            self.left_out[entry.parts[:-1]] = f"the rest, past {self.max_entries:,} files"
            return False
        if reason := reason_to_leave(entry, in_home=self._top == self.home):
            self.left_out[entry.parts] = reason
            return False
        is_notebook = entry.name.lower().endswith(".ipynb")
        own_round = HIDDEN if is_hidden else NOTEBOOKS if is_notebook else OTHER_FILES
        self._is_due = own_round == self._round
        return self._is_due or stat.S_ISDIR(entry.status.st_mode)

    def add_folder(self, entry: Entry, is_empty: bool) -> None:
        # Git knows a repository by two folders, which may have only empty ones in them.
        if is_empty and entry.parts and self._is_due:
            self.archive.writestr(self._info(entry, entry.parts, stat.S_IFDIR | 0o755, "/"), b"")

    def add_link(self, entry: Entry) -> None:
        target = os.fsencode(os.readlink(entry.name, dir_fd=entry.folder))
        self.archive.writestr(self._info(entry, entry.parts, entry.status.st_mode), target)

    def add_file(self, entry: Entry, parts: tuple[str, ...], copy: Copy) -> Iterator[None]:
        info = self._info(entry, parts, stat.S_IFREG | entry.status.st_mode & 0o755 | 0o600)
        info.compress_type, info.file_size = self.compression, copy.size
        with self.archive.open(info, "w") as target:
            left = copy.size
            while data := copy.file.read(min(left, 2**20)):
                left -= target.write(data)
                yield

    def take_back(self, parts: tuple[str, ...]) -> None:
        self.archive.filelist.remove(self.archive.NameToInfo.pop(self._name(parts)))

    def _info(
        self, entry: Entry, parts: tuple[str, ...], mode: int, ending: str = ""
    ) -> zipfile.ZipInfo:
        when = time.localtime(min(max(entry.status.st_mtime, FIRST_ZIP_TIME), LAST_ZIP_TIME))
        info = zipfile.ZipInfo(self._name(parts) + ending, when[:6])
        info.external_attr = mode << 16
        return info

    def _name(self, parts: tuple[str, ...]) -> str:
        return "/".join([self._top, *map(portable, parts)])


def zipped(folder: Path, top: str, home: Path | None = None) -> Generator[bytes, None, None]:
    """Zip a learner's own work for them: `folder` as `top`, and their home beside it."""
    beside = f"{top}-home"
    return archive_of([Zipper({top: folder} | ({beside: home} if home else {}), beside)])


def archive_of(zippers: Iterable[Zipper]) -> Generator[bytes, None, None]:
    """Yield a zip file of the zippers' folders, in chunks that are never empty."""
    sink, lines = Sink(), set[str]()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for zipper in zippers:
            for _ in zipper.add_to(archive):
                if chunk := sink.take():
                    yield chunk
            lines |= zipper.lines
        if lines:
            text = "".join(f"{line}\n" for line in sorted(lines))
            archive.writestr(LEFT_OUT, text.encode(errors="backslashreplace"))
    yield sink.take()


def portable(name: str) -> str:
    """Escapes what is not text, and the backslash, which Windows takes for a slash."""
    return "".join(
        c if c.isprintable() and c != "\\" else "".join(f"%{b:02X}" for b in os.fsencode(c))
        for c in name
    )
