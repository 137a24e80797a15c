"""The small parts that messages are made of."""

import difflib
import re
from collections.abc import Iterable, Sequence

COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def gib(size: float) -> str:
    return f"{size / 2**30:.1f} GiB"


def some_of(names: Sequence[str], most: int = 5) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(name[:60] for name in names[:most]) + more


def did_you_mean(typed: str, names: Iterable[str]) -> str:
    """Return " Did you mean X?" with the closest of `names`, or "" if none is close."""
    return "".join(f" Did you mean {n}?" for n in difflib.get_close_matches(typed, names, n=1))


def without_colours(output: str) -> str:
    return COLOURS.sub("", output)
