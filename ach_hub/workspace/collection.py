"""Many learners' folders as one zip file, for someone else to open."""

import zipfile
from collections.abc import Generator, Iterator, Mapping
from copy import copy
from typing import IO

from .archive import LEFT_OUT, Sink, Zipper, archive_of
from .walker import Entry

MAX_ENTRIES = 50_000
WORKSPACE, HOME = "workspace", "home"

# By the name of a learner's folder in the archive: where their WORKSPACE and HOME are.
Folders = Mapping[str, Mapping[str, str]]


def collected(learners: Folders, bytes_each: int) -> Generator[bytes, None, None]:
    """Yield the zip file in chunks that are never empty. It lists what was left out."""
    return archive_of(_Collector(*each, bytes_each) for each in learners.items())


class _Collector(Zipper):
    max_entries = MAX_ENTRIES

    def __init__(self, learner: str, folders: Mapping[str, str], room: int) -> None:
        named = {f"{learner}/{part}": folder for part, folder in folders.items()}
        super().__init__(named, f"{learner}/{HOME}")
        self.room = room

    def add_link(self, entry: Entry) -> None:
        """Leave a link out, because once unpacked it would lead into the reader's machine."""
        self.left_out[entry.parts] = "a link"


class Merger:
    """Makes one collection of several, where no one machine sees all the folders."""

    def __init__(self) -> None:
        self._sink, self._left_out = Sink(), b""
        self._archive = zipfile.ZipFile(self._sink, "w", zipfile.ZIP_DEFLATED)

    def add(self, collection: IO[bytes]) -> Iterator[bytes]:
        with zipfile.ZipFile(collection) as part:
            for entry in part.infolist():
                if entry.filename == LEFT_OUT:
                    self._left_out += part.read(entry)
                    continue
                with part.open(entry) as source, self._archive.open(copy(entry), "w") as target:
                    while data := source.read(2**20):
                        target.write(data)
                        yield from filter(None, [self._sink.take()])

    def finish(self) -> bytes:
        with self._archive:
            if self._left_out:
                self._archive.writestr(LEFT_OUT, self._left_out)
        return self._sink.take()
