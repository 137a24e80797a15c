"""A Git tree in, tutorials out. What is broken is reported, and the rest still loads."""

import posixpath
from collections.abc import Callable, Iterator
from typing import TypeVar

from ..base.errors import AchError
from ..content.lfs import NotFetched
from ..content.symlinks import links_leading_out
from ..content.text import decoded
from ..content.tree import MAX_NOTEBOOK_BYTES, Files
from . import compose, layout, lessons, markdown, recipe
from .model import NOT_FETCHED, Contents, Lesson, Problem, Syllabus, Tutorial
from .sources import SourceSolutions
from .syllabi import read_syllabus, spellings

T = TypeVar("T")

SLIDE_TYPES = (".pdf", ".pptx", ".ppt", ".odp", ".key")
MAX_README_BYTES = MAX_SOURCE_BYTES = 2**20


def read_contents(tree: Files, repository: str) -> Contents:
    folders = layout.tutorial_files(tree)
    tutorials, problems = [], []
    for folder, paths in folders.items():
        reader = _TutorialReader(tree, folder, paths)  # One at a time: each keeps its notebooks.
        if tutorial := reader.read(repository):
            tutorials.append(tutorial)
        problems += reader.problems
    problems += _symbolic_links(tree, {f"tutorials/{each.folder}" for each in tutorials})
    problems += layout.overlooked(tree, folders)
    if not tutorials and all(problem.code == layout.NOT_SERVED for problem in problems):
        message = f"No folder in it has a {layout.COMPOSE_PLACES}. Check the repository."
        problems.append(Problem("tutorials", message, "no-tutorial"))
    return Contents(tree.commit, tuple(tutorials), tuple(problems))


def _symbolic_links(tree: Files, roots: set[str]) -> Iterator[Problem]:
    outward = {*links_leading_out(tree.entries, tree.read)}
    for path in (path for path, entry in tree.entries.items() if entry.is_link):
        root = "/".join(path.split("/")[:2])
        if root in roots and (path in outward or lessons.notebooks_in([path], root)):
            fault = "leads out of the repository" if path in outward else "can't be a lesson"
            message = f"It is a symbolic link, which {fault}. Put a copy in its place."
            yield Problem(path, message, "symbolic-link")


def too_large(max_bytes: int) -> str:
    return f"It is over the limit of {max_bytes:,} bytes. Make it smaller."


def code_of(error: AchError, usual: str) -> str:
    """A file that Git LFS doesn't give out may well be sound."""
    return NOT_FETCHED if isinstance(error, NotFetched) else usual


class _TutorialReader:
    def __init__(self, tree: Files, folder: str, paths: list[str]) -> None:
        self.tree = tree
        self.folder = folder
        self.root = f"tutorials/{folder}"
        # By the path inside the tutorial, in lower case, which is what conventions speak of.
        self.files = [(path.removeprefix(f"{self.root}/").lower(), path) for path in paths]
        self.problems: list[Problem] = []
        self._notebooks: dict[str, markdown.Cells | None] = {}

    def read(self, repository: str) -> Tutorial | None:
        compose_file = layout.compose_file(self._under(""), self.root)
        if compose_file is None:
            reason = f"It has no {layout.COMPOSE_PLACES} to name its image. Add one."
            self.problems.append(layout.not_served(self.root, reason))
            return None
        services, setup = self._compose(compose_file), posixpath.dirname(compose_file)
        notebooks = self._under("notebooks/", ".ipynb")
        paths, solved = lessons.sort_out(notebooks, self.root)
        sources = [
            path
            for key, path in self.files
            if lessons.is_solution(key) and not lessons.is_notebook(key)
            if not key.startswith("slides/")
        ]
        taught = self._lessons(paths, solved, sources)
        if not services or not taught:
            return None
        title, summary = self._readme()
        return Tutorial(
            name=self.folder,
            repository=repository,
            folder=self.folder,
            commit=self.tree.commit,
            title=title or lessons.title_from_name(self.folder).title(),
            summary=summary,
            image=services.image,
            limits=services.limits,
            streamers=services.streamers,
            lessons=taught,
            syllabi=self._syllabi(notebooks, taught),
            slides=tuple(self._under("slides/", SLIDE_TYPES)),
            landing=self._find("notebooks/start.ipynb") or taught[0].path,
            setup=setup,
            solutions=tuple(sorted([*solved, *sources])),
            cuda=self._cuda(setup),
            architectures=services.architectures,
        )

    def _compose(self, path: str) -> compose.Compose | None:
        if path in self.tree.entries and self.tree.entries[path].is_file:
            return self._parse(path, compose.read_compose, compose.MAX_BYTES, "invalid-compose")
        message = "It is missing. Add it, with a service `jupyter` that has an `image`."
        self.problems.append(Problem(path, message, "invalid-compose"))
        return None

    def _cuda(self, setup: str) -> int:
        folder = posixpath.basename(setup).lower()
        path = self._find(*(f"{folder}/{name}" for name in recipe.RECIPE_NAMES))
        return recipe.cuda_major(self._text(path)) if path else 0

    def _lessons(
        self, paths: list[str], solutions: list[str], sources: list[str]
    ) -> tuple[Lesson, ...]:
        if not paths:
            message = "It has no lessons. Add one."
            self.problems.append(Problem(f"{self.root}/notebooks", message, "no-lessons"))
        solution_of = lessons.pair_solutions(paths, solutions)
        taught = [
            Lesson(path, self._title(path), solution_of.get(path), validated=solution_of.get(path))
            for path in paths
        ]
        if sources:
            taught = SourceSolutions(sources, self._text, self._readable_cells).add_to(taught)
        return tuple(taught)

    def _title(self, path: str) -> str:
        return markdown.title(self._readable_cells(path).markdown) or lessons.title_from_name(path)

    def _syllabi(self, notebooks: list[str], taught: tuple[Lesson, ...]) -> tuple[Syllabus, ...]:
        found: dict[str, Syllabus] = {}
        lesson_paths, spelling = {lesson.path for lesson in taught}, spellings(notebooks)
        for path in notebooks:
            is_syllabus = lessons.is_syllabus(path.removeprefix(self.root))
            if not (is_syllabus and (cells := self._cells(path))):
                continue
            syllabus, problems = read_syllabus(path, cells.markdown, lesson_paths, spelling)
            self.problems += problems
            if syllabus and found.setdefault(syllabus.name, syllabus) is not syllabus:
                message = f"It has the same name as {found[syllabus.name].path}. Rename one."
                self.problems.append(Problem(path, message, "repeated-name"))
        return tuple(found.values())

    def _readme(self) -> tuple[str | None, str]:
        path = self._find("readme.md")
        whole = self._parse(path, decoded, MAX_README_BYTES, "invalid-readme") if path else None
        text = markdown.PICTURE.sub("", whole or "")[: markdown.MAX_PROSE]
        return markdown.title([text]), markdown.summary(text)

    def _cells(self, path: str) -> markdown.Cells | None:
        if path not in self._notebooks:
            limit, code = MAX_NOTEBOOK_BYTES, "invalid-notebook"
            self._notebooks[path] = self._parse(path, markdown.read_cells, limit, code)
        return self._notebooks[path]

    def _readable_cells(self, path: str) -> markdown.Cells:
        return self._cells(path) or markdown.Cells([], [])

    def _text(self, path: str) -> str:
        """Empty for a file that is too large to be source code."""
        if self.tree.entries[path].size > MAX_SOURCE_BYTES:
            return ""
        data = self._parse(path, bytes, MAX_SOURCE_BYTES, "unreadable") or b""
        return data.decode(errors="replace")

    def _parse(self, path: str, parse: Callable[[bytes], T], max_bytes: int, code: str) -> T | None:
        try:
            if self.tree.entries[path].size > max_bytes:
                raise AchError(too_large(max_bytes))
            return parse(self.tree.read(path))
        except AchError as error:
            self.problems.append(Problem(path, error.message, code_of(error, code)))
            return None

    def _find(self, *names: str) -> str | None:
        return next((path for name in names for key, path in self.files if key == name), None)

    def _under(self, folder: str, ends: str | tuple[str, ...] = "") -> list[str]:
        return [path for key, path in self.files if key.startswith(folder) and key.endswith(ends)]
