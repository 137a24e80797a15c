"""Reads from a solution's code which differences are a part of the exercise, and which are free."""

import ast
import builtins
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..workspace.code import parse
from . import values
from .flow import use_of
from .model import Summary
from .plan import CodeCell
from .values import Strictness

DRAWS = re.compile(
    r"random|\brand\w*\(|\brng\b|\.(sample|shuffle|permutation|choice|normal|uniform)\("
)
SEEDS = re.compile(r"seed\w*\(|(default_rng|RandomState|Random)\(\w|random_state *=")
SIGNS = re.compile(r"\b(svds?|eig\w*|qr|null_space|PCA)\(")
UNORDERED = re.compile(r"\b(set|unique|argpartition|partition|eig\w*|roots|argsort|topk)\(|atomic")
SORTS = re.compile(r"\b(sort\w*|nlargest|nsmallest|most_common)\(")
LOOPS_UNTIL = re.compile(r"\b(while|break)\b")
TOLERANCE = re.compile(r"\de-\d|\b0?\.00|\b([ar]?tol|eps|allclose|isclose)", re.IGNORECASE)
OPEN_ENDED = re.compile(
    r"\bof your (own )?cho(ice|osing)|\byour (own )?(name|favou?rite)|\b(pick|choose) any\b"
    r"|\btry (different|other|several)|\b(any|whatever)( \w+){1,3} you (like|want|wish)",
    re.IGNORECASE,
)
FILTERS = re.compile(r"[<>]|[=!]=|\b(unique|where|nonzero|set|dropna)\(")
TO_HOST = re.compile(r"asnumpy\(|\.(get|cpu|numpy|copy_to_host|to_pandas|to_numpy)\(\)")
CLOCK = re.compile(r"\b(perf_counter|time|monotonic|timeit|repeat|benchmark|elapsed_time|now)\w*\(")
SIZES = re.compile(r"(?<![\w.])(len\(\w+\)|\w+\.(shape|size|ndim|nbytes|dtype)\b)")
AGREES = re.compile(r"\w+\.(allclose|array_equal)\(")
ALLOCATES = re.compile(r"\b(?:(zeros)|empty|device_array)(?:_like)?\(")
CHOICE = re.compile(r"thread|block|grid|tile|chunk|batch|warp|tpb|bpg|seed|unroll|stream", re.I)


def added_lines(code: CodeCell) -> str:
    given = {line.strip() for line in code.source.splitlines()}
    lines = (line for line in code.solved.splitlines() if line.strip() not in given)
    return "\n".join(re.sub(r"(#|//) .*", "", line) for line in lines)


def draws(code: CodeCell) -> bool:
    return bool(DRAWS.search(added_lines(code)))


def of_cell(code: CodeCell, used: Sequence[CodeCell], has_random_input: bool) -> Strictness:
    """`used` are the earlier exercises that the cell depends on."""
    # A function's answer shows only here. An earlier variable was compared in its own cell.
    called = [each for each in used if not code.exercise or use_of(each.solved).later]
    answers = [code, *called] if code.exercise else called
    added = "\n".join(map(added_lines, answers))
    # A cell that draws from a generator that was seeded elsewhere gives other numbers when rerun.
    own = _without_imports(code.solved)
    is_random = has_random_input or bool(
        DRAWS.search(added) or DRAWS.search(own) and not SEEDS.search(own)
    )
    is_open = _is_open(answers)
    return Strictness(
        tolerance=max((each.rules.tolerance for each in answers), default=0),
        to_host=bool(TO_HOST.search(added)),
        sorts=bool(SORTS.search(added)),
        any_order=any(each.rules.any_order for each in answers),
        free_order=bool(UNORDERED.search(added)) and "sorted(" not in added,
        free_sign=bool(SIGNS.search(added)),
        free_values=is_random or is_open,
        free_length=is_open or is_random and bool(FILTERS.search(added)),
        converges=any(
            LOOPS_UNTIL.search(each.solved) and TOLERANCE.search(added_lines(each))
            for each in answers
        ),
    )


def _is_open(cells: Sequence[CodeCell]) -> bool:
    """Whether the lesson leaves the values of an exercise to the learner."""
    return any(OPEN_ENDED.search(f"{x.about}\n{x.source}") for x in cells if x.exercise)


def _without_imports(code: str) -> str:
    return re.sub(r"(?m)^[ \t]*(import|from|#).*", "", code)


def with_dtype(
    how: Strictness,
    code: CodeCell,
    seen: Mapping[str, Summary],
    untouched: Mapping[str, Summary | None],
) -> Strictness:
    """The type of the elements counts if the lesson asks for it, or it is all that changes."""
    added, asked = added_lines(code), code.about + "".join(re.findall(r"#.*", code.source))
    for name, summary in seen.items():
        dtype, bare = summary.get("dtype", ""), untouched.get(name)
        if code.exercise and re.search(r"\d", dtype) and dtype in added:
            is_all = (
                bare and bare.get("dtype") != dtype and values.compare(bare, summary) == values.SAME
            )
            if is_all or dtype in asked:
                return replace(how, dtype=True)
    return how


def choices(code: CodeCell) -> set[str]:
    """An exercise's variables that say how work is divided, and that its solution just picks."""
    found: set[str] = set()
    for node in tree.body if code.exercise and (tree := parse(code.solved)) else ():
        if isinstance(node, ast.Assign) and not (use := use_of(ast.unparse(node))).reads:
            found |= set(filter(CHOICE.search, use.sets))
    return found


def buffers(code: CodeCell, filled_later: Collection[str]) -> set[str]:
    """The arrays that an exercise only makes room for. What they hold at first is of no account."""
    found: set[str] = set()
    for node in tree.body if code.exercise and (tree := parse(code.solved)) else ():
        text = ast.unparse(node)
        found -= use_of(text).sets | use_of(text).touches
        if isinstance(node, ast.Assign) and (call := ALLOCATES.search(text)):
            found |= {name for name in use_of(text).sets if not call[1] or name in filled_later}
    return found


def measured_names(code: str) -> set[str]:
    """The variables that come from a clock. Once rounded, they can agree in two runs by chance."""
    found: set[str] = set()
    for node in ast.walk(tree) if (tree := parse(code)) else ():
        if isinstance(node, ast.Assign):
            text = ast.unparse(node)
            if reads_clock(text) or use_of(text).reads & found:
                found |= use_of(text).sets
    return found


def reads_clock(code: str) -> bool:
    return bool(CLOCK.search(re.sub(r"[nc]p\.repeat\(|\.repeat\(\d|datetime\(", "", code)))


def certain_names(code: CodeCell, used: Sequence[CodeCell], varying: Collection[str]) -> set[str]:
    """The variables of a cell that come neither from a draw nor from the `varying` inputs.

    "" stands for its result.
    """
    if any(draws(each) for each in used if use_of(each.solved).later) or _is_open([code, *used]):
        return set()
    reached = {*varying}
    for node in tree.body if (tree := parse(code.solved)) else ():
        text = ast.unparse(node)
        use = use_of(SIZES.sub("0", text))
        if DRAWS.search(text) or reached & use.reads.union(*use.later.values()):
            reached |= use.sets | use.touches
    # A function from another cell may read anything.
    calls_others = any(re.search(rf"(?<![\w.]){name}\(", code.solved) for name in _others(code))
    names = set() if calls_others else use_of(code.solved).sets - reached
    # That two things agree is meant to hold for any numbers.
    return (
        names | {""} if tree and tree.body and AGREES.match(ast.unparse(tree.body[-1])) else names
    )


def _others(code: CodeCell) -> set[str]:
    return {name for name in use_of(code.solved).reads if name.isidentifier()} - {*dir(builtins)}
