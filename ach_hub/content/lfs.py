"""Files that a repository keeps in Git LFS. The hub fetches each once, and only when needed."""

import contextlib
import posixpath
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ..base.errors import AchError
from ..base.files import locked
from . import confined_lfs
from .confinement import ConfinedSource
from .mirror import FETCH_TIMEOUT, Mirror
from .tree import MAX_FILES, Files, Tree

MAX_POINTER_BYTES = 1024
PATHS_PER_FETCH = 200
POINTER = re.compile(
    rb"version https://git-lfs\S+\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d+)"
)


class NotFetched(AchError):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"It is kept in Git LFS, and its content can't be fetched: {cause.rstrip('. ')}. "
            "Upload it with `git lfs push --all origin`, or in a clone run `git lfs pull`."
        )


class Resolved:
    """Tutorials' files, with the sizes and contents that their Git LFS pointers stand for."""

    def __init__(self, files: Files, content_of: Callable[[str], bytes]) -> None:
        self.commit, self.entries = files.commit, dict(files.entries)
        self._files, self._content_of = files, content_of
        self.pointers = _pointers(files, islice(files.entries, MAX_FILES))
        for path, (_, size) in self.pointers.items():
            self.entries[path] = replace(self.entries[path], size=size)

    def read(self, path: str) -> bytes:
        return self._content_of(path) if path in self.pointers else self._files.read(path)


def resolved(mirror: Mirror, tree: Tree) -> Resolved:
    """Reading a file fetches its tutorial's others of the same type too, to save requests."""
    failures: dict[tuple[str, str], str] = {}

    def kind(path: str) -> tuple[str, str]:
        return "/".join(path.split("/")[:-1][:2]), posixpath.splitext(path)[1]

    def content_of(path: str) -> bytes:
        oid, size = files.pointers[path]
        file = _stored(mirror, oid)
        if not file.exists() and kind(path) not in failures:
            alike = [each for each in files.pointers if kind(each) == kind(path)]
            failures[kind(path)] = "the remote doesn't have it"
            try:
                fetch(mirror, tree.commit, stored_files(mirror, tree, alike))
            except AchError as error:
                failures[kind(path)] = error.message[:200]
        if not file.exists():
            raise NotFetched(failures[kind(path)])
        with open(file, "rb") as stream:
            return stream.read(size)  # Readers go by the size that the pointer states.

    files = Resolved(tree, content_of)
    return files


def stored_files(mirror: Mirror, tree: Tree, paths: Iterable[str]) -> dict[str, Path]:
    """For those of `paths` that are in LFS, where their content is once it has been fetched."""
    return {path: _stored(mirror, oid) for path, (oid, _) in _pointers(tree, paths).items()}


def _pointers(files: Files, paths: Iterable[str]) -> dict[str, tuple[str, int]]:
    """The id and size of the content of each of `paths` that is in LFS."""
    found = {}
    for path in paths:
        entry = files.entries[path]
        if entry.is_file and entry.size <= MAX_POINTER_BYTES:
            with contextlib.suppress(AchError):  # Whoever needs the file will report that.
                if pointer := POINTER.match(files.read(path)):
                    found[path] = pointer[1].decode(), int(pointer[2])
    return found


def _stored(mirror: Mirror, oid: str) -> Path:
    return mirror.path / "lfs/objects" / oid[:2] / oid[2:4] / oid


def fetch(mirror: Mirror, commit: str, files: dict[str, Path]) -> None:
    """Fetch those of `files` that are missing. On an error, some may still have arrived."""
    if all(file.exists() for file in files.values()):
        return
    if isinstance(mirror.source, ConfinedSource):
        with locked(mirror.path.with_suffix(".lfs-lock")), mirror.tree(commit) as tree:
            pointers = _pointers(tree, (path for path in files if not files[path].exists()))
            sizes = {files[path]: size for path, (_, size) in pointers.items()}
            confined_lfs.download(mirror.source, mirror.path, commit, sizes)
        return
    try:
        mirror.git("lfs", "version")
    except AchError:
        raise AchError("git-lfs is not installed") from None
    url = Path(mirror.source.url).as_uri() if mirror.source.is_local else mirror.source.url
    settings = ("-c", f"remote.origin.url={url}", "-c", "lfs.transfer.maxretries=1")
    with locked(mirror.path.with_suffix(".lfs-lock")):
        # Patterns are parted by commas and have wildcards: `?` stands in for anything special.
        missing = [re.sub(r"[^\w./-]", "?", p) for p, file in files.items() if not file.exists()]
        for start in range(0, len(missing), PATHS_PER_FETCH):
            include = f"--include={','.join(missing[start : start + PATHS_PER_FETCH])}"
            fetching = ("lfs", "fetch", include, "--exclude=", "origin", commit)
            mirror.git(*settings, *fetching, kill_after_timeout=FETCH_TIMEOUT)
