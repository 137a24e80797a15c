"""Reads the links of a start notebook or a README as a table of contents."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from ..course_file import Entry, Track
from ..layout import SLIDE_TYPES
from ..lessons import is_notebook
from . import names
from .documents import Link
from .files import MAX_DEPTH, CourseFiles
from .folders import lessons_in
from .outline import Outline

MAX_STARTS = 20
NO_TITLE = re.compile(
    r"(open|run|view|click|launch|go)\b.*|(the |jupyter )?(notebooks?|links?|code|slides?|here"
    r"|exercises?|labs?|lessons?|folder|colab|readme|next|previous|home|(table of )?contents?"
    r"|materials?|schedule|agenda|outline)|\S*[_/]\S*|.*\.(ipynb|md|rst)|[\W\d]*",
    re.IGNORECASE,
)


def start_pages(files: CourseFiles) -> Iterator[Outline]:
    """Those nearest to the top come first, and of those, a start page before a README."""
    starts = [path for path in files.paths if names.is_start(path) and path not in files.solutions]
    starts.sort(key=lambda path: (path.count("/"), names.is_readme(path)))
    for path in starts[:MAX_STARTS]:
        reader = _Pages(files)
        entries = reader.entries(path)
        if len({entry.path for entry in entries}) > 1:
            reason = f"The lessons and their order come from the links of {path}."
            start = "" if names.is_readme(path) else path
            on_tracks = {entry.path for track in reader.tracks for entry in track.entries}
            is_choice = reader.tracks[1:] and all(entry.path in on_tracks for entry in entries)
            tracks = reader.tracks if is_choice else []
            yield Outline(reason, entries, start, tracks=tracks, contents=[*reader.contents])


def syllabus_in(files: CourseFiles, path: str) -> Track:
    title = "".join(files.document(path).headings[:1])
    return Track(names.stem(path), title, path, tuple(_Pages(files).entries(path)))


def with_sequels(files: CourseFiles, entries: list[Entry], known: set[str]) -> list[Entry]:
    """After each lesson, the notebooks that it leads to, unless they are `known` already."""
    found, ahead, seen = [], entries[::-1], known | {entry.path for entry in entries}
    while ahead:
        found.append(entry := ahead.pop())
        links = files.document(entry.path).links
        files.spend(len(links))
        linked = dict.fromkeys(files.find(files.linked(x.target, entry.path)) for x in links)
        new = [x for x in linked if x and x not in seen and x not in files.solutions]
        new = [path for path in new if is_notebook(path) and not names.is_start(path)]
        seen.update(new)
        ahead += map(Entry, new[::-1])
    return found


class _Pages:
    def __init__(self, files: CourseFiles) -> None:
        self.files = files
        self.contents: dict[str, list[Entry]] = {}  # of the pages that are tables of contents
        self.tracks: list[Track] = []
        self._entered: set[str] = set()

    def entries(self, page: str, depth: int = 0) -> list[Entry]:
        self._entered.add(page)
        links = self.files.document(page).links
        self.files.spend(len(links))
        led_to = _in_their_places([(link, self._behind(link, page, depth)) for link in links])
        by_context: dict[str, set[str]] = defaultdict(set)
        by_text: dict[str, set[str]] = defaultdict(set)
        for link, entries in led_to:
            by_context[link.context] |= {entry.path for entry in entries}
            by_text[link.text] |= {entry.path for entry in entries}
        found = []
        for link, entries in led_to:
            labels = [link.text] * (len(by_text[link.text]) == 1 and not link.text[:1].islower())
            is_own_heading = link.context in self.files.document(page).headings[:1]
            labels += [link.context] * (len(by_context[link.context]) == 1 and not is_own_heading)
            label = next((each for each in labels if not NO_TITLE.fullmatch(each)), "")
            found += [Entry(entry.path, entry.title or label) for entry in entries]
        if len({entry.path for entry in found}) > 1:
            self.contents[page] = found
        return found

    def _behind(self, link: Link, page: str, depth: int) -> list[Entry]:
        files = self.files
        target = files.linked(link.target, page)
        if target and target.lower().endswith(SLIDE_TYPES):  # They stand for their lecture.
            target = folder if names.is_numbered(folder := posixpath.dirname(target)) else None
        if (path := files.find(target)) is None or path in files.solutions or path == page:
            return []
        if files.is_folder(path):
            if f"{page}/".startswith(f"{path}/") or path == files.root:
                return []
            starts = filter(names.is_start, files.files.get(path, ()))
            listed = next(filter(None, (self._listed(x, link, depth) for x in starts)), None)
            may_be_code = names.is_numbered(path) or not files.has_notebooks
            return listed or [*map(Entry, lessons_in(files, path, may_be_code))]
        if not names.is_document(path) or names.is_about_the_repository(path):
            return [Entry(path)] if names.is_source(path) and names.is_numbered(path) else []
        if not names.is_start(path):
            return [Entry(path)]
        is_way_back = path in self._entered or (names.is_readme(path) and _is_above(path, page))
        return self._listed(path, link, depth) or ([] if is_way_back else [Entry(path)])

    def _listed(self, page: str, link: Link, depth: int) -> list[Entry]:
        """What a page lists, if it is a table of contents in its turn."""
        if page not in self._entered and depth < MAX_DEPTH and page not in self.files.solutions:
            entries = self.entries(page, depth + 1)
            folder = f"{posixpath.dirname(page)}/"
            is_own = all(x.path.startswith(folder) and names.is_document(x.path) for x in entries)
            if page not in self.contents or (names.is_readme(page) and not is_own):
                self.contents.pop(page, None)  # A lesson that refers to others.
                self._entered.remove(page)
            elif not depth:
                title = "" if NO_TITLE.fullmatch(link.text) else link.text
                title = title or "".join(self.files.document(page).headings[:1])
                name = re.sub(r"\W+", "-", (title or page).lower()).strip("-")[:100]
                self.tracks.append(Track(name, title, page, tuple(entries)))
        self.files.spend(len(listed := self.contents.get(page, [])))
        return listed


def _in_their_places(led_to: list[tuple[Link, list[Entry]]]) -> list[tuple[Link, list[Entry]]]:
    """A lesson belongs in the fullest list that names it, and not where a timetable mentions it."""
    named = [(link.section, entries[0].path) for link, entries in led_to if len(entries) == 1]
    sizes = Counter(section for section, _ in {*named})
    by_size = sorted(named, key=lambda each: (sizes[each[0]], -each[0]))
    places, found = {path: section for section, path in by_size}, []
    for link, entries in led_to:
        here = [x for x in entries if places.get(x.path, link.section) == link.section]
        found.append((link, here if 2 * len(here) >= len(entries) else []))
    return found


def _is_above(readme: str, page: str) -> bool:
    return f"/{page}".startswith(posixpath.dirname(f"/{readme}").rstrip("/") + "/")
