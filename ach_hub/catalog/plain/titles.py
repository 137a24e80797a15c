"""Gives each lesson a title that no other has."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ..course_file import Entry
from . import names
from .files import CourseFiles

A_SECTION = re.compile(
    r"\W*((learning |lesson )?(objectives|goals|outcomes)|(table of )?contents|prerequisites"
    r"|licen[cs]e|copyright.*|imports|readme)\W*",
    re.IGNORECASE,
)
FIRST_TASK = re.compile(r"1[.)] .*|(task|exercise|problem|question) 1\W*", re.IGNORECASE)
ENDING = re.compile(r"\.[a-zA-Z]\w*$")
WORD = re.compile(r"[^\W_]+(?:\+\+)?")


def titles(files: CourseFiles, entries: Sequence[Entry], stated: bool) -> dict[str, str]:
    """By path. Titles that a course file has `stated` are kept as they are."""
    headings = {x.path: files.document(x.path).headings for x in entries if not x.title}
    # A banner that most lessons begin with is the course's title, and not theirs.
    firsts = Counter(each[0] for each in headings.values() if each)
    banners = {text for text, count in firsts.items() if count > max(2, len(entries) / 2)}
    found = {}
    for entry in entries:
        own = [text for text in headings.get(entry.path, [])[:2] if text not in banners][:1]
        own = [text for text in own if not A_SECTION.fullmatch(text)]
        if names.is_readme(entry.path) and names.is_numbered(posixpath.dirname(entry.path)):
            own = [text for text in own if not FIRST_TASK.fullmatch(text)]
        found[entry.path] = entry.title or "".join(own) or from_name(files, entry.path)
    fixed = {entry.path for entry in entries if stated and entry.title}
    for paths in _sharing(found):
        for path, apart in _differences(paths).items():
            if apart and path not in fixed:
                found[path] += f" ({apart})"
    for paths in _sharing(found):
        found |= {path: f"{found[path]} ({files.inside(path)})" for path in {*paths} - fixed}
    return found


def from_name(files: CourseFiles, path: str) -> str:
    """A README, or the source file that stands for a folder, has the folder's name."""
    is_for_folder = names.is_readme(path) or not (
        names.is_document(path) or names.is_numbered(path)
    )
    folder = posixpath.basename(files.inside(posixpath.dirname(path) + "/").rstrip("/"))
    return in_words(folder if is_for_folder and folder else names.stem(path))


def in_words(name: str) -> str:
    words = re.sub(r"[_\s-]+", " ", re.sub(r"^[\d.]+[_ -]+", "", name)).strip() or name
    words = re.sub(r"^hw ?(?=\d)", "Homework ", words, flags=re.IGNORECASE)
    return words[:1].upper() + words[1:]


def _differences(paths: list[str]) -> dict[str, str]:
    """The first folder in which they differ, or else the words of their names that do."""
    above = posixpath.commonpath(paths)
    firsts = {path: path.removeprefix(above).lstrip("/").split("/")[0] for path in paths}
    if len({*firsts.values()}) < len(paths):
        firsts = {path: path.removeprefix(above) for path in paths}
    words = {path: WORD.findall(ENDING.sub("", text)) for path, text in firsts.items()}
    shared = set.intersection(*({word.lower() for word in each} for each in words.values()))
    return {path: " ".join(x for x in words[path] if x.lower() not in shared) for path in paths}


def _sharing(found: dict[str, str]) -> Iterable[list[str]]:
    groups = defaultdict(list)
    for path, title in found.items():
        groups[title.casefold()].append(path)
    return [paths for paths in groups.values() if paths[1:]]
