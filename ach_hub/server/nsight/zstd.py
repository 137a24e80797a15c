"""Reads Zstandard with the system's library, which apt and dnf depend on.

Python has its own only from 3.14, and the hub can lend images no compiled package.
"""

import ctypes
import os
from typing import BinaryIO

MAGIC = b"\x28\xb5\x2f\xfd"
CHUNK = 2**20


class _Buffer(ctypes.Structure):
    """Both ZSTD_inBuffer and ZSTD_outBuffer."""

    _fields_ = (("data", ctypes.c_char_p), ("size", ctypes.c_size_t), ("used", ctypes.c_size_t))


class Reader:
    """Decompresses a file, forward only. It raises OSError with no library, or on damage."""

    def __init__(self, file: BinaryIO) -> None:
        self._library = library = ctypes.CDLL("libzstd.so.1")
        library.ZSTD_createDStream.restype = ctypes.c_void_p
        library.ZSTD_decompressStream.restype = ctypes.c_ssize_t  # Errors are then negative.
        self._stream = ctypes.c_void_p(library.ZSTD_createDStream())
        self._file, self._input = file, _Buffer()

    def read(self, size: int) -> bytes:
        space = ctypes.create_string_buffer(size)
        output = _Buffer(ctypes.cast(space, ctypes.c_char_p), size)
        while output.used < size:
            if self._input.used == self._input.size:
                compressed = self._file.read(CHUNK)
                self._input = _Buffer(compressed, len(compressed))
            before, buffers = output.used, map(ctypes.byref, (output, self._input))
            if self._library.ZSTD_decompressStream(self._stream, *buffers) < 0:
                raise OSError("The compressed data is damaged.")
            if output.used == before and not self._input.size:
                break
        return space.raw[: output.used]

    def seek(self, distance: int, whence: int) -> None:
        assert whence == os.SEEK_CUR
        while distance > 0 and (skipped := len(self.read(min(distance, CHUNK)))):
            distance -= skipped

    def close(self) -> None:
        self._library.ZSTD_freeDStream(self._stream)
