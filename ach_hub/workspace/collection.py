"""Many learners' folders as one zip file, for someone else to open."""

import posixpath
import stat
import zipfile
from collections.abc import Generator, Iterable, Iterator, Mapping
from copy import copy
from typing import IO, Any, TypedDict

from .archive import LEFT_OUT, Sink, Zipper, archive_of
from .exclusions import reason_to_leave
from .walker import Entry

MAX_ENTRIES = 50_000
MAX_SELECTED = 1000  # of a learner's own files, beside those that a selection names
WORKSPACE, HOME = "workspace", "home"

# By the name of a learner's folder in the archive: where their WORKSPACE and HOME are.
Folders = Mapping[str, Mapping[str, str]]


class Selection(TypedDict):
    """One lesson's files, and the source files that the learner has made in their folders."""

    lesson: str
    files: list[str]  # with the lesson
    others: list[str]  # the course's other files in those folders
    endings: list[str]  # of source files' paths, in lower case


def collected(
    learners: Folders, bytes_each: int, only: Selection | None = None
) -> Generator[bytes, None, None]:
    """Yield the zip file in chunks that are never empty. It lists what was left out."""
    if only:
        return archive_of(_Selector(*each, bytes_each, only) for each in learners.items())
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


class _Selector(_Collector):
    patience = 6  # Others' work waits behind this learner's, and a deadline is for now.
    rounds = range(2)
    compression = zipfile.ZIP_STORED  # The hub unpacks it at once.

    def __init__(
        self, learner: str, folders: Mapping[str, str], room: int, only: Selection
    ) -> None:
        super().__init__(learner, {x: folders[x] for x in folders if x == WORKSPACE}, room)
        self._lesson, self._endings = only["lesson"], tuple(only["endings"])
        self._files, self._others = {*only["files"]}, {*only["others"]}
        self._above = {
            "/".join(x.split("/")[:n]) for x in self._files for n in range(x.count("/") + 1)
        }
        self._homes = {*map(posixpath.dirname, self._files)}

    def listing(self, folder: int, parts: tuple[str, ...]) -> set[str]:
        """The course's files go first, so that the learner's own can't use up the room."""
        here, is_first = "/".join(parts), self._round == self.rounds[0]
        paths = {name: posixpath.join(here, name) for name in super().listing(folder, parts)}
        named = {name for name, path in paths.items() if path in self._files}
        own = {x for x, path in paths.items() if path not in self._others and x[0] != "."} - named
        wanted = named if is_first else own if here in self._homes else set()
        return wanted | {name for name, path in paths.items() if path in self._above}

    def order(self, parts: tuple[str, ...]) -> Any:
        """The lesson itself goes before all."""
        return not f"{self._lesson}/".startswith("/".join(parts) + "/"), parts

    def wants(self, entry: Entry) -> bool:
        if (path := "/".join(entry.parts)) in self._above or path in self._files:
            return True
        if reason_to_leave(entry, in_home=False):
            return False
        self._entries += 1
        if self._entries > MAX_SELECTED:
            self.left_out[entry.parts[:-1]] = f"the rest, past {MAX_SELECTED:,} files"
        elif stat.S_ISDIR(entry.status.st_mode):
            self.left_out[entry.parts] = "a folder that the lesson doesn't use"
        elif f"/{path}".lower().endswith(self._endings):
            return True
        else:
            self.left_out[entry.parts] = "neither the lesson nor a source file"
        return False

    def add_folder(self, entry: Entry, is_empty: bool) -> None:
        pass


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

    def leave_out(self, learners: Iterable[str], why: str) -> None:
        self._left_out += "".join(f"{learner}: {why}\n" for learner in learners).encode()

    def finish(self) -> bytes:
        with self._archive:
            if self._left_out:
                self._archive.writestr(LEFT_OUT, self._left_out)
        return self._sink.take()
