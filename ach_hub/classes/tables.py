"""Turns pasted text, a CSV file or an Excel workbook into rows of text. It blocks."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import webencodings

from ..base.errors import AchError

MAX_BYTES, MAX_UNPACKED_BYTES = 2**20, 10 * 2**20
MAX_ROWS, MAX_COLUMNS = 5000, 200
ADDRESS = re.compile(r"[^\s<>()@,;:\"]{1,64}@[^\s<>()@,;:\"]{1,255}")
SAVE_AS = 'Save it as "CSV UTF-8" or .xlsx.'
# What stands round a value: a recipient's name or quotes, a list's bullet, or a number's format.
WRAPPED = re.compile(
    rf"(?:[^@]*[<(]|')({ADDRESS.pattern})[>)']|mailto:(\S+)"
    r'|(?:[-*•]|\d+[.)]) (\S+)|(\d+)\.0|="(\w+)"'
)


@dataclass(frozen=True)
class Row:
    line: int
    cells: tuple[str, ...]

    def cell(self, column: int) -> str:
        """Columns count from 1."""
        return self.cells[column - 1] if column <= len(self.cells) else ""

    @property
    def text(self) -> str:
        return ", ".join(filter(None, self.cells))[:80]


def read_sheets(data: bytes | str) -> dict[str, list[Row]]:
    """The rows that are not empty, by sheet. Bytes that are not Unicode become U+FFFD."""
    if len(data) > MAX_BYTES:
        raise refusal(f"The roster is over {MAX_BYTES // 2**20} MiB. Keep only the user names.")
    if isinstance(data, bytes) and data.startswith(b"PK\x03\x04"):
        return _workbook(data)
    text = data if isinstance(data, str) else webencodings.decode(data, "utf-8")[0]
    if re.search(r"[\x00-\x08]|\A(%PDF|\{\\rtf|\s*<(\?xml|!doctype|html|table))", text, re.I):
        raise refusal(f"The roster has control codes, or is a format like .xls or PDF. {SAVE_AS}")
    lines = [line for line in text.splitlines() if line.strip()]
    if 2 * sum(line.rstrip(" ,;").endswith(">") for line in lines) >= len(lines):
        return {"": _rows(_recipients(text))}
    stated = re.match(r'"?sep=(.)', text, re.IGNORECASE)  # Excel's own hint
    delimiter = stated[1] if stated else max("\t;|,", key=lambda each: _share_split(text, each))
    return {"": _rows(_csv(text, delimiter, strict=True))[bool(stated) :]}


def refusal(message: str) -> AchError:
    return AchError(message, status=400)


def _recipients(text: str) -> Iterator[tuple[int, list[str]]]:
    """As mail programs list them: `Lovelace, Ada <ada@example.org>; bo@example.org`."""
    for number, line in enumerate(text.splitlines(), 1):
        for recipient in re.sub(rf"({ADDRESS.pattern}>?)", r"\1;", line).split(";"):
            # A word in lower case before a comma is a user name, and no part of someone's own.
            parts = recipient.strip(" ,").split(",")
            while parts[1:] and re.fullmatch(r" ?[a-z][a-z\d._-]*", parts[0]):
                yield number, [parts.pop(0)]
            yield number, [",".join(parts)]


def _csv(text: str, delimiter: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    lines, line = io.StringIO(text, newline=""), 1
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        if strict:
            raise refusal(f"Line {line} of the roster has a stray quote. Remove it.") from None


def _share_split(text: str, delimiter: str) -> float:
    split = [len(cells) > 1 for _, cells in _csv(text, delimiter, strict=False) if cells]
    return sum(split) / (len(split) or 1)


def _workbook(data: bytes) -> dict[str, list[Row]]:
    import openpyxl  # It is slow to import, and few hubs need it.

    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise refusal(f"The workbook unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB. Trim it.")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {sheet.title: _rows(_cells(sheet)) for sheet in book.worksheets}
    except AchError:
        raise
    except Exception:  # openpyxl lets through whatever its parsers raise.
        raise refusal(f"The roster is damaged, or a format such as .ods. {SAVE_AS}") from None
    return {title: rows for title, rows in sheets.items() if rows} or {"": []}


def _cells(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    def as_shown(cell: Any) -> str:
        if isinstance(cell.value, datetime) and "h" not in cell.number_format.lower():
            return str(cell.value).removesuffix(" 00:00:00")  # It shows a day, and no time.
        zeros = re.fullmatch("0*", cell.number_format or "")  # 00123 is stored as 123.
        return "" if cell.value is None else str(cell.value).zfill(zeros.end() if zeros else 0)

    sheet.reset_dimensions()  # Some programs state too few rows.
    for line, row in enumerate(sheet.iter_rows(max_row=2**20), 1):
        yield line, [*map(as_shown, row[:MAX_COLUMNS])]


def _rows(lines: Iterable[tuple[int, list[str]]]) -> list[Row]:
    rows = []
    for line, cells in lines:
        if any(tidy := tuple(map(_tidy, cells[:MAX_COLUMNS]))):
            rows.append(Row(line, tidy))
        if len(rows) > MAX_ROWS:
            raise refusal(f"The roster has over {MAX_ROWS} rows. Keep only this class's.")
    return rows


def _tidy(cell: str) -> str:
    visible = "".join(c for c in cell if unicodedata.category(c) != "Cf" and c != "\x1a")
    text = re.sub(r"[^\S\r\n]+", " ", unicodedata.normalize("NFC", visible)).strip()
    wrapped = WRAPPED.fullmatch(text)
    return next(filter(None, wrapped.groups())) if wrapped else text
