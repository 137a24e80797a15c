"""The course's own versions of files, in a Git repository that the learner has no use for."""

import errno
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ..base.errors import AchError
from ..base.files import write_whole

PRIVATE = ".ach"
LINK_MODE = "120000"
GIT = shutil.which("git") or "git"  # before a learner's own programs are on PATH


class Version(NamedTuple):
    mode: str
    sha: str


Manifest = dict[str, Version]


def is_ordinary_path(path: str) -> bool:
    """Whether a path is inside the workspace, and belongs neither to Git nor to us."""
    parts = path.lower().split("/")
    return parts[0] != PRIVATE and "\0" not in path and not {"", ".", "..", ".git"} & {*parts}


def start_git(git_dir: Path, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    """Start Git so that it ignores the learner's settings and hooks."""
    env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    env |= {"GIT_DIR": str(git_dir), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    env["LC_ALL"] = "C"
    settings = (f"core.hooksPath={os.devnull}", "core.fsmonitor=", "user.name=ach-hub")
    flags = [word for setting in (*settings, "user.email=") for word in ("-c", setting)]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, **options}
    try:
        return subprocess.Popen(
            [GIT, *flags, *arguments],
            env=env,
            cwd=git_dir.parent,
            stderr=subprocess.PIPE,
            **options,
        )
    except FileNotFoundError:
        raise AchError("Git is not installed here. Add it to the tutorial's image.") from None


def run_git(git_dir: Path, *arguments: str, **options: Any) -> str:
    output, errors = (process := start_git(git_dir, *arguments, **options)).communicate()
    if process.returncode:
        if re.search(rb"Out of diskspace|No space left|quota exceeded", errors):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        raise AchError(f"git {arguments[0]} failed: {errors.decode(errors='replace').strip()}")
    return os.fsdecode(output).rstrip("\n")


def list_files(git_dir: Path, commit: str) -> Manifest:
    files = {}
    for line in run_git(git_dir, "ls-tree", "-rz", commit).split("\0")[:-1]:
        details, path = line.split("\t", 1)
        mode, kind, sha = details.split()
        if kind == "blob" and is_ordinary_path(path):
            files[path] = Version(mode, sha)
    return files


def create_repository(git_dir: Path) -> None:
    """Create a repository by hand, HEAD last. A killed `git init` can leave a lock behind."""
    for folder in ("objects/pack", "refs"):
        (git_dir / folder).mkdir(parents=True, exist_ok=True)
    if not (git_dir / "HEAD").exists():
        write_whole(git_dir / "HEAD", "ref: refs/heads/none\n")


def share_packs(source: Path, target: Path) -> None:
    """Hard-link packs. That costs no disk, and either repository survives the other's loss."""
    folder = target / "objects/pack"
    folder.mkdir(parents=True, exist_ok=True)
    for index in (source / "objects/pack").glob("pack-*.idx"):
        for file in (index.with_suffix(".pack"), index):
            if not (folder / file.name).exists():
                link_or_copy(file, folder / file.name)


def link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:  # a file system with no hard links
        draft = target.with_name("tmp_copy")
        draft.unlink(missing_ok=True)
        shutil.copy2(source, draft, follow_symlinks=False)
        draft.replace(target)


class Store:
    def __init__(self, workspace: Path) -> None:
        self.path = workspace / PRIVATE / "store"
        self._reader: subprocess.Popen[bytes] | None = None

    def is_empty(self) -> bool:
        return not any((self.path / "objects/pack").glob("pack-*.idx"))

    def add(self, pack: Iterable[bytes]) -> None:
        for leftover in (self.path / "objects/pack").glob("tmp_*"):
            leftover.unlink()
        with tempfile.TemporaryFile(dir=self.path) as download:
            download.writelines(pack)
            download.seek(0)
            run_git(self.path, "index-pack", "--stdin", stdin=download)

    def manifest(self, revision: str) -> Manifest | None:
        """The files of a revision, or None if it is not here."""
        if not re.fullmatch(r"[0-9a-f]{40}", revision):
            return None
        try:
            return list_files(self.path, revision)
        except AchError:
            return None

    def close(self) -> None:
        if self._reader:
            self._reader.communicate()

    def require(self, path: str, version: Version) -> bytes:
        data = self.read(version)
        if data is None:
            raise AchError(
                f"The stored copy of {path} is damaged. Delete {PRIVATE} and .git, then update."
            )
        return data

    def read(self, version: Version) -> bytes | None:
        """Read a version's content, through one Git process that lasts until `close`."""
        self._reader = reader = self._reader or start_git(self.path, "cat-file", "--batch")
        assert reader.stdin and reader.stdout
        reader.stdin.write(f"{version.sha}\n".encode())
        reader.stdin.flush()
        header = reader.stdout.readline().split()
        if len(header) != 3:
            return None
        data = reader.stdout.read(int(header[2]))
        return data if reader.stdout.read(1) == b"\n" else None
