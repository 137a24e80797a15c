"""Reads a metric from what a notebook printed, however its number is written."""

import math
import re

NUMBER = re.compile(r"(?:(?<![\w.,)])[-+])?(?:\d+(?:[.,]\d+)*|(?<!\w)\.\d+)(?:[eE][-+]?\d+)?")
AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# Each is a way to write a number, with its thousands separator and its decimal mark.
STYLES = (
    (r"\d+\.?\d*|\.\d+", "", "."),
    (r"\d+,\d+", "", ","),
    (r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", ",", "."),
    (r"[1-9]\d{0,2}(\.\d{3})+(,\d+)?", ".", ","),
)
REACH = 40  # characters on each side of a match, in which the rest of its number is looked for


def printed(match: re.Match[str]) -> str:
    """The first group, with any of its number that lies just outside the whole match.

    `([\\d.]+) GB/s` catches only the end of 0,125, -3 and 1.5e-05.
    """
    start, end = match.span(1)
    for number in NUMBER.finditer(match.string, max(0, start - REACH), end + REACH):
        if number.start() < end and start < number.end():
            first = min(start, number.start()) if start == match.start() else start
            last = max(end, number.end()) if end == match.end() else end
            if _style_of(whole := match.string[first:last]):
                return whole
    return match[1] or ""


def is_number(text: str) -> bool:
    return is_ambiguous(text) or value_of(text) is not None


def is_ambiguous(text: str) -> bool:
    """1,234 is a thousand times more in some countries than in others."""
    return bool(AMBIGUOUS.fullmatch(text))


def value_of(text: str) -> float | None:
    """None for what is no finite number, or is ambiguous."""
    if (style := _style_of(text)) and not is_ambiguous(text):
        thousands, decimal = style
        value = float(text.replace(thousands, "").replace(decimal, "."))
        return value if math.isfinite(value) else None
    return None


def _style_of(text: str) -> tuple[str, str] | None:
    for digits, thousands, decimal in STYLES:
        if re.fullmatch(rf"[-+]?({digits})([eE][-+]?\d+)?", text):
            return thousands, decimal
    return None
