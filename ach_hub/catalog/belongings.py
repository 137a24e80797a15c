"""Finds the files that go with each lesson, to be released with it and handed in with it.

A file goes with the lessons that name it, themselves or through a source file. If none does, it
goes with those that name its folder. If none of those lies beside it, it goes with those that do.
"""

import json
import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from ..content.tree import MAX_NOTEBOOK_BYTES, Files
from ..workspace.writefile import written_file
from .lessons import is_notebook
from .markdown import linked_path
from .model import Lesson, Tutorial
from .plain import names
from .sources import included_by, paths_in

MAX_TEXT_BYTES = 2**18
MAX_READ_BYTES = 2**28  # in all. Past that, files go with lessons by their folders alone.
WRITTEN_IN = (".md", ".rst", ".txt", ".tex", ".yml", ".yaml", ".toml")  # beside source files


@dataclass(frozen=True)
class Belongings:
    users: Mapping[str, Collection[str]] = field(default_factory=dict)  # lessons, by file
    # By lesson: the files that a learner may work in, with those that running it writes.
    work: Mapping[str, Collection[str]] = field(default_factory=dict)
    course: Collection[str] = ()  # every file and folder, with those that lessons write

    def only_of(self, lessons: Collection[str]) -> set[str]:
        """The files that no other lesson uses."""
        return {path for path, users in self.users.items() if all(x in lessons for x in users)}


def belongings_of(tree: Files, tutorial: Tutorial) -> Belongings:
    finder, lessons = _Finder(tree, tutorial), [lesson.path for lesson in tutorial.lessons]
    named = {lesson.path: finder.named_by(lesson) for lesson in tutorial.lessons}
    namers: dict[str, set[str]] = defaultdict(set)  # by file or folder
    beneath: dict[str, set[str]] = defaultdict(set)  # by folder
    namesakes: dict[str, set[str]] = defaultdict(set)  # by name, without folder or extension
    for lesson in lessons:
        namesakes[_stem(lesson)].add(lesson)
        for path in named[lesson]:
            namers[path].add(lesson)
        for folder in _above(lesson):
            beneath[folder].add(lesson)

    def users_of(path: str) -> set[str]:
        folders = [*_above(path)]
        near = next((beneath[x] for x in folders if x in beneath), set())
        if (names.is_document(path) or names.is_converted(path)) and _stem(path) in namesakes:
            return namesakes[_stem(path)] & near or namesakes[_stem(path)]  # It may be a copy.
        naming = (namers.get(x) for x in (path, *folders) if x not in beneath)
        found, near = next(filter(None, naming), set()), near if len(near) < len(lessons) else set()
        return found if found & near else found | near

    users = {path: found for path in finder.files if (found := users_of(path))}
    work = {lesson: {*finder.written[lesson]} for lesson in lessons}
    for path, its_lessons in users.items():
        is_text = path.lower().endswith(WRITTEN_IN) and tree.entries[path].size <= MAX_TEXT_BYTES
        for lesson in its_lessons if names.is_source(path) or is_text else ():
            work[lesson].add(path)
    course = {*tree.entries}.union(*finder.written.values())
    return Belongings(users, work, {*course, *(x for path in course for x in _above(path))})


class _Finder:
    def __init__(self, tree: Files, tutorial: Tutorial) -> None:
        self._tree, self._room = tree, MAX_READ_BYTES
        prefix = f"{tutorial.root}/" if tutorial.root else ""
        others = {tutorial.landing, *tutorial.solutions}
        others |= {x.path for x in tutorial.lessons} | {x.path for x in tutorial.syllabi}
        self.files = {x for x in tree.entries if x.startswith(prefix) and x not in others}
        self.written: dict[str, set[str]] = {}  # by lesson
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in self.files:
            self._by_name[posixpath.basename(path)].append(path)
        self._folders = {folder for path in self.files for folder in _above(path)}
        self._homes = {folder for x in tutorial.lessons for folder in _above(x.path)}
        self._mentions: dict[str, set[str]] = {}

    def named_by(self, lesson: Lesson) -> set[str]:
        """The files and folders that it names, and those that its source files name in turn."""
        texts = self._texts(lesson.path)
        written = (linked_path(x, lesson.path) for x in filter(None, map(written_file, texts)))
        self.written[lesson.path] = {x for x in written if x and not x.startswith("../")}
        found = self._find(texts, lesson.path) | ({*lesson.sources, *lesson.answers} & self.files)
        unread = [*found]
        while unread:
            if (path := unread.pop()) in self.files and names.is_source(path):
                if path not in self._mentions:
                    self._mentions[path] = self._find(self._texts(path), path)
                unread += self._mentions[path] - found
                found |= self._mentions[path]
        return found

    def _find(self, texts: list[str], relative_to: str) -> set[str]:
        found = set()
        for word in {*paths_in(texts), *(x for text in texts for x in included_by(text))}:
            path = (linked_path(word, relative_to) or "").rstrip("/")
            if path in self.files or path in self._folders:
                found.add(path)
            elif len(same := self._by_name.get(posixpath.basename(unquote(word)), [])) == 1:
                # Code may put the folder before it, but another lesson's folder is that lesson's.
                home = next(folder for folder in _above(same[0]) if folder in self._homes)
                found.update(same if home in _above(relative_to) else ())
        return found

    def _texts(self, path: str) -> list[str]:
        entry = self._tree.entries.get(path)
        most = MAX_NOTEBOOK_BYTES if names.is_document(path) else MAX_TEXT_BYTES
        if not (entry and entry.is_file and entry.size <= min(most, self._room)):
            return []
        self._room -= entry.size
        return _cells(self._tree.read, path)


def _cells(read: Callable[[str], bytes], path: str) -> list[str]:
    if not is_notebook(path):
        return [read(path).decode(errors="replace")]
    try:
        return ["".join(cell["source"]) for cell in json.loads(read(path))["cells"]]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []  # The catalog reports it.


def _stem(path: str) -> str:
    name = posixpath.basename(names.original(path)).lower()
    return (
        posixpath.join(posixpath.basename(posixpath.dirname(path)), name)
        if _is_index(name)
        else name
    )


def _is_index(name: str) -> bool:
    return name in ("readme", "index")


def _above(path: str) -> Iterator[str]:
    while path:
        yield (path := posixpath.dirname(path))
