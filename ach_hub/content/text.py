"""Reads a repository's text files."""

import webencodings

from ..base.errors import AchError


def decoded(data: bytes) -> str:
    """Decode UTF-8, or UTF-16 with a byte order mark. Any other encoding would be a guess."""
    try:
        return str(webencodings.decode(data, "utf-8", errors="strict")[0])
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise AchError(f"It is not UTF-8 text, at line {line}. Save it as UTF-8.") from None
