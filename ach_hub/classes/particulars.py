"""Finds learners' full names and sections in a roster's other columns."""

from collections.abc import Sequence
from typing import Any

from .forms import one_line
from .headings import FIRST_NAMES, FULL_NAMES, LAST_NAMES, SECTIONS, key
from .tables import SAVE_AS, Row

MAX_LENGTH = 200
Particulars = dict[str, Any]  # `full_name` and `section`, if the roster has their columns


def read_particulars(
    heading: Row, rows: dict[str, Row], user_column: int, notes: list[str]
) -> dict[str, Particulars]:
    """`rows` and the result are by user name. What is read, or can't be, is added to `notes`."""

    def column(*kinds: frozenset[str]) -> list[int]:
        """The first that has one of these headings and is not empty."""
        numbers = [n for n in range(1, len(heading.cells) + 1) if n != user_column]
        filled = [n for n in numbers if any(row.cell(n) for row in rows.values())]
        return [n for kind in kinds for n in filled if key(heading.cell(n)) in kind][:1]

    parts, whole = column(FIRST_NAMES) + column(LAST_NAMES), column(FULL_NAMES)
    # Beside a first name, a column called "Name" holds the surname.
    is_surname = whole and key(heading.cell(whole[0])) == "name" and column(FIRST_NAMES)
    names = parts if len(parts) == 2 else parts + whole if is_surname else whole or parts
    columns = {"full_name": names, "section": column(*SECTIONS)}
    found: dict[str, Particulars] = {user: {} for user in rows}
    for field, numbers in filter(lambda each: each[1], columns.items()):
        texts = {user: _joined(row, numbers) for user, row in rows.items()}
        what = "Full names" if field == "full_name" else "Sections"
        if any("\ufffd" in text for text in texts.values()):
            notes.append(f"{what} were not read, because the roster is not UTF-8. {SAVE_AS}")
            continue
        headings = " and ".join(f'"{heading.cell(n)}"' for n in numbers)
        notes.append(f"{what} were read from {headings}.")
        for user, text in texts.items():
            found[user][field] = text
    return found


def _joined(row: Row, numbers: Sequence[int]) -> str:
    return one_line(" ".join(row.cell(n) for n in numbers))[:MAX_LENGTH]
