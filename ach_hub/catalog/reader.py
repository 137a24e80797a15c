"""A Git tree in, tutorials out. What is broken is reported, and the rest still loads."""

from ..base.errors import AchError
from ..content.source import Source
from ..content.tree import MAX_FILES, Files
from . import course_file, layout, nvidia
from .model import Contents, Problem
from .plain import reader as plain
from .reading import TOO_LARGE, Reading, TooLarge


def is_plain(tree: Files, source: Source) -> bool:
    """A course file that lists lessons keeps it so, whatever folders the repository gains."""
    if not layout.is_nvidias(tree, source.folder):
        return True
    course = course_file.read_in(Reading(tree), source.folder, source.course)
    return bool(course and course.lessons)


def tutorial_roots(tree: Files, source: Source, as_plain: bool, only: str | None) -> dict[str, str]:
    """The folder of each tutorial, or of `only` that one, by name, even if it doesn't load."""
    roots = {source.name: source.folder}
    if not as_plain:
        roots = {name: layout.root_of(name) for name in layout.tutorial_files(tree, source.folder)}
    if only is not None and only not in roots:
        raise AchError(f"There is no tutorial {only!r}. Choose from: {', '.join(roots)}.")
    return roots if only is None else {only: roots[only]}


def read_contents(tree: Files, source: Source) -> Contents:
    as_plain = is_plain(tree, source)
    try:
        if as_plain and len(tree.entries) > MAX_FILES:
            raise TooLarge(f"over {MAX_FILES:,} files")
        return (plain if as_plain else nvidia).read(tree, source)
    except TooLarge as error:
        problem = Problem(source.folder or ".", error.advice, TOO_LARGE)
        return Contents(tree.commit, (), (problem,), as_plain)
