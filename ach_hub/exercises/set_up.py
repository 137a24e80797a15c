"""Tells an exercise from a cell that differs from its solution only in its set-up."""

import ast
import re

from ..workspace.code import essence, parse, same_code
from ..workspace.writefile import written_file

TODO = re.compile(
    r"\b(TODO|FIX ?ME|FILL.?ME|your \w+ (goes )?here|NotImplementedError)\b|(#|//).{,99}\bfill in\b"
    r"|(?:[=(]|^)[ \t]*\.\.\.[ \t]*(?:[);#]|$)",
    re.IGNORECASE | re.MULTILINE,
)
SET_UP = re.compile(
    r"\['!.*\b(pip3?|conda|mamba|uv|apt|apt-get|wget|curl|mkdir|unzip|tar|git clone)\b"
    r"|\[.%%?(pip|conda|cd|env|time\b|matplotlib|config|(re)?load_ext|autoreload)"
    r"|if .*colab|(\w+\.)*(urlretrieve|chdir|\w*seed|filterwarnings|set_printoptions)\("
    r"|(\w+\.)*style\.use\(|sys\.path\b|os\.environ\b|(\w+\.)*rcParams\b",
    re.IGNORECASE,
)


def is_exercise(lesson: str, solution: str) -> bool:
    if same_code(lesson, solution):
        return False
    trees = [parse(re.sub(r"(?<![\w.])(\.\./)+", "", code)) for code in (lesson, solution)]
    if trees[0] is None or trees[1] is None or written_file(lesson):
        return True
    mine, theirs = imports(lesson), imports(solution)
    if any(theirs.get(name, line) != line for name, line in mine.items()):
        return True  # `import numpy as xp` becomes `import cupy as xp`.
    if _without_set_up(trees[0]) != _without_set_up(trees[1]):
        return True
    return bool(TODO.search(lesson)) and not TODO.search(solution)


def is_set_up(code: str) -> bool:
    tree = parse(code)
    return tree is not None and _without_set_up(tree) == essence("")


def imports(code: str) -> dict[str, str]:
    """A cell's imports, each as a statement of its own, by the name that it sets."""
    found = {}
    for node in tree.body if (tree := parse(code)) else ():
        if isinstance(node, ast.Import | ast.ImportFrom):
            start = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                found[alias.asname or alias.name] = f"{start}import {ast.unparse(alias)}"
    return found


def _without_set_up(tree: ast.Module) -> str:
    rest = (node for node in tree.body if not isinstance(node, ast.Import | ast.ImportFrom))
    return essence("\n".join(code for code in map(ast.unparse, rest) if not SET_UP.match(code)))
