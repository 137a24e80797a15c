"""The files of a plain repository's course, read within one limit for them all."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

from ...content.text import decoded
from ...content.tree import Files
from .. import layout, markdown
from ..lessons import is_notebook, natural
from ..reading import Reading, TooLarge
from . import documents, names, nbgrader
from .documents import Document

MAX_DEPTH = 30  # of folders, and of tables of contents within each other
MAX_PAGE_BYTES = 8 * 2**20
MAX_SOLUTIONS = 5000
MAX_STEPS = 2_000_000  # comparisons of paths
# A repository's own notebook, as GitHub, GitLab, Colab and nbviewer show it.
ON_THE_WEB = re.compile(r"https?://[^?#]{1,300}?/blob/([^?#]{1,400}\.ipynb)(?:[?#].*)?")


class CourseFiles(Reading):
    def __init__(self, tree: Files, root: str) -> None:
        super().__init__(tree)
        self.root, self.prefix = root, f"{root}/" if root else ""
        everything = sorted(layout.files_in(tree, root), key=natural)
        self.solutions = {path for path in everything if names.looks_solved(self.inside(path))}
        self.graded = nbgrader.sources_of(everything, self.prefix)  # by the released notebook
        self.solutions |= nbgrader.instructors_own(everything, self.graded)
        if len(self.solutions) > MAX_SOLUTIONS:
            raise TooLarge(f"over {MAX_SOLUTIONS:,} solution files")
        self.paths = [x for x in everything if not names.is_generated(self.inside(x))]
        self.files: dict[str, list[str]] = defaultdict(list)  # by folder
        self.folders: dict[str, dict[str, None]] = defaultdict(dict)  # by the folder above
        self._spelling = {path.lower(): path for path in everything}
        for path in self.paths:
            if self.inside(path).count("/") > MAX_DEPTH:
                raise TooLarge(f"folders nested over {MAX_DEPTH} deep")
            self.files[folder := posixpath.dirname(path)].append(path)
            while folder != root and folder not in self.folders[above := posixpath.dirname(folder)]:
                self.folders[above][folder] = None
                self._spelling.setdefault(folder.lower(), folder)
                folder = above
        self._exact = {*everything, root, *(x for each in self.folders.values() for x in each)}
        self.has_notebooks = any(is_notebook(x) and x not in self.solutions for x in self.paths)
        self._documents: dict[str, Document] = {}
        self._steps = 0

    def add_solutions(self, paths: Sequence[str]) -> None:
        """With their checkpoints, and what documents are converted to, here or in a built site."""
        wanted = {names.original(path): path for path in paths}
        ends = {names.original(self.inside(path)) for path in paths if names.is_document(path)}
        for path in (x for x in self.tree.entries if x.startswith(self.prefix)):
            if solution := wanted.get(names.original(path)):
                is_alike = posixpath.splitext(path)[1] == posixpath.splitext(solution)[1]
                is_copy = is_alike or (names.is_document(solution) and names.is_converted(path))
            else:
                parts = names.original(self.inside(path)).split("/")[-MAX_DEPTH:]
                tails = ("/".join(parts[n:]) for n in range(len(parts)))
                is_copy = names.is_generated(self.inside(path)) and not ends.isdisjoint(tails)
            if is_copy and self.tree.entries[path].is_file:
                self.solutions.add(path)

    def inside(self, path: str) -> str:
        return path.removeprefix(self.prefix)

    def some(self, paths: Sequence[str], most: int = 20) -> str:
        more = f" and {len(paths) - most} more" if paths[most:] else ""
        return ", ".join(self.inside(path)[:200] for path in paths[:most]) + more

    def is_folder(self, path: str) -> bool:
        return path == self.root or (path in self._exact and path not in self.tree.entries)

    def under(self, folder: str) -> Iterator[str]:
        self.spend(len(files := self.files.get(folder, [])) + 1)
        yield from files
        for each in self.folders.get(folder, ()):
            yield from self.under(each)

    def find(self, path: str | None) -> str | None:
        """A file or folder as it is spelt. On Windows and macOS, the wrong case goes unnoticed."""
        path = "" if path == "." else path
        return path if path is None or path in self._exact else self._spelling.get(path.lower())

    def linked(self, link: str, relative_to: str) -> str | None:
        """The path that a link means, whether or not anything is there."""
        if not (match := ON_THE_WEB.fullmatch(link)):
            return markdown.linked_path(link, relative_to)
        parts = unquote(match[1]).split("/")  # A branch's name may have slashes.
        return next(filter(None, (self.find("/".join(parts[n:])) for n in (1, 2, 3))), None)

    def document(self, path: str) -> Document:
        if path not in self._documents:
            self._documents[path] = self._read(path) if names.is_document(path) else Document()
        return self._documents[path]

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MAX_STEPS:
            raise TooLarge("too many files and links between them")

    def _read(self, path: str) -> Document:
        if is_notebook(path):
            return documents.of_notebook(self.readable_cells(path))
        text = markdown.searched(self.parse(path, decoded, MAX_PAGE_BYTES, "invalid-page") or "")
        self.budget.spend(markdown.cost([text]))
        return (documents.of_rst if path.lower().endswith(".rst") else documents.of_markdown)(text)
