"""A folder that is in use, as a tar file with all that is in it: python -m THIS FOLDER

As a program, it writes the tar file to standard output, and what it left out to standard error.
"""

import errno
import os
import stat
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

from .versions import Copy
from .walker import Entry, Walker


class _Snapshot(Walker):
    max_depth = 200
    # A tar file can't be mended. None is tarfile's own error, for a file that has shrunk.
    fatal = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EPIPE, None)

    def __init__(self, tar: tarfile.TarFile, top: str) -> None:
        super().__init__()
        self.tar, self.top = tar, top
        self._linked: dict[tuple[int, int, int], str] = {}  # where each hard-linked file went

    def add_folder(self, entry: Entry, is_empty: bool) -> None:
        self.tar.addfile(self._info(entry, entry.parts, tarfile.DIRTYPE))

    def add_link(self, entry: Entry) -> None:
        info = self._info(entry, entry.parts, tarfile.SYMTYPE)
        info.linkname = os.readlink(entry.name, dir_fd=entry.folder)
        self.tar.addfile(info)

    def add_file(self, entry: Entry, parts: tuple[str, ...], copy: Copy) -> Iterator[None]:
        info, status = self._info(entry, parts, tarfile.REGTYPE), entry.status
        key = (status.st_dev, status.st_ino, status.st_mtime_ns)
        if status.st_nlink > 1 and self._linked.setdefault(key, info.name) != info.name:
            info.type, info.linkname = tarfile.LNKTYPE, self._linked[key]
            self.tar.addfile(info)
        else:
            info.size = copy.size
            self.tar.addfile(info, copy.file)
        yield

    def take_back(self, parts: tuple[str, ...]) -> None:
        raise OSError(errno.EIO, f"{'/'.join([self.top, *parts])} changed as it was read")

    def _info(self, entry: Entry, parts: tuple[str, ...], kind: bytes) -> tarfile.TarInfo:
        info, status = tarfile.TarInfo("/".join([self.top, *parts])), entry.status
        info.type, info.mode, info.mtime = kind, stat.S_IMODE(status.st_mode), status.st_mtime
        info.uid, info.gid = status.st_uid, status.st_gid
        return info


def add_to_tar(tar: tarfile.TarFile, path: Path) -> list[str]:
    """Adds a folder or a file under its own name. Returns what it left out, with the reasons."""
    snapshot = _Snapshot(tar, path.name)
    for _ in snapshot.walk(str(path)):
        pass
    return [f"{'/'.join([path.name, *at])}: {why}" for at, why in snapshot.left_out.items()]


if __name__ == "__main__":
    with tarfile.open(fileobj=sys.stdout.buffer, mode="w|") as output:
        for line in add_to_tar(output, Path(sys.argv[1])):
            print(line, file=sys.stderr)
