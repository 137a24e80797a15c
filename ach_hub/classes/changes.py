"""What a newer commit would change for a class."""

from dataclasses import dataclass

from ..base.errors import AchError
from ..content.mirror import Mirror
from ..content.revisions import NVIDIAS_ROOT

KINDS = {"A": "added", "D": "removed", "R": "moved"}
MAX_COMMITS = 30


@dataclass(frozen=True)
class FileChange:
    path: str
    kind: str
    moved_from: str | None = None


def changed_files(mirror: Mirror, old: str, new: str, root: str) -> list[FileChange]:
    """List the tutorial's files that differ between two commits. It blocks."""
    shared = ["brev"] if NVIDIAS_ROOT.fullmatch(root) else []
    scope = ("--", f":(literal){root}", *shared, ":(glob)*")
    output = mirror.git(
        "diff-tree", "-r", "-z", "--find-renames", "--name-status", old, new, *scope * bool(root)
    )
    fields, changes = iter(output.split("\0")[:-1]), []
    for status in fields:
        source = next(fields) if status[0] == "R" else None
        changes.append(FileChange(next(fields), KINDS.get(status[0], "changed"), source))
    return changes


def commits_between(mirror: Mirror, old: str, new: str, root: str) -> list[dict[str, str]]:
    """List the newest commits from `old` to `new` that touch the tutorial. It blocks."""
    options = (f"--max-count={MAX_COMMITS}", "--no-merges", "--format=%H %s")
    try:
        log = mirror.git(
            "log", *options, f"{old}..{new}", "--", *[f":(literal){root}"] * bool(root)
        )
    except AchError:  # The mirror may lack history.
        return []
    return [{"commit": line[:40], "subject": line[41:240]} for line in log.split("\n") if line]
