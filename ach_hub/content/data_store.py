"""The hub's copies of data sets, kept by checksum. The hub, the service and commands share them.

A copy is `KEY/data`, a file or a folder, and appears whole or not at all.
"""

import contextlib
import json
import os
import shutil
import tarfile
import tempfile
import threading
import time
from collections.abc import Collection, Generator, Iterator
from pathlib import Path

from ..base.files import try_lock, write_whole
from ..workspace.data_links import CONTENT, KEY

FOLDER = "data-sets"  # in the state folder
FACTS = "facts.json"  # It is touched for as long as something names the copy.
DRAFT = "draft-"


class DataStore:
    def __init__(self, state_folder: Path) -> None:
        self.path = state_folder / FOLDER

    def has(self, key: str) -> bool:
        """Whether the copy is there, and unchanged. Only root can write through a link to it."""
        with contextlib.suppress(OSError, ValueError):
            facts = json.loads((self.path / key / FACTS).read_bytes())
            return bool(facts["stamp"] == _stamp(self.path / key))
        return False

    def keys(self) -> list[str]:
        return [each.name for each in self.path.glob("*") if KEY.fullmatch(each.name)]

    def size(self) -> int:
        total = 0
        for key in self.keys():
            with contextlib.suppress(OSError, ValueError):
                total += json.loads((self.path / key / FACTS).read_bytes())["size"]
        return total

    @contextlib.contextmanager
    def draft(self) -> Iterator[Path]:
        """A folder to work in, locked so that `clear_drafts` leaves it. The caller removes it."""
        self.path.mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=DRAFT, dir=self.path))
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            try_lock(descriptor)
            yield folder
        finally:
            os.close(descriptor)

    def add(self, key: str, content: Path, size: int) -> None:
        """Take in a file or a folder of a draft, and make it read-only."""
        (whole := content.with_name(key)).mkdir()
        content = content.rename(whole / CONTENT)
        for folder, _, files in os.walk(content, topdown=False):
            for name in files:
                os.chmod(os.path.join(folder, name), 0o444)
            os.chmod(folder, 0o555)
        content.chmod(0o555 if content.is_dir() else 0o444)
        write_whole(whole / FACTS, json.dumps({"size": size, "stamp": _stamp(whole)}))
        os.sync()  # The rename must not reach the disk before the files do.
        if not self.has(key):
            self.remove(key)
            whole.rename(self.path / key)

    def remove(self, key: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            (self.path / key / FACTS).unlink()
        delete(self.path / key)

    def disused(self, named: Collection[str], seconds: float) -> list[str]:
        """The copies that nothing has named for so long. Those that are `named` now are noted."""
        found = []
        for key in self.keys():
            try:
                if key in named:
                    os.utime(self.path / key / FACTS)
                elif (self.path / key / FACTS).stat().st_mtime + seconds <= time.time():
                    found.append(key)
            except FileNotFoundError:
                found.append(key)
        return found

    def clear_drafts(self) -> None:
        """Delete what processes that died have left."""
        for folder in self.path.glob(f"{DRAFT}*"):
            with contextlib.suppress(FileNotFoundError):
                descriptor = os.open(folder, os.O_RDONLY)
                try:
                    if os.fstat(descriptor).st_mtime < time.time() - 60 and try_lock(descriptor):
                        delete(folder)
                finally:
                    os.close(descriptor)

    def as_tar(self, key: str, name: str) -> Generator[bytes, None, None]:
        """The copy as a tar file that unpacks to `name`/data, which all may read and none write."""
        reading, writing = os.pipe()
        failures: list[OSError] = []

        def owned_by_root(info: tarfile.TarInfo) -> tarfile.TarInfo:
            info.uid, info.gid, info.uname, info.gname = 0, 0, "", ""
            info.mode = 0o755 if info.isdir() else 0o444
            return info

        def write() -> None:
            with contextlib.suppress(OSError), open(writing, "wb") as pipe:
                try:
                    with tarfile.open(fileobj=pipe, mode="w|", bufsize=2**16) as tar:
                        tar.add(self.path / key, name, recursive=False, filter=owned_by_root)
                        tar.add(
                            self.path / key / CONTENT, f"{name}/{CONTENT}", filter=owned_by_root
                        )
                except OSError as error:
                    failures.append(error)

        with open(reading, "rb") as pipe:
            threading.Thread(target=write, daemon=True).start()
            yield from iter(lambda: pipe.read(2**20), b"")
        if failures:
            raise failures[0]

    # Small notes, such as why a download failed.

    def recall(self, name: str, max_age: float = float("inf")) -> str:
        with contextlib.suppress(FileNotFoundError):
            if (note := self.path / "notes" / name).stat().st_mtime + max_age > time.time():
                return note.read_text()
        return ""

    def record(self, name: str, text: str) -> None:
        write_whole(self.path / "notes" / name, text, durable=False)

    def revise(self, notes: dict[str, str]) -> None:
        for name, text in notes.items():
            if self.recall(name) != text:
                self.record(name, text)


def delete(folder: Path) -> None:
    for inner, _, _ in os.walk(folder):
        os.chmod(inner, 0o700)
    shutil.rmtree(folder, ignore_errors=True)


def _stamp(folder: Path) -> list[int]:
    status = (content := folder / CONTENT).stat()
    return [] if content.is_dir() else [status.st_size, status.st_mtime_ns]
