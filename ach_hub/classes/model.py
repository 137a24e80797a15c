"""A class and its learners. All of it is stored as JSON, so new fields need defaults.

Times are seconds since the epoch. A lesson is known by its *key*: the path that it had when the
class first saw it, so that renumbering loses no progress and releases no solution.

A class may have several tutorials. A `Class` is always the class *on* one of them: the fields that
`Part` lists describe that one, and `others` has the rest. It is stored on its first.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import Any, Literal

from ..base import clock
from ..base.errors import AchError
from ..base.names import home_name, readable, workspace_name
from ..catalog.model import Lesson, Tutorial
from ..launch.image import Image
from ..launch.model import JobOptions
from ..launch.work import ClassWork
from ..workspace.collection import HOME, WORKSPACE
from .timetable import LEAD, Timetable

GROUP_PREFIX = "ach-class-"
MAX_LEARNERS = 1000
MAX_TUTORIALS = 10
SHOWN_SECONDS = 2 * 3600  # for which a preparation is still the current one, once its class begins
LATE_SECONDS = 15 * 60  # After a class begins, its absent learners are expected for this long.

Stage = Literal["scheduled", "running", "done", "failed"]


@dataclass(frozen=True)
class Preparation:
    at: float
    begins: float  # No seat is idle until then.
    state: Stage = "scheduled"
    detail: str = ""
    tutorial: int | None = None  # the number of the one to start. None is each learner's last.


@dataclass(frozen=True)
class Part:
    """One tutorial of a class. `Class` explains the fields."""

    number: int
    repository: str
    folder: str
    tutorial_title: str
    commits: tuple[str, ...]
    images: tuple[Image, ...]
    every_image: tuple[Image, ...]
    ref: str | None = None
    syllabus: str | None = None
    lessons: tuple[str, ...] = ()
    moves: dict[str, str] = field(default_factory=dict)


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
    head_count: int | None = None  # how many learners its instructor expects
    # Where its servers are jobs. None is the operator's default.
    partition: str | None = None
    account: str | None = None
    reservation: str | None = None
    qos: str | None = None
    instructors: tuple[str, ...] = ()  # its owners
    assistants: tuple[str, ...] = ()
    lms_courses: dict[str, str] = field(default_factory=dict)  # titles, by `Arrival.course`
    link_open: bool = True
    roster_only: bool | None = None  # None leaves it to whether there is a roster
    has_roster: bool = False
    class_only: bool = False  # Its learners can't start the tutorial by themselves.
    hold_solutions: bool = False
    released: tuple[str, ...] = ()  # the keys of lessons whose solutions are given out
    moves: dict[str, str] = field(default_factory=dict)  # a lesson's later path: its key
    stored_as: dict[str, str] = field(default_factory=dict)  # see renaming.py
    timetable: Timetable = field(default_factory=Timetable)
    preparations: tuple[Preparation, ...] = ()  # A lab of the timetable joins them when it is due.
    ended: bool = False
    created: float = 0
    kept_until: float | None = None  # It has been deleted, and can be restored until then.
    number: int = 0  # of the tutorial that it is on, counted in the order that they were added
    tutorial_title: str = ""
    others: tuple[Part, ...] = ()
    last_number: int = 0  # None is given twice, so what a removed tutorial leaves is nobody's.
    started: tuple[int, ...] = ()  # the numbers of the tutorials that may have workspaces

    def on(self, number: int) -> "Class":
        """The same class, on another of its tutorials."""
        if number == self.number:
            return self
        own = Part(**{each.name: getattr(self, each.name) for each in fields(Part)})
        parts = {part.number: part for part in (own, *self.others)}
        if not (wanted := parts.pop(number, None)):
            raise AchError("That tutorial has just been removed from the class.", status=409)
        return replace(self, **vars(wanted), others=tuple(map(parts.__getitem__, sorted(parts))))

    def on_each(self) -> list["Class"]:
        return [*map(self.on, sorted([self.number, *(part.number for part in self.others)]))]

    def on_named(self, name: str) -> "Class":
        """The class on the tutorial of that full name, or of that folder if only one has it."""
        everyone = self.on_each()
        found = [each for each in everyone if name in (each.tutorial, each.folder)]
        if len(found) != 1:
            names = ", ".join(each.tutorial for each in everyone)
            message = f"{name[:100]!r} doesn't name one tutorial of {self.name}. It has: {names}."
            raise AchError(message, status=400)
        return found[0]

    @property
    def tutorial(self) -> str:
        """The full name of the tutorial that it is on."""
        return f"{self.repository}/{self.folder}"

    @property
    def is_removable(self) -> bool:
        """Whether the tutorial that it is on can be taken out, with no work lost."""
        return self.number not in (0, *self.started)

    def without(self, number: int) -> "Class":
        """The class on its first tutorial, and without the one of that number."""
        first, gone, table = self.on(0), self.on(number), self.timetable
        if not gone.is_removable:
            why = "someone has started it" if number else "it is the class's first"
            title = gone.tutorial_title or gone.folder
            raise AchError(f"{title} has to stay, because {why}.", status=409)
        return replace(
            first,
            others=tuple(part for part in first.others if part.number != number),
            every_image=gone.every_image + first.every_image,  # for erasing to release
            preparations=tuple(
                replace(plan, tutorial=None) if plan.tutorial == number else plan
                for plan in self.preparations
            ),
            timetable=replace(
                table,
                lessons={key: x for key, x in table.lessons.items() if not gone.has_key(key)},
                labs=tuple(lab for lab in table.labs if not gone.has_key(lab.lesson)),
            ),
        )

    @property
    def repositories(self) -> set[str]:
        return {self.repository, *(part.repository for part in self.others)}

    @property
    def job(self) -> JobOptions:
        return JobOptions(self.partition, self.account, self.reservation, self.qos)

    @property
    def staff(self) -> tuple[str, ...]:
        return (*self.instructors, *self.assistants)

    @property
    def group(self) -> str:
        """JupyterHub's group of its learners."""
        return GROUP_PREFIX + self.name

    @property
    def holds_back(self) -> bool:
        """Whether it may hold solutions or lessons from its learners."""
        return self.hold_solutions or bool(self.timetable.lessons)

    @property
    def is_roster_only(self) -> bool:
        return self.has_roster if self.roster_only is None else self.roster_only

    def is_due_for_erasing(self, now: float) -> bool:
        return self.kept_until is not None and self.kept_until <= now

    @property
    def plans(self) -> list[Preparation]:
        """Its preparations, with those that the timetable's labs will need, in order of time."""
        table, plans = self.timetable, {plan.begins: plan for plan in self.preparations}
        for lab in () if self.ended else table.labs:
            if (begins := table.instant(lab.begins)) > table.since:
                number = self.on_key(lab.lesson).number if self.others else None
                at = begins - LEAD.total_seconds()
                plans.setdefault(begins, Preparation(at, begins, tutorial=number))
        return sorted(plans.values(), key=lambda plan: plan.at)

    def current_plan(self, now: float) -> Preparation | None:
        """The preparation that is under way or just done, or else the next, or the last."""
        plans = self.plans
        recent = [plan for plan in plans if plan.at <= now < plan.begins + SHOWN_SECONDS]
        coming = [plan for plan in plans if now < plan.at]
        return next(iter(recent[-1:] or coming or plans[-1:]), None)

    def begins_after(self, now: float) -> float | None:
        """When the class begins, if its servers have been started ahead of that."""
        return max((x.begins for x in self.plans if x.at <= now < x.begins), default=None)

    def is_yet_to_begin(self, now: float) -> bool:
        return self.begins_after(now) is not None

    def storage_of(self, user: str) -> tuple[str, str]:
        """The names of that learner's workspace and home."""
        user = self.stored_as.get(user, user)
        workspace = workspace_name(user, self.folder, self.repository, self.name)
        return workspace, home_name(user, self.name)

    def work_of(self, users: Iterable[str]) -> ClassWork:
        first, *later = everyone = self.on_each()
        parts = {WORKSPACE: first}
        for place, each in enumerate(later, 2):
            parts[f"{WORKSPACE}-{place}-{readable(each.folder, 40)}".strip("-")] = each
        storage = {
            user: {part: each.storage_of(user)[0] for part, each in parts.items()}
            | {HOME: self.storage_of(user)[1]}
            for user in users
        }
        images = tuple(image for each in everyone for image in each.every_image)
        return ClassWork(storage, images, first.images[-1])

    def key(self, lesson_path: str) -> str:
        """Keys differ between tutorials, even where paths don't: no path begins with a slash."""
        return self.moves.get(lesson_path, f"/{self.number}/" * bool(self.number) + lesson_path)

    def has_key(self, key: str) -> bool:
        """Whether a lesson's key is of the tutorial that the class is on."""
        return key.startswith(f"/{self.number}/") if self.number else not key.startswith("/")

    def on_key(self, key: str) -> "Class":
        """The class on the tutorial that a lesson's key is of."""
        return self.on(int(key.split("/")[1]) if key.startswith("/") else 0)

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
class Trial:
    """Where one learner's tutorial differs from the class's."""

    commit: str | None = None
    image: Image | None = None


@dataclass(frozen=True)
class Member:
    name: str
    full_name: str = ""
    section: str = ""
    rostered: bool = False
    joined: bool = False  # by an act of their own
    removed: bool = False  # They stay on record, because their work does.
    teaches: bool = False  # They could run the class when they last joined it as a learner.
    # Where they differ from the class.
    commit: str | None = None  # in its first tutorial
    image: Image | None = None
    later_trials: dict[int, Trial] = field(default_factory=dict)  # in its others, by number
    released: tuple[str, ...] = ()
    extensions: dict[str, datetime] = field(default_factory=dict)  # their own deadlines, by key

    kept: dict[str, float] = field(default_factory=dict)  # by key: when a deadline's was last taken
    tutorial: int = 0  # the number of the one that they last started
    arrived: float | None = None  # when they made their first start, if it was not made for them
    hand: float | None = None  # when it was raised
    lesson: str | None = None  # the key of the one that they last worked in
    has_commit: str | None = None  # in their workspace, as their server says
    failure: str | None = None  # why their last server failed
    failed_at: float | None = None

    def trial_in(self, class_: Class) -> Trial:
        if class_.number:
            return self.later_trials.get(class_.number, Trial())
        return Trial(self.commit, self.image)

    def trying(self, class_: Class, **changes: Any) -> "Member":
        """The member with another `commit` or `image` of their own, or with None for no own."""
        if not class_.number:
            return replace(self, **changes)
        trial = replace(self.trial_in(class_), **changes)
        return replace(self, later_trials=self.later_trials | {class_.number: trial})

    def deadline_in(self, class_: Class, key: str) -> float | None:
        """Their deadline for a lesson. An extension never makes it earlier than the class's."""
        deadline, own = class_.timetable.time_of(key, "deadline"), self.extensions.get(key)
        return deadline and max(deadline, class_.timetable.instant(own) if own else 0)

    def awaits_deadline(self, class_: Class, key: str) -> bool:
        """Whether the hub has yet to keep their version for their deadline, past or to come."""
        deadline = self.deadline_in(class_, key)
        is_kept_for = self.name and not self.removed  # For anyone else, only the time counts.
        return (self.kept.get(key, 0) if is_kept_for else clock.now()) < (deadline or 0)

    def is_extended(self, class_: Class, key: str) -> bool:
        """Whether they have an extension, and may still hand in on time."""
        return key in self.extensions and self.awaits_deadline(class_, key)

    def commit_in(self, class_: Class) -> str:
        return self.trial_in(class_).commit or class_.commits[-1]

    def image_in(self, class_: Class) -> Image:
        return self.trial_in(class_).image or class_.images[-1]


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
