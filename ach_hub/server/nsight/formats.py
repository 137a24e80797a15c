"""Reads from a report which release of Nsight recorded it. Every function blocks."""

import contextlib
import os
import re
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from ...base.nsight import release_of
from . import zstd

SECONDS = 5  # A huge report should open with no warning, rather than late.
MAX_MESSAGE_BYTES = 64 * 2**20

SYSTEMS_MAGIC = b"NVIDIA Tegra Profiler Report "
SYSTEMS_RELEASE = re.compile(rb"\d+@\d+@\d+")
SYSTEMS_TRAILER = struct.Struct("<Q8s")  # where the table of sections is, and an end mark
SECTION, SECTION_NAME, SECTION_OFFSET, SECTION_SIZE, UI_DATA_VERSION = 1, 1, 2, 3, 6

# See "Report File Format" in Nsight Compute's Customization Guide, and its ProfilerReport.proto.
COMPUTE_MAGIC = b"NVR\0"
SESSION_DETAILS, PAYLOAD_SIZE, VERSION_INFO, PROVIDER, VERSION = 3, 5, 8, 1, 2


def recorded_by(report: Path) -> str:
    """Return the version of Nsight that wrote a report, or nothing if that can't be read."""
    damaged = (OSError, ValueError, TypeError, LookupError, OverflowError, struct.error)
    with contextlib.suppress(*damaged), open(report, "rb") as file:
        start = file.read(64)
        file.seek(0)
        if start.startswith(SYSTEMS_MAGIC):
            return release_of(_systems_version(start, file))
        if start.startswith(zstd.MAGIC):
            with contextlib.closing(zstd.Reader(file)) as decompressed:
                return release_of(_compute_version(decompressed))
        return release_of(_compute_version(file))
    return ""


def _systems_version(start: bytes, file: BinaryIO) -> str:
    if match := SYSTEMS_RELEASE.match(start, len(SYSTEMS_MAGIC)):
        return match[0].decode().replace("@", ".")
    # The nsys that comes with Nsight Compute puts only a build number there.
    end = file.seek(-SYSTEMS_TRAILER.size, os.SEEK_END)
    table, _ = SYSTEMS_TRAILER.unpack(file.read())
    file.seek(table)
    for entry in _values(_read(file, end - table), SECTION):
        section = dict(_fields(entry))
        if section[SECTION_NAME] == b"UI Data":
            file.seek(section[SECTION_OFFSET])
            details = dict(_fields(_read(file, section[SECTION_SIZE])))
            return str(details[UI_DATA_VERSION], "ascii")
    return ""


def _compute_version(file: BinaryIO | zstd.Reader) -> str:
    """Read Nsight Compute's version from the header of one of a report's last blocks."""
    deadline = time.monotonic() + SECONDS
    if file.read(len(COMPUTE_MAGIC)) != COMPUTE_MAGIC:
        return ""
    _read_sized(file)  # The file's own header has only the version of the format.
    while time.monotonic() < deadline:
        block = dict(_fields(_read_sized(file)))
        for info in _values(block.get(SESSION_DETAILS, b""), VERSION_INFO):
            program = dict(_fields(info))
            if b"Nsight Compute" in program[PROVIDER]:
                return str(program[VERSION], "ascii")
        file.seek(block.get(PAYLOAD_SIZE, 0), os.SEEK_CUR)
    return ""


def _read_sized(file: BinaryIO | zstd.Reader) -> bytes:
    return _read(file, *struct.unpack("<I", file.read(4)))


def _read(file: BinaryIO | zstd.Reader, size: int) -> bytes:
    if not 0 < size <= MAX_MESSAGE_BYTES:
        raise ValueError(f"No message has {size} bytes.")
    return file.read(size)


def _values(message: bytes, wanted: int) -> list[Any]:
    return [value for number, value in _fields(message) if number == wanted]


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    """Read a Protocol Buffers message's fields: each one's number, and an integer or bytes."""
    position = 0

    def integer() -> int:
        nonlocal position
        value = 0
        for shift in range(0, 70, 7):
            byte, position = message[position], position + 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise ValueError("An integer is too long.")

    while position < len(message):
        number, kind = divmod(integer(), 8)
        if kind == 0:
            yield number, integer()
        else:
            size = integer() if kind == 2 else {1: 8, 5: 4}[kind]
            yield number, message[position : position + size]
            position += size
