"""Writes CSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime, timezone


def as_csv(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Write rows as CSV, in which text stays text. The BOM tells Excel that it is UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(headings)
    writer.writerows([inert(x) if isinstance(x, str) else x for x in row] for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def as_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="seconds")


def inert(text: str) -> str:
    """Keep a spreadsheet from running text as a formula, even if it splits at a semicolon."""
    text = "".join(c if c.isprintable() else " " for c in text)
    parts = text.split(";")
    return ";".join(f"'{p}" if p.lstrip(' "').startswith(tuple("=+-@")) else p for p in parts)
