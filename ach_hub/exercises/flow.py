"""Follows names from cell to cell, to find which exercises each cell depends on.

A file that a cell writes counts as a name. So does `PROGRAM`, for whatever the last shell command
built: `!./a.out` names no source file.
"""

import ast
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from ..workspace.code import parse
from ..workspace.writefile import written_file

PROGRAM = "!"
SHELL_CELL = re.compile(r"\s*%%(bash|sh|script|system)\b")
SOURCE_FILE = re.compile(r"[\w./-]+\.(c|cc|cpp|cu|f90|py)")
FILE = re.compile(r"(?<![\w./-])[\w./-]+\.\w+")
WORD = re.compile(r"[^\W\d]\w*")
SHOWING = {"print", "display", "check", "len", "type", "repr"}  # These change no argument.


@dataclass
class Use:
    """What a cell does with names."""

    reads: set[str] = field(default_factory=set)  # before it sets them
    sets: set[str] = field(default_factory=set)
    touches: set[str] = field(default_factory=set)  # It may change these in place.
    later: dict[str, set[str]] = field(default_factory=dict)  # what its functions read when called
    runs_commands: bool = False


def file_name(path: str) -> str:
    return f"./{posixpath.basename(path)}"


@lru_cache(maxsize=4096)
def use_of(code: str) -> Use:
    """The result is shared, so don't change it."""
    if path := written_file(code):
        name = file_name(path)
        included = re.findall(
            r"""#include\s*"([^"\n]+)"|^[ \t]*(?:import|from) (\w+)""", code, re.M
        )
        needs = {file_name(header or f"{module}.py") for header, module in included}
        return Use(sets={name, PROGRAM}, later={name: needs - {name}})
    reader = _Reader()
    if SHELL_CELL.match(code):
        reader.read_command(f"!{code}")
    elif tree := parse(code):
        try:
            reader.visit(tree)
        except RecursionError:
            return Use()
    return reader.use


class Flow:
    """Takes cells in their order, and knows which exercises each name then comes from."""

    def __init__(self) -> None:
        self.sources: dict[str, frozenset[str]] = {}
        self._later: dict[str, set[str]] = {}

    def reads(self, use: Use) -> dict[str, frozenset[str]]:
        """The earlier names that a cell reads, also through functions, and their exercises."""
        found: set[str] = set()
        pending = [*use.reads]
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                pending += use.later.get(name) or self._later.get(name, ())
        found &= self.sources.keys()
        if use.runs_commands and not any(name.startswith("./") for name in found):
            found |= {PROGRAM} & self.sources.keys()
        return {name: self.sources[name] for name in sorted(found)}

    def add(self, use: Use, exercise: str, changed: Iterable[str]) -> None:
        """`changed` are those of `use.touches` that count as set."""
        sources = frozenset[str]().union(*self.reads(use).values(), [exercise] if exercise else [])
        own = frozenset([exercise] if exercise else [])
        for name in (*use.sets, *changed, *([PROGRAM] if use.runs_commands else [])):
            self.sources[name] = own if name in use.later else sources
        for name in use.sets:
            self._later[name] = use.later.get(name, set())


class _Reader(ast.NodeVisitor):
    """Visits code in the order in which it runs."""

    def __init__(self, local: Iterable[str] = ()) -> None:
        self.use = Use(sets={*local})

    def _read(self, name: str) -> None:
        if name not in self.use.sets:
            self.use.reads.add(name)
        for needed in self.use.later.get(name, ()):
            if needed not in self.use.sets:
                self.use.reads.add(needed)

    def _visit_all(self, *nodes: ast.AST | None) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def _touch(self, node: ast.AST) -> None:
        while isinstance(node, ast.Subscript | ast.Attribute | ast.Starred):
            node = node.value
        if isinstance(node, ast.Name):
            self.use.touches.add(node.id)

    def read_command(self, text: str) -> None:
        is_shell = text.startswith("!")
        self.use.runs_commands |= is_shell or text.startswith("%run")
        code = " ".join(re.findall(r"\{[^{}]*\}|\$\w+", text)) if is_shell else text
        for name in (*WORD.findall(code), *map(file_name, FILE.findall(text))):
            self._read(name)

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self.use.sets.add(node.id)
        elif isinstance(node.ctx, ast.Load):
            self._read(node.id)

    def visit_List(self, node: ast.List) -> None:
        text = getattr(node.elts[0], "value", None) if len(node.elts) == 1 else None
        if isinstance(text, str) and text.startswith(("!", "%")):
            self.read_command(text)
        self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> None:
        """A helper may be given a source file to build and run."""
        if isinstance(node.value, str) and SOURCE_FILE.fullmatch(node.value):
            self.read_command(f"!{node.value}")

    def visit_Subscript(self, node: ast.Subscript | ast.Attribute) -> None:
        if not isinstance(node.ctx, ast.Load):
            self._touch(node)
        self.generic_visit(node)

    visit_Attribute = visit_Subscript

    def visit_Expr(self, node: ast.Expr) -> None:
        """A call whose result is not kept may work in place, as a kernel's launch does."""
        call = node.value
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") not in SHOWING:
            method = [call.func] if isinstance(call.func, ast.Attribute) else []
            for part in (*method, *call.args, *(each.value for each in call.keywords)):
                for item in part.elts if isinstance(part, ast.Tuple) else [part]:
                    self._touch(item)
        self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> None:
        self._visit_all(node.value, *node.targets)
        if isinstance(node.value, ast.Lambda) and isinstance(node.targets[0], ast.Name):
            self.use.later[node.targets[0].id] = _free_names(node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign | ast.NamedExpr) -> None:
        self._visit_all(node.value, node.target)

    visit_NamedExpr = visit_AnnAssign

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            self._read(node.target.id)
        self._visit_all(node.value, node.target)

    def visit_For(self, node: ast.For) -> None:
        self._visit_all(node.iter, node.target, *node.body, *node.orelse)

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            self._read(file_name(f"{getattr(node, 'module', None) or alias.name}.py"))
            self.use.sets.add(alias.asname or alias.name.partition(".")[0])

    visit_ImportFrom = visit_Import

    def visit_FunctionDef(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    ) -> None:
        self._visit_all(*node.decorator_list)
        self.use.sets.add(node.name)
        self.use.later[node.name] = _free_names(node) - {node.name}

    visit_AsyncFunctionDef = visit_ClassDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.expr) -> None:
        for name in _free_names(node):
            self._read(name)

    visit_ListComp = visit_SetComp = visit_DictComp = visit_GeneratorExp = visit_Lambda


def _free_names(scope: ast.AST) -> set[str]:
    """The names that a function, a class or a comprehension takes from outside."""
    names = [node for node in ast.walk(scope) if isinstance(node, ast.Name)]
    local = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    local |= {node.arg for node in ast.walk(scope) if isinstance(node, ast.arg)}
    return {node.id for node in names} - (local - {*_evaluated_outside(scope)})


def _evaluated_outside(scope: ast.AST) -> Iterator[str]:
    parts = [each.iter for each in getattr(scope, "generators", [])[:1]]
    parts += getattr(getattr(scope, "args", None), "defaults", [])
    for part in parts:
        yield from (node.id for node in ast.walk(part) if isinstance(node, ast.Name))
    yield from (n for node in ast.walk(scope) if isinstance(node, ast.Global) for n in node.names)
