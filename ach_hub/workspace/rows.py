"""Lines up the cells of a notebook's three versions: the base, the learner's and the new one."""

import re
from collections import defaultdict
from dataclasses import dataclass

from .cells import Cell, content, match_cells, source
from .notes import is_note, notes_about
from .variables import names_in


@dataclass(eq=False)
class Row:
    """One cell through the three versions."""

    base: Cell | None = None
    mine: Cell | None = None
    new: Cell | None = None
    place: int = 0  # among the cells that the course has or had

    @property
    def edited(self) -> bool:
        """Whether the learner added, changed or removed it."""
        return written(self.mine) != written(self.base)

    @property
    def updated(self) -> bool:
        """Whether the course added, changed or removed it."""
        return written(self.new) != written(self.base)

    @property
    def has_code(self) -> bool:
        return any(map(code, (self.base, self.mine, self.new)))


def written(cell: Cell | None) -> tuple[object, ...] | None:
    return (*content(cell), cell.get("attachments") or None) if cell else None


def code(cell: Cell | None) -> str:
    return source(cell) if cell and cell["cell_type"] == "code" else ""


def pieces(text: str) -> set[str]:
    """What code is recognised by after a split or a join: its lines, and the names that it sets."""
    lines = {line.strip() for line in text.splitlines() if re.search(r"\w", line)}
    return lines | {f"{name} =" for name in names_in(text).sets}


def line_up(base: list[Cell], mine: list[Cell], new: list[Cell]) -> list[Row]:
    """Every cell of the three versions, in the order that the merged notebook has."""
    shared = [Row(base=cell) for cell in base]
    new_rows = [Row(new=cell) for cell in new]
    for i, j in match_cells(base, new).items():
        shared[i].new, new_rows[j] = new[j], shared[i]
    new_rows = _weave(new_rows, shared)  # With the cells that the course removed.
    for place, row in enumerate(new_rows):
        row.place = place

    # Notes from earlier updates are no cell's next version, and go when they are out of date.
    outdated = notes_about(base) - notes_about(new)
    my_rows = [Row(mine=cell) for cell in mine if content(cell) not in outdated]
    candidates = [j for j, row in enumerate(my_rows) if row.mine and not is_note(row.mine)]
    for i, k in match_cells(base, [my_rows[j].mine or {} for j in candidates]).items():
        shared[i].mine, my_rows[candidates[k]] = my_rows[candidates[k]].mine, shared[i]
    _match_first_halves(my_rows)

    # A cell that both sides added is there once.
    added = {content(row.new): row for row in new_rows if row.new and not row.base}
    for j, row in enumerate(my_rows):
        if row.mine and not row.base and (twin := added.pop(content(row.mine), None)):
            twin.mine, my_rows[j] = row.mine, twin

    rows = _weave(new_rows, my_rows)
    learner_moved = [r for r in my_rows if r.base] != [r for r in shared if r.mine]
    if learner_moved or _moves_code_past_an_answer(my_rows, rows):
        return _weave(_weave([r for r in my_rows if r.base or r.new], new_rows), my_rows)
    return rows


def _match_first_halves(my_rows: list[Row]) -> None:
    """A split cell is matched with its first part, so that nothing comes between the parts."""
    for j in reversed(range(1, len(my_rows))):
        above, row = my_rows[j - 1 : j + 1]
        lost = pieces(code(row.base)) - pieces(code(row.mine))
        if not above.base and lost & pieces(code(above.mine)):
            above.mine, row.mine = row.mine, above.mine
            my_rows[j - 1 : j + 1] = row, above


def _moves_code_past_an_answer(before: list[Row], after: list[Row]) -> bool:
    """Whether the learner's code and other code with a word in common would change places."""
    place = {row: at for at, row in enumerate(after)}
    cells = [(row, set(re.findall(r"\w+", code(row.mine)))) for row in before]
    return any(
        (at < other_at) != (place[row] < place[other]) and words & other_words
        for at, (row, words) in enumerate(cells)
        if row.edited
        for other_at, (other, other_words) in enumerate(cells)
    )


def _weave(leading: list[Row], other: list[Row]) -> list[Row]:
    """`leading` in its order, with each further row of `other` after the row that it followed."""
    placed = set(leading)
    following: dict[Row | None, list[Row]] = defaultdict(list)
    anchor = None
    for row in other:
        if row in placed:
            anchor = row
        else:
            following[anchor].append(row)
    return [*following[None], *(each for row in leading for each in (row, *following[row]))]
