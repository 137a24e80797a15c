"""Revisions: commits that hold only what one tutorial's learners may see, ready to use.

A revision has no parent, so nothing else can be reached from it. The same files from the same
commit always make the same revision.
"""

import json
import logging
import posixpath
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import IO, Protocol

from ..base.errors import AchError
from ..base.files import locked, replacing, write_whole
from ..base.messages import some_of
from ..base.names import slug
from . import lfs
from .mirror import Mirror
from .submodules import fetch_submodule
from .symlinks import links_leading_out
from .text import decoded
from .tree import FILE, MAX_NOTEBOOK_BYTES, Entry, Tree

RETRY_SECONDS = 300
NVIDIAS_ROOT = re.compile(r"tutorials/[^/]+")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Revision:
    id: str
    commit: str  # the repository's commit that it was made from
    tree: str  # the same for revisions with the same files
    lacking: dict[str, str]  # path: what kind of thing could not be fetched
    refused: list[str] = field(default_factory=list)  # links that lead out of the repository

    @property
    def warnings(self) -> list[str]:
        names = defaultdict(list)
        for path, kind in self.lacking.items():
            names[kind].append(posixpath.basename(path))
        gaps = [f"These {kind} could not be fetched: {some_of(x, 3)}." for kind, x in names.items()]
        links = some_of([*map(posixpath.basename, self.refused)], 3)
        refusal = f"These symbolic links lead out of the repository, and are left out: {links}."
        return gaps + [refusal] * bool(self.refused)


class Overlay(Protocol):
    """Files that replace the repository's, or are added to them."""

    @property
    def key(self) -> str:
        """A value that is the same whenever the files are, and empty if there are none."""

    def files(self, paths: Iterable[str]) -> dict[str, bytes]: ...


def shown_in(paths: Iterable[str], root: str | None) -> Callable[[str], bool]:
    """Tells which of a repository's `paths` a workspace holds, for the tutorial in `root`.

    A `root` of None is for all tutorials.
    """
    compose = re.compile(rf"{re.escape(root or '')}/(?i:(brev|docker)/(docker-)?compose\.ya?ml)")
    is_nvidias = bool(NVIDIAS_ROOT.fullmatch(root or "")) and any(map(compose.fullmatch, paths))

    def is_shown(path: str) -> bool:
        if not root or "/" not in path:
            return True
        if (inside := path.removeprefix(f"{root}/")) == path:
            return is_nvidias and path.startswith("brev/")
        return not (is_nvidias and inside.lower().startswith("slides/"))

    return is_shown


def revision_of(
    mirror: Mirror, commit: str, root: str | None, overlay: Overlay | None = None
) -> Revision:
    """Build a revision once for everyone. One that lacks files is tried again after a while."""
    variant = [overlay.key] if overlay and overlay.key else []
    saved = mirror.path / "ach-revisions" / f"{slug(str(root), commit, *variant)}.json"
    with locked(saved.with_suffix(".lock")):
        if saved.exists():
            revision = Revision(**json.loads(saved.read_bytes()))
            if not revision.lacking or time.time() < saved.stat().st_mtime + RETRY_SECONDS:
                return revision
        revision = _build(mirror, commit, root, overlay)
        write_whole(saved, json.dumps(asdict(revision)))
        return revision


def _build(mirror: Mirror, commit: str, root: str | None, overlay: Overlay | None) -> Revision:
    with mirror.tree(commit) as tree:
        entries, lacking = _gather(mirror, commit, shown_in(tree.entries, root))
        refused = links_leading_out(entries, lambda path: tree.blob(entries[path].sha))
    for path in refused:
        del entries[path]
    if overlay and (files := overlay.files(entries)):
        entries |= _store(mirror, files)
        lacking = {path: kind for path, kind in lacking.items() if path not in files}
    listing = (f"{entry.mode} {entry.sha}\t{path}\0" for path, entry in entries.items())
    with tempfile.TemporaryDirectory() as scratch, _as_input(listing) as stream:
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        mirror.git("update-index", "-z", "--index-info", env=env, istream=stream)
        tree_id = mirror.git("write-tree", env=env)
    name = "All tutorials" if root is None else posixpath.basename(root) or "The course"
    message = f"{name} at {commit}"
    revision = mirror.git("commit-tree", "--no-gpg-sign", "-m", message, tree_id)
    return Revision(revision, commit, tree_id, lacking, refused)


def pack(mirror: Mirror, revision: str, have: str | None) -> Path:
    """A Git pack that brings whoever has the revision `have` to `revision`. It is made once."""
    wanted = [revision]
    if have and mirror.has(have):
        wanted += [f"{revision}^{{tree}}", f"^{have}^{{tree}}"]
    else:
        have = None
    path = mirror.path / "ach-packs" / revision / f"{have or 'whole'}.pack"
    with locked(path.with_suffix(".lock")):
        if not path.exists():
            with _as_input(f"{line}\n" for line in wanted) as stream, replacing(path) as output:
                options = ("--quiet", "--revs", "--stdout", "--delta-base-offset")
                mirror.git("pack-objects", *options, istream=stream, output_stream=output)
    return path


@lru_cache(maxsize=256)
def file_ids(mirror: Mirror, commit: str, paths: tuple[str, ...]) -> dict[str, str]:
    """Git's ids for the files' contents, by path. Empty files are left out: all are alike."""
    with mirror.tree(commit) as tree:
        return {path: tree.entries[path].sha for path in paths if tree.entries[path].size}


def whole_file(mirror: Mirror, commit: str, path: str) -> Path:
    """One file that revisions leave out, such as slides, on the hub's disk."""
    with mirror.tree(commit) as tree:
        stored = lfs.stored_files(mirror, tree, [path])
        if not stored:
            copy = mirror.path / "ach-files" / tree.entries[path].sha
            if not copy.exists():
                with replacing(copy) as output:
                    output.write(tree.read(path))
            return copy
    _fetch_or_log(mirror, commit, stored)
    if not stored[path].exists():
        raise AchError(
            f"The hub can't get {path} from Git LFS. Ask the operator to look at the hub's log.",
            status=502,
        )
    return stored[path]


def _gather(
    mirror: Mirror, commit: str, shown: Callable[[str], bool], depth: int = 0
) -> tuple[dict[str, Entry], dict[str, str]]:
    """The files to give out, with submodules and Git LFS filled in, and what could not be."""
    with mirror.tree(commit) as tree:
        entries = {path: entry for path, entry in tree.entries.items() if shown(path)}
        lacking = dict.fromkeys(_fill_from_lfs(mirror, tree, entries), "Git LFS files")
        entries |= _store(mirror, dict(_in_plain_utf8(tree, entries)))
        for path in [path for path, entry in entries.items() if entry.is_submodule]:
            try:
                wanted, inner = entries.pop(path).sha, fetch_submodule(mirror, tree, path, depth)
                files, gaps = _gather(inner, wanted, lambda path: True, depth + 1)
            except AchError as error:
                log.warning("The submodule %s of %s failed: %s", path, mirror.source.name, error)
                lacking[path] = "submodules"
            else:
                entries |= {f"{path}/{name}": entry for name, entry in files.items()}
                lacking |= {f"{path}/{name}": kind for name, kind in gaps.items()}
    return entries, lacking


def _in_plain_utf8(tree: Tree, entries: dict[str, Entry]) -> Iterator[tuple[str, bytes]]:
    """Notebooks in UTF-16, or with a byte order mark, which Jupyter would refuse."""
    for path, entry in entries.items():
        if path.lower().endswith(".ipynb") and entry.is_file and entry.size <= MAX_NOTEBOOK_BYTES:
            try:
                plain = decoded(data := tree.blob(entry.sha)).encode()
            except AchError:
                continue  # The catalog reports it.
            if plain != data and plain.lstrip().startswith(b"{"):
                yield path, plain


def was_packed(mirror: Mirror, revision: str) -> bool:
    """Whether a learner's claim to have `revision` can be true."""
    return (
        bool(re.fullmatch(r"[0-9a-f]{40}", revision))
        and (mirror.path / "ach-packs" / revision).is_dir()
    )


def _fill_from_lfs(mirror: Mirror, tree: Tree, entries: dict[str, Entry]) -> list[str]:
    """Put real files in the place of pointers, so that learners need no access to the remote.

    Returns the paths that stay pointers.
    """
    stored = lfs.stored_files(mirror, tree, entries)
    _fetch_or_log(mirror, tree.commit, stored)
    present = {path: file for path, file in stored.items() if file.exists()}
    for (path, file), sha in zip(present.items(), _add(mirror, [*present.values()]), strict=True):
        entries[path] = Entry(entries[path].mode, sha, file.stat().st_size)
    return [path for path in stored if path not in present]


def _store(mirror: Mirror, files: dict[str, bytes]) -> dict[str, Entry]:
    with tempfile.TemporaryDirectory() as scratch:
        copies = [Path(scratch, str(number)) for number in range(len(files))]
        for copy, data in zip(copies, files.values(), strict=True):
            copy.write_bytes(data)
        shas = zip(files, _add(mirror, copies), strict=True)
    return {path: Entry(FILE, sha, len(files[path])) for path, sha in shas}


def _add(mirror: Mirror, files: list[Path]) -> list[str]:
    """Write files into the mirror, and return their ids."""
    if not files:
        return []
    with _as_input(f"{file}\n" for file in files) as stream:
        return mirror.git(
            "hash-object", "-w", "--no-filters", "--stdin-paths", istream=stream
        ).split()


def _fetch_or_log(mirror: Mirror, commit: str, stored: dict[str, Path]) -> None:
    try:
        lfs.fetch(mirror, commit, stored)
    except AchError as error:
        log.warning("Git LFS failed for %s: %s", mirror.source.name, error)


def _as_input(lines: Iterable[str]) -> IO[bytes]:
    stream = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    stream.write("".join(lines).encode(errors="surrogateescape"))
    stream.seek(0)
    return stream
