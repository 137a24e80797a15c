"""Checks that there is room for images and learners' work."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from .findings import Finding, failure, ok, warning

TOO_LITTLE, ENOUGH = 2 * 2**30, 50 * 2**30


def check_disk(folders: Iterable[Path]) -> Iterator[Finding]:
    for folder in folders:
        nearest = next(each for each in (folder, *folder.parents) if each.exists())
        free = shutil.disk_usage(nearest).free
        message = f"{folder} has {free / 2**30:.0f} GiB free."
        fix = (
            "Make room: a tutorial's image can take 30 GiB, and a full disk fails learners' saves."
        )
        if free >= ENOUGH:
            yield ok(message)
        else:
            yield (failure if free < TOO_LITTLE else warning)(message, fix)
