"""Reads files for a tutorial's reader, within limits, and keeps a list of what is broken."""

from collections.abc import Callable
from typing import TypeVar

from ..base.errors import AchError
from ..content.lfs import NotFetched
from ..content.text import decoded
from ..content.tree import MAX_NOTEBOOK_BYTES, Files
from . import markdown
from .model import NOT_FETCHED, Problem

T = TypeVar("T")

MAX_README_BYTES = MAX_SOURCE_BYTES = 2**20


def too_large(max_bytes: int) -> str:
    return f"It is over the limit of {max_bytes:,} bytes. Make it smaller."


def code_of(error: AchError, usual: str) -> str:
    """A file that Git LFS doesn't give out may well be sound."""
    return NOT_FETCHED if isinstance(error, NotFetched) else usual


class Reading:
    def __init__(self, tree: Files) -> None:
        self.tree = tree
        self.problems: list[Problem] = []
        self._notebooks: dict[str, markdown.Cells | None] = {}

    def readme(self, path: str | None) -> tuple[str | None, str]:
        """Its title and its summary."""
        whole = self.parse(path, decoded, MAX_README_BYTES, "invalid-readme") if path else None
        text = markdown.PICTURE.sub("", whole or "")[: markdown.MAX_PROSE]
        return markdown.title([text]), markdown.summary(text)

    def cells(self, path: str) -> markdown.Cells | None:
        if path not in self._notebooks:
            limit, code = MAX_NOTEBOOK_BYTES, "invalid-notebook"
            self._notebooks[path] = self.parse(path, markdown.read_cells, limit, code)
        return self._notebooks[path]

    def readable_cells(self, path: str) -> markdown.Cells:
        return self.cells(path) or markdown.Cells([], [])

    def text(self, path: str) -> str:
        """Empty for a file that is too large to be source code."""
        if self.tree.entries[path].size > MAX_SOURCE_BYTES:
            return ""
        data = self.parse(path, bytes, MAX_SOURCE_BYTES, "unreadable") or b""
        return data.decode(errors="replace")

    def parse(self, path: str, parse: Callable[[bytes], T], max_bytes: int, code: str) -> T | None:
        try:
            if self.tree.entries[path].size > max_bytes:
                raise AchError(too_large(max_bytes))
            return parse(self.tree.read(path))
        except AchError as error:
            self.problems.append(Problem(path, error.message, code_of(error, code)))
            return None
