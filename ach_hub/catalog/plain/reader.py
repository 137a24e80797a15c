"""Reads a plain repository, or a folder of one, as one tutorial."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ...base.messages import counted, did_you_mean, some_of
from ...content.source import Source
from ...content.symlinks import links_leading_out
from ...content.tree import Files
from .. import course_file
from ..course_file import INVALID, MAX_LESSONS, NAME, CourseFile, Entry, Track
from ..environment import find_environment
from ..layout import SLIDE_TYPES
from ..lessons import is_notebook
from ..model import Contents, Lesson, Limits, Problem, Syllabus, Tutorial
from ..reading import TooLarge
from ..syllabi import length_of
from . import names, solutions, titles
from .choice import inferred_outline
from .files import CourseFiles
from .folders import lessons_in
from .outline import Outline

TALK = re.compile(r"slide|lecture|talk|presentation|session|\.(pptx?|odp|key)$", re.IGNORECASE)
MAX_SLIDES, MAX_MISSING = 200, 50


def read(tree: Files, source: Source) -> Contents:
    files = CourseFiles(tree, source.folder)
    course = course_file.read_in(files, source.folder, source.course)
    tutorial = _Reader(files, source, course).read() if course else None
    problems = tuple(dict.fromkeys(files.problems))
    return Contents(tree.commit, (tutorial,) if tutorial else (), problems, is_plain=True)


class _Reader:
    def __init__(self, files: CourseFiles, source: Source, course: CourseFile) -> None:
        self.files, self.source, self.course = files, source, course
        self._missing = 0

    def read(self) -> Tutorial | None:
        files, course, name = self.files, self.course, self.source.name
        outline = self._outline()
        if not (lessons := self._lessons(outline)):
            files.problems.append(Problem(files.root or ".", self._why_empty(), "no-tutorial"))
            return None
        start = self._file(course.start) if course.start else outline.start
        title, summary = self._described(outline)
        solved = [path for path in files.tree.entries if path in files.solutions]
        tutorial = Tutorial(
            name=name,
            repository=name,
            folder=name,
            commit=files.tree.commit,
            title=title,
            summary=summary,
            image="",
            limits=Limits(),
            streamers={},
            lessons=lessons,
            syllabi=self._syllabi(outline, lessons),
            slides=self._slides(),
            landing=start or lessons[0].path,
            solutions=tuple(solved),
            root=files.root,
            is_plain=True,
            inferred=(outline.reason, *outline.notes, *self._notes(outline, lessons, start)),
        )
        files.problems += self._symbolic_links()
        return self._with_environment(course.applied_to(tutorial))

    def _outline(self) -> Outline:
        course = self.course
        if not course.lessons:
            outline = inferred_outline(self.files)
            for path, name in outline.missing[:MAX_MISSING]:
                message = f"It lists {name[:200]}, which doesn't exist. Correct the entry."
                self.files.problems.append(Problem(path, message, "dead-entry"))
            return outline
        files = self.files  # The course file's word counts for more than a name.
        stated = (files.find(entry.solution) for entry in course.lessons if entry.solution)
        files.add_solutions([path for path in stated if path and not files.is_folder(path)])
        files.solutions -= {files.find(entry.path) for entry in course.lessons}
        entries = [
            replace(entry, solution=self._file(entry.solution) if entry.solution else "")
            for entry in self._looked_up(course.lessons)
        ]
        where = course.path.replace("The ", "the ", 1)
        return Outline(f"The lessons and their order come from {where}.", entries)

    def _looked_up(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """A folder stands for the lessons in it."""
        for entry in entries:
            path = self.files.find(entry.path)
            if path is not None and self.files.is_folder(path):
                found = lessons_in(self.files, path)
                if not found:
                    self._fault(f"It lists the folder {path}, which has no lesson. Remove it.")
                yield from (Entry(x) if found[1:] else replace(entry, path=x) for x in found)
            elif path := self._file(entry.path):
                yield replace(entry, path=path)

    def _file(self, path: str) -> str:
        """As the repository spells it. Empty if it is not there."""
        files = self.files
        if (found := files.find(path)) and not files.is_folder(found):
            return found
        self._missing += 1
        if self._missing <= MAX_MISSING:
            near = [*filter(names.is_document, files.paths)][:MAX_LESSONS]
            guess = did_you_mean(files.inside(path)[:200], map(files.inside, near))
            shown = course_file.relative(path, files.root)[:200]
            self._fault(
                f"It names {shown}, which is no file of the course.{guess or ' Correct it.'}"
            )
        return ""

    def _fault(self, message: str) -> None:
        self.files.problems.append(Problem(self.course.path, message, INVALID))

    def _lessons(self, outline: Outline) -> tuple[Lesson, ...]:
        entries: dict[str, Entry] = {}
        for entry in outline.entries:  # The first place counts, and the first title.
            first = entries.setdefault(entry.path, entry)
            entries[entry.path] = replace(first, title=first.title or entry.title)
        if len(entries) > MAX_LESSONS:
            raise TooLarge(f"over {MAX_LESSONS:,} lessons")
        title_of = titles.titles(self.files, [*entries.values()], bool(self.course.lessons))
        lessons = [Lesson(x.path, title_of[x.path], x.solution or None) for x in entries.values()]
        return tuple(solutions.completed(self.files, lessons))

    def _why_empty(self) -> str:
        if not self.files.paths and self.files.root:
            return "There is no such folder. Check the address, and its branch."
        return f"It has no notebook, page or source file to teach. Add one, or list it in {NAME}."

    def _described(self, outline: Outline) -> tuple[str, str]:
        files = self.files
        pages = [*filter(names.is_readme, files.files.get(files.root, ()))][:1]
        front = [x for x in (outline.start, *outline.contents[-1:]) if x]
        documents = [*map(files.document, [*pages, *front])]
        headings = (text for each in documents for text in each.headings[:1])
        title = next((text for text in headings if not titles.A_SECTION.fullmatch(text)), "")
        summary = next((each.summary for each in documents if each.summary), "")
        return outline.title or title or titles.in_words(self.source.name), summary

    def _syllabi(self, outline: Outline, lessons: Sequence[Lesson]) -> tuple[Syllabus, ...]:
        taught, found = {lesson.path for lesson in lessons}, {}
        tracks = outline.tracks
        if self.course.syllabi is not None:
            tracks = [self._stated(track, taught) for track in self.course.syllabi]
        for track in tracks:
            paths = tuple(dict.fromkeys(x.path for x in track.entries if x.path in taught))
            title, where = (
                track.title or titles.in_words(track.name),
                track.start or self.course.path,
            )
            if not paths:
                message = f"The syllabus {track.name} has no lesson. List some, or remove it."
                self.files.problems.append(Problem(where, message, "empty-syllabus"))
            elif track.name in found:
                message = f"Another syllabus is called {track.name} too. Rename one."
                self.files.problems.append(Problem(where, message, "repeated-name"))
            else:
                length, page = length_of(title, track.name), track.start or paths[0]
                found[track.name] = Syllabus(track.name, title, page, length, paths)
        return tuple(found.values())

    def _stated(self, track: Track, taught: set[str]) -> Track:
        entries = tuple(self._looked_up(track.entries))
        named = {self.files.find(entry.path) for entry in track.entries}
        if others := [x.path for x in entries if x.path in named and x.path not in taught]:
            self._fault(
                f"The syllabus {track.name} lists {some_of(others)}, which is not among the "
                "course's lessons. Add it to `lessons`."
            )
        return replace(track, entries=entries, start=track.start and self._file(track.start))

    def _slides(self) -> tuple[str, ...]:
        slides = (x for x in self.files.paths if x.lower().endswith(SLIDE_TYPES))
        return tuple(x for x in slides if TALK.search(self.files.inside(x)))[:MAX_SLIDES]

    def _notes(self, outline: Outline, lessons: Sequence[Lesson], start: str) -> Iterator[str]:
        files, taught = self.files, {lesson.path for lesson in lessons}
        pages = {start, *outline.contents, *(track.start for track in self.course.syllabi or ())}
        others = [x for x in files.paths if x not in taught and x not in pages]
        others = [x for x in others if x not in files.solutions and not names.is_readme(x)]
        if left := [
            x for x in others if names.is_document(x) and not names.is_about_the_repository(x)
        ]:
            shown = files.some(sorted(left, key=lambda path: not is_notebook(path)))
            yield f"These are in the workspace, but are not lessons: {shown}."
        if code := [x.path for x in lessons if not names.is_document(x.path)]:
            yield f"These source files are lessons, for want of a page: {files.some(code)}."
        if start and not self.course.start:
            yield f"{start} opens first, and is not a lesson."
        if outline.tracks and self.course.syllabi is None:
            yield f"These pages are syllabi: {files.some([x.start for x in outline.tracks])}."
        suspects = [
            x.path
            for x in lessons
            if names.MENTIONS_SOLVED.search(f"{names.stem(x.path)} {x.title}") and not x.solution
        ]
        if suspects:
            yield (
                f"These may be solutions, but count as lessons, so no class holds them: "
                f"{files.some(suspects)}. To hold one, name it as a lesson's `solution` in {NAME}."
            )
        if files.solutions:
            solved = sum(lesson.solution is not None for lesson in lessons)
            yield (
                f"It has {counted(len(files.solutions), 'solution file')}, known by their names or "
                f"folders, for {counted(solved, 'lesson')}."
            )

    def _symbolic_links(self) -> Iterator[Problem]:
        tree, prefix = self.files.tree, self.files.prefix
        outward = {*links_leading_out(tree.entries, tree.read)}
        for path, entry in tree.entries.items():
            if entry.is_link and path.startswith(prefix) and path in outward:
                message = (
                    "It is a symbolic link, which leads out of the repository. Put a copy in its "
                    "place."
                )
                yield Problem(path, message, "symbolic-link")

    def _with_environment(self, tutorial: Tutorial) -> Tutorial:
        named, tree = self.course.environment, self.files.tree
        if tutorial.image and named is None:
            return tutorial
        withheld = {*tutorial.solutions, *(lesson.path for lesson in tutorial.lessons)}
        withheld |= {
            x for x in tree.entries if not x.startswith(self.files.prefix) and names.looks_solved(x)
        }
        environment, notes = find_environment(tree, tutorial.root, named, withheld)
        if environment and environment.fault:
            path, _, message = environment.fault.partition(": ")
            self.files.problems.append(Problem(path, message, "invalid-environment"))
        return replace(tutorial, environment=environment, inferred=(*tutorial.inferred, *notes))
