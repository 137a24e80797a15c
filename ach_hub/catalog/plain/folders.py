"""Finds the lessons in a folder by names alone, in natural order."""

import posixpath

from ..lessons import is_notebook, natural
from . import names
from .files import CourseFiles


def lessons_in(files: CourseFiles, folder: str, may_be_code: bool = True) -> list[str]:
    """Its notebooks, or else its pages, or else its README, or else its main source file."""
    everything = [path for path in files.under(folder) if path not in files.solutions]
    own = [path for path in files.files.get(folder, ()) if path not in files.solutions]
    readme = next(filter(names.is_readme, own), None)
    found = [x for x in own if _is_lesson(x)]
    if has_notebooks := any(map(is_notebook, everything)):
        paired = {names.stem(path) for path in found if is_notebook(path)}  # as by Jupytext
        pages = {x for x in found if names.is_numbered(x) and names.stem(x) not in paired}
        found = [path for path in found if is_notebook(path) or path in pages]
    is_one_lesson = bool(readme or found) and folder != files.root and not has_notebooks
    below = [
        path
        for each in files.folders.get(folder, ())
        if not has_notebooks or _goes_with_notebooks(files, each, among_them=bool(found))
        for path in lessons_in(files, each, names.is_numbered(each) and not is_one_lesson)
    ]
    if found and not has_notebooks:  # The READMEs below pages describe their examples.
        below = [path for path in below if not names.is_readme(path) or _is_unit(files, path)]
    code = [*filter(names.is_source, own)]
    if readme and not found and (not below or (code and is_one_lesson)):
        found = [readme]
    elif may_be_code and not (found or below):
        found = _of_code(code or [*filter(names.is_source, everything)])
    return sorted([*found, *below], key=lambda path: _order(files.inside(path)))


def _is_lesson(path: str) -> bool:
    is_other = names.is_readme(path) or names.is_about_the_repository(path)
    return names.is_document(path) and not is_other


def _is_unit(files: CourseFiles, readme: str) -> bool:
    """Whether its folder is one of a series, or has an exercise."""
    folder = posixpath.dirname(readme)
    return names.is_numbered(folder) or not files.solutions.isdisjoint(files.under(folder))


def _goes_with_notebooks(files: CourseFiles, folder: str, among_them: bool) -> bool:
    if any(map(is_notebook, files.under(folder))):
        return True
    readmes = [*filter(names.is_readme, files.files.get(folder, ()))]
    if names.is_numbered(folder):
        return bool(readmes) or not among_them
    return not among_them and any(_is_unit(files, readme) for readme in readmes)


def _of_code(sources: list[str]) -> list[str]:
    """Numbered programs are a lesson each. Others are one lesson, which opens with the first."""
    programs = [x for x in sources if not x.lower().endswith(("h", ".hpp", "makefile", ".txt"))]
    if len(numbered := [*filter(names.is_numbered, programs)]) > 1:
        return numbered
    main = [path for path in programs if names.stem(path).lower() == "main"]
    return (main or programs)[:1]


def _order(inside: str) -> list[tuple[bool, list[str | int]]]:
    """A folder's README or index comes before all else in it."""
    parts = inside.split("/")
    return [(not names.is_start(x) or names.is_numbered(x), natural(x)) for x in parts]
