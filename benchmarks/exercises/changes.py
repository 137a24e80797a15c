"""Changes a solution's own lines: into mistakes, and into other ways to write the same."""

import ast
import random
import re
from collections.abc import Iterator

from ach_hub.exercises.plan import CodeCell

SLIPS = {
    r" \+ ": " - ",
    r" - ": " + ",
    r" \* ": " + ",
    r" / ": " * ",
    r" @ ": " * ",
    r" % ": " / ",
    r" < ": " > ",
    r" > ": " >= ",
    r" >= ": " > ",
    r" <= ": " < ",
    r" & ": " | ",
    r" && ": " || ",
    r" \+= ": " -= ",
    r"\bsum\b": "mean",
    r"\bmean\b(?=\()": "sum",
    r"\bmax\b": "min",
    r"\bargmin\b": "argmax",
    r"\bceil\b": "floor",
    r"\bcos\b": "sin",
    r"\bsqrt\b": "abs",
    r"\bsize\b(?!\()": "nbytes",
    r"\bndim\b": "itemsize",
    r"\.copy\(\)": "",
    r", keepdims=True": "",
    r'"GPU"': '"CPU"',
    r'"CPU"': '"GPU"',
    r"\bwidth\b": "height",
}
NUMBER = re.compile(r"(?<![\w.])\d[\d_]*(?![\w])")


def mutations(code: CodeCell, count: int, seed: int) -> list[str]:
    """Up to `count` copies of the solution, each with one slip in a line that the lesson lacks."""
    given, lines = {line.strip() for line in code.source.splitlines()}, code.solved.splitlines()
    found = set()
    for at, line in enumerate(lines):
        if line.strip() not in given:
            statement = re.split(r"#|//", line)[0]
            for changed in _slips(statement) if statement.strip() else ():
                found.add("\n".join([*lines[:at], changed, *lines[at + 1 :]]))
    return random.Random(seed).sample(sorted(found), min(count, len(found)))


def _slips(line: str) -> Iterator[str]:
    for pattern, other in SLIPS.items():
        for match in re.finditer(pattern, line):
            yield line[: match.start()] + other + line[match.end() :]
    for match in NUMBER.finditer(line):
        number = int(match[0])
        for other in {number + 1, abs(number - 1)}:
            yield f"{line[: match.start()]}{other}{line[match.end() :]}"
    if re.fullmatch(r"\s*[\w.]+\(\)\s*", line):  # A step is forgotten.
        yield re.sub(r"\S.*", "pass", line)


class _Rewriter(ast.NodeTransformer):
    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        left, right = ast.unparse(node.left), ast.unparse(node.right)
        text = {
            ast.Add: f"({right}) + ({left})",
            ast.Mult: f"({right}) * ({left})",
            ast.Sub: f"-1 * ({right}) + ({left})",
            ast.Div: f"({left}) * (1 / ({right}))",
        }.get(type(node.op))
        is_index = isinstance(node.op, ast.Sub) and "[" not in left + right
        return ast.parse(text, mode="eval").body if text and not is_index else node


def rewritings(code: CodeCell) -> list[str]:
    """The solution with a print to debug it, and with its arithmetic in another order."""
    if code.solved.startswith("%%writefile"):
        return []
    return [
        f"print('testing', 1, 2)\n{code.solved}",
        ast.unparse(_Rewriter().visit(ast.parse(code.solved))),
    ]
