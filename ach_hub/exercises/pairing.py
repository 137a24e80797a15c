"""Finds the solution's cell for each code cell of a lesson."""

import re
from collections import Counter
from collections.abc import Sequence

from ..workspace.cells import MAX_COMPARISONS, Cell, match_cells, source
from ..workspace.code import same_code
from ..workspace.writefile import written_file
from .directives import OWN_CHECK
from .flow import use_of
from .set_up import TODO, is_set_up

# The share of words that two cells must have in common, if the lesson's asks for an answer and if
# it doesn't.
ASKING, GIVEN = 0.1, 0.6
SAME_NAME = 0.3  # is added if both set the same variable or function
INVITING = re.compile(r"\b(exercise|your turn|task|challenge)\b", re.IGNORECASE)


def pair_cells(lesson: Sequence[Cell], solution: Sequence[Cell]) -> dict[int, int]:
    """Match cells as a merge does, and then mend the pairs of a solution that lacks cells.

    A merge takes what lies between two matched cells to have been rewritten. In a solution that
    holds only the answers, such cells have nothing to do with each other.
    """
    mine, theirs = _code(lesson), _code(solution)
    theirs = {n: code for n, code in theirs.items() if not OWN_CHECK.match(code.lstrip())}
    matched = {i: j for i, j in match_cells(lesson, solution).items() if i in mine and j in theirs}
    if len(mine) * len(theirs) > MAX_COMPARISONS:
        return matched
    is_whole = len(theirs) >= len(mine)
    pairs = {i: j for i, j in matched.items() if is_whole or same_code(mine[i], theirs[j])}
    asking = [i for i, code in mine.items() if TODO.search(code) or same_code(code, "")]
    answers = [j for j, code in theirs.items() if not is_set_up(code)]
    words, their_words = _words(lesson), _words(solution)

    def score(i: int, j: int) -> float:
        if written_file(mine[i]) != written_file(theirs[j]):
            return 0
        code = _shared(words[i], their_words[j])
        if i in asking and use_of(mine[i]).sets & use_of(theirs[j]).sets:
            code += SAME_NAME
        above = _shared(words.get(i - 1), their_words.get(j - 1))
        return (code + above / 2 + ASKING * (matched.get(i) == j)) if i in asking else code

    def take(cells: Sequence[int], others: Sequence[int], least: float) -> None:
        free = [j for j in others if j not in pairs.values()]
        ranked = sorted((-score(i, j), i, j) for i in cells if i not in pairs for j in free)
        for negative_score, i, j in ranked:
            in_order = i in asking or all((k < i) == (n < j) for k, n in pairs.items())
            if -negative_score >= least and in_order and i not in pairs and j not in pairs.values():
                pairs[i] = j

    take([*mine], [*theirs], GIVEN + 0.3)
    take(asking, answers, ASKING)
    take([*mine], [*theirs], GIVEN)
    take([i for i in mine if i and INVITING.search(source(lesson[i - 1]))], answers, 2 * ASKING)
    # What is left of a solution that lacks only a few cells was rewritten where it stood.
    if len(theirs) > 0.75 * len(mine):
        pairs |= {i: j for i, j in matched.items() if i not in pairs and j not in pairs.values()}
    return pairs


def _code(cells: Sequence[Cell]) -> dict[int, str]:
    return {n: source(cell) for n, cell in enumerate(cells) if cell["cell_type"] == "code"}


def _words(cells: Sequence[Cell]) -> dict[int, Counter[str]]:
    return {n: Counter(re.findall(r"\w+", source(cell))) for n, cell in enumerate(cells)}


def _shared(one: Counter[str] | None, other: Counter[str] | None) -> float:
    return 2 * (one & other).total() / (one.total() + other.total()) if one and other else 0
