"""Merges notebooks by whole cells. No I/O."""

import hashlib
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from .cells import Cell, content, match_cells, source

Notebook = dict[str, Any]

NOTE_TAG = "ach-update"
NOTE_HEADING = "**The course has a newer version of the cell above.** Yours is as you left it."
CELL_ID = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def parse(data: bytes | None) -> Notebook | None:
    """None for anything that can't safely be merged as a notebook."""
    try:
        notebook = json.loads(data or b"")
        sound = (
            notebook["nbformat"] == 4
            and isinstance(notebook.setdefault("nbformat_minor", 0), int)
            and isinstance(notebook.setdefault("metadata", {}), dict)
            and isinstance(notebook["cells"], list)
            and all(
                isinstance(content(cell)[0], str)
                and isinstance(cell.setdefault("metadata", {}), dict)
                and isinstance(cell.get("id", ""), str)
                for cell in notebook["cells"]
            )
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    return notebook if sound else None


def serialise(notebook: Notebook) -> bytes:
    text = json.dumps(notebook, indent=1, sort_keys=True, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")


def has_edits(base: Notebook, mine: Notebook) -> bool:
    return [*map(_written, base["cells"])] != [*map(_written, mine["cells"])]


def merge(base: Notebook, mine: Notebook, new: Notebook) -> tuple[Notebook, bool]:
    """The learner's notebook with the course's changes, and whether both changed one cell."""
    rows = _rows(base["cells"], mine["cells"], new["cells"])
    minor = max(mine["nbformat_minor"], new["nbformat_minor"])
    merged = {
        **new,
        "nbformat_minor": minor,
        "metadata": _merge_keys(base["metadata"], mine["metadata"], new["metadata"]),
        "cells": _with_valid_ids([cell for row in rows for cell in row.merged()], minor),
    }
    return merged, any(row.clashes for row in rows)


@dataclass(eq=False)
class _Row:
    """One cell through the three versions."""

    base: Cell | None = None
    mine: Cell | None = None
    new: Cell | None = None

    @property
    def clashes(self) -> bool:
        if not (self.base and self.mine and self.new):
            return False
        base, mine, new = map(_written, (self.base, self.mine, self.new))
        return base != mine != new != base

    def merged(self) -> list[Cell]:
        base, mine, new = self.base, self.mine, self.new
        edited = mine is not None and (base is None or _written(mine) != _written(base))
        updated = new is not None and (base is None or _written(new) != _written(base))
        if not (mine and new):
            survivor = mine if edited else new if updated else None
            return [survivor] if survivor else []
        if self.clashes:
            return [mine, _note(new)]
        before = base["metadata"] if base else {}
        if edited or not updated:
            return [{**mine, "metadata": _merge_keys(before, mine["metadata"], new["metadata"])}]
        # Its outputs and timings were the old code's.
        kept = {key: value for key, value in mine["metadata"].items() if key != "execution"}
        identity = {"id": mine["id"]} if "id" in mine else {}
        return [{**new, **identity, "metadata": _merge_keys(before, kept, new["metadata"])}]


def _rows(base: list[Cell], mine: list[Cell], new: list[Cell]) -> list[_Row]:
    shared = [_Row(base=cell) for cell in base]
    new_rows = [_Row(new=cell) for cell in new]
    for i, j in match_cells(base, new).items():
        shared[i].new, new_rows[j] = new[j], shared[i]

    # Notes from earlier updates are no cell's next version, and go when they are out of date.
    current = {content(_note(cell)) for cell in new}
    outdated = {content(_note(cell)) for cell in base} - current
    my_rows = [_Row(mine=cell) for cell in mine if content(cell) not in outdated]
    candidates = [j for j, row in enumerate(my_rows) if row.mine and not _is_note(row.mine)]
    for i, k in match_cells(base, [my_rows[j].mine or {} for j in candidates]).items():
        shared[i].mine, my_rows[candidates[k]] = my_rows[candidates[k]].mine, shared[i]

    # A cell that both sides added is there once.
    added = {content(row.new): row for row in new_rows if row.new and not row.base}
    for j, row in enumerate(my_rows):
        if row.mine and not row.base and (twin := added.pop(content(row.mine), None)):
            twin.mine, my_rows[j] = row.mine, twin

    course_kept_order = [r for r in new_rows if r.base] == [r for r in shared if r.new]
    learner_kept_order = [r for r in my_rows if r.base] == [r for r in shared if r.mine]
    if course_kept_order and not learner_kept_order:
        return _weave(my_rows, new_rows)
    return _weave(new_rows, my_rows)


def _weave(leading: list[_Row], other: list[_Row]) -> list[_Row]:
    """`leading` in its order, with each further row of `other` after the row that it followed."""
    placed = set(leading)
    following: dict[_Row | None, list[_Row]] = defaultdict(list)
    anchor = None
    for row in other:
        if row in placed:
            anchor = row
        else:
            following[anchor].append(row)
    return [*following[None], *(each for row in leading for each in (row, *following[row]))]


def _written(cell: Cell) -> tuple[object, ...]:
    return *content(cell), cell.get("attachments") or None


def _is_note(cell: Cell) -> bool:
    return source(cell).startswith(NOTE_HEADING)


def _note(cell: Cell) -> Cell:
    """Shows a cell as Markdown, which "Run all" doesn't execute."""
    text = source(cell)
    if cell["cell_type"] != "markdown":
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall(r"`*", text)))
        text = f"{fence}\n{text}\n{fence}"
    return {
        "cell_type": "markdown",
        "metadata": {"tags": [NOTE_TAG]},
        "source": f"{NOTE_HEADING}\n\n{text}".splitlines(keepends=True),
        **({"attachments": cell["attachments"]} if cell.get("attachments") else {}),
    }


def _merge_keys(base: dict[str, Any], mine: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """The course's value where it changed one, and otherwise the learner's."""
    sides = {key: mine if base.get(key) == new.get(key) else new for key in {**mine, **new}}
    return {key: side[key] for key, side in sides.items() if key in side}


def _with_valid_ids(cells: list[Cell], minor: int) -> list[Cell]:
    if minor < 5:
        return [{key: value for key, value in cell.items() if key != "id"} for cell in cells]
    used: set[str] = set()
    result = []
    for cell in cells:
        name = cell.get("id", "")
        while name in used or not CELL_ID.fullmatch(name):
            name = hashlib.sha256(ascii((name, len(used), source(cell))).encode()).hexdigest()[:8]
        used.add(name)
        result.append({**cell, "id": name})
    return result
