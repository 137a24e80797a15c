"""Copies a whole version of a file that a program may be writing.

Jupyter, like most programs, saves by emptying a file and filling it again. So a copy counts only if
nobody had the file open for writing, and it didn't change meanwhile.
"""

import contextlib
import errno
import fcntl
import os
import re
import signal
import sqlite3
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import IO

QUIET_SECONDS = 60  # A file that has been left alone for so long is finished, even if it is open.
TICK_SECONDS = 0.02  # Two writes within one tick of the kernel's clock get the same time.
IN_MEMORY_BYTES = 16 * 2**20
SHARED_FILE_SYSTEM = re.compile(r" - (nfs|cifs|smb|lustre|gpfs|beegfs|ceph|panfs|wekafs|dvs)")
SQLITE = b"SQLite format 3\0"
SQLITE_SIDECARS = ("-journal", "-wal", "-shm")


@dataclass
class Copy:
    file: IO[bytes]  # at its start
    size: int
    is_whole: bool = True
    absorbed: tuple[str, ...] = ()  # the files beside it whose content it includes
    is_still_whole: Callable[[], bool] = lambda: True  # to ask once it has been read


@contextlib.contextmanager
def opened(folder: int | None, name: str, flags: int = os.O_NONBLOCK) -> Iterator[int]:
    """Open a file's descriptor for reading, and refuse a symbolic link."""
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | flags, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def copy_of(folder: int | None, name: str, seconds: float, most: float) -> Iterator[Copy | None]:
    """Try for `seconds` to get a whole copy. Yields None for a file of over `most` bytes."""
    deadline = time.monotonic() + seconds
    while True:
        with opened(folder, name) as source, contextlib.ExitStack() as cleanup:
            status = os.fstat(source)
            if not stat.S_ISREG(status.st_mode):
                raise OSError(errno.EINVAL, "not a plain file")
            if status.st_size > most:
                yield None
                return
            is_database = os.pread(source, len(SQLITE), 0) == SQLITE
            copy = _plain_copy(folder, name, source, cleanup)
            if is_database:
                copy = _database_copy(folder, name, source, copy, cleanup)
            if copy.is_whole or time.monotonic() >= deadline:
                yield copy if copy.size <= most else None
                return
        time.sleep(TICK_SECONDS)


def _plain_copy(folder: int | None, name: str, source: int, cleanup: contextlib.ExitStack) -> Copy:
    before = os.fstat(source)
    age = abs(time.time() - before.st_mtime)

    def is_unchanged() -> bool:
        after = os.fstat(source)
        return (before.st_mtime_ns, before.st_size) == (after.st_mtime_ns, after.st_size)

    if age > QUIET_SECONDS and before.st_size > IN_MEMORY_BYTES:  # A data set needs no second copy.
        itself = cleanup.enter_context(open(source, "rb", closefd=False))  # noqa: SIM115
        return Copy(itself, before.st_size, is_still_whole=is_unchanged)
    if age < TICK_SECONDS:
        time.sleep(TICK_SECONDS)
    is_idle = age > QUIET_SECONDS or not _has_writer(folder, name, source)
    file = cleanup.enter_context(tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES))  # noqa: SIM115
    size = 0
    while data := os.pread(source, min(before.st_size - size, 2**20), size):
        size += file.write(data)
    file.seek(0)
    return Copy(file, size, is_idle and is_unchanged())


def _has_writer(folder: int | None, name: str, source: int) -> bool:
    """Whether a program has the file open for writing. Linux then refuses a read lease."""
    if os.fstat(source).st_dev not in _network_devices():
        try:
            fcntl.fcntl(source, fcntl.F_SETSIG, signal.SIGURG)  # The usual signal would kill us.
            fcntl.fcntl(source, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(source, fcntl.F_SETLEASE, fcntl.F_UNLCK)
            return False
        except BlockingIOError:
            return True
        except OSError:
            pass
    # With no leases, there is only the file that Jupyter keeps while it saves.
    return _status(folder, f".~{name}") is not None


@cache
def _network_devices() -> set[int]:
    """The shared file systems' devices. A lease there says nothing of other machines' writers."""
    mounts = Path("/proc/self/mountinfo").read_text(errors="replace").splitlines()
    remote = (line.split()[2] for line in mounts if SHARED_FILE_SYSTEM.search(line))
    return {os.makedev(*map(int, device.split(":"))) for device in remote}


def _database_copy(
    folder: int | None,
    name: str,
    source: int,
    plain: Copy,
    cleanup: contextlib.ExitStack,
) -> Copy:
    """Copy a database through SQLite: it is kept open, and spans several files."""
    names = tuple(name + suffix for suffix in SQLITE_SIDECARS)
    sidecars = [status for each in names if (status := _status(folder, each))]
    if plain.is_whole and not sidecars:
        return replace(plain, absorbed=names)
    if not all(stat.S_ISREG(status.st_mode) for status in sidecars):
        return plain
    path = Path(os.readlink(f"/proc/self/fd/{source}"))
    file = cleanup.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
    try:
        with (
            contextlib.closing(
                sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0, uri=True)
            ) as db,
            contextlib.closing(sqlite3.connect(file.name)) as target,
        ):
            db.execute("BEGIN")
            size = db.execute("PRAGMA page_count").fetchone()[0]
            size *= db.execute("PRAGMA page_size").fetchone()[0]
            there = [os.fstat(source), *filter(None, (_status(folder, each) for each in names))]
            if size > sum(status.st_size for status in there):  # It claims pages that it lacks.
                return plain
            db.backup(target)
    except sqlite3.Error as error:
        if "locked" in str(error):  # SQLite's own waiting tries too seldom to get a turn.
            return replace(plain, is_whole=False)
        return plain  # A crash left it so. Its sidecars, which then go along, will mend it.
    if not os.path.samestat(os.fstat(source), path.stat()):  # SQLite was led to another file.
        return plain
    return Copy(file, os.fstat(file.fileno()).st_size, absorbed=names)


def _status(folder: int | None, name: str) -> os.stat_result | None:
    with contextlib.suppress(OSError):
        return os.lstat(name, dir_fd=folder)
    return None
