"""Finds the user names in a roster. Where it can't be sure, it asks."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import dropwhile

from ..base.errors import AchError
from ..base.messages import some_of
from .headings import AMBIGUOUS, EMAILS, KNOWN, LOGINS, NAMES, key
from .model import MAX_LEARNERS
from .particulars import Particulars, read_particulars
from .tables import ADDRESS, SAVE_AS, Row, read_sheets, refusal

TOP = 20  # rows among which the headings are
# A comment or failed formula, markup, a label, a date, a number cut short, or several addresses.
NO_NAME = re.compile(
    r"(?s)\W*|[#`<=].*|.*:( .*)?|\d+[-/.]\d+[-/.]\d+.*|\d[.,]?\d*[eE]\+\d+|([^@]*@){2}.*"
)
# What names may have in common: being numbers or addresses, having spaces, or the Latin script.
TRAITS = (str.isdigit, ADDRESS.fullmatch, lambda x: " " in x, lambda x: max(x) < "\u0370")


class Question(AchError):
    """`setting` is the one that answers it: sheet, heading_line or column."""

    def __init__(self, setting: str, text: str) -> None:
        option = f"--{setting.replace('_', '-')} (roster_{setting} in the API)"
        super().__init__(f"{text} Answer with {option}.", status=400)
        self.setting, self.text = setting, text


@dataclass
class Roster:
    """`read` fills it in step by step, so that a preview can show how far it came."""

    names: list[str] = field(default_factory=list)  # as written, not as the hub spells them
    particulars: dict[str, Particulars] = field(default_factory=dict)  # by `names`
    left_out: list[str] = field(default_factory=list)  # a sentence for each line
    notes: list[str] = field(default_factory=list)  # what was assumed
    sheets: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    heading: Row = Row(0, ())
    columns: dict[int, str] = field(default_factory=dict)  # heading or first value, by number
    column: int | None = None

    def read(
        self, data: bytes | str, column: str | None, heading_line: int | None, sheet: str | None
    ) -> None:
        """`column` is a heading, or a number from 1. A `heading_line` of 0 means no heading."""
        sheets = read_sheets(data)
        self.sheets = [*filter(None, sheets)]
        if (sheet := sheet or "".join(sheets)) not in sheets:
            raise Question("sheet", f"Which sheet is the roster: {some_of(self.sheets, 20)}?")
        self.rows = sheets[sheet] if column else _as_list(sheets[sheet])
        self.heading = _heading(self.rows[:TOP], column, heading_line)
        body = [row for row in self.rows if row.line > self.heading.line]
        if not body:
            raise refusal("The roster has no names. Put one on each line.")
        n = self._choose_column(body, column)
        if not self.heading.line and heading_line is None:
            body = self._below_titles(body, n)
        for row in self.rows[: -len(body)]:
            if row is not self.heading:
                self._leave_out(row, "it is a title or heading")
        taken = self._take_names(body, n)
        self._check_names()
        for doubt in self._doubts(body, n):
            if not column:
                raise Question("column", f"{doubt} Does column {n} hold the user names?")
            self.notes.append(doubt)
        self._note_odd_names()
        self.particulars = read_particulars(self.heading, taken, n, self.notes)

    def _choose_column(self, body: list[Row], column: str | None) -> int:
        filled = sorted({n for row in body for n, cell in enumerate(row.cells, 1) if cell})
        self.columns = {n: (self.heading.cell(n) or _values(body, n)[0])[:50] for n in filled}
        found = _likely_columns(self.heading, {n: _values(body, n) for n in filled})
        if column:
            found = [n for n in filled if column.lower() in (str(n), self.heading.cell(n).lower())]
        if len(found) != 1:
            listed = some_of([f'{n} "{text}"' for n, text in self.columns.items()], 30)
            wrong = f'No single column of names is called "{column[:80]}". ' if column else ""
            raise Question("column", f"{wrong}Which column holds the user names: {listed}?")
        self.column = n = found[0]
        if self.heading.line or len(filled) > 1:
            self.notes.append(f'User names were read from column {n}, "{self.columns[n]}".')
        return n

    def _below_titles(self, rows: list[Row], n: int) -> list[Row]:
        """With no heading that we know, only what is unlike the names can be told from them."""
        if 2 * sum(" " in row.cell(n) for row in rows[1:]) < len(rows) - 1:
            rows = [
                *dropwhile(lambda x: " " in x.cell(n) or NO_NAME.fullmatch(x.cell(n)), rows)
            ] or rows
        top, *rest = rows
        if rest and "@" not in (first := top.cell(n)):
            if any(_stands_out(top.cell(x), _values(rest, x)) for x in self.columns):
                text = f'Is "{first}" a heading (line {top.line}), or is there none (line 0)?'
                raise Question("heading_line", text)
            if not all(re.search(r"\d", row.cell(n)) for row in rows):
                self.notes.append(f'No heading was found, so "{first}" is a learner too.')
        return rows

    def _take_names(self, body: list[Row], n: int) -> dict[str, Row]:
        keys, seen, taken = {*map(key, self.heading.cells)}, dict[str, int](), {}
        of_addresses = key(self.heading.cell(n)) in EMAILS and "@" in "".join(_values(body, n))
        for row in body:
            name = row.cell(n).removeprefix("#" * ("endoflineindicator" in keys))  # Brightspace
            if not name:
                self._leave_out(row, "it has no user name")
            elif name == self.heading.cell(n):
                self._leave_out(row, "it repeats the heading")
            elif "Student, Test" in row.cells or name.endswith("_previewuser"):
                self._leave_out(row, "it is Canvas's or Blackboard's own test student")
            elif len(name) > 255 or not name.isprintable() or NO_NAME.fullmatch(name):
                self._leave_out(row, f'"{name[:40]}" is no user name')
            elif of_addresses and not ADDRESS.fullmatch(name):
                self._leave_out(row, f'"{name[:40]}" is no e-mail address')
            elif name.lower() in seen:
                self._leave_out(row, f"it repeats line {seen[name.lower()]}")
            else:
                seen[name.lower()] = row.line
                self.names.append(name)
                taken[name] = row
        return taken

    def _leave_out(self, row: Row, reason: str) -> None:
        self.left_out.append(f"Line {row.line} ({row.text}) is left out: {reason}.")

    def _check_names(self) -> None:
        if not self.names:
            raise refusal(" ".join(["The roster has no names.", *self.left_out[:5]]))
        is_damaged = any("\ufffd" in cell for row in self.rows for cell in row.cells)
        if is_damaged and not "".join(self.names).isascii():
            raise refusal(f"The roster is not UTF-8, so its names can't be read safely. {SAVE_AS}")
        if len(self.names) > MAX_LEARNERS:
            raise refusal(f"The roster has over {MAX_LEARNERS} names. Split the class.")

    def _doubts(self, body: list[Row], n: int) -> Iterator[str]:
        """Signs that column `n` holds something else than user names, or not all of them."""
        spaced = [name for name in self.names if " " in name]
        if spaced and (spaced != self.names or len(self.columns) > 1):
            yield f"These have spaces: {some_of(spaced)}."
        width = len(self.heading.cells)
        if width and (wide := [f"line {x.line} ({x.text})" for x in body if any(x.cells[width:])]):
            yield f"These have more cells than there are headings: {some_of(wide)}."
        rows = {row.cells for row in body if row.cell(n) in self.names}
        if len(self.columns) > 1 and 2 * len(rows) >= 3 * len(self.names):
            yield f"{len(rows)} different rows give only these: {some_of(self.names)}."

    def _note_odd_names(self) -> None:
        """Points out what may be a total, a title or a person's own name."""
        if spaced := [name for name in self.names if " " in name]:
            self.notes.append(f"Each of these is one user name, spaces and all: {some_of(spaced)}.")
        odd = [name for name in self.names if name != name.lower() and "@" not in name]
        if 0 < 2 * len(odd) < len(self.names):
            self.notes.append(f"These are unlike the rest, but are learners too: {some_of(odd)}.")


def _values(rows: list[Row], n: int) -> list[str]:
    return [row.cell(n) for row in rows if row.cell(n)]


def _is_like_login(cell: str) -> bool:
    """People's own names have spaces or capitals."""
    is_own_name = " " in cell or (re.sub("['’-]", "", cell).isalpha() and not cell.islower())
    return not is_own_name and not NO_NAME.fullmatch(cell)


def _stands_out(first: str, rest: list[str]) -> bool:
    """Whether a word lacks something that all below it have."""
    if not first or not rest or "@" in first or first.lower() in rest:
        return False
    traits = (_is_like_login, str.islower, *TRAITS) if first[0].isalpha() else ()
    return any(all(map(has, rest)) and not has(first) for has in traits)


def _as_list(rows: list[Row]) -> list[Row]:
    """A single line such as "ada, bo, cy" is a list, and no table."""
    cells = rows[0].cells if len(rows) == 1 else ()
    is_person = 0 < sum("@" in cell for cell in cells) < 2 and not all(map(_is_like_login, cells))
    if is_person or " " in "".join(cells) or {*map(key, cells)} & KNOWN - AMBIGUOUS:
        return rows
    return [Row(rows[0].line, (cell,)) for cell in cells if cell] or rows


def _heading(top: list[Row], column: str | None, line: int | None) -> Row:
    if line is not None:
        found = [row for row in top if row.line == line]
        if line and not found:
            raise Question("heading_line", f"Line {line} is empty or too far down. Which is it?")
        return next(iter(found), Roster.heading)
    sure, likely = [], []
    for number, row in enumerate(top):
        if column and not column.isdigit() and column.lower() in map(str.lower, row.cells):
            return row
        keys = [key(cell) for cell in row.cells if cell]
        known = {*keys} & KNOWN if "@" not in "".join(row.cells) else set()
        plain, above = known - AMBIGUOUS, [next(filter(None, x.cells)) for x in top[:number]]
        is_wide, is_above_names = len(keys) > 1, not any(map(_is_like_login, above))
        if plain & (LOGINS | EMAILS) or (plain and len(known) > 1):
            sure += [row] * (is_wide or is_above_names)
        elif (plain or keys[0] in known) and is_above_names:
            likely += [row] * (is_wide or all(" " in title for title in above))
    return [*sure, *likely, Roster.heading][0]


def _likely_columns(heading: Row, columns: dict[int, list[str]]) -> list[int]:
    """With no known heading, only one may be like user names: the first, or one of addresses."""
    if len(columns) == 1:
        return [*columns]

    def headed(kind: frozenset[str], fits: Callable[[str], object]) -> dict[frozenset[str], int]:
        """By the names that each would give: two that agree leave no doubt."""
        found = (n for n in columns if key(heading.cell(n)) in kind and any(map(fits, columns[n])))
        return {frozenset(x.lower() for x in columns[n] if fits(x)): n for n in found}

    if not {*map(key, heading.cells)} & KNOWN:
        like = [
            n for n in columns if all(_is_like_login(x) and not x.isdigit() for x in columns[n][1:])
        ]
        return like if like == [min(columns)] or all("@" in columns[n][-1] for n in like) else []
    logins = headed(LOGINS, lambda x: not re.fullmatch(r"(?i)yes|no|\d+[-/.]\d+[-/.]\d+.*", x))
    names = headed(NAMES, bool).items()
    logins = logins or {x: n for x, n in names if all(map(_is_like_login, columns[n]))}
    # A column that tells fewer people apart than their addresses do may mean something else.
    most = max(map(len, logins), default=0)
    emails = headed(EMAILS, ADDRESS.fullmatch).items()
    return [*logins.values(), *(n for found, n in emails if len(found) > most)]
