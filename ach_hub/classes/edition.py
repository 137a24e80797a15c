"""The tutorial as one learner of a class gets it. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..base import clock
from ..base.names import slug
from ..catalog.belongings import Belongings
from ..catalog.model import Lesson, Syllabus, Tutorial
from ..catalog.notebooks import syllabus_notebook, syllabus_path
from ..launch.variants import on_image
from .holds import Hold, Holds
from .model import Class, Member

ANYONE = Member("")  # a learner who differs from the class in nothing


@dataclass(frozen=True)
class Edition:
    class_: Class
    member: Member
    original: Tutorial  # at the member's commit
    elsewhere: Holds | None = None  # what other classes hold from them
    belongings: Belongings = field(default_factory=Belongings)  # while a lesson is unreleased
    now: float = field(default_factory=lambda: clock.now())

    @cached_property
    def lessons(self) -> list[Lesson]:
        """What the class is taught, in order, with what is held too."""
        return self.class_.lessons_in(self.original)

    @property
    def syllabus(self) -> str | None:
        if self.class_.lessons:
            return self._own_syllabus.name
        names = [syllabus.name for syllabus in self.original.syllabi]
        return self.class_.syllabus if self.class_.syllabus in names else None

    @cached_property
    def own_hold(self) -> Hold:
        return Hold(self.class_, self.member, self.original, self.belongings, self.now)

    @cached_property
    def holds(self) -> Holds:
        class_, others = self.class_, self.elsewhere or Holds(self.original)
        own = [self.own_hold] * class_.holds_back
        return replace(others, holds=[*own, *others.holds], seated_in=class_.name)

    @cached_property
    def tutorial(self) -> Tutorial:
        return replace(
            on_image(self.holds.tutorial, self.member.image_in(self.class_).name),
            syllabi=(self._own_syllabus,) * bool(self.class_.lessons) + self.holds.tutorial.syllabi,
        )

    def syllabus_notebook(self) -> bytes:
        return syllabus_notebook(self.original.root, self.class_.title, self.lessons)

    @cached_property
    def _released(self) -> list[Lesson]:
        return [lesson for lesson in self.lessons if not self.holds.hides(lesson)]

    @property
    def stamp(self) -> str:
        """A value that changes whenever a learner's server should sync."""
        return slug(repr([self.original.commit, self.key, self.syllabus]))

    # As a revision's overlay.

    @property
    def key(self) -> str:
        class_, held = self.class_, self.holds.key
        if not class_.lessons:
            return held
        return slug(repr([held, class_.name, class_.title, *(x.path for x in self.lessons)]))

    def files(self, paths: Iterable[str]) -> dict[str, bytes]:
        files = self.holds.files(paths)
        if self.class_.lessons:
            files[self._own_syllabus.path] = syllabus_notebook(
                self.original.root, self.class_.title, self._released
            )
        return files

    @cached_property
    def _own_syllabus(self) -> Syllabus:
        name = f"class__{self.class_.name}"
        paths = tuple(lesson.path for lesson in self._released)
        path = syllabus_path(self.original.root, name)
        return Syllabus(name, self.class_.title, path, None, paths)
