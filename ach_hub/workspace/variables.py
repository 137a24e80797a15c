"""Finds the names that a cell of Python code reads and sets, without running it."""

import ast
import re
import warnings
from dataclasses import dataclass
from functools import lru_cache

from .code import MAGIC, TIMED
from .writefile import written_file


@dataclass(frozen=True)
class Names:
    reads: frozenset[str] = frozenset()  # before the cell itself sets them
    sets: frozenset[str] = frozenset()


@lru_cache(maxsize=1024)
def names_in(code: str) -> Names:
    """A file that `%%writefile` writes counts as a name, and a magic reads each of its words.

    Code in another language, or with a syntax error, has no other names.
    """
    if file := written_file(code):
        return Names(sets=frozenset([file]))
    code = TIMED.sub(r"\1", code)
    magics = " ".join(command for _, command in MAGIC.findall(code))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            statements = [*map(_in_statement, ast.parse(MAGIC.sub(r"\1None", code)).body)]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        statements = []
    reads: set[str] = set()
    sets: set[str] = set()
    for found in statements:
        reads |= found.reads - sets
        sets |= found.sets
    reads |= {*re.findall(r"\w+", magics), *re.findall(r"[\w./-]+", magics)} - sets
    return Names(frozenset(reads), frozenset(sets))


def variable_of(name: str) -> str:
    """The variable that a name such as `out[0]` or `grid.size` is a part of."""
    return re.split(r"[.\[]", name)[0]


def _in_statement(statement: ast.stmt) -> Names:
    reads, sets = set[str](), set[str]()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            (reads if isinstance(node.ctx, ast.Load) else sets).add(node.id)
        elif isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.value, ast.Name):
            (reads if isinstance(node.ctx, ast.Load) else sets).add(ast.unparse(node))
        elif isinstance(node, ast.AugAssign):
            reads.add(ast.unparse(node.target))
        elif isinstance(node, ast.alias):
            sets.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.arg):
            sets.add(node.arg)
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return Names(frozenset(reads - sets), frozenset([statement.name]))  # The rest are local.
    return Names(frozenset(reads), frozenset(sets))
