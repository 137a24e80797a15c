"""Keeps the workspace's own `.git` in step, so that `git status` shows the learner's work.

That repository is the learner's. No sync depends on it, and none moves a branch that they have
committed to.
"""

import contextlib
import shutil
from collections import defaultdict
from pathlib import Path

from ..base.errors import AchError
from ..base.files import write_whole
from .store import PRIVATE, Store, list_files, run_git, share_packs

COURSE = "refs/remotes/course/main"
BRANCH = "refs/heads/main"
MAX_BRANCHES = 20
MARKER = "ach-revision"
WRITTEN_IN = ("", "objects", "objects/pack", "refs", "refs/heads", "refs/remotes", "logs")
UNDER_WAY = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


def last_revision(workspace: Path) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        return (workspace / ".git" / MARKER).read_text().strip()
    return None


def committed_blobs(workspace: Path, paths: list[str]) -> dict[str, list[str]]:
    """What the learner's branches hold at each of `paths`."""
    git_dir, found = workspace / ".git", defaultdict(list)
    if paths:
        with contextlib.suppress(AchError):
            tips = run_git(git_dir, "rev-list", "--no-walk", "--branches", "HEAD", "--").split()
            wanted = set(paths)
            for tip in tips[:MAX_BRANCHES]:
                for path, version in list_files(git_dir, tip).items():
                    if path in wanted:
                        found[path].append(version.sha)
    return found


def follow(workspace: Path, store: Store, revision: str) -> None:
    git_dir = workspace / ".git"
    # A lock or a damaged repository is no reason to fail. The next sync tries again.
    with contextlib.suppress(AchError, OSError, ValueError):
        if git_dir.is_file() or any((git_dir / name).is_symlink() for name in WRITTEN_IN):
            return
        if not git_dir.exists():
            _create(workspace, store, revision)
        if not _says(git_dir / MARKER, revision):
            share_packs(store.path, git_dir)
            write_whole(git_dir / MARKER, revision)
        if not _says(git_dir / f"{MARKER}-followed", revision):
            _fast_forward(git_dir, _extend_course_branch(git_dir, revision))
            write_whole(git_dir / f"{MARKER}-followed", revision)


def _says(marker: Path, revision: str) -> bool:
    return marker.exists() and marker.read_text() == revision


def _create(workspace: Path, store: Store, revision: str) -> None:
    draft = workspace / PRIVATE / "git"
    shutil.rmtree(draft, ignore_errors=True)
    share_packs(store.path, draft)
    files = {
        "HEAD": f"ref: {BRANCH}\n",
        "config": "[core]\n\trepositoryformatversion = 0\n\tbare = false\n",
        # Files that upstream keeps in Git LFS are ordinary files here.
        "info/attributes": "* -filter -text\n",
        "info/exclude": f"/{PRIVATE}/\n.ipynb_checkpoints/\n",
        BRANCH: f"{revision}\n",
        COURSE: f"{revision}\n",
        MARKER: revision,
        f"{MARKER}-followed": revision,
    }
    for name, text in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_text(text)
    run_git(draft, "read-tree", revision)
    draft.rename(workspace / ".git")


def _extend_course_branch(git_dir: Path, revision: str) -> str:
    """Add a revision to the course's branch, so the learner has a history to diff and merge."""
    tree, message = run_git(git_dir, "log", "-1", "--format=%T %s", revision, "--").split(" ", 1)
    last = run_git(git_dir, "for-each-ref", "--format=%(objectname) %(tree)", COURSE).split()
    if last and last[1] == tree:
        return last[0]
    parent = ("-p", last[0]) if last else ()
    commit = run_git(git_dir, "commit-tree", "--no-gpg-sign", *parent, "-m", message, tree)
    run_git(git_dir, "update-ref", COURSE, commit)
    return commit


def _fast_forward(git_dir: Path, commit: str) -> None:
    on_main = (git_dir / "HEAD").read_text().strip() == f"ref: {BRANCH}"
    if not on_main or any((git_dir / name).exists() for name in UNDER_WAY):
        return
    if head := run_git(
        git_dir, "for-each-ref", "--format=%(objectname)", "--merged", commit, BRANCH
    ):
        run_git(git_dir, "read-tree", "-m", "-i", head, commit)
        run_git(git_dir, "update-ref", BRANCH, commit, head)
