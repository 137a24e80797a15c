"""A class and its learners. All of it is stored as JSON, so new fields need defaults.

Times are seconds since the epoch. A lesson is known by its *key*: the path that it had when the
class first saw it, so that renumbering loses no progress and releases no solution.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from ..base.names import home_name, workspace_name
from ..catalog.model import Lesson, Tutorial
from ..launch.image import Image
from ..launch.work import ClassWork

GROUP_PREFIX = "ach-class-"
MAX_LEARNERS = 1000

Stage = Literal["scheduled", "running", "done", "failed"]


@dataclass(frozen=True)
class Preparation:
    at: float
    begins: float  # No seat is idle until then.
    state: Stage = "scheduled"
    detail: str = ""


@dataclass(frozen=True)
class Class:
    name: str
    title: str
    repository: str
    folder: str
    code: str
    # What has been published, oldest first. Rolling back drops the last.
    commits: tuple[str, ...]
    images: tuple[Image, ...]
    every_image: tuple[Image, ...] = ()  # with those that were rolled back, or tried on a few
    ref: str | None = None  # where newer commits come from; None is where the hub's do
    syllabus: str | None = None
    lessons: tuple[str, ...] = ()  # the keys of a syllabus of its own
    gpus: int | None = None  # None leaves it to the tutorial
    exclusive: bool = False
    instructors: tuple[str, ...] = ()
    link_open: bool = True
    roster_only: bool | None = None  # None leaves it to whether there is a roster
    has_roster: bool = False
    class_only: bool = False  # Its learners can't start the tutorial by themselves.
    hold_solutions: bool = False
    released: tuple[str, ...] = ()  # the keys of lessons whose solutions are given out
    moves: dict[str, str] = field(default_factory=dict)  # a lesson's later path: its key
    stored_as: dict[str, str] = field(default_factory=dict)  # see renaming.py
    preparation: Preparation | None = None
    ended: bool = False
    created: float = 0
    kept_until: float | None = None  # It has been deleted, and can be restored until then.

    @property
    def group(self) -> str:
        """JupyterHub's group of its learners."""
        return GROUP_PREFIX + self.name

    @property
    def is_roster_only(self) -> bool:
        return self.has_roster if self.roster_only is None else self.roster_only

    def is_due_for_erasing(self, now: float) -> bool:
        return self.kept_until is not None and self.kept_until <= now

    def is_yet_to_begin(self, now: float) -> bool:
        return self.preparation is not None and self.preparation.at <= now < self.preparation.begins

    def storage_of(self, user: str) -> tuple[str, str]:
        """The names of that learner's workspace and home."""
        user = self.stored_as.get(user, user)
        workspace = workspace_name(user, self.folder, self.repository, self.name)
        return workspace, home_name(user, self.name)

    def work_of(self, users: Iterable[str]) -> ClassWork:
        storage = {user: self.storage_of(user) for user in users}
        return ClassWork(storage, self.every_image, self.images[-1])

    def key(self, lesson_path: str) -> str:
        return self.moves.get(lesson_path, lesson_path)

    def lessons_in(self, tutorial: Tutorial) -> list[Lesson]:
        """The tutorial's lessons that this class is taught, in order."""
        if self.lessons:
            by_key = {self.key(lesson.path): lesson for lesson in tutorial.lessons}
            return [by_key[key] for key in self.lessons if key in by_key]
        by_path = {lesson.path: lesson for lesson in tutorial.lessons}
        for syllabus in tutorial.syllabi:
            if syllabus.name == self.syllabus:
                return [by_path[path] for path in syllabus.lessons]
        return [*tutorial.lessons]


@dataclass(frozen=True)
class Member:
    name: str
    rostered: bool = False
    joined: bool = False  # by an act of their own
    removed: bool = False  # They stay on record, because their work does.
    teaches: bool = False  # They could run the class when they last joined it as a learner.
    # Where they differ from the class.
    commit: str | None = None
    image: Image | None = None
    released: tuple[str, ...] = ()

    hand: float | None = None  # when it was raised
    lesson: str | None = None  # the key of the one that they last worked in
    has_commit: str | None = None  # in their workspace, as their server says
    failure: str | None = None  # why their last server failed

    def commit_in(self, class_: Class) -> str:
        return self.commit or class_.commits[-1]

    def image_in(self, class_: Class) -> Image:
        return self.image or class_.images[-1]


Membership = tuple[Class, Member]


@dataclass(frozen=True)
class Event:
    """A line of a class's log."""

    id: int
    time: float
    actor: str
    kind: str
    learner: str | None  # None is everyone
    text: str


SHOWN_TO_LEARNERS = ("message", "visit", "password")


@dataclass(frozen=True)
class Visit:
    """An instructor's access to one seat's server."""

    seat: str
    class_name: str
    user: str
    server: str
    visitor: str
    until: float
