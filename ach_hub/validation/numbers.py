"""Reads a metric from what a notebook printed, however its number is written."""

import math
import re

NUMBER = re.compile(r"(?:(?<![\w.,)])[-+\u2212])?(?:\d+(?:[.,]\d+)*|(?<!\w)\.\d+)(?:[eE][-+]?\d+)?")
TWO_INTEGERS = re.compile(r"[-+]?[1-9]\d*,\d+")
PARTLY_CAUGHT = re.compile(r"[-+\u2212\d,]*\[[-+\d]*\][\d,]*")
THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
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

    `([\\d.]+) GB/s` catches only the end of 0,125, -3 and 1.5e-05. Where a comma could also
    be between two numbers, as in 1024,53, the part that was caught is put in brackets.
    """
    start, end = match.span(1)
    for number in NUMBER.finditer(match.string, max(0, start - REACH), end + REACH):
        if number.start() < end and start < number.end():
            first = min(start, number.start()) if start == match.start() else start
            last = max(end, number.end()) if end == match.end() else end
            whole = match.string[first:last].replace("\u2212", "-")
            if "," not in match[1] and TWO_INTEGERS.fullmatch(whole):
                return f"{match.string[first:start]}[{match[1]}]{match.string[end:last]}"
            if _style_of(whole):
                return whole
    return match[1] or ""


def is_number(text: str) -> bool:
    return bool(doubt_about(text)) or value_of(text) is not None


def doubt_about(text: str) -> str | None:
    """Say why a number can be read two ways and what to do about it, or None."""
    if THOUSANDS_OR_DECIMALS.fullmatch(text):
        return "The comma could mark thousands or decimals. Print it with no comma."
    if PARTLY_CAUGHT.fullmatch(text):
        return (
            "The pattern catches only the part in brackets. Put the comma in the pattern: inside "
            "its group if it marks decimals, and outside if it separates two numbers."
        )
    return None


def value_of(text: str) -> float | None:
    """Parse a number. Returns None if it is not finite, or can be read two ways."""
    if (style := _style_of(text)) and not doubt_about(text):
        thousands, decimal = style
        value = float(text.replace(thousands, "").replace(decimal, "."))
        return value if math.isfinite(value) else None
    return None


def _style_of(text: str) -> tuple[str, str] | None:
    for digits, thousands, decimal in STYLES:
        if re.fullmatch(rf"[-+]?({digits})([eE][-+]?\d+)?", text):
            return thousands, decimal
    return None
