"""Finds the symbolic links that lead out of a repository. No I/O."""

import os
from collections.abc import Callable, Mapping

from .tree import MAX_PATH, Entry

MAX_HOPS = 40  # as Linux has it
MAX_STEPS = 500  # One that takes more is refused unread.


def links_leading_out(entries: Mapping[str, Entry], read: Callable[[str], bytes]) -> list[str]:
    targets = {
        path: os.fsdecode(read(path)) if entry.size <= MAX_PATH else "/"
        for path, entry in entries.items()
        if entry.is_link
    }
    return [path for path in targets if _leaves(path, targets)]


def _leaves(path: str, targets: Mapping[str, str]) -> bool:
    """Whether a link, followed through other links, leads outside. A loop does not."""
    here, ahead, hops = "", path.split("/")[::-1], 0
    for _ in range(MAX_STEPS):
        if not ahead or hops == MAX_HOPS:
            return False
        if (step := ahead.pop()) == "..":
            if not here:
                return True
            here = here.rpartition("/")[0]
        elif step not in ("", "."):
            there = f"{here}/{step}" if here else step
            if there not in targets:
                here = there
            elif targets[there].startswith("/"):
                return True
            else:
                ahead, hops = ahead + targets[there].split("/")[::-1], hops + 1
    return True
