"""Fetches a repository's submodules into its own mirror."""

import copy
import posixpath
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ..base.errors import AchError
from .mirror import Mirror
from .source import Source
from .tree import Files

MAX_SUBMODULE_DEPTH = 5


def unreachable(source: Source, files: Files, wanted: Callable[[str], bool]) -> dict[str, str]:
    """Why a new hub could not fetch each of the `wanted` submodules, or one within them."""
    with tempfile.TemporaryDirectory() as scratch:
        mirror = Mirror(source, Path(scratch))  # An old one may have them from a remote now gone.
        mirror.borrow_objects()
        return dict(_failures(mirror, files, filter(wanted, files.entries), depth=0))


def _failures(
    mirror: Mirror, files: Files, paths: Iterable[str], depth: int
) -> Iterator[tuple[str, str]]:
    for path in paths:
        if (entry := files.entries[path]).is_submodule and entry.sha:
            try:
                inner = fetch_submodule(mirror, files, path, depth)
                with inner.tree(entry.sha) as tree:
                    for name, cause in _failures(inner, tree, tree.entries, depth + 1):
                        yield f"{path}/{name}", cause
            except AchError as error:
                yield path, error.message


def fetch_submodule(mirror: Mirror, files: Files, path: str, depth: int) -> Mirror:
    """Fetch the submodule at `path`. Returns the same mirror, seen from the submodule's remote."""
    if depth == MAX_SUBMODULE_DEPTH:
        raise AchError("submodules are nested too deeply")
    wanted, url = files.entries[path].sha, _url_of(mirror, files, path)
    origin, parent = mirror.source.origin, mirror.source.url
    if url.startswith(("./", "../")):
        url = origin + posixpath.normpath(posixpath.join(parent.removeprefix(origin), url))
    inner = copy.copy(mirror)
    inner.source = mirror.source.leading_to(url)
    if inner.has(f"refs/ach/submodules/{wanted}"):
        return inner
    # The address is the repository's word, not the operator's: a remote repository must not be
    # able to hand out the hub's own files.
    on_disk = mirror.source.is_local or mirror.source.url.startswith("file:")
    env = {"GIT_ALLOW_PROTOCOL": "https:http:ssh:git" + ":file" * on_disk}
    fetch = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", inner.source.url)
    try:
        inner.remote(*fetch, wanted, env=env)
    except AchError:  # Not every server gives out a commit by its id.
        refspec = f"+refs/heads/*:refs/ach/submodule-branches/{wanted}/*"
        inner.remote(*fetch, refspec, env=env)
        if not inner.has(wanted):
            raise AchError(f"its remote has no commit {wanted[:7]}") from None
    inner.git("update-ref", f"refs/ach/submodules/{wanted}", wanted)
    return inner


def _url_of(mirror: Mirror, files: Files, path: str) -> str:
    entry = files.entries.get(".gitmodules")
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(files.read(".gitmodules") if entry and entry.is_file else b"")
        listing = mirror.git("config", "--null", "--list", "--no-includes", f"--file={file.name}")
    settings = dict(entry.partition("\n")[::2] for entry in listing.split("\0"))
    for key, value in settings.items():
        url = settings.get(f"{key.removesuffix('.path')}.url")
        if key.endswith(".path") and value.rstrip("/") == path and url:
            return url
    raise AchError("it is not in .gitmodules")
