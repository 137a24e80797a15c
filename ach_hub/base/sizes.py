"""Reads sizes as people write them."""

import re

from .errors import AchError


def byte_size(value: object) -> int:
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) ?(?:([kmgt])i?)?b?", str(value).strip().lower())
    if not match:
        raise AchError(f"{str(value)[:80]!r} is not a size. Write it like 512m or 1g.")
    return int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " "))
