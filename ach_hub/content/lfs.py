"""Files that a repository keeps in Git LFS. The hub fetches each once, and only when needed."""

import re
from collections.abc import Iterable
from pathlib import Path

from ..errors import AchError
from ..files import locked
from .mirror import FETCH_TIMEOUT, Mirror
from .tree import Tree

MAX_POINTER_BYTES = 1024
PATHS_PER_FETCH = 200
POINTER = re.compile(rb"version https://git-lfs\S+\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\n")


def stored_files(mirror: Mirror, tree: Tree, paths: Iterable[str]) -> dict[str, Path]:
    """For those of `paths` that are in LFS, where their content is once it has been fetched."""
    found = {}
    for path in paths:
        entry = tree.entries[path]
        small = entry.is_file and entry.size <= MAX_POINTER_BYTES
        if small and (pointer := POINTER.match(tree.read(path))):
            oid = pointer[1].decode()
            found[path] = mirror.path / "lfs/objects" / oid[:2] / oid[2:4] / oid
    return found


def fetch(mirror: Mirror, commit: str, files: dict[str, Path]) -> None:
    """Fetch those of `files` that are missing. On an error, some may still have arrived."""
    if all(file.exists() for file in files.values()):
        return
    try:
        mirror.git("lfs", "version")
    except AchError:
        raise AchError("git-lfs is not installed on the hub") from None
    url = Path(mirror.source.url).as_uri() if mirror.source.is_local else mirror.source.url
    settings = ("-c", f"remote.origin.url={url}", "-c", "lfs.transfer.maxretries=1")
    with locked(mirror.path.with_suffix(".lfs-lock")):
        # Patterns are parted by commas and have wildcards: `?` stands in for anything special.
        missing = [re.sub(r"[^\w./-]", "?", p) for p, file in files.items() if not file.exists()]
        for start in range(0, len(missing), PATHS_PER_FETCH):
            include = f"--include={','.join(missing[start : start + PATHS_PER_FETCH])}"
            fetching = ("lfs", "fetch", include, "--exclude=", "origin", commit)
            mirror.git(*settings, *fetching, kill_after_timeout=FETCH_TIMEOUT)
