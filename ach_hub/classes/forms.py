"""What instructors and operators may ask for: one declaration for the API and the config."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, Base64Bytes, Field, StringConstraints

from ..base.forms import Form
from ..launch.model import JOB_OPTION
from .dates import Order
from .model import MAX_LEARNERS, MAX_TUTORIALS

CLASS_NAME = r"[a-z0-9][a-z0-9_.-]{0,63}"


def one_line(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _text(most: int, **rules: Any) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=1, max_length=most, **rules)


Name = Annotated[str, _text(64, to_lower=True, pattern=f"(?i-u)^{CLASS_NAME}$")]
Title = Annotated[str, _text(200), AfterValidator(one_line)]
Word = Annotated[str, _text(1000)]
Words = Annotated[list[Word], Field(max_length=MAX_LEARNERS)]
Ref = Annotated[str, _text(200, pattern=r"^\w[\w./+@-]*$")]
Token = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), Field(repr=False)]
Date = Annotated[str, StringConstraints(strip_whitespace=True, max_length=100)]
JobOption = Annotated[str, _text(100, pattern=f"^{JOB_OPTION}$")]
Commit = Annotated[str, _text(40, pattern=r"^[0-9a-f]{40}$")]


class Settings(Form):
    """The settings of a class that can change after it is made."""

    title: Title | None = None
    syllabus: Word | None = None
    lessons: Words = []
    gpus: Annotated[int, Field(ge=0, le=999)] | None = None
    exclusive: bool = False
    head_count: Annotated[int, Field(ge=1, le=MAX_LEARNERS)] | None = None
    partition: JobOption | None = None
    account: JobOption | None = None
    reservation: JobOption | None = None
    qos: JobOption | None = None
    instructors: Words = []  # its owners
    assistants: Words = []
    link_open: bool = True
    roster_only: bool | None = None  # None is true once there is a roster
    class_only: bool = False
    hold_solutions: bool = False


class Change(Settings):
    ended: bool = False
    lms_courses: Annotated[dict[str, str], Field(max_length=0)] = {}  # An empty one unlinks them.


class Roster(Form):
    roster: str | Words | None = None  # a list, or text as it was pasted
    roster_file: Base64Bytes | None = None
    roster_column: Word | None = None
    roster_heading_line: Annotated[int, Field(ge=0)] | None = None  # 0 says that it has none
    roster_sheet: Annotated[str, Field(max_length=100)] | None = None

    @property
    def choices(self) -> tuple[str | None, int | None, str | None]:
        return self.roster_column, self.roster_heading_line, self.roster_sheet


class AddedRoster(Roster):
    roster_only: bool | None = None  # None leaves the class's setting as it is
    drop: Words = []  # to remove, as the preview has listed them


class Copy(Form):
    name: Name
    title: Title | None = None
    days: Annotated[int, Field(ge=-3660, le=3660)] = 364  # 52 weeks keep the days of the week.


class Source(Form):
    ref: Ref | None = None


class NewTutorial(Source):
    tutorial: Word
    syllabus: Word | None = None
    lessons: Words = []
    packages: bool = True  # False runs it on the default image, with nothing built.


class TimetableRow(Form):
    lesson: Word | None = None
    tutorial: Word | None = None
    release: Date | None = None
    deadline: Date | None = None
    solution: Date | None = None
    labs: Annotated[list[Date], Field(max_length=50)] = []

    @property
    def texts(self) -> list[str]:
        return [*filter(None, [self.release, self.deadline, self.solution, *self.labs])]


class NewTimetable(Form):
    """With neither `lessons` nor a `file`, the dates that the class has stay."""

    time_zone: Word | None = None
    date_order: Order | None = None
    lessons: Annotated[list[TimetableRow], Field(max_length=1000)] | None = None
    file: Base64Bytes | None = None
    weekly: TimetableRow | None = None  # the first week, from its lesson or else the class's first


class TimetableChange(NewTimetable):
    preview: bool = False


class Extension(Form):
    learners: Annotated[Words, Field(min_length=1)]
    lesson: Word
    tutorial: Word | None = None
    until: Date | None  # None takes it back
    date_order: Order | None = None


class HandingIn(Form):
    path: Word


class NewClass(NewTutorial, Settings, Roster):
    name: Name
    timetable: NewTimetable | None = None
    more_tutorials: Annotated[list[NewTutorial], Field(max_length=MAX_TUTORIALS - 1)] = []


class Paste(Source):
    url: Annotated[str, _text(2000), Field(repr=False)]
    token: Token = ""


class NewAccess(Form):
    token: Token = ""
    trust_new_host_key: bool = False


class Composition(Source):
    tutorial: Word
    title: Title
    lessons: Annotated[Words, Field(min_length=1)]


class ForLearners(Form):
    learners: Annotated[Words, Field(min_length=1)] | None = None  # None is everyone


class Message(ForLearners):
    text: Annotated[str, _text(2000)]


class Release(ForLearners):
    lessons: Words | None = None  # None is all of the class's
    released: bool = True


class Publication(ForLearners, Source):
    commit: Commit | None = None  # the one that was previewed, in case the branch has moved since
    image: bool = False  # whether to pin the image that the commit names, as it is now
    packages: bool = True  # False pins the default image instead, with nothing built.


class Rollback(ForLearners):
    what: Literal["content", "image"]


class Schedule(Form):
    at: AwareDatetime | None = None
    begins: AwareDatetime | None = None
    anyway: bool = False
    replaces: float | None = None  # the `begins` of another, beside any that this one overlaps


class Confirmation(Form):
    confirm: str = ""


class NewPassword(Form):
    old: str
    new: str


class Hand(Form):
    raised: bool
