"""What an archive of a learner's work leaves out, and why. All else is theirs, and goes in."""

import os
import re
import stat

from .checkout import BRANCH, COURSE
from .data_links import is_data_link
from .store import PRIVATE
from .versions import opened
from .walker import Entry

CACHE, PACKAGES = "a cache", "installed packages"
SECRET = "it may hold a key or a password"
OURS = "ach-hub's own records"

ANYWHERE = {
    ".ipynb_checkpoints": "Jupyter's own copies of the files beside it",
    "__pycache__": CACHE,
    **dict.fromkeys(("node_modules", "site-packages"), PACKAGES),
    **dict.fromkeys((".ssh", ".gnupg", ".netrc", ".git-credentials", ".pypirc"), SECRET),
    **dict.fromkeys(("id_rsa", "id_ecdsa", "id_ed25519"), SECRET),
}
IN_HOME = {
    **dict.fromkeys((".cache", ".ccache", ".cupy", ".npm", ".nv", ".triton"), CACHE),
    **dict.fromkeys(
        (".conda/pkgs", ".julia/compiled", ".local/share/jupyter/nbsignatures.db"), CACHE
    ),
    **dict.fromkeys((f"{PRIVATE}/packages", ".conda/envs", ".rustup", ".vscode-server"), PACKAGES),
    **dict.fromkeys((".cargo/registry", ".julia/artifacts", ".julia/packages"), PACKAGES),
    **dict.fromkeys((".aws", ".azure", ".docker", ".kaggle", ".kube", ".ngc", ".npmrc"), SECRET),
    **dict.fromkeys((".config/gcloud", ".config/gh", ".config/git/credentials"), SECRET),
    **dict.fromkeys((".config/rclone", ".huggingface", ".cargo/credentials.toml"), SECRET),
    **dict.fromkeys(
        (".local/share/jupyter/runtime", ".local/share/jupyter/notebook_secret"), SECRET
    ),
}
# Git acts on these as soon as it is run in the unpacked folder, on the reader's own machine.
IN_GIT = {
    "config": "Git would run the programs that it names, and it may hold a password",
    "hooks": "Git would run them",
}
MAX_READ_BYTES = 2**20


def reason_to_leave(entry: Entry, in_home: bool) -> str | None:
    parts = entry.parts
    if not parts:
        return None
    if len(entry.in_git) == 1 and (reason := IN_GIT.get(entry.name.lower())):
        return reason
    if in_home:
        return IN_HOME.get("/".join(parts)) or ANYWHERE.get(entry.name)
    if stat.S_ISLNK(entry.status.st_mode) and is_data_link(entry.name, entry.folder):
        return "the course's data"
    if len(parts) == 2 and parts[0] == PRIVATE and entry.name != "backups":
        return OURS
    if parts == (".git",) and _has_only_the_course(entry):
        return "no commit was made, so it holds only the course's own versions"
    return ANYWHERE.get(entry.name)


def _has_only_the_course(git: Entry) -> bool:
    """Whether a `.git` surely holds only what ach-hub put there. This runs no Git."""
    try:
        with opened(git.folder, git.name, os.O_DIRECTORY) as folder:
            if {"packed-refs", "COMMIT_EDITMSG", "modules", "worktrees"} & {*os.listdir(folder)}:
                return False
            refs, logs = _texts(folder, "refs"), _texts(folder, "logs")
    except OSError:
        return False
    moves = (line for log in logs.values() for line in log.splitlines())
    return (
        refs.keys() == {BRANCH, COURSE}
        and refs[BRANCH] == refs[COURSE]
        and all(re.match(r"\w+ \w+ ach-hub <", line) for line in moves)
    )


def _texts(parent: int, name: str) -> dict[str, str]:
    """Read a folder's files by path. Raises OSError if it holds more than ach-hub would leave."""
    texts: dict[str, str] = {}
    if name in os.listdir(parent):
        for count, (path, _, files, folder) in enumerate(os.fwalk(name, dir_fd=parent)):
            if count + len(files) > 10:
                raise OSError
            for each in files:
                with opened(folder, each) as file:
                    texts[f"{path}/{each}"] = os.read(file, MAX_READ_BYTES).decode(errors="replace")
    return texts
