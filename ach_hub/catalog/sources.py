"""Finds which lesson each source file in a `solutions` folder belongs to.

A lesson that names such a file, in a link or a command, owns it. If none does, it is owned by the
lessons that name the exercise which it answers: a file of the same name, outside `solutions`.
"""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

from ..workspace.writefile import written_file
from .lessons import lessons_folder
from .markdown import Cells, linked_path
from .model import Lesson

PATH = re.compile(r"[\w.+%/-]+")
QUOTED_PATH = re.compile(r"""["'<]([^"'<>\n]{1,400})["'>]""")
DOWNLOAD = re.compile(r"^[ \t]*!(?:wget|curl) .*", re.MULTILINE)
IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+\.?([\w.]+)(?: +import +(\w+))?", re.MULTILINE)


class SourceSolutions:
    """`text` gives a source file's text, and `cells` a lesson's. Exercises lie `within`."""

    def __init__(
        self,
        files: Collection[str],
        text: Callable[[str], str],
        cells: Callable[[str], Cells],
        within: str,
    ) -> None:
        self._within = within
        self._spelling = {path.lower(): path for path in files}
        self._cells = cells
        self._included = {path: self._find(included_by(text(path)), path) for path in files}
        self._helpers = {helper for each in self._included.values() for helper in each}
        self._by_exercise = {
            (lessons_folder(path), posixpath.basename(path).lower()): path for path in files
        }

    def add_to(self, lessons: Collection[Lesson]) -> list[Lesson]:
        named = {lesson.path: self._named_by(lesson.path) for lesson in lessons}
        claimed = {path for paths in named.values() for path in paths}
        return [self._solved(lesson, named[lesson.path], claimed) for lesson in lessons]

    def _solved(self, lesson: Lesson, named: list[str], claimed: set[str]) -> Lesson:
        answers = {
            exercise: solution
            for exercise, solution in self._exercises(lesson.path)
            if solution in named or solution not in claimed
        }
        own = [*answers.values(), *named]
        if lesson.solution:
            return replace(
                lesson,
                solution_files=self._with_helpers([*own, *self._named_by(lesson.solution)]),
                validated_files=self._with_helpers(self._used_by(lesson.solution)),
            )
        used = [*answers.values(), *self._used_by(lesson.path)]
        return replace(
            lesson,
            solution=min(own, key=self._helpers.__contains__, default=None),
            solution_files=self._with_helpers(own),
            answers=answers,
            validated=lesson.path if used else None,
            validated_files=self._with_helpers(used),
        )

    def _exercises(self, lesson: str) -> Iterator[tuple[str, str]]:
        """A file that solutions include, such as a header, is one only if the lesson writes it."""
        code = self._code(lesson)
        written = [*filter(None, map(written_file, code))]
        folder = posixpath.dirname(lesson)
        for name in dict.fromkeys([*written, *paths_in(code)]):
            solution = self._by_exercise.get((folder, posixpath.basename(name).lower()))
            if solution and (name in written or solution not in self._helpers):
                path = linked_path(name, relative_to=lesson)
                is_inside = path and path.startswith(self._within) and not path.startswith("../")
                if path and is_inside and path.lower() not in self._spelling:
                    yield path, solution

    def _named_by(self, notebook: str) -> list[str]:
        linked = self._find(paths_in(self._cells(notebook).markdown), notebook)
        return [*linked, *self._used_by(notebook)]

    def _used_by(self, notebook: str) -> list[str]:
        code = self._code(notebook)
        return self._find(
            [*paths_in(code), *(x for cell in code for x in included_by(cell))], notebook
        )

    def _code(self, notebook: str) -> list[str]:
        """Without the lines that download a lesson's files, where it runs on Colab."""
        return [DOWNLOAD.sub("", cell) for cell in self._cells(notebook).code]

    def _find(self, names: Iterable[str], relative_to: str) -> list[str]:
        paths = (linked_path(name, relative_to) or "" for name in dict.fromkeys(names))
        return [*filter(None, (self._spelling.get(path.lower()) for path in paths))]

    def _with_helpers(self, paths: Iterable[str]) -> tuple[str, ...]:
        found = [*dict.fromkeys(paths)]
        seen = {*found}
        for path in found:  # It grows meanwhile.
            found += (new := sorted({*self._included[path]} - seen))
            seen.update(new)
        return tuple(found)


def paths_in(texts: Iterable[str]) -> Iterator[str]:
    """Words that may name a file: they have an extension, or a folder."""
    for text in texts:
        words = (word.rstrip(".") for word in PATH.findall(text))
        yield from (w for w in (*words, *QUOTED_PATH.findall(text)) if "." in w or "/" in w)


def included_by(source: str) -> list[str]:
    names = QUOTED_PATH.findall(source)
    for module, member in IMPORT.findall(source):
        path = module.replace(".", "/")
        names += [f"{path}.py", f"{path}/{member}.py"]
    return names
