"""Reads files for a tutorial's reader, within limits, and keeps a list of what is broken."""

import math
from collections.abc import Callable
from typing import TypeVar

from ..base.errors import AchError
from ..content.confinement import ConfinedSource
from ..content.lfs import NotFetched
from ..content.source import Source
from ..content.text import decoded
from ..content.tree import MAX_NOTEBOOK_BYTES, Files
from . import markdown
from .model import NOT_FETCHED, Problem

T = TypeVar("T")

MAX_README_BYTES = MAX_SOURCE_BYTES = 2**20
MAX_COST = 5_000_000  # of all that is read, in characters of plain Markdown
TOO_LARGE = "too-large"  # a problem's code


class TooLarge(Exception):
    """The course as a whole is more than the hub reads. Its text says in what."""

    @property
    def advice(self) -> str:
        return f"It has {self}. Serve a smaller folder of it."


class Budget:
    """One limit for all the files of a repository, which can name a costly file many times."""

    def __init__(self, share: float = 1) -> None:
        self._left = MAX_COST * share

    @classmethod
    def for_nvidias(cls, source: Source, share: float = 1) -> "Budget":
        """The operator's own repository may hold any number of tutorials."""
        return cls(share if isinstance(source, ConfinedSource) else math.inf)

    def spend(self, cost: int) -> None:
        self._left -= cost
        if self._left < 0:
            raise TooLarge("more text than the hub reads")

    def read(self, tree: Files, path: str, max_bytes: int) -> bytes:
        if tree.entries[path].size > max_bytes:
            raise AchError(too_large(max_bytes))
        data = tree.read(path)
        self.spend(len(data) // 400 + sum(map(data.count, b",[{")) // 8)  # Pictures cost little.
        return data


def too_large(max_bytes: int) -> str:
    return f"It is over the limit of {max_bytes:,} bytes. Make it smaller."


def code_of(error: AchError, usual: str) -> str:
    """A file that Git LFS doesn't give out may well be sound."""
    return NOT_FETCHED if isinstance(error, NotFetched) else usual


class Reading:
    def __init__(self, tree: Files, budget: Budget | None = None) -> None:
        self.tree, self.budget = tree, budget or Budget()
        self.problems: list[Problem] = []
        self._notebooks: dict[str, markdown.Cells | None] = {}

    def readme(self, path: str | None) -> tuple[str | None, str]:
        """Its title and its summary."""
        whole = self.parse(path, decoded, MAX_README_BYTES, "invalid-readme") if path else None
        self.budget.spend(markdown.cost([text := markdown.searched(whole or "")]))
        return markdown.title([text]), markdown.summary(text)

    def cells(self, path: str) -> markdown.Cells | None:
        if path not in self._notebooks:
            limit, code = MAX_NOTEBOOK_BYTES, "invalid-notebook"
            self._notebooks[path] = cells = self.parse(path, markdown.read_cells, limit, code)
            self.budget.spend(cells.cost if cells else 0)
        return self._notebooks[path]

    def readable_cells(self, path: str) -> markdown.Cells:
        return self.cells(path) or markdown.Cells([], [])

    def text(self, path: str) -> str:
        """Empty for a file that is too large to be source code."""
        if self.tree.entries[path].size > MAX_SOURCE_BYTES:
            return ""
        data = self.parse(path, bytes, MAX_SOURCE_BYTES, "unreadable") or b""
        self.budget.spend(len(data) // markdown.CODE_PER_CHARACTER)
        return data.decode(errors="replace")

    def parse(self, path: str, parse: Callable[[bytes], T], max_bytes: int, code: str) -> T | None:
        try:
            return parse(self.budget.read(self.tree, path, max_bytes))
        except AchError as error:
            self.problems.append(Problem(path, error.message, code_of(error, code)))
            return None
