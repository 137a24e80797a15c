"""Reads the tables of contents of Jupyter Book, MyST, Sphinx and the Carpentries."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from .. import yaml_files
from ..course_file import Entry
from ..lessons import is_notebook
from ..reading import TooLarge
from . import names
from .files import MAX_DEPTH, CourseFiles
from .outline import Outline

ENDINGS = ("", ".ipynb", ".md", ".rst")
NESTED = ("parts", "chapters", "sections", "subtrees", "entries", "children")
TOCTREE = re.compile(r"([ \t]*)(?:\.\. toctree::|([`:]{3,})\{toctree\})")
TITLED = re.compile(r"(.*?)<([^<>]+)>")
KINDS = (("myst.yml",), ("_toc.yml",), ("index.rst", "index.md", "contents.rst"), ("config.yaml",))
MAX_BOOKS = 5  # of each kind


def books(files: CourseFiles) -> Iterator[Outline]:
    """Those nearest to the top come first."""
    shallow = [
        x for x in files.paths if files.inside(x).count("/") < 3 and x not in files.solutions
    ]
    shallow.sort(key=lambda path: path.count("/"))
    for wanted in KINDS:
        for path in [x for x in shallow if posixpath.basename(x).lower() in wanted][:MAX_BOOKS]:
            if outline := _Book(files, path).read():
                yield outline


class _Book:
    def __init__(self, files: CourseFiles, path: str) -> None:
        self.files, self.path = files, path
        self.folder = posixpath.dirname(path)
        self.outline = Outline(f"The lessons and their order come from {path}.", [])
        self._seen: set[str] = set()

    def read(self) -> Outline | None:
        outline, name = self.outline, posixpath.basename(self.path).lower()
        if name == "myst.yml":
            project = _part(self._yaml(self.path), "project")
            self._walk(_part(project, "toc"))
            outline.title = _text(_part(project, "title"))
        elif name == "_toc.yml":
            self._walk(self._yaml(self.path))
            if config := self.files.find(posixpath.join(self.folder, "_config.yml")):
                outline.title = _text(_part(self._yaml(config), "title"))
        elif name == "config.yaml":
            self._episodes()
        else:
            outline.reason = f"The lessons and their order come from the toctrees of {self.path}."
            self._add(self.path, "", depth=0)
        if len(outline.entries) < 2:
            return None
        first = outline.entries[0].path  # The front page is a lesson only if it has code to run.
        if not (is_notebook(first) and self.files.document(first).cells.code):
            outline.start = outline.entries.pop(0).path
            outline.contents.append(first)
        return outline

    def _episodes(self) -> None:
        folder = posixpath.join(self.folder, "episodes")
        if self.files.is_folder(folder) and (config := self._yaml(self.path)):
            self.outline.title, episodes = _text(_part(config, "title")), _part(config, "episodes")
            for name in ["../index", *episodes] if isinstance(episodes, list) else ():
                self._named(_text(name), "", folder, self.path, depth=0)

    def _yaml(self, path: str) -> object:
        return self.files.parse(path, yaml_files.load_yaml, yaml_files.MAX_BYTES, "invalid-toc")

    def _walk(self, node: object) -> None:
        """The loader has bounded the depth and the size, aliases included."""
        for each in node if isinstance(node, list) else ():
            self._walk(each)
        if not isinstance(node, dict):
            return
        if name := _text(node.get("root") or node.get("file")):
            self._named(name, _text(node.get("title")), self.folder, self.path, depth=0)
        if pattern := _text(node.get("glob") or node.get("pattern")):
            for path in self._matching(pattern, self.folder):
                self._add(path, "", depth=0)
        for key in NESTED:
            self._walk(node.get(key))

    def _named(self, name: str, title: str, folder: str, listed_in: str, depth: int) -> None:
        base = self._joined(folder, name)
        found = (self.files.find(base + ending) for ending in ENDINGS)
        there = [path for path in found if path and not self.files.is_folder(path)]
        if path := next(filter(names.is_document, there), None):
            self._add(path, title, depth)
        elif not there and not any(self._matching(f"{name}.*", folder, only_documents=False)):
            self.outline.missing.append((listed_in, name))

    def _add(self, path: str, title: str, depth: int) -> None:
        if path in self._seen or path in self.files.solutions:
            return
        if depth > MAX_DEPTH:
            raise TooLarge(f"toctrees nested over {MAX_DEPTH} deep")
        self._seen.add(path)
        self.outline.entries.append(Entry(path, title))
        folder = posixpath.dirname(path)
        for text in self.files.document(path).cells.markdown:
            for line, is_reversed in _toctree_entries(text):
                self.files.spend(1)
                match = TITLED.fullmatch(line)
                title, name = (match[1].strip(), match[2]) if match else ("", line)
                if re.search(r"[*?[]", name) and "://" not in name:
                    for each in self._matching(name, folder)[:: -1 if is_reversed else 1]:
                        self._add(each, "", depth + 1)
                elif "://" not in name and name not in ("self", "genindex", "modindex", "search"):
                    self._named(name, title, folder, path, depth + 1)

    def _matching(self, pattern: str, folder: str, only_documents: bool = True) -> list[str]:
        """In natural order. `*` stays within a folder, and `**` doesn't."""
        wanted = self._joined(folder, pattern[:200])
        self.files.spend(len(self.files.paths))
        return [
            path
            for path in self.files.paths
            if names.is_document(path) or not only_documents
            if "**" in wanted or path.count("/") == wanted.count("/")
            if any(
                fnmatchcase(each, wanted.replace("**/", "*"))
                for each in (path, posixpath.splitext(path)[0])
            )
        ]

    def _joined(self, folder: str, name: str) -> str:
        """A name that begins with a slash starts from the book's folder."""
        start = self.folder if name.startswith("/") else folder
        return posixpath.normpath(posixpath.join(start, name.replace("\\", "/").lstrip("/")))


def _toctree_entries(text: str) -> Iterator[tuple[str, bool]]:
    """Each with whether its toctree is reversed."""
    opening, is_reversed = None, False
    for line in text.expandtabs().split("\n") if "toctree" in text else ():
        entry = line.strip()
        if opening and entry:
            indent = len(line) - len(line.lstrip())
            has_ended = entry.startswith(opening[2]) if opening[2] else indent <= len(opening[1])
            if has_ended or entry.startswith("```"):
                opening = None
            elif re.match(r":|---|\.\. |[\w-]+: [^<]*$", entry):  # An option, or a comment.
                is_reversed |= entry == ":reversed:"
            else:
                yield entry[:1000], is_reversed
        if not opening:
            opening, is_reversed = TOCTREE.match(line), False


def _part(node: object, key: str) -> Any:
    return node.get(key) if isinstance(node, dict) else None


def _text(value: object) -> str:
    is_text = isinstance(value, str)
    return " ".join(str(value).split())[:1000].encode(errors="replace").decode() if is_text else ""
