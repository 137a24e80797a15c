"""A backup: a zip file of `manifest.json`, `state.tar` and, on Docker, `volumes/NAME.tar`."""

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

from ..backends.docker.collecting import snapshot
from ..backends.docker.engine import Engine, explained
from ..backends.docker.host import DockerHost
from ..backends.docker.volumes import Volumes
from ..backends.labels import SEAT_LABEL, TOOL_LABEL
from ..base.errors import AchError
from ..base.files import replacing
from ..base.state import State
from ..classroom.classroom import Classroom
from ..workspace.archive import LEFT_OUT
from ..workspace.snapshot import add_to_tar

FORMAT = 1
RETRIES = 2
MANIFEST, STATE = "manifest.json", "state.tar"
RESTORING = ".restoring"
# At the top of the state folder: what belongs to running processes.
PASSING = (".lock", ".pid", ".log", "-journal", "-wal", "-shm", "logs", "links", RESTORING)


class ServerStarted(AchError):
    def __init__(self) -> None:
        super().__init__("Servers kept starting during the backup, so it failed. Try again later.")


def back_up(classroom: Classroom, file: Path) -> list[str]:
    """The file appears whole or not at all. Returns what was left out, with the reasons."""
    if file.resolve().is_relative_to(classroom.state.path.resolve()):
        raise AchError("A backup can't be kept in the state folder. Name a file elsewhere.")
    try:
        for _ in range(RETRIES):
            with contextlib.suppress(ServerStarted):
                return _write(classroom, file)
        return _write(classroom, file)
    except (OSError, sqlite3.Error) as error:
        raise AchError(f"The backup failed, and {file} is as it was: {error}. Try again.") from None


def _write(classroom: Classroom, file: Path) -> list[str]:
    host = classroom.host if isinstance(classroom.host, DockerHost) else None
    labels = asyncio.run(Volumes(host.engine).of_hub(classroom.state.hub_name)) if host else {}
    with (
        replacing(file) as output,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        docker = host.client_kwargs if host else {}
        manifest = {"format": FORMAT, "volumes": labels, "docker": docker}
        archive.writestr(MANIFEST, json.dumps(manifest, indent=1))
        with archive.open(STATE, "w", force_zip64=True) as entry:
            left_out = _write_state(classroom.state.path, entry)
        for name in labels:
            assert host
            with archive.open(f"volumes/{name}.tar", "w", force_zip64=True) as entry:
                left_out += asyncio.run(_write_volume(host, name, entry))
        if left_out:
            text = "".join(f"{line}\n" for line in left_out)
            archive.writestr(LEFT_OUT, text.encode(errors="backslashreplace"))
    return left_out


async def _write_volume(host: DockerHost, name: str, output: IO[bytes]) -> list[str]:
    """The engine copies one that is at rest. One in use is read in its server's own image."""

    async def servers() -> Any:
        filters = {"volume": name, "label": SEAT_LABEL}
        return [x for x in await host.engine.call("containers", filters=filters) if _is_server(x)]

    async with explained(f"read the volume {name}"):
        for server in await servers():
            fitting = await host.fittings.ensure(server["Image"], server["ImageID"])
            return await snapshot(host.engine, server["ImageID"], fitting, name, output)
        await Volumes(host.engine).read(name, output)
        if await servers():
            raise ServerStarted
    return []


def _is_server(container: Any) -> bool:
    return TOOL_LABEL not in container["Labels"]


def restore(file: Path, state: State) -> None:
    """If it fails, it leaves nothing."""
    draft = state.path / RESTORING
    shutil.rmtree(draft, ignore_errors=True)
    if {*os.listdir(state.path)} - {"lost+found"}:
        raise AchError(
            f"{state.path} is not empty. Move its files away, or use another --state-dir."
        )
    with _opened(file) as (archive, manifest), contextlib.ExitStack() as undo:
        volumes = Volumes(Engine(**manifest["docker"]))
        asyncio.run(volumes.check_absent(manifest["volumes"]))
        undo.callback(shutil.rmtree, draft, ignore_errors=True)
        with tarfile.open(fileobj=archive.open(STATE), mode="r|") as tar:
            tar.extraction_filter = _inside  # Learners' links, which may lead anywhere, must stay.
            tar.extractall(draft, (_inside(each, "") for each in tar), numeric_owner=True)
        for name, labels in manifest["volumes"].items():
            undo.callback(lambda name: asyncio.run(volumes.remove(name)), name)
            asyncio.run(volumes.write(name, labels, archive.open(f"volumes/{name}.tar")))
        for entry in draft.iterdir():
            entry.rename(state.path / entry.name)
        undo.pop_all()
    draft.rmdir()


def _write_state(folder: Path, output: IO[bytes]) -> list[str]:
    """Databases first: mirrors only grow, so they then hold every commit that is pinned."""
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


def _inside(member: tarfile.TarInfo, path: str) -> tarfile.TarInfo:
    if member.name.startswith("/") or ".." in member.name.split("/"):
        raise tarfile.TarError(f"it has the path {member.name[:200]}")
    return member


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
    except (zipfile.BadZipFile, zlib.error, tarfile.TarError, KeyError, ValueError) as error:
        raise AchError(f"{file} is not a whole backup: {error}. Use another.") from None
    except OSError as error:
        raise AchError(f"Nothing was restored: {error}. Put that right, and try again.") from None
