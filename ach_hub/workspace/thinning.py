"""Keeps the backups of a large file from growing by the whole file at every update.

An update carries a learner's work into the new file, so the backup from the update before holds
little that the next one lacks. Of that older backup, only what they typed has to stay.
"""

import contextlib
from pathlib import Path

from ..base.files import replacing
from . import notebooks
from .disk import Disk, walk
from .merge import is_notebook
from .store import PRIVATE, Store

LARGE_BYTES = 2**20


def thin_backups(workspace: Path, store: Store) -> None:
    """Thin the older backups of the large files that the last update backed up."""
    folders = sorted((workspace / PRIVATE / "backups").glob("*-update-*"), reverse=True)
    for path in walk(folders[0]) if folders else ():
        for folder in folders[1:]:
            with contextlib.suppress(OSError):  # It is as good as it was.
                if (folder / path).lstat().st_size > LARGE_BYTES:
                    _thin(folder, path, Disk(folders[0]), store)


def _thin(folder: Path, path: str, newest: Disk, store: Store) -> None:
    if (data := _read(Disk(folder), path)) is None:
        return
    original = (store.manifest(folder.name.rpartition("-")[2]) or {}).get(path)
    elsewhere = (_read(newest, path), store.read(original) if original else None)
    typed = _without_outputs(path, data)
    if len(typed) > LARGE_BYTES and _is_all_in(typed, path, elsewhere):
        Disk(folder).remove(path)
        if not any(folder.iterdir()):
            folder.rmdir()
    elif len(typed) < len(data):
        with replacing(folder / path) as file:
            file.write(typed)


def _read(disk: Disk, path: str) -> bytes | None:
    version = disk.version(path)
    return disk.read(path, version) if version else None


def _without_outputs(path: str, data: bytes) -> bytes:
    if not (notebook := notebooks.parse(data) if is_notebook(path) else None):
        return data
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    notebook["metadata"].pop("widgets", None)
    return notebooks.serialise(notebook)


def _is_all_in(typed: bytes, path: str, others: tuple[bytes | None, ...]) -> bool:
    """Whether each of its lines is in one of the others."""
    lines = {*typed.splitlines()}
    for other in filter(None, others):
        lines.difference_update(_without_outputs(path, other).splitlines())
    return not lines
