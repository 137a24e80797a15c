"""Remembers which course version the learner's older files come from.

`git switch` or `git stash` can bring back a file from before an update, and a rollback can bring
back one that the course had dropped. Measured against the wrong base, the first would look like
the learner's own edit, and the second like no relation.
"""

from pathlib import Path

from . import checkout
from .disk import Disk
from .plan import Plan
from .record import Lineage, Record
from .store import Manifest

ANY_CONTENT = "*"


def merge_base(record: Record, new: Manifest, disk: Disk) -> Manifest:
    base = dict(record.files)
    for path, origins in record.lineage.items():
        if path in new and (found := disk.version(path)):
            origin = origins.get(found.sha if path in record.files else ANY_CONTENT)
            base |= {path: origin} if origin else {}
    return base


def after(plan: Plan, lineage: Lineage, workspace: Path) -> Lineage:
    lineage = {path: dict(origins) for path, origins in lineage.items()}
    rewritten = [path for path in plan.results if path in plan.base and path in plan.mine]
    committed = checkout.committed_blobs(workspace, rewritten)
    for path in rewritten:
        for blob in (plan.base[path].sha, plan.mine[path].sha, *committed.get(path, ())):
            lineage.setdefault(path, {}).setdefault(blob, plan.base[path])
    for path, found in plan.mine.items():
        # What is on disk after this update needs no other.
        for key in (plan.results.get(path, found.sha), ANY_CONTENT):
            lineage.get(path, {}).pop(key, None)
    for change in plan.changes:
        if change.outcome == "kept":
            lineage[change.path] = {ANY_CONTENT: plan.base[change.path]}
        elif change.moved_from:  # Each of these paths now holds another file, or none.
            lineage.pop(change.path, None)
            lineage.pop(change.moved_from, None)
    return {path: origins for path, origins in lineage.items() if origins}
