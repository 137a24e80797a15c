"""Going back: to the course's originals, and to the learner's own earlier versions."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from ..base.errors import AchError
from .disk import Disk, walk
from .journal import Change, Journal
from .merge import has_work
from .plan import Plan
from .record import Record
from .store import LINK_MODE, PRIVATE, Store, is_ordinary_path
from .sync import opened

BACKUP_NAME = re.compile(r"(\d{1,20})-([a-z]+)-([0-9a-f]*)")


@dataclass(frozen=True)
class Backup:
    id: str
    time: str
    reason: str  # "update", "restore" or "recover"
    files: list[str]


def restore(workspace: Path, path: str | None) -> list[Change]:
    """Put back the original of one file, or of all. What they replace goes into a backup."""
    with _settled(workspace) as (store, journal, record):
        if path is not None and path not in record.files:
            raise AchError(
                f"{path[:200]} is not a file of the course, so it has no original.", status=404
            )
        changes = []
        for each in record.files if path is None else [path]:
            original, mine = record.files[each], journal.disk.version(each)
            if mine != original:
                data = store.require(each, original)
                journal.put(each, data, original.mode, mine, backup=True, replannable=False)
                changes.append(Change(each, "restored"))
        return changes + journal.commit(record, record, "restore") if changes else []


def backups(workspace: Path) -> list[Backup]:
    """List the workspace's backups, newest first."""
    found = []
    for folder in sorted((workspace / PRIVATE / "backups").glob("*"), reverse=True):
        if name := BACKUP_NAME.fullmatch(folder.name):
            when = datetime.fromtimestamp(int(name[1]) / 1e9, timezone.utc).isoformat()
            found.append(Backup(folder.name, when, name[2], list(walk(folder))))
    return found


def backup_folder(workspace: Path, backup: str) -> Path:
    folder = workspace / PRIVATE / "backups" / backup
    if not (BACKUP_NAME.fullmatch(backup) and folder.is_dir()):
        raise AchError("There is no such backup.", status=404)
    return folder


def recover(workspace: Path, backup: str) -> list[Change]:
    """Put a backup's files back, with what the course has changed in them since."""
    folder = backup_folder(workspace, backup)
    saved = Disk(folder)
    with _settled(workspace) as (store, journal, record):
        base = store.manifest(backup.rpartition("-")[2]) or record.files
        plan = Plan(base, record.files, store, journal)
        changes, paths = [], list(walk(folder))
        moves = plan.moves(paths)
        for path in paths:
            if (version := saved.version(path)) and version.mode:
                file = folder / path
                is_link = version.mode == LINK_MODE
                data = os.fsencode(os.readlink(file)) if is_link else file.read_bytes()
                plan.carry_over(path, data, version.mode, moves.get(path, path))
                changes.append(Change(moves.get(path, path), "restored"))
        return changes + plan.changes + journal.commit(record, record, "recover")


def follow_open_file(workspace: Path, path: str, since: str, unsaved: bytes | None) -> str | None:
    """For a file that an editor read at the revision `since`: where it is now, if anywhere.

    The editor's unsaved content, if any, is merged and saved there.
    """
    if not is_ordinary_path(path):
        raise AchError(f"{path[:200]!r} is not a path in the workspace.", status=400)
    with _settled(workspace) as (store, journal, record):
        plan = Plan(store.manifest(since) or record.files, record.files, store, journal)
        place = plan.moves([path]).get(path, path)
        original = store.read(plan.base[path]) if path in plan.base else None
        if unsaved is None or (place not in plan.new and not has_work(path, original, unsaved)):
            return None if journal.disk.absent([place]) else place
        plan.carry_over(path, unsaved, None, place)
        journal.commit(record, record, "update")
        return place


@contextmanager
def _settled(workspace: Path) -> Iterator[tuple[Store, Journal, Record]]:
    """Open a workspace, and finish any update that a crash left."""
    with opened(workspace) as (store, journal):
        journal.recover()
        if not (record := Record.load(workspace)):
            message = "The workspace has lost its originals. Update the lessons first."
            raise AchError(message, status=409)
        yield store, journal, record
