"""The hub's own bare copy of a repository. The hub and the service share it."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import git

from ..base.errors import AchError
from ..base.files import locked, write_whole
from ..base.names import slug
from ..base.state import DATABASE, MIRRORS
from .confinement import ConfinedSource
from .source import Source, is_git
from .tree import Tree

FETCH_TIMEOUT = 900
FETCHED = "ach-fetched"
REMOTE_HEAD = "refs/ach/head"
BRANCH_PREFIXES = ("refs/heads/", "refs/remotes/origin/")  # the second: a local clone's branches
REF_PREFIXES = (*BRANCH_PREFIXES, "refs/tags/")
QUIETLY = ("--quiet", "--no-recurse-submodules", "--no-write-fetch-head")
# With these fixed, the same files always make the same commit.
COMMITTER = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "ach-hub"), ("EMAIL", "ach-hub@invalid"), ("DATE", "@1 +0000"))
}


@dataclass(frozen=True)
class Position:
    """Where a ref stands."""

    commit: str
    branch: str | None  # the ref itself, or a branch that holds the commit
    pinned: bool = False  # a tag or a commit
    follows_main: bool = False


class Mirror:
    def __init__(self, source: Source, parent: Path) -> None:
        self.source = source
        # A confined source has the folder to itself, and gets its name only once it is located.
        name = "mirror" if isinstance(source, ConfinedSource) else slug(source.name, source.url)
        self.path = parent / f"{name}.git"

    def git(self, *arguments: str, env: dict[str, str] | None = None, **options: Any) -> str:
        """Run Git in the mirror. A failure's text is safe to show to an operator."""
        environment = {"GIT_DIR": str(self.path), **COMMITTER, **self.source.git_environment()}
        try:
            output = git.Git(self.path).execute(
                ["git", *arguments], env=environment | (env or {}), **options
            )
        except git.CommandError as error:
            said = error.stderr.strip().removeprefix("stderr: '").removesuffix("'")
            raise AchError(self.source.redact(" ".join(said.split())[-500:])) from None
        return str(output)

    def remote(
        self, *arguments: str, env: dict[str, str] | None = None, timeout: int = FETCH_TIMEOUT
    ) -> str:
        """Run a Git command that connects to the source's URL. No other command may connect."""
        arguments = ("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=30", *arguments)
        if isinstance(self.source, ConfinedSource):
            return self.source.run_git(self.path, arguments, timeout)
        return self.git(*arguments, env=env, kill_after_timeout=timeout)

    def fetch(self) -> None:
        try:
            with locked(self.path.with_suffix(".lock")):
                self._create()
                # Only a Git that was killed leaves these: we hold the lock that ours run under.
                for stale in [*self.path.glob("*.lock"), *self.path.glob("refs/**/*.lock")]:
                    stale.unlink()
                if self._is_plain_folder():
                    self._snapshot()
                else:
                    self._fetch_refs()
        except (AchError, OSError) as error:
            if isinstance(self.source, ConfinedSource) and isinstance(error, AchError):
                raise  # It has advice of its own.
            raise AchError(
                f"Can't fetch {self.source.url}: {str(error).rstrip('.')}. "
                "Check the address and, for a private repository, the token.",
                status=503,
            ) from None

    def borrow_objects(self, *git_dirs: Path) -> None:
        """Read other repositories' objects in place. Only for a mirror that is soon deleted."""
        self._create()
        folders = (git_dir.absolute() / "objects" for git_dir in git_dirs)
        lines = (f"{folder}\n" for folder in folders if (folder / "pack").is_dir())
        (self.path / "objects/info/alternates").write_text("".join(lines))

    def fetched(self) -> str | None:
        """The remote's list of refs, if the mirror is known to match it. It runs no Git."""
        try:
            return (self.path / FETCHED).read_text()
        except FileNotFoundError:
            return None

    def has(self, name: str) -> bool:
        try:
            self.git("cat-file", "-e", name)
        except AchError:
            return False
        return True

    def position(self, ref: str | None = None) -> Position:
        """Where `ref`, or else the source's own, stood at the last good fetch."""
        refs, ref = self._refs(), ref or self.source.ref
        if ref in (None, "HEAD"):
            if REMOTE_HEAD not in refs:
                raise AchError(f"{self.source.url} has no default branch. Name a branch to use.")
            return Position(refs[REMOTE_HEAD], None, follows_main=True)
        assert ref is not None
        main = self.git("config", "--default", "main", "ach.defaultBranch")
        branches = {
            name.removeprefix(prefix): commit
            for prefix in reversed(BRANCH_PREFIXES)
            for name, commit in refs.items()
            if name.startswith(prefix) and name != f"{prefix}HEAD"
        }
        for branch in (ref, ref.removeprefix("refs/heads/"), ref.removeprefix("origin/")):
            if branch in branches:
                return Position(branches[branch], branch, follows_main=branch in (main, "main"))
        try:
            commit = self.git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        except AchError:
            known = ", ".join(sorted(branches)[:30]) or "none"
            raise AchError(
                f"{self.source.url} has no branch, tag or commit {ref!r}. Its branches: {known}.",
                status=400,
            ) from None
        holding = self._refs(f"--contains={commit}")
        holders = [b for b in sorted(branches) if any(p + b in holding for p in BRANCH_PREFIXES)]
        return Position(commit, main if main in holders else next(iter(holders), main), pinned=True)

    @contextmanager
    def tree(self, commit: str) -> Iterator[Tree]:
        if isinstance(self.source, ConfinedSource):
            self.source.check_commit(self.path, commit)
        # A Repo for each use: GitPython's are not safe to share between threads.
        with git.Repo(self.path) as repo:
            yield Tree(repo, commit)

    def _refs(self, *filters: str) -> dict[str, str]:
        if not self.path.exists():
            raise AchError(f"There is no copy of {self.source.url} yet.", status=503)
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)", *filters)
        return dict(line.split(" ") for line in lines.split("\n") if line)

    def _create(self) -> None:
        if self.path.exists():
            return
        draft = self.path.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        with git.Repo.init(draft, bare=True) as repo, repo.config_writer() as config:
            config.set_value("gc", "auto", 0)  # Workspaces outlive the commits that they hold.
        draft.rename(self.path)

    def _is_plain_folder(self) -> bool:
        folder = Path(self.source.url)
        return self.source.is_local and folder.is_dir() and not is_git(folder)

    def _snapshot(self) -> None:
        folder = Path(self.source.url).resolve()
        states = [str(each.relative_to(folder)) for each in self._state_folders_in(folder)]
        if "." in states:
            raise AchError("it is a hub's state folder, which learners must not get")
        with tempfile.TemporaryDirectory() as scratch:
            env = {"GIT_INDEX_FILE": f"{scratch}/index", "GIT_WORK_TREE": self.source.url}
            litter = (":(exclude)*/__pycache__/*", ":(exclude)*/.ipynb_checkpoints/*")
            # Each character is escaped: Git fails on a plain name that it ignores anyway.
            escaped = ("".join(f"\\{letter}" for letter in state) for state in states)
            left_out = (*litter, *(f":(exclude){state}/*" for state in escaped))
            self.git("-C", self.source.url, "add", "--all", "--", ".", *left_out, env=env)
            tree = self.git("write-tree", env=env)
        commit = self.git("commit-tree", "--no-gpg-sign", "-m", self.source.name, tree)
        self.git("update-ref", REMOTE_HEAD, commit)

    def _state_folders_in(self, folder: Path) -> Iterator[Path]:
        """This hub's, and any other's. They hold secrets, solutions and everyone's work."""
        own = self.path.resolve().parent
        for path, folders, files in os.walk(folder):
            if DATABASE in files or own in (Path(path), Path(path, MIRRORS)):
                folders.clear()
                yield Path(path)

    def _fetch_refs(self) -> None:
        patterns = [f"{prefix}*" for prefix in REF_PREFIXES]
        listing = self._ask_remote("ls-remote", ["--symref"], ["HEAD", *patterns], timeout=60)
        if listing == self.fetched():
            return
        (self.path / FETCHED).unlink(missing_ok=True)
        refs = {name: sha for sha, name in re.findall(r"^(\w+)\t([^^\n]+)$", listing, re.MULTILINE)}
        refspecs = [f"+{pattern}:{pattern}" for pattern in patterns]
        if "HEAD" in refs:
            refs[REMOTE_HEAD] = refs.pop("HEAD")
            refspecs.append(f"+HEAD:{REMOTE_HEAD}")
        try:
            self._ask_remote("fetch", [*QUIETLY, "--prune", "--update-shallow"], refspecs)
        except AchError:
            # Copies are often made without their largest old files. One commit may still be whole.
            if not (refs := self._needed(refs)):
                raise
            refspecs = [f"+{sha}:{name}" for name, sha in refs.items()]
            self._ask_remote("fetch", [*QUIETLY, "--depth=1", "--no-tags"], refspecs)
        if main := re.match(r"ref: refs/heads/(\S+)", listing):
            self.git("config", "ach.defaultBranch", main[1])
        if refs.items() <= self._refs().items():  # Or there was a push in between.
            write_whole(self.path / FETCHED, listing)

    def _needed(self, refs: dict[str, str]) -> dict[str, str]:
        """Those of the remote's refs that the source's ref can mean."""
        ref = self.source.ref or "HEAD"
        short = ref.removeprefix("origin/")
        names = [REMOTE_HEAD] if ref == "HEAD" else [ref, *(each + short for each in REF_PREFIXES)]
        if found := [name for name in names if name in refs]:
            return {found[0]: refs[found[0]]}
        commits = [sha for sha in refs.values() if sha.startswith(ref)]
        if re.fullmatch(r"[0-9a-f]{40}", commit := commits[0] if commits else ref):
            return {"refs/ach/pinned": commit}
        return {}

    def _ask_remote(
        self, command: str, options: list[str], refs: list[str], timeout: int = FETCH_TIMEOUT
    ) -> str:
        return self.remote(command, *options, "--", self.source.url, *refs, timeout=timeout)
