"""Knows a course that is laid out as nbgrader does it, by its paths alone."""

import re
from collections.abc import Collection, Mapping

from ..lessons import is_notebook

RELEASED = re.compile(r"(?P<course>(?:.*/)?)release/(?P<inside>[^/]+/.+)")
# The notebooks with answers and hidden tests, and what nbgrader keeps of learners' work.
NOT_RELEASED = ("source/", "submitted/", "autograded/", "feedback/", "gradebook.db")


def sources_of(paths: Collection[str], prefix: str) -> dict[str, str]:
    """For each notebook in `release/`, the one in `source/` that it was made from."""
    known, notebooks = {*paths}, (x.removeprefix(prefix) for x in paths if is_notebook(x))
    pairs = {
        prefix + match[0]: f"{prefix}{match['course']}source/{match['inside']}"
        for match in map(RELEASED.fullmatch, notebooks)
        if match
    }
    return {released: source for released, source in pairs.items() if source in known}


def instructors_own(paths: Collection[str], sources: Mapping[str, str]) -> set[str]:
    """The files that count as solutions, with assignments that are yet to be released."""
    courses = {match["course"] for match in map(RELEASED.fullmatch, sources) if match}
    starts = tuple(course + name for course in courses for name in NOT_RELEASED)
    return {path for path in paths if path.startswith(starts)}
