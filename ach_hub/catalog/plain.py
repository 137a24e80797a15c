"""Reads a plain repository, or a folder of one, as one tutorial."""

from ..content.source import Source
from ..content.tree import Files
from . import layout, lessons, markdown
from .environment import find_environment
from .model import Contents, Lesson, Limits, Problem, Tutorial
from .reading import Reading


def read(tree: Files, source: Source) -> Contents:
    root, reading = source.folder, Reading(tree)
    paths = layout.files_in(tree, root)
    solutions = [p for p in paths if lessons.is_solution(p.removeprefix(root))]
    found = [p for p in paths if p not in solutions and lessons.is_notebook(p)] or [
        p for p in paths if p not in solutions and p.lower().endswith((".md", ".rst"))
    ]
    if not found:
        message = "It has no notebook and no page. Check the repository, and its branch."
        return Contents(tree.commit, (), (Problem(root or ".", message, "no-tutorial"),), True)
    solution_of = lessons.pair_solutions(found, solutions)

    def title(path: str) -> str:
        cells = reading.readable_cells(path).markdown if lessons.is_notebook(path) else []
        return markdown.title(cells) or lessons.title_from_name(path)

    taught = tuple(
        Lesson(path, title(path), solution_of.get(path), validated=solution_of.get(path))
        for path in sorted(found, key=lessons.natural)
    )
    environment, _ = find_environment(tree, root, None, [*found, *solutions])
    tutorial = Tutorial(
        name=source.name,
        repository=source.name,
        folder=source.name,
        commit=tree.commit,
        title=lessons.title_from_name(source.name),
        summary="",
        image="",
        limits=Limits(),
        streamers={},
        lessons=taught,
        syllabi=(),
        slides=(),
        landing=taught[0].path,
        solutions=tuple(solutions),
        root=root,
        is_plain=True,
        environment=environment,
    )
    return Contents(tree.commit, (tutorial,), tuple(reading.problems), is_plain=True)
