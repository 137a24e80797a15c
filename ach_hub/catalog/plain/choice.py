"""Chooses the table of contents that a course's lessons come from."""

import posixpath
from dataclasses import replace

from ..course_file import MAX_SYLLABI, Entry
from ..lessons import is_notebook
from . import names
from .books import books
from .files import CourseFiles
from .folders import lessons_in
from .outline import Outline
from .start_pages import start_pages, syllabus_in, with_sequels


def inferred_outline(files: CourseFiles) -> Outline:
    """A book's, or else a start page's, or else the natural order of names."""
    syllabi = [x for x in files.paths if names.is_document(x) and _is_syllabus(files, x)]
    by_name = [x for x in lessons_in(files, files.root) if not _is_syllabus(files, x)]
    passed_over: list[str] = []
    outline = _book(files, by_name, passed_over) or _linked(files, by_name, passed_over)
    if not outline:
        reason = "It has no table of contents, so the lessons are in the natural order of names."
        outline = Outline(reason, [*map(Entry, by_name)])
    outline.notes += passed_over[:1]
    outline.tracks += [syllabus_in(files, path) for path in syllabi[:MAX_SYLLABI]]
    outline.entries = [each for each in outline.entries if not _is_syllabus(files, each.path)]
    outline.contents += syllabi
    return outline


def _is_syllabus(files: CourseFiles, path: str) -> bool:
    return "syllabi" in files.inside(path).lower().split("/")[:-1]


def _book(files: CourseFiles, by_name: list[str], passed_over: list[str]) -> Outline | None:
    """A manual beside a folder of notebooks is not the course."""
    notebooks = [*filter(is_notebook, by_name)]
    for outline in books(files):
        paths = [entry.path for entry in outline.entries]
        if any(map(is_notebook, paths)) or len(paths) > 3 * len(notebooks):
            return outline
        passed_over.append(f"The book at {outline.start} is not used, since it lists no notebook.")
    return None


def _linked(files: CourseFiles, by_name: list[str], passed_over: list[str]) -> Outline | None:
    """The start page that leads to most of the lessons, if any leads to half of them."""

    def reach(outline: Outline) -> int:
        return len({entry.path for entry in outline.entries}.intersection(by_name))

    outlines = [_with_sequels(files, outline) for outline in start_pages(files)]
    if not (best := max(outlines, key=reach, default=None)):
        return None
    listed = {entry.path for entry in best.entries}
    if 2 * reach(best) < len({*by_name} - {*best.contents}):
        passed_over.append(
            f"The links of {best.contents[-1]} are not used, since they lead to under half of the "
            "lessons."
        )
        return None
    # A list is often behind the times. What lies among its lessons is a lesson too.
    series = {*map(_series, listed)} - {None}
    others = [x for x in by_name if x not in listed and x not in best.contents]
    if added := [x for x in others if _series(x) in series]:
        files.spend(len(added) * len(by_name))
        rank = {path: number for number, path in enumerate(by_name)}
        for path in added:  # It follows the last of its series whose name comes before its own.
            ranks = [rank.get(x.path, -1) for x in best.entries]
            before = [n for n, x in enumerate(ranks) if 0 <= x < rank[path]]
            alike = [n for n in before if _series(best.entries[n].path) == _series(path)]
            best.entries.insert(alike[-1] + 1 if alike else len(ranks), Entry(path))
        shown = files.some(added)
        best.notes.append(f"These are not linked, but lie among the lessons, and count: {shown}.")
    return best


def _with_sequels(files: CourseFiles, outline: Outline) -> Outline:
    known = {*outline.contents, *(entry.path for entry in outline.entries)}
    tracks = [
        replace(track, entries=tuple(with_sequels(files, [*track.entries], known)))
        for track in outline.tracks
    ]
    return replace(outline, entries=with_sequels(files, outline.entries, known), tracks=tracks)


def _series(path: str) -> tuple[str, bool] | None:
    """The folder of a notebook or a numbered lesson, or the folder above a numbered folder."""
    if names.is_numbered(folder := posixpath.dirname(path)):
        return posixpath.dirname(folder), True
    return (folder, False) if is_notebook(path) or names.is_numbered(path) else None
