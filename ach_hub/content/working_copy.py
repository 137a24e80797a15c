"""An author's own folder, as it is on disk, with what they have yet to commit."""

import contextlib
import os
import stat
from collections.abc import Iterator
from pathlib import Path

import git

from ..base.errors import AchError
from .lfs import POINTER, NotFetched
from .source import Source, read_source
from .tree import FILE, LINK, SUBMODULE, Entry

MODES = {stat.S_IFREG: FILE, stat.S_IFLNK: LINK}


def has_uncommitted(source: Source, folder: str) -> bool:
    if source.is_local and Path(source.url, ".git").exists():
        with contextlib.suppress(git.CommandError):
            return bool(git.Git(source.url).status("--porcelain", "--", folder or "."))
    return False


class WorkingCopy:
    commit = ""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.entries: dict[str, Entry] = {}
        for path in self._paths():
            if os.path.lexists(folder / path):
                status = (folder / path).lstat()
                mode = MODES.get(stat.S_IFMT(status.st_mode), SUBMODULE)
                self.entries[path.rstrip("/")] = Entry(mode, "", status.st_size)
        for line in self._ask_git("ls-files", "-z", "--stage").split("\0"):
            if line.startswith(SUBMODULE):  # It may not be checked out.
                self.entries[line.split("\t", 1)[1]] = Entry(SUBMODULE, line.split()[1], 0)

    @property
    def origin(self) -> Source:
        """What the relative addresses of its submodules start from."""
        return read_source(self._ask_git("config", "remote.origin.url") or str(self._folder))

    def from_lfs(self, path: str) -> bytes:
        """The content of a file that is only a pointer on disk, as after a clone without LFS."""
        command = ["git", "-c", "lfs.transfer.maxretries=1", "lfs", "smudge", "--", path]
        unattended = self.origin.git_environment() | {"GIT_LFS_SKIP_SMUDGE": "0"}
        with open(self._folder / path, "rb") as pointer:
            status, content, said = git.Git(self._folder).execute(
                command,
                istream=pointer,
                env=unattended,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        if status or POINTER.match(content):
            causes = (line for line in said.splitlines() if not line.startswith("Downloading"))
            raise NotFetched(self.origin.redact(next(causes, "Git LFS skipped it"))[-200:])
        return bytes(content)

    def _ask_git(self, *arguments: str) -> str:
        """Empty for a folder that is no clone."""
        if not (self._folder / ".git").exists():
            return ""
        return str(git.Git(self._folder).execute(["git", *arguments], with_exceptions=False))

    def read(self, path: str) -> bytes:
        try:
            file = self._folder / path
            return os.readlink(bytes(file)) if self.entries[path].is_link else file.read_bytes()
        except OSError as error:
            raise AchError(f"It can't be read: {error.strerror}. Put that right.") from None

    def _paths(self) -> Iterator[str]:
        if (self._folder / ".git").exists():
            try:
                listed = git.Git(self._folder).ls_files("-z", "-co", "--exclude-standard")
            except git.CommandError as error:
                raise AchError(f"Git can't list {self._folder}.", log=error.stderr) from None
            yield from filter(None, listed.split("\0"))
            return
        for parent, folders, files in os.walk(self._folder):
            linked = (name for name in folders if os.path.islink(os.path.join(parent, name)))
            for name in (*files, *linked):
                yield os.path.relpath(os.path.join(parent, name), self._folder)
