"""The cells to run for a key, and to mark a notebook."""

import ast
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

from ..server.exercises.sheet import Place, Step, places, step_at
from ..workspace.cells import Cell, source
from ..workspace.code import parse, same_code, statements
from .flow import use_of
from .plan import CodeCell, Plan


def untouched(plan: Plan) -> list[Step]:
    """Run this first, so that it finds no file that the solution has left."""
    return [_step(each, each.source) for each in _needed(plan) if each.cell is not None]


def solved(plan: Plan) -> list[Step]:
    """The lesson with its answers filled in. Like the lesson, it runs in the lesson's folder."""
    return [_step(each, each.solved) for each in _needed(plan)]


def for_marking(plan: Plan, cells: Sequence[Cell]) -> list[Step]:
    """A learner's answers and own cells, among the lesson's other cells as they were published.

    So a learner can't pass by changing the cell that checks them, or fail by having tried other
    numbers in it.
    """
    sheet, last = plan.sheet(), -1
    theirs: dict[int, str] = {}
    added: dict[int, list[Step]] = defaultdict(list)
    for place, cell in zip(places(sheet, cells), cells, strict=True):
        if place and not place.extra:
            last = place.cell
            theirs[last] = source(cell)
        elif cell["cell_type"] == "code":
            added[last].append(step_at(sheet, place, source(cell)))
    code = {each.cell: each for each in _needed(plan) if each.cell is not None}
    _part_joined(code, theirs)
    steps = added[-1]
    for index in range(max(code, default=-1) + 1):
        if (each := code.get(index)) and each.exercise:
            # Where the cell is gone, its answer may have been joined to another.
            place = Place(index, extra=index not in theirs)
            steps.append(step_at(sheet, place, theirs.get(index, "").strip("\n") or "pass"))
            if index in theirs and not theirs[index].strip():
                steps[-1]["edited"] = False
        elif each:
            steps.append(_step(each, each.solved if each.tests else each.source))
            if more := _additions(each.source, theirs.get(index, each.source)):
                steps.append(step_at(sheet, None, more))
        steps += added[index]
    return steps


def _part_joined(code: Mapping[int, CodeCell], theirs: dict[int, str]) -> None:
    """Give an exercise its answer back, where it was joined to the start of the next cell."""
    for one, other in pairwise(code):
        given, joined = code[other].source.strip(), theirs.get(other, "").strip()
        is_lost = code[one].exercise and one not in theirs and not code[other].exercise
        if is_lost and given and joined != given and joined.endswith(given):
            theirs[one], theirs[other] = joined.removesuffix(given), code[other].source


def _needed(plan: Plan) -> Sequence[CodeCell]:
    """What follows the last watched cell can show nothing."""
    last = max((at for at, each in enumerate(plan.code) if each.watch), default=-1)
    return plan.code[: last + 1]


def _step(each: CodeCell, code: str) -> Step:
    edited = bool(each.exercise) and not same_code(code, each.source)
    return Step(source=code, cell=each.cell, extra=False, edited=edited, watch=each.watching)


def _additions(published: str, theirs: str) -> str:
    """The imports and helpers that a learner has added to a cell that is no exercise."""
    if theirs == published or not (tree := parse(theirs)):
        return ""
    known, taken = statements(published), use_of(published).sets
    try:
        new = [text for text in map(ast.unparse, tree.body) if text not in known]
    except RecursionError:
        return ""
    return "\n".join(text for text in new if use_of(text).sets and not use_of(text).sets & taken)
