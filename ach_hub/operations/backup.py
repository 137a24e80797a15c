"""A backup: a zip file of `manifest.json`, `state.tar` and any `volumes/NAME.tar`."""

import asyncio
import contextlib
import json
import os
import shutil
import sqlite3
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

# The standard library has filters only from 3.10.12 and 3.11.4 on. Debian 12 has Python 3.11.2.
from backports import tarfile as filtered_tarfile

from ..backends.base import backend_named
from ..backends.labels import USER_LABEL
from ..backends.volumes import Volumes, VolumeTakenIntoUse
from ..base.errors import AchError
from ..base.files import replacing
from ..base.state import State
from ..classroom.classroom import Classroom
from ..content.data_store import FOLDER as DATA_SETS
from ..launch import lab_assets
from ..launch.backends import backend_names
from ..workspace.archive import LEFT_OUT
from ..workspace.snapshot import add_to_tar

FORMAT = 1
ATTEMPTS = 3
MANIFEST, STATE = "manifest.json", "state.tar"
RESTORING = ".restoring"
# At the top of the state folder: what belongs to running processes, or is made again.
PASSING = (
    ".lock",
    ".pid",
    ".log",
    "-journal",
    "-wal",
    "-shm",
    "logs",
    "links",
    "built",
    DATA_SETS,
    lab_assets.FOLDER,
    RESTORING,
)
DAMAGE = (zipfile.BadZipFile, zlib.error, filtered_tarfile.TarError, KeyError, ValueError)


def back_up(classroom: Classroom, volumes: Volumes, file: Path) -> list[str]:
    """Write a backup, whole or not at all. Returns what was left out, with the reasons."""
    if file.resolve().is_relative_to(classroom.state.path.resolve()):
        raise AchError("A backup can't be kept in the state folder. Name a file elsewhere.")
    try:
        for _ in range(ATTEMPTS):
            with contextlib.suppress(VolumeTakenIntoUse):
                return _write(classroom, volumes, file)
    except (OSError, sqlite3.Error) as error:
        raise AchError(f"The backup failed, and {file} is as it was: {error}. Try again.") from None
    raise AchError("Servers kept starting during the backup, so it failed. Try again later.")


def _write(classroom: Classroom, volumes: Volumes, file: Path) -> list[str]:
    found = asyncio.run(volumes.of_hub())
    # A spare seat holds no work, and may be gone before its turn.
    spares = {each.account for each in classroom.spares.all() if not each.taken}
    labels = {name: own for name, own in found.items() if own.get(USER_LABEL) not in spares}
    with (
        replacing(file) as output,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        manifest = {"format": FORMAT, "volumes": labels, classroom.backend: volumes.connection}
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
        with archive.open(STATE, "w", force_zip64=True) as entry:
            left_out = _write_state(classroom.state.path, entry)
        for name in labels:
            with archive.open(f"volumes/{name}.tar", "w", force_zip64=True) as entry:
                left_out += asyncio.run(volumes.read(name, entry))
        if left_out:
            text = "".join(f"{line}\n" for line in left_out)
            archive.writestr(LEFT_OUT, text.encode(errors="backslashreplace"))
    return left_out


def restore(file: Path, state: State) -> None:
    """Restore a backup into an empty state folder. If it fails, it leaves nothing behind."""
    draft = state.path / RESTORING
    shutil.rmtree(draft, ignore_errors=True)
    if {*os.listdir(state.path)} - {"lost+found"}:
        raise AchError(
            f"{state.path} is not empty. Move its files away, or use another --state-dir."
        )
    with _opened(file) as (archive, manifest), contextlib.ExitStack() as undo:
        volumes = _volumes_of(manifest)
        asyncio.run(volumes.check_absent(manifest["volumes"]))
        undo.callback(shutil.rmtree, draft, ignore_errors=True)
        with filtered_tarfile.open(fileobj=archive.open(STATE), mode="r|") as tar:
            tar.extractall(draft, numeric_owner=True, filter=_with_own_mode)
        for name, labels in manifest["volumes"].items():
            undo.callback(lambda name: asyncio.run(volumes.remove(name)), name)
            asyncio.run(volumes.write(name, labels, archive.open(f"volumes/{name}.tar")))
        for entry in draft.iterdir():
            entry.rename(state.path / entry.name)
        undo.pop_all()
    draft.rmdir()


def _volumes_of(manifest: dict[str, Any]) -> Volumes:
    """The manifest has the way to them under the name of their back end."""
    for name in backend_names():
        if name in manifest:
            return backend_named(name).volumes_at(manifest[name])
    raise AchError("The backup is from a back end that is not installed here. Install it.")


def _write_state(folder: Path, output: IO[bytes]) -> list[str]:
    """Tar the state. Databases go first: mirrors only grow, so they hold every pinned commit."""
    names = sorted(os.listdir(folder), key=lambda name: not name.endswith(".sqlite"))
    left_out = []
    with tarfile.open(fileobj=output, mode="w|") as tar:
        for name in (name for name in names if not name.endswith(PASSING)):
            if name.endswith(".sqlite"):
                with tempfile.NamedTemporaryFile() as copy:
                    _copy_database(folder / name, copy.name)
                    tar.add(copy.name, name)
            elif os.path.lexists(folder / name):  # Or it was a draft of something.
                left_out += add_to_tar(tar, folder / name)
    return left_out


def _copy_database(path: Path, copy: str) -> None:
    with (
        contextlib.closing(sqlite3.connect(path, timeout=30)) as source,
        contextlib.closing(sqlite3.connect(copy)) as target,
    ):
        source.backup(target)


def _with_own_mode(member: Any, folder: str) -> Any:
    """Apply tarfile's "tar" filter, which refuses any path outside `folder`, but keep the mode.

    Its "data" filter would also drop owners, and refuse learners' links, which may lead anywhere.
    """
    return filtered_tarfile.tar_filter(member, folder).replace(mode=member.mode, deep=False)


@contextlib.contextmanager
def _opened(file: Path) -> Iterator[tuple[zipfile.ZipFile, Any]]:
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] > FORMAT:
                raise AchError(f"{file} was written by a newer ach-hub. Upgrade ach-hub.")
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} is damaged")
            yield archive, manifest
    except DAMAGE as error:
        raise AchError(f"{file} is not a whole backup: {error}. Use another.") from None
    except OSError as error:
        raise AchError(f"Nothing was restored: {error}. Put that right, and try again.") from None
