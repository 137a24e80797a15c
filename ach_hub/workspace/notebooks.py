"""Merges notebooks by whole cells. No I/O."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from . import answers, notes
from .cells import Cell, content, source
from .rows import Row, line_up, written

Notebook = dict[str, Any]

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
    return [*map(written, base["cells"])] != [*map(written, mine["cells"])]


def merge(base: Notebook, mine: Notebook, new: Notebook) -> tuple[Notebook, bool]:
    """The learner's notebook with the course's changes, and whether some are only in notes."""
    rows = line_up(base["cells"], mine["cells"], new["cells"])
    groups = answers.protected(rows)
    groups += [[row] for row in rows if row.mine and row.edited and not row.has_code]
    kept = {row for group in groups for row in group}
    needed = answers.still_needed(rows, kept)
    notes_after = {group[-1]: [*_notes(group)] for group in groups}

    cells: list[Cell | None] = []
    for row in rows:
        if row in kept or not row.updated:
            cells += [_as_left(row), *notes_after.get(row, ())]
        else:
            cells += [row.mine if row in needed else None, _as_updated(row)]
    minor = max(mine["nbformat_minor"], new["nbformat_minor"])
    merged = {
        **new,
        "nbformat_minor": minor,
        "metadata": _merge_keys(base["metadata"], mine["metadata"], new["metadata"]),
        "cells": _with_valid_ids([cell for cell in cells if cell], minor),
    }
    return merged, any(notes_after.values())


def _notes(group: list[Row]) -> Iterator[Cell]:
    heading = notes.NEWER if any(row.mine for row in group) else notes.LEFT_OUT
    for row in group:
        if row.new and row.updated and written(row.new) != written(row.mine):
            yield notes.note(heading, row.new)


def _as_left(row: Row) -> Cell | None:
    if not (row.mine and row.new) or (row.updated and written(row.new) != written(row.mine)):
        return row.mine
    before = row.base["metadata"] if row.base else {}
    return {**row.mine, "metadata": _merge_keys(before, row.mine["metadata"], row.new["metadata"])}


def _as_updated(row: Row) -> Cell | None:
    if not (row.base and row.mine and row.new):
        return row.new
    # Its outputs and timings were the old code's.
    own = {key: value for key, value in row.mine["metadata"].items() if key != "execution"}
    identity = {"id": row.mine["id"]} if "id" in row.mine else {}
    metadata = _merge_keys(row.base["metadata"], own, row.new["metadata"])
    return {**row.new, **identity, "metadata": metadata}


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
