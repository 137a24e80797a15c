"""The files of one commit, read with no checkout."""

from dataclasses import dataclass
from typing import Protocol

import git

from ..base.errors import AchError

MAX_NOTEBOOK_BYTES = 64 * 2**20
MAX_PATH = 4096
MAX_FILES = 100_000
FILE, LINK, SUBMODULE = "100644", "120000", "160000"  # modes


@dataclass(frozen=True)
class Entry:
    mode: str
    sha: str
    size: int

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_link(self) -> bool:
        return self.mode == LINK

    @property
    def is_submodule(self) -> bool:
        return self.mode == SUBMODULE


class Files(Protocol):
    """The files of a commit, or of a folder."""

    commit: str
    entries: dict[str, Entry]

    def read(self, path: str) -> bytes: ...


class Tree:
    def __init__(self, repo: git.Repo, commit: str) -> None:
        self.commit = commit
        self._repo = repo
        self.entries: dict[str, Entry] = {}
        for line in repo.git.ls_tree("-rlz", commit).split("\0")[:-1]:
            details, path = line.split("\t", 1)
            mode, _, sha, size = details.split()
            self.entries[path] = Entry(mode, sha, int(size) if size.isdigit() else 0)

    def read(self, path: str) -> bytes:
        return self.blob(self.entries[path].sha)

    def blob(self, sha: str) -> bytes:
        try:
            return bytes(self._repo.git.get_object_data(sha)[3])
        except ValueError:
            raise AchError(
                f"The repository lacks its Git object {sha[:12]}, as a partial or damaged clone "
                "does. Clone it again, whole."
            ) from None
