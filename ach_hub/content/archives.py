"""Unpacks an archive that nobody has vouched for, to plain files and folders alone."""

import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from ..base.errors import AchError

MAX_MEMBERS = 500_000
MAX_DEPTH = 50
MAX_HEADER_BYTES = 2**16
BLOCK = 4096  # the least that a file or a folder takes on disk
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError)
UNSUPPORTED = (NotImplementedError, RuntimeError)  # a way of compressing, or a password


def unpack(archive: Path, folder: Path, watch: Callable[[int], None]) -> None:
    """`watch` gets the bytes that have been written so far, and may raise."""
    folder.mkdir()
    size, made = 0, {folder}
    try:
        for count, (name, stream) in enumerate(_members(archive), 1):
            if count > MAX_MEMBERS:
                raise AchError(f"It holds over {MAX_MEMBERS:,} files. Use a smaller archive.")
            parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
            if name.startswith("/") or ".." in parts or len(parts) > MAX_DEPTH:
                raise AchError(f"It holds the path {name[:100]!r}, which is unsafe. Pack it anew.")
            target = folder.joinpath(*parts)
            if (parent := target.parent if stream else target) not in made:
                parent.mkdir(parents=True, exist_ok=True)
                made.add(parent)
                size += BLOCK * len(parts)
            watch(size := size + BLOCK)
            if stream:
                with open(target, "wb") as file:
                    while chunk := stream.read(2**20):
                        watch(size := size + len(chunk))
                        file.write(chunk)
    except (*DAMAGE, *UNSUPPORTED) as error:
        cause = str(error).partition("\n")[0] or "it ends too soon"
        raise AchError(
            f"It can't be unpacked as a zip or tar file: {cause[:100]}. If "
            "lessons read it as it is, say `unpack: false`."
        ) from None


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes] | None]]:
    """Each one's name and content. A folder has none."""
    with open(archive, "rb") as file:
        is_zip = file.read(2) == b"PK" and zipfile.is_zipfile(file)
    if is_zip:
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if stat.S_ISLNK(info.external_attr >> 16):
                    raise _not_plain(info.filename)
                with zipped.open(info) as stream:
                    yield info.filename, None if info.is_dir() else stream
        return
    with tarfile.open(archive, tarinfo=_Bounded) as tar:
        for member in tar:
            if not (member.isfile() or member.isdir()):
                raise _not_plain(member.name)
            yield member.name, tar.extractfile(member)


class _Bounded(tarfile.TarInfo):
    """tarfile reads a long name or an extended header into memory whole."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> "_Bounded":
        info = super().frombuf(buf, encoding, errors)
        if not (info.isfile() or info.isdir()) and info.size > MAX_HEADER_BYTES:
            raise _not_plain(info.name)
        return info


def _not_plain(name: str) -> AchError:
    return AchError(f"It holds {name[:100]!r}, which is no plain file. Pack copies, and not links.")
