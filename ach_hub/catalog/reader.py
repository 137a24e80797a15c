"""A Git tree in, tutorials out. What is broken is reported, and the rest still loads."""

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


def read_contents(tree: Files, source: Source) -> Contents:
    as_plain = is_plain(tree, source)
    try:
        if as_plain and len(tree.entries) > MAX_FILES:
            raise TooLarge(f"over {MAX_FILES:,} files")
        return (plain if as_plain else nvidia).read(tree, source)
    except TooLarge as error:
        problem = Problem(source.folder or ".", error.advice, TOO_LARGE)
        return Contents(tree.commit, (), (problem,), as_plain)
