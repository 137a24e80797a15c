"""Finds each lesson's source files and solutions."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from ..lessons import is_notebook
from ..model import Lesson
from ..sources import SourceSolutions
from . import names
from .files import CourseFiles

MAX_SOURCES = 50
EXERCISE = re.compile(r"(?:^|[ _.-]{1,9})(?:exercises?|student|blank|empty|todo)$")


def completed(files: CourseFiles, lessons: Sequence[Lesson]) -> list[Lesson]:
    """Add sources, solutions and what validation runs. A lesson may have its solution already."""
    homes = _Homes(files, lessons)
    graded = {x: source for x, source in files.graded.items() if source in files.solutions}
    lessons = [replace(x, solution=x.solution or graded.get(x.path)) for x in lessons]
    paired = _documents(files, lessons)
    lessons = [replace(x, solution=x.solution or paired.get(x.path)) for x in lessons]
    taken = {lesson.solution for lesson in lessons}
    loose = [x for x in files.paths if x in files.solutions and not (x in taken or is_notebook(x))]

    def text(path: str) -> str:
        return files.text(path) if names.is_source(path) else ""

    solved = {names.original(x.solution): x.path for x in lessons if x.solution}
    by_name = SourceSolutions(loose, text, lambda path: files.document(path).cells, files.prefix)
    lessons = by_name.add_to(lessons)
    claimed = {path for lesson in lessons for path in lesson.solution_files}
    nearest = defaultdict(list)
    pages = (x.path for x in lessons if not names.is_readme(x.path))
    named = _unique(pages, partial(_name, files))
    for path in loose:
        namesake = solved.get(names.original(path))  # It is that solution in another format.
        if not namesake and path not in claimed and names.is_converted(path):
            namesake = named.get(_name(files, path) or "/")
        for owner in [namesake] if namesake else homes.owners(path, is_named=path in claimed):
            nearest[owner].append(path)
    return [_completed(files, x, nearest[x.path], homes.sources(x.path)) for x in lessons]


def _completed(files: CourseFiles, lesson: Lesson, near: list[str], sources: list[str]) -> Lesson:
    solved = [*dict.fromkeys([*lesson.solution_files, *near])]
    programs = [
        x for x in solved if names.is_source(x) and not x.lower().endswith(("h", "makefile"))
    ]
    is_whole = lesson.solution is not None and lesson.solution not in solved
    solution = lesson.solution if is_whole else next(iter(programs or solved), None)
    answers, validated = {}, solution if is_whole and is_notebook(solution or "") else None
    if not validated and is_notebook(lesson.path):  # It is run itself, with any answers filled in.
        twins = {_exercise(files, path): path for path in solved if names.is_source(path)}
        answers = {path: answer for path, answer in twins.items() if path} | lesson.answers
        validated = lesson.path if files.document(lesson.path).cells.code else None
    return replace(
        lesson,
        solution=solution,
        solution_files=tuple(solved),
        answers=answers,
        validated=validated,
        validated_files=tuple(dict.fromkeys([*answers.values(), *lesson.validated_files]))
        * bool(validated),
        sources=() if is_notebook(lesson.path) else tuple(sources[:MAX_SOURCES]),
    )


def _exercise(files: CourseFiles, solution: str) -> str | None:
    """The file beside a solution that it answers."""
    path = files.find(files.prefix + names.unsolved(files.inside(solution)))
    return path if path in files.tree.entries and path not in files.solutions else None


def _whole(files: CourseFiles, path: str) -> str:
    """The path that an exercise and its solution have in common."""
    return EXERCISE.sub("", posixpath.splitext(names.unsolved(files.inside(path)))[0].lower())


def _name(files: CourseFiles, path: str) -> str:
    return posixpath.basename(_whole(files, path))


def _documents(files: CourseFiles, lessons: Sequence[Lesson]) -> dict[str, str]:
    """Pair by path, or else by a name or a number that only one of each kind has."""
    whole, name = partial(_whole, files), partial(_name, files)

    def numbers(path: str) -> str:
        return " ".join(each.lstrip("0") or "0" for each in re.findall(r"\d+", whole(path)))

    def folder(path: str) -> str:
        return f"{posixpath.dirname(whole(path))}/" if name(path) in ("", "readme") else ""

    open_ = [x.path for x in lessons if not x.solution and names.is_document(x.path)]
    stated = {lesson.solution for lesson in lessons}
    free = [x for x in files.paths if x in files.solutions and names.is_document(x)]
    free = [x for x in free if x not in stated and not names.COPIED.search(names.stem(x))]
    found = {}
    keys: list[tuple[Callable[[str], str], Callable[[str], str]]] = [
        *((key, key) for key in (whole, name, numbers)),
        (lambda path: f"{posixpath.dirname(whole(path))}/", folder),
    ]
    for of_lesson, of_solution in keys:
        for kind in (is_notebook, names.is_page):
            solutions = _unique(filter(kind, free), of_solution)
            for key, path in _unique(filter(kind, open_), of_lesson).items():
                if key and key in solutions:
                    found[path] = solutions[key]
        taken = {*found.values()}
        open_, free = [x for x in open_ if x not in found], [x for x in free if x not in taken]
    return found


def _unique(paths: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return {name: group[0] for name, group in groups.items() if len(group) == 1}


class _Homes:
    """Which lessons a file lies nearest to."""

    def __init__(self, files: CourseFiles, lessons: Sequence[Lesson]) -> None:
        self.files = files
        self._under: dict[str, list[str]] = defaultdict(list)  # lessons, by each folder above them
        self._users: dict[str, list[str]] = defaultdict(list)  # lessons, by the files they name
        self._namesakes = Counter(
            posixpath.basename(x) for x in files.paths if x not in files.solutions
        )
        self._mentions: dict[str, list[str]] = {}
        self._sources = {lesson.path: self._named_by(lesson.path) for lesson in lessons}
        for lesson, named in self._sources.items():
            for folder in self._above(lesson):
                self._under[folder].append(lesson)
            for path in named:
                self._users[path].append(lesson)
        for path in files.paths:
            is_wanted = names.is_source(path) and path not in files.solutions
            if is_wanted and path not in self._sources and len(near := self._nearest(path)) == 1:
                self._sources[near[0]].append(path)

    def sources(self, lesson: str) -> list[str]:
        return [*dict.fromkeys(self._sources[lesson])]

    def owners(self, solution: str, is_named: bool) -> list[str]:
        """Those that use its exercise, or the one nearest to it, or those that mention it."""
        exercise = _exercise(self.files, solution) or ""
        if users := [exercise] * (exercise in self._sources) + self._users.get(exercise, []):
            return users
        if is_named:
            return []
        place = self.files.prefix + names.unsolved(self.files.inside(solution))
        # An introduction at the top lies nearest to a folder of all the lessons' solutions.
        if len(near := self._nearest(place, with_those_below=not exercise)) == 1:
            return near
        folder = self.files.inside(solution).split("/")[:-1]
        depth = next((n for n, x in enumerate(folder) if names.SOLVED_FOLDER.search(x)), None)
        hint = posixpath.basename(exercise) or "".join(folder[:depth][-1:])
        if self._namesakes[hint] > 1:
            return []
        return [lesson for lesson in near if lesson in self._mentioning(hint)]

    def _mentioning(self, name: str) -> list[str]:
        """Only a name that is no ordinary word says anything."""
        if name not in self._mentions:
            is_distinct = re.search(r"[_.\d-]", name)
            cells = {x: self.files.document(x).cells for x in self._sources if is_distinct}
            texts = {x: [*each.markdown, *each.code] for x, each in cells.items()}
            self.files.spend(sum(1 + len(x) // 1000 for each in texts.values() for x in each))
            self._mentions[name] = [x for x in texts if any(name in text for text in texts[x])]
        return self._mentions[name]

    def _nearest(self, path: str, with_those_below: bool = False) -> list[str]:
        for folder in self._above(path):
            if lessons := self._under.get(folder):
                self.files.spend(len(lessons) // 20)
                here = [x for x in lessons if posixpath.dirname(x) == folder]
                return here if here and not with_those_below else lessons
        return []

    def _above(self, path: str) -> list[str]:
        found = []
        while path != self.files.root:
            found.append(path := posixpath.dirname(path))
        return found

    def _named_by(self, lesson: str) -> list[str]:
        files, document = self.files, self.files.document(lesson)
        targets = [*document.included, *(link.target for link in document.links)]
        paths = (files.find(files.linked(target, lesson)) for target in targets)
        return [x for x in paths if x and names.is_source(x) and x not in files.solutions]
