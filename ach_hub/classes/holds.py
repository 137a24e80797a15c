"""Which solutions and lessons are held back from one person, by which class. No I/O.

A hold follows the person: it applies to every revision that they are offered, in or out of class.
"""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..base import clock
from ..base.names import slug
from ..catalog.belongings import Belongings
from ..catalog.lessons import SOLUTION_SUFFIX, is_notebook, is_solution, lessons_folder
from ..catalog.model import Lesson, Tutorial
from ..catalog.notebooks import held_note, unreleased_note
from ..catalog.plain.names import looks_solved, original
from .model import Class, Member, Membership


def holders(
    user: str, holding: Iterable[Class], members: Mapping[str, Member], self_made: float | None
) -> list[Membership]:
    """Pick the `holding` classes whose holds apply to `user`. `members` is keyed by class.

    A class holds from everyone who has been its learner, but not from its instructors. A login
    that someone made for themselves since the class was created could be any of its learners'.
    """
    found = []
    for class_ in holding:
        member = members.get(class_.name)
        is_unknown = self_made is not None and self_made >= class_.created
        teaches = user in class_.staff or (member is not None and member.teaches)
        if (member or is_unknown) and not teaches:
            found.append((class_, member or Member(user, removed=True)))
    return found


def is_taught_by(class_: Class, pinned: Tutorial | None, tutorial: Tutorial) -> bool:
    """Whether `tutorial` is the class's, at any commit and from any copy of its repository.

    `pinned` is the class's own version, or None if that can't be read.
    """
    if class_.folder != tutorial.folder:  # Its repository may have changed its layout since.
        is_plain = tutorial.is_plain or (pinned is not None and pinned.is_plain)
        return is_plain and class_.repository == tutorial.repository
    if class_.repository == tutorial.repository or pinned is None:
        return True
    return bool({x.path for x in pinned.lessons} & {x.path for x in tutorial.lessons})


@dataclass(frozen=True)
class Hold:
    """What one class holds from one person, in one version of its tutorial."""

    class_: Class
    member: Member
    tutorial: Tutorial
    belongings: Belongings = field(default_factory=Belongings)
    now: float = field(default_factory=lambda: clock.now())
    known: frozenset[str] | None = None  # the lessons of the class's own version, if that differs

    @cached_property
    def unreleased(self) -> set[str]:
        """The paths of the lessons that are held themselves.

        A lesson that the class's version lacks may be a held one under another name.
        """
        table, key = self.class_.timetable, self.class_.key
        if not table.has_releases_after(self.now):
            return set()
        unknown = set() if self.known is None else self._lessons - self.known
        return unknown | {
            path for path in self._lessons if (table.time_of(key(path), "release") or 0) > self.now
        }

    @cached_property
    def unreleased_files(self) -> set[str]:
        return self.unreleased and self.unreleased | self.belongings.only_of(self.unreleased)

    def holds_lesson(self, lesson: Lesson) -> bool:
        """Whether the lesson's solution is held."""
        return lesson.solution is not None and not self._is_released(lesson)

    def holds_any_of(self, lessons: Iterable[Lesson]) -> bool:
        return any(x.path in self.unreleased or self.holds_lesson(x) for x in lessons)

    def holds_file(self, path: str) -> bool:
        if path in self.unreleased_files:
            return True
        if not self._holds_solutions:
            return False
        inside = path.removeprefix(f"{self.tutorial.root}/").replace("-checkpoint", "")
        if path in self._given or not self._is_solution(path, inside):
            return False
        return not self._goes_with_its_folder(path)

    @property
    def key(self) -> object:
        """A value that, with the commit, decides the result of `holds_file`."""
        key: object = sorted(self._given), [(x.path, self._is_released(x)) for x in self._taught]
        if self.unreleased or not self._holds_solutions:
            key = key, sorted(self.unreleased_files), self._holds_solutions
        # The operator's course file can change what is a solution, with no new commit.
        return (key, self.tutorial.solutions) if self.tutorial.is_plain else key

    def _is_solution(self, path: str, inside: str) -> bool:
        if self.tutorial.is_plain:
            return path in self._declared or (looks_solved(inside) and path not in self._lessons)
        is_slides = inside.lower().startswith("slides/")
        by_name = is_slides and SOLUTION_SUFFIX.search(posixpath.splitext(inside)[0])
        return bool(by_name) or is_solution(inside)

    @cached_property
    def _declared(self) -> set[str]:
        return {*self.tutorial.solutions}

    @cached_property
    def _lessons(self) -> set[str]:
        return {lesson.path for lesson in self.tutorial.lessons}

    def _is_released(self, lesson: Lesson) -> bool:
        """Whether its solution is. Only staff can release one before the work is safely kept."""
        class_, member, key = self.class_, self.member, self.class_.key(lesson.path)
        if lesson.path in self.unreleased or member.is_extended(class_, key):
            return False
        if key in (*class_.released, *member.released):
            return True
        if member.awaits_deadline(class_, key):
            return False
        due = class_.timetable.time_of(key, "solution")
        return (
            due <= self.now if due else not class_.hold_solutions and not self._is_unknown(lesson)
        )

    def _is_unknown(self, lesson: Lesson) -> bool:
        """Whether it may be a lesson whose solution is held, under another name."""
        if self.known is None or lesson.path in self.known:
            return False
        table = self.class_.timetable
        return any(
            self.member.awaits_deadline(self.class_, key)
            or (table.time_of(key, "solution") or 0) > self.now
            for key in table.lessons
        )

    @cached_property
    def _holds_solutions(self) -> bool:
        return self.class_.hold_solutions or not all(map(self._is_released, self.tutorial.lessons))

    def _goes_with_its_folder(self, path: str) -> bool:
        """Whether a file that no lesson names, such as data, is released with its lessons.

        A notebook is held even so, and so is what may be a copy of a solution that is still held.
        """
        if is_notebook(path) or self._name(path) in self._held_names:
            return False
        folder = f"{lessons_folder(path)}/"
        beside = [lesson for lesson in self._taught if lesson.path.startswith(folder)]
        awaited = [x for x in beside if x.solution] or beside or self._taught
        return bool(awaited) and all(map(self._is_released, awaited))

    @cached_property
    def _taught(self) -> list[Lesson]:
        return self.class_.lessons_in(self.tutorial)

    @cached_property
    def _held_names(self) -> set[str]:
        lessons = self.tutorial.lessons
        files = {path for each in lessons for path in (each.solution, *each.solution_files) if path}
        return {*map(self._name, files - self._given)}

    def _name(self, path: str) -> str:
        return posixpath.basename(original(path) if self.tutorial.is_plain else path).lower()

    @cached_property
    def _given(self) -> set[str]:
        lessons = (each for each in self.tutorial.lessons if not self.holds_lesson(each))
        return {path for each in lessons for path in (each.solution, *each.solution_files) if path}


def copies_of(hold: Hold, held: Mapping[str, str], offered: Mapping[str, str]) -> list[str]:
    """The solutions and lessons of another tutorial that are a held one, byte for byte.

    `held` and `offered` give the two tutorials' solutions and lessons their Git ids.
    """
    ids = {id_ for path, id_ in held.items() if hold.holds_file(path)}
    return [path for path, id_ in offered.items() if id_ in ids]


@dataclass(frozen=True)
class Holds:
    """All that is held from one person in one version of a tutorial, as a revision's overlay."""

    original: Tutorial
    holds: Sequence[Hold] = ()
    copies: Mapping[str, Class] = field(default_factory=dict)  # by path
    seated_in: str = ""  # That class's notes need not name it.

    def holder(self, path: str) -> Class | None:
        holding = (hold.class_ for hold in self.holds if hold.holds_file(path))
        return next(holding, self.copies.get(path))

    def is_held(self, lesson: Lesson) -> bool:
        return lesson.solution in self.copies or any(x.holds_lesson(lesson) for x in self.holds)

    def hides(self, lesson: Lesson) -> bool:
        """Whether the lesson itself is held."""
        return lesson.path in self.copies or any(lesson.path in x.unreleased for x in self.holds)

    @cached_property
    def tutorial(self) -> Tutorial:
        hidden = {lesson.path for lesson in self.original.lessons if self.hides(lesson)}
        lessons = (
            Lesson(lesson.path, lesson.title, None, sources=lesson.sources)
            if self.is_held(lesson)
            else lesson
            for lesson in self.original.lessons
            if lesson.path not in hidden
        )
        syllabi = (
            replace(each, lessons=tuple(path for path in each.lessons if path not in hidden))
            for each in self.original.syllabi
        )
        return replace(self.original, lessons=tuple(lessons), syllabi=tuple(syllabi))

    @property
    def key(self) -> str:
        parts = [(self._named(hold.class_), hold.key) for hold in self.holds]
        parts += [(self._named(class_), path) for path, class_ in self.copies.items()]
        return slug(repr(parts)) if parts else ""

    def files(self, paths: Iterable[str]) -> dict[str, bytes]:
        held = ((path, self.holder(path)) for path in paths)
        dated = {lesson.path for lesson in self.original.lessons}
        dated = dated.union(*(hold.unreleased_files for hold in self.holds))
        return {
            path: unreleased_note(path) if path in dated else held_note(path, self._named(class_))
            for path, class_ in held
            if class_
        }

    def _named(self, class_: Class) -> str:
        return "" if class_.name == self.seated_in else class_.name
