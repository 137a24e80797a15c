"""Checks a repository's tutorials."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ..base.errors import AchError
from ..base.messages import some_of
from ..catalog import course_file, layout, lessons, markdown
from ..catalog.model import Contents, Problem, Tutorial
from ..catalog.plain import names
from ..catalog.plain.files import MAX_PAGE_BYTES
from ..catalog.reader import read_contents, tutorial_roots
from ..catalog.reading import TOO_LARGE, Budget, TooLarge, code_of
from ..content.revisions import shown_in
from ..content.source import Source
from ..content.submodules import unreachable
from ..content.text import decoded
from ..content.tree import MAX_NOTEBOOK_BYTES, Files
from . import notebooks
from .finding import Finding, error, warning
from .links import Links

FOUND_BY_LINKS = "dead-link"  # The catalog reports these too, but only in syllabi.
SHARE = 1.5  # of the catalog's budget, since solutions and outputs are read too


def check(
    tree: Files, source: Source, only: str | None = None, origin: Source | None = None
) -> list[Finding]:
    """Check `source`'s files. With the `origin` that they came from, it fetches submodules too."""
    contents = read_contents(tree, source)
    roots = tutorial_roots(tree, source, contents.is_plain, only)
    findings = {
        _finding(problem, asked_about=only is not None)
        for problem in (contents.problems_of(only) if only else contents.problems)
        if problem.code != FOUND_BY_LINKS
    }
    budget = Budget(SHARE) if contents.is_plain else Budget.for_nvidias(source, SHARE)
    try:
        if all(problem.code != TOO_LARGE for problem in contents.problems):
            findings.update(_check_lessons(tree, budget, contents, roots))
    except TooLarge as failure:
        findings.add(error(source.folder or ".", TOO_LARGE, failure.advice))
    if origin:
        findings.update(_submodules(origin, tree, [*roots.values()]))
    return sorted(findings)


def _check_lessons(
    tree: Files, budget: Budget, contents: Contents, roots: dict[str, str]
) -> Iterator[Finding]:
    links = Links(tree, [each.path for tutorial in contents.tutorials for each in tutorial.data])
    by_folder = {} if contents.is_plain else layout.tutorial_files(tree)
    for name, root in roots.items():
        if layout.compose_file(paths := by_folder.get(name, []), root):
            yield from _check_tutorial(tree, budget, links, root, lessons.notebooks_in(paths, root))
    for tutorial in (each for each in contents.tutorials if each.folder in roots):
        yield from _files_in_the_way(tree, tutorial)
        if tutorial.is_plain:
            yield from _check_plain(tree, budget, links, tutorial)
        else:
            yield from (*_sources_of_no_lesson(tutorial), *_unlisted_lessons(tutorial))


def _finding(problem: Problem, asked_about: bool) -> Finding:
    """A folder of reading matter breaks no class, unless it is the one to be taught."""
    if problem.code != layout.NOT_SERVED:
        return error(problem.path, problem.code, problem.message)
    if asked_about:
        return error(problem.path, "no-tutorial", problem.message)
    return warning(problem.path, problem.code, problem.message)


def _submodules(source: Source, tree: Files, roots: list[str]) -> Iterator[Finding]:
    workspaces = [shown_in(tree.entries, root) for root in roots]
    failures = unreachable(source, tree, lambda path: any(holds(path) for holds in workspaces))
    for path, cause in failures.items():
        yield error(
            path,
            "missing-submodule",
            f"This submodule can't be fetched, so learners don't get it: {cause.rstrip('. ')}. "
            "Correct its address in .gitmodules, push its commit, or remove it.",
        )


def _unlisted_lessons(tutorial: Tutorial) -> Iterator[Finding]:
    """One finding for them all, since a tutorial may keep many lessons as extras."""
    listed = {path for syllabus in tutorial.syllabi for path in syllabus.lessons}
    if listed and (paths := [each.path for each in tutorial.lessons if each.path not in listed]):
        yield warning(
            posixpath.commonpath(paths),
            "unlisted-lesson",
            f"No syllabus lists {', '.join(map(posixpath.basename, paths))}. Learners who follow a "
            "syllabus are never led there. Link to each from a syllabus's table.",
        )


def _sources_of_no_lesson(tutorial: Tutorial) -> Iterator[Finding]:
    owned = {path for lesson in tutorial.lessons for path in lesson.solution_files}
    folders = defaultdict(list)
    for path in tutorial.solutions:
        if path not in owned and not lessons.is_notebook(path):
            folders[posixpath.dirname(path)].append(posixpath.basename(path))
    for folder, files in folders.items():
        yield warning(
            folder,
            "solution-without-exercise",
            f"No lesson names {some_of(files)}, so validation leaves it out. Link to each "
            "from its lesson, or delete it.",
        )


def _check_tutorial(
    tree: Files, budget: Budget, links: Links, root: str, paths: list[str]
) -> Iterator[Finding]:
    taught, solutions = lessons.sort_out(paths, root)
    solution_of = lessons.pair_solutions(taught, solutions)
    yield from _repeated_numbers(taught)
    for path in {*solutions} - {*solution_of.values()}:
        yield warning(
            path,
            "solution-without-exercise",
            "No lesson has this solution's name, so no panel offers it. Give it its lesson's name, "
            "with __SOLUTION at the end.",
        )
    for path in paths:
        try:
            notebook = notebooks.read(budget.read(tree, path, MAX_NOTEBOOK_BYTES), budget)
        except AchError as failure:
            yield error(path, code_of(failure, "invalid-notebook"), failure.message)
            continue
        yield from notebooks.check_format(path, notebook)
        yield from links.check(path, root, notebook.cells)
        if path in solutions:
            yield from notebooks.check_solution(path, notebook)
        elif path in taught:
            yield from notebooks.check_exercise(path, notebook)


def _check_plain(
    tree: Files, budget: Budget, links: Links, tutorial: Tutorial
) -> Iterator[Finding]:
    """Only what learners are led to, and none of NVIDIA's conventions."""
    paths = {tutorial.landing, *(syllabus.path for syllabus in tutorial.syllabi)}
    paths |= {path for x in tutorial.lessons for path in (x.path, x.solution) if path}
    for path in filter(names.is_document, sorted(paths)):
        yield from _check_document(tree, budget, links, tutorial.root, path)
    for path in filter(names.is_readme, layout.files_in(tree, tutorial.root)):
        if posixpath.dirname(path) == tutorial.root and path not in paths:  # No class needs it.
            found = _check_document(tree, budget, links, tutorial.root, path)
            yield from (replace(each, level="warning") for each in found)
    known = {*map(names.original, paths)}  # A copy is no solution of its own.
    unknown = (path for path in tutorial.solutions if names.original(path) not in known)
    for path in (x for x in unknown if lessons.is_notebook(x) and not names.is_generated(x)):
        yield warning(
            path,
            "solution-without-exercise",
            "Its name says that it is a solution, but of no lesson, so a class that holds "
            f"solutions never gives it out. In {course_file.NAME}, name it as a lesson's "
            "`solution`, or list it as a lesson.",
        )


def _check_document(
    tree: Files, budget: Budget, links: Links, root: str, path: str
) -> Iterator[Finding]:
    is_notebook = lessons.is_notebook(path)
    try:
        data = budget.read(tree, path, MAX_NOTEBOOK_BYTES if is_notebook else MAX_PAGE_BYTES)
        if is_notebook:
            notebook = notebooks.read(data, budget)
            found = notebooks.check_format(path, notebook)
            yield from (each for each in found if each.level == "error")
            cells = notebook.cells
        else:
            budget.spend(markdown.cost([text := markdown.searched(decoded(data))]))
            cells = [notebooks.Cell(0, "markdown", text, False)]
    except AchError as failure:
        code = code_of(failure, "invalid-notebook" if is_notebook else "invalid-page")
        yield error(path, code, failure.message)
    else:
        yield from links.check(path, root, cells, in_comments=False)


def _files_in_the_way(tree: Files, tutorial: Tutorial) -> Iterator[Finding]:
    for path in (each.path for each in tutorial.data if each.path in tree.entries):
        message = "A data set is declared at this path, so it would not appear. Delete the file."
        yield error(path, "data-in-the-way", message)


def _repeated_numbers(taught: list[str]) -> Iterator[Finding]:
    """Modules may each count from the start."""
    apart = lessons.modules_count_apart(taught)
    holders = defaultdict(list)
    for path in taught:
        if number := lessons.number(path):
            holders[posixpath.dirname(path) if apart else "", number].append(path)
    for first, *others in holders.values():
        for path in others:
            yield warning(
                path,
                "repeated-number",
                f"{posixpath.basename(first)} has the same number, so their order is an accident "
                "of their names. Renumber one.",
            )
