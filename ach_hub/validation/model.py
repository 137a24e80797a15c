"""A run. It is stored as JSON, so new fields need defaults. Times are seconds since the epoch."""

from dataclasses import dataclass, field
from typing import Literal

from ..launch.model import Launch

RUN_OPTION = "validation"  # in `user_options`: the id of the run that a server is started for

Kind = Literal["parameters", "metrics"]


@dataclass(frozen=True)
class Reading:
    """Something to find in the output. A metric is a number, and a parameter any text."""

    kind: Kind
    name: str
    pattern: str
    required: bool = False


@dataclass(frozen=True)
class Stepwise:
    """What a run needs that makes a key or marks a notebook. Its steps are stored apart from it."""

    lesson: str  # The steps run in its folder.
    kernel: str
    language: str  # by which a kernel is chosen, if none has that name
    cell_seconds: float
    key: str = ""  # the id of the key that it makes. Any other such run is given no solutions.
    # Whose hand-in it marks. It is given no lesson that is still held from them.
    class_name: str = ""
    learner: str = ""


@dataclass(frozen=True)
class Order:
    launch: Launch
    paths: tuple[str, ...]  # notebooks, or one script, or the names of a stepwise run's parts
    timeout: float  # for each
    asker: str
    arguments: tuple[str, ...] = ()  # the script's
    readings: tuple[Reading, ...] = ()
    for_release: bool = False  # It tests an image that learners don't have.
    answers: dict[str, dict[str, str]] = field(default_factory=dict)  # `Lesson.answers`, by path
    left_out: tuple[str, ...] = ()  # source solutions that no lesson runs
    stepwise: Stepwise | None = None  # With it, the run is no part of a tutorial's history.
    background: bool = False  # It starts only on what learners leave free, and gives way to them.


@dataclass(frozen=True)
class Outcome:
    path: str
    seconds: float
    error: str | None = None
    cell: int | None = None  # the one that failed, counting all cells from 1
    source: str = ""  # that cell's
    output: str = ""  # its end, if it failed
    found: dict[str, str] = field(default_factory=dict)  # by the names of readings
    needs_gpu: bool = False  # The error is that of its first call to a GPU, in a run with none.

    @property
    def ok(self) -> bool:
        return self.error is None


@dataclass(frozen=True)
class Conditions:
    backend: str = ""
    image_id: str | None = None
    driver: str | None = None
    gpus: tuple[str, ...] = ()  # their names


@dataclass(frozen=True)
class Run:
    id: int
    order: Order
    asked: float
    ended: float | None = None
    step: str = "Waiting to start"
    account: str = ""  # JupyterHub's user, once it has begun
    own_account: bool = False  # It was made for this run.
    elsewhere: str = ""  # A command runs it on a hub of its own, and holds this lock meanwhile.
    cancelled: bool = False
    giving_way: bool = False  # Its server is being stopped, and it will start over.
    failure: str | None = None  # what kept it from getting through
    conditions: Conditions = Conditions()
    outcomes: tuple[Outcome, ...] = ()

    @property
    def remaining(self) -> list[str]:
        done = {outcome.path for outcome in self.outcomes}
        return [path for path in self.order.paths if path not in done]

    @property
    def has_result(self) -> bool:
        """Whether the run's result is known. It ends later, once its server is cleared away."""
        return bool(self.cancelled or self.failure or not self.remaining)

    @property
    def is_decided(self) -> bool:
        """Whether its server has nothing more to do."""
        return self.has_result or self.giving_way

    @property
    def holder(self) -> str:
        """The name under which the run leases GPUs, if it runs on a hub of its own."""
        return f"run-{self.id}"
