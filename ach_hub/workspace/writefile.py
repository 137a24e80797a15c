"""Reads a `%%writefile` cell, by which a notebook writes a source file."""

import re

MAGIC = re.compile(
    r"""\s*%%(?:write)?file[ \t]+(?:"(?P<a>[^"\n]+)"|'(?P<b>[^'\n]+)'|(?P<c>[^-\s]\S*))[ \t\r]*$""",
    re.MULTILINE,
)


def written_file(cell: str) -> str | None:
    """The path that a `%%writefile` cell writes. None for other cells, or one that appends."""
    match = MAGIC.match(cell)
    return match and (match["a"] or match["b"] or match["c"])
