"""Finds the parts of an update that would change what a learner's code does.

A learner's answer is not always in the cell that was made for it: cells get joined, split and
deleted, by learners and by authors. So this looks at lines and at variables, not only at cells.
"""

import re
from collections.abc import Callable, Iterator

from .cells import Cell
from .rows import Row, code, pieces, written
from .variables import names_in, variable_of

IMPORT = re.compile(r"^(?:from \S+ )?import [^(\n]*$", re.MULTILINE)
COMMENT = re.compile(r"^\s*#.*", re.MULTILINE)


def protected(rows: list[Row]) -> list[list[Row]]:
    """Groups of neighbouring code rows that stay as the learner has them."""
    rows = [row for row in rows if row.has_code]
    place = {row: at for at, row in enumerate(rows)}
    by_course = sorted((row for row in rows if row.base or row.new), key=lambda row: row.place)
    edited = [[row] for row in rows if row.edited]
    by_learner = _moved_code(rows, lambda row: row.mine, pieces)
    spans = [(place[run[0]], place[run[-1]]) for run in (*edited, *by_learner)]
    for run in _moved_code(by_course, lambda row: row.new, _steps):
        first, last = min(map(place.__getitem__, run)), max(map(place.__getitem__, run))
        spans.append((first, last))
        if rows[first : last + 1] != run:  # The learner has moved them, or put a cell between.
            edited.append(run)
    touched = {row for run in edited for row in run}
    groups = [rows[first : last + 1] for first, last in _joined(spans)]
    groups = [group for group in groups if touched.intersection(group)]
    taken = {row for group in groups for row in group}
    return groups + [[row] for row in _overwriting(rows) if row not in taken]


def still_needed(rows: list[Row], kept: set[Row]) -> set[Row]:
    """Rows whose old code sets a variable that an answer reads, and that nothing else would set."""
    set_so_far, first_set = set[str](), {}
    for row in rows:
        first_set[row] = names_in(code(row.mine if row in kept else row.new)).sets - set_so_far
        set_so_far |= first_set[row]

    needed, wanted = set(), set[str]()
    for row in reversed(rows):
        mine = names_in(code(row.mine))
        if row in kept or (wanted & mine.sets) - set_so_far:
            needed.add(row)
            wanted = (wanted - mine.sets) | mine.reads
        set_so_far -= first_set[row]
    return needed - kept


def _moved_code(
    rows: list[Row], side: Callable[[Row], Cell | None], pieces_of: Callable[[str], set[str]]
) -> Iterator[list[Row]]:
    """Runs of neighbouring rows, where one side moved code between the first and the last."""
    changed: list[tuple[int, set[str], set[str]]] = []
    for at, row in enumerate(rows):
        if row.base and written(side(row)) == written(row.base):
            changed.clear()
            continue
        before, after = pieces_of(code(row.base)), pieces_of(code(side(row)))
        lost, gained = before - after, after - before
        for first, first_lost, first_gained in changed:
            if first_lost & gained or first_gained & lost:
                yield rows[first : at + 1]
        changed.append((at, lost, gained))


def _steps(text: str) -> set[str]:
    """Imports do no harm twice, and every new exercise has a "# TODO" that another just lost."""
    return pieces(COMMENT.sub("", IMPORT.sub("", text)))


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for first, last in sorted(spans):
        if joined and first <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return joined


def _overwriting(rows: list[Row]) -> Iterator[Row]:
    """Rows whose new code would set a variable between the learner's answer and its next use."""
    read_next, wanted = {}, frozenset[str]()
    for row in reversed(rows):
        mine = names_in(code(row.mine))
        read_next[row] = wanted = (wanted - mine.sets) | mine.reads

    answered, imports = frozenset[str](), set[str]()
    for row in rows:
        mine = names_in(code(row.mine))
        # The learner's own import, run again, changes nothing.
        new = names_in("\n".join(line for line in code(row.new).split("\n") if line not in imports))
        if row.edited:
            imports.update(IMPORT.findall(code(row.mine)))
        reset = (new.sets - new.reads) - (mine.sets - mine.reads)
        if row.updated and any(
            (names := {name, variable_of(name)}) & reset and names & read_next[row]
            for name in answered
        ):
            yield row
        answered = answered | mine.sets if row.edited else answered - (mine.sets - mine.reads)
