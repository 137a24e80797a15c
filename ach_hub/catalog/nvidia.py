"""Reads a repository that is laid out like NVIDIA's, with each tutorial in tutorials/NAME."""

import posixpath
from collections.abc import Iterator

from ..content.source import Source
from ..content.symlinks import links_leading_out
from ..content.tree import Files
from . import compose, course_file, layout, lessons, markdown, recipe, yaml_files
from .model import Contents, Lesson, Problem, Syllabus, Tutorial
from .reading import Budget, Reading
from .sources import SourceSolutions
from .syllabi import read_syllabus, spellings


def read(tree: Files, source: Source) -> Contents:
    folders = layout.tutorial_files(tree, source.folder)
    tutorials, problems, budget = [], [], Budget.for_nvidias(source)
    for folder, paths in folders.items():
        reader = _TutorialReader(tree, budget, folder, paths)  # Each keeps its notebooks.
        if tutorial := reader.read(source.name):
            tutorials.append(tutorial)
        problems += reader.problems
    problems += _symbolic_links(tree, {each.root for each in tutorials})
    for path in course_file.unread(tree, source):
        message = (
            "It is not read, since the tutorials are laid out like NVIDIA's. Declare their data "
            f"and GPUs in tutorials/NAME/{course_file.NAME}, or in c.Catalog.overrides."
        )
        problems.append(Problem(path, message, course_file.INVALID))
    if not source.folder:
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


class _TutorialReader(Reading):
    def __init__(self, tree: Files, budget: Budget, folder: str, paths: list[str]) -> None:
        super().__init__(tree, budget)
        self.folder = folder
        self.root = layout.root_of(folder)
        # By the path inside the tutorial, in lower case, which is what conventions speak of.
        self.files = [(path.removeprefix(f"{self.root}/").lower(), path) for path in paths]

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
        title, summary = self.readme(self._find("readme.md"))
        tutorial = Tutorial(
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
            slides=tuple(self._under("slides/", layout.SLIDE_TYPES)),
            landing=self._find("notebooks/start.ipynb") or taught[0].path,
            setup=setup,
            solutions=tuple(sorted([*solved, *sources])),
            cuda=self._cuda(setup),
            architectures=services.architectures,
            root=self.root,
        )
        course = course_file.read_in(self, self.root, allowed=course_file.FOR_NVIDIAS_LAYOUT)
        return course.applied_to(tutorial) if course else None

    def _compose(self, path: str) -> compose.Compose | None:
        if path in self.tree.entries and self.tree.entries[path].is_file:
            return self.parse(path, compose.read_compose, yaml_files.MAX_BYTES, "invalid-compose")
        message = "It is missing. Add it, with a service `jupyter` that has an `image`."
        self.problems.append(Problem(path, message, "invalid-compose"))
        return None

    def _cuda(self, setup: str) -> int:
        folder = posixpath.basename(setup).lower()
        path = self._find(*(f"{folder}/{name}" for name in recipe.RECIPE_NAMES))
        return recipe.cuda_major(self.text(path)) if path else 0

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
            taught = SourceSolutions(sources, self.text, self.readable_cells, "tutorials/").add_to(
                taught
            )
        return tuple(taught)

    def _title(self, path: str) -> str:
        return markdown.title(self.readable_cells(path).markdown) or lessons.title_from_name(path)

    def _syllabi(self, notebooks: list[str], taught: tuple[Lesson, ...]) -> tuple[Syllabus, ...]:
        found: dict[str, Syllabus] = {}
        lesson_paths, spelling = {lesson.path for lesson in taught}, spellings(notebooks)
        for path in notebooks:
            is_syllabus = lessons.is_syllabus(path.removeprefix(self.root))
            if not (is_syllabus and (cells := self.cells(path))):
                continue
            syllabus, problems = read_syllabus(path, cells.markdown, lesson_paths, spelling)
            self.problems += problems
            if syllabus and found.setdefault(syllabus.name, syllabus) is not syllabus:
                message = f"It has the same name as {found[syllabus.name].path}. Rename one."
                self.problems.append(Problem(path, message, "repeated-name"))
        return tuple(found.values())

    def _find(self, *names: str) -> str | None:
        return next((path for name in names for key, path in self.files if key == name), None)

    def _under(self, folder: str, ends: str | tuple[str, ...] = "") -> list[str]:
        return [path for key, path in self.files if key.startswith(folder) and key.endswith(ends)]
