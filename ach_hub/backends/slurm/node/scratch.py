"""A job's folder on the node's own disk or memory, which is wherever $TMPDIR is."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def scratch_folder(seat: str, bundle: Path) -> Iterator[Path]:
    """Make the folder, with a copy of the bundle in it. An account's jobs share one copy."""
    parent = _own_folder()
    folder = parent / seat
    with contextlib.ExitStack() as stack:
        with _locked(parent):
            for other in parent.iterdir():  # A job that is killed outright leaves its folder.
                with contextlib.suppress(OSError), _locked(other, fcntl.LOCK_NB):
                    delete(other)
            folder.mkdir()
            stack.enter_context(_locked(folder))
            stack.callback(delete, folder)
            _stage(bundle, folder)
        yield folder


def delete(folder: Path) -> None:
    """These cope with read-only folders and with any depth, and follow no link."""
    subprocess.run(["chmod", "-R", "u+rwX", folder], capture_output=True)
    subprocess.run(["rm", "-rf", folder], capture_output=True)


def _own_folder() -> Path:
    """The account's folder on this node. $TMPDIR may be shared, with locks that are not."""
    folder = Path(tempfile.gettempdir(), f"ach-{os.getuid()}-{os.uname().nodename}")
    with contextlib.suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    status = folder.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:  # Someone else has taken the name.
        return Path(tempfile.mkdtemp(prefix="ach-"))
    return folder


def _stage(bundle: Path, folder: Path) -> None:
    for copy in folder.parent.glob(f"*/{bundle.name}"):
        with contextlib.suppress(FileNotFoundError):  # Its job is just ending.
            os.link(copy, folder / bundle.name)
            return
    Path(shutil.copyfile(bundle, folder / "draft")).rename(folder / bundle.name)


@contextlib.contextmanager
def _locked(folder: Path, flags: int = 0) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
        yield
    finally:
        os.close(descriptor)
