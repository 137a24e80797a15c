"""Finds a lesson's exercises by comparing it with its solution."""

import hashlib
import math
import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..workspace.cells import Cell, match_cells, source
from ..workspace.code import same_code
from ..workspace.writefile import written_file
from . import watching
from .directives import OWN_CHECK, read_rules, split_own_check
from .flow import use_of
from .model import Exercise
from .pairing import pair_cells
from .plan import CodeCell, Plan
from .set_up import TODO, imports, is_exercise

HEADING = re.compile(r"^ {0,3}#{1,6}[ \t](.+)", re.MULTILINE)
MAX_TITLE = 80


def find(
    lesson: Sequence[Cell],
    solution: Sequence[Cell] | None,
    answers: Mapping[str, str] | None = None,
    earlier: Plan | None = None,
) -> Plan:
    """`answers` are source solutions, by the path that a `%%writefile` cell writes.

    Exercises keep the ids that they have in `earlier`, the plan of another version of the lesson.
    """
    cells = tuple(map(_plain, lesson))
    finder = _Finder(lesson, solution or (), _earlier_ids(earlier, cells))
    found = _with_tests(finder.code_cells(answers or {}), lesson)
    code = watching.with_watches(_without_needless(found))
    exercises = tuple(_exercise(each, code, lesson) for each in code if each.exercise)
    return Plan(cells=cells, code=code, exercises=exercises, notes=(*finder.notes,))


class _Finder:
    def __init__(
        self, lesson: Sequence[Cell], solution: Sequence[Cell], ids: dict[int, str]
    ) -> None:
        self._lesson, self._solution, self._ids = lesson, solution, ids
        self._pairs = pair_cells([*map(_plain, lesson)], [*map(_plain, solution)])
        self._unpaired = {n for n, cell in enumerate(solution) if cell["cell_type"] == "code"}
        self._unpaired -= {*self._pairs.values()}
        self.notes: list[str] = []

    def code_cells(self, answers: Mapping[str, str]) -> list[CodeCell]:
        found = []
        for index, cell in enumerate(self._lesson):
            if cell["cell_type"] != "code":
                continue
            code, twin = source(cell), self._pairs.get(index)
            solved = code if twin is None else source(self._solution[twin])
            if (file := written_file(code)) and (answer := answers.get(posixpath.normpath(file))):
                solved = code.lstrip().partition("\n")[0] + "\n" + answer
            if twin is not None:
                found += self._solutions_own(before=twin)
            found.append(self._code_cell(index, code, solved, twin))
        return found

    def _solutions_own(self, before: int) -> list[CodeCell]:
        """The cells that only the solution has, such as its imports and helpers."""
        taken = sorted(n for n in self._unpaired if n < before)
        self._unpaired -= {*taken}
        return [CodeCell(cell=None, source="", solved=source(self._solution[n])) for n in taken]

    def _code_cell(self, index: int, code: str, solved: str, twin: int | None) -> CodeCell:
        grading = _grading(self._lesson[index])
        if _is_test(self._lesson[index]):
            return CodeCell(cell=index, source=code, solved=solved, points=_points(grading))
        solved, asserts = split_own_check(solved)
        has_answer = is_exercise(code, solved)
        if not (has_answer or grading.get("solution")):
            if TODO.search(code) and same_code(code, solved):
                self.notes.append(f"Cell {index} looks like an exercise, but has no solution.")
            more = [line for name, line in imports(solved).items() if name not in imports(code)]
            return CodeCell(cell=index, source=code, solved="\n".join([code, *more]))
        if twin is not None:
            solved, asserts = self._continued(twin, code, solved, asserts)
        rules, problems = read_rules(code, solved, asserts)
        self.notes += [f"Cell {index} is not checked. {problem}" for problem in problems]
        return CodeCell(
            cell=index,
            source=code,
            solved=solved,
            exercise=self._id(index),
            has_answer=has_answer,
            about=_text_above(self._lesson, index),
            asserts=asserts,
            rules=rules,
        )

    def _continued(self, twin: int, code: str, solved: str, asserts: str) -> tuple[str, str]:
        """Add the next cells of the solution, while they finish the answer or check it."""
        named = use_of(solved).sets | {*re.findall(r"\w+", code)}
        while (twin := twin + 1) in self._unpaired:
            more = source(self._solution[twin])
            use, is_magic = use_of(more), "%%" in (solved.lstrip()[:2], more.lstrip()[:2])
            changes = use.sets | use.touches & use_of(solved).sets
            if not OWN_CHECK.search(more) and (is_magic or not changes & named):
                break
            more, check = split_own_check(more)
            solved, asserts = f"{solved}\n{more}".rstrip(), f"{asserts}\n{check}".strip()
            self._unpaired.remove(twin)
        return solved, asserts

    def _id(self, index: int) -> str:
        text = _heading_above(self._lesson, index) + source(self._lesson[index])
        while index not in self._ids:
            text = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]
            if text not in self._ids.values():
                self._ids[index] = text
        return self._ids[index]


def _plain(cell: Cell) -> Cell:
    text = source(cell).encode(errors="replace").decode()
    plain = {"cell_type": cell["cell_type"], "source": text}
    return plain | ({"id": cell["id"]} if "id" in cell else {})


def _earlier_ids(earlier: Plan | None, cells: Sequence[Cell]) -> dict[int, str]:
    if earlier is None:
        return {}
    now = match_cells(earlier.cells, cells)
    return {now[each.cell]: each.id for each in earlier.exercises if each.cell in now}


def _grading(cell: Cell) -> dict[str, Any]:
    grading = cell.get("metadata", {}).get("nbgrader")
    return grading if isinstance(grading, dict) else {}


def _is_test(cell: Cell) -> bool:
    return bool(_grading(cell).get("grade")) and not _grading(cell).get("solution")


def _points(grading: dict[str, Any]) -> float:
    try:
        points = float(grading.get("points", 0))
    except (TypeError, ValueError):
        return 0
    return points if math.isfinite(points) and points > 0 else 0


def _with_tests(code: list[CodeCell], lesson: Sequence[Cell]) -> list[CodeCell]:
    """Give each of nbgrader's test cells the latest exercises whose names it uses."""
    found: list[CodeCell] = []
    for each in code:
        if each.cell is not None and _is_test(lesson[each.cell]):
            before = [other for other in reversed(found) if other.exercise]
            reads = use_of(each.solved).reads
            used = [x for x in before if reads & (use_of(x.solved).sets | use_of(x.source).sets)]
            tested = {name for other in found for name in other.tests}
            chosen = [x for x in used if x.exercise not in tested] or used[:1] or before[:1]
            each = each.model_copy(update={"tests": tuple(x.exercise for x in chosen)})
        found.append(each)
    return found


def _without_needless(code: list[CodeCell]) -> list[CodeCell]:
    """Keep a cell of the solution's own only if later code needs a name that it alone sets."""
    kept: list[CodeCell] = []
    wanted: set[str] = set()
    for at, each in reversed([*enumerate(code)]):
        use = use_of(each.solved)
        if each.cell is None:
            known = (use_of(other.solved).sets for other in code[:at] if other.cell is not None)
            if not use.sets.difference(*known) & wanted:
                continue
        wanted = (wanted - use.sets).union(use.reads, *use.later.values())
        kept.append(each)
    return kept[::-1]


def _exercise(each: CodeCell, code: Sequence[CodeCell], lesson: Sequence[Cell]) -> Exercise:
    assert each.cell is not None
    tests = [other.points / len(other.tests) for other in code if each.exercise in other.tests]
    grading = _grading(lesson[each.cell])
    points = sum(tests) if tests else _points(grading) if grading.get("grade") else 1
    title = _heading_above(lesson, each.cell) or written_file(each.source) or f"Cell {each.cell}"
    return Exercise(
        id=each.exercise,
        cell=each.cell,
        title=title[:MAX_TITLE],
        points=points if each.rules.points is None else each.rules.points,
        off=each.rules.off,
    )


def _heading_above(lesson: Sequence[Cell], index: int) -> str:
    for cell in reversed(lesson[:index]):
        prose = re.sub(r"(?s)```.*?```", "", _plain(cell)["source"])
        if cell["cell_type"] == "markdown" and (headings := HEADING.findall(prose)):
            return re.sub(r"<[^<>]*>|[*`]", "", headings[-1]).strip().rstrip("# \t")
    return ""


def _text_above(lesson: Sequence[Cell], index: int) -> str:
    above = lesson[index - 1] if index else lesson[index]
    return str(_plain(above)["source"]) if above["cell_type"] == "markdown" else ""
