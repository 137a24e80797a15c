"""From what a learner asked for to what will be started. No I/O, and no back end."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..base.errors import AchError
from ..base.messages import did_you_mean
from ..base.names import home_name, workspace_name
from ..catalog.layout import root_of
from ..catalog.model import DataSet, Limits, Streamer, Tutorial
from ..gpu.model import Need
from .image import Image
from .sharing import Shares

OPTIONS = ("tutorial", "syllabus", "gpus", "exclusive", "class")
YES, NO = ("true", "1", "on", "yes"), ("false", "0", "off", "no")
CPU_HOST = "This hub has no GPU, so you are working on the CPU only."
NO_GPU_TAKEN = "You started without a GPU. Cells that need one will fail."


@dataclass(frozen=True)
class JobOptions:
    """Where a server runs and who pays for it, if servers are jobs. None is the default."""

    partition: str | None = None
    account: str | None = None
    reservation: str | None = None
    qos: str | None = None


NO_JOB_OPTIONS = JobOptions()
JOB_OPTIONS = tuple(vars(NO_JOB_OPTIONS))
JOB_OPTION = r"[A-Za-z0-9_][A-Za-z0-9_.+-]{0,99}"


@dataclass(frozen=True)
class Choice:
    tutorial: Tutorial
    syllabus: str | None
    gpus: int | None  # None leaves it to the tutorial
    exclusive: bool
    job: JobOptions = JobOptions()

    @property
    def need(self) -> Need:
        return self.tutorial.need(self.gpus, self.exclusive)

    def as_options(self) -> dict[str, Any]:
        return {
            "tutorial": self.tutorial.full_name,
            "syllabus": self.syllabus,
            "gpus": self.gpus,
            "exclusive": self.exclusive,
        }


@dataclass(frozen=True)
class Launch:
    """Everything that a back end needs for a start. It is stored, so new fields need defaults."""

    tutorial: str
    repository: str
    folder: str
    commit: str
    syllabus: str | None
    image: str
    limits: Limits
    streamers: dict[str, Streamer]
    gpus: int
    exclusive: bool
    gpu_notice: str | None
    stale: bool  # the remote didn't answer, so `commit` may not be its newest
    gpu_memory: int = 0
    compute_capability: float = 0
    class_name: str = ""
    pinned: Image | None = None  # a class's image
    group: str = ""  # whose reserved GPU slots it may take
    shares: Shares = field(default_factory=Shares)
    image_notice: str = ""  # what the repository asks for and this server goes without
    run: int = 0  # the validation run that it is for
    architectures: tuple[str, ...] = ()  # that the image is built for, if that is known
    peak_memory: int = 0
    stored_as: str = ""  # the name that its user's work is stored under, if that is another
    data: tuple[DataSet, ...] = ()
    plain_root: str | None = None  # `Tutorial.root`, if it is of a plain repository
    job: JobOptions = JobOptions()
    spare_for: str = ""  # the class whose next newcomer may take it. It is in no class until then.

    @property
    def root(self) -> str:
        """The tutorial's folder in the repository."""
        return root_of(self.folder) if self.plain_root is None else self.plain_root

    @property
    def is_followed(self) -> bool:
        """Whether someone other than its user is shown how its start goes."""
        return bool(self.class_name or self.run or self.spare_for)

    @property
    def need(self) -> Need:
        return Need(self.gpus, self.exclusive, self.gpu_memory, self.compute_capability)

    def outside_class(self) -> "Launch":
        """A class's launch, for a run. Its reservation is for learners, and may not have begun."""
        return replace(self, class_name="", job=replace(self.job, reservation=None))

    def as_spare(self) -> "Launch":
        """A class's launch, for a seat that has no learner yet."""
        return replace(self, class_name="", spare_for=self.class_name)

    def workspace(self, user: str) -> str:
        return workspace_name(self.stored_as or user, self.folder, self.repository, self._scope)

    def home(self, user: str) -> str:
        return home_name(self.stored_as or user, self._scope)

    @property
    def _scope(self) -> str:
        """The class or run whose storage this uses. Class names have no space, so none clash."""
        return f"run {self.run}" if self.run else self.class_name or self.spare_for


def choose(
    options: Mapping[str, Any], tutorials: Sequence[Tutorial], last: Mapping[str, Any]
) -> Choice:
    """Check options from the form, a link or the REST API. `last` is the learner's last choice."""
    for name in options:
        if name not in OPTIONS:
            raise _no_such("option", name, OPTIONS)
    if not tutorials:
        raise AchError("No tutorial is available. Ask the operator to see the log.", status=503)
    given = {name: one_value(name, options.get(name)) for name in OPTIONS}
    if given["tutorial"] is None:
        wanted, before = given["syllabus"], last.get("tutorial")
        tutorial = max(tutorials, key=lambda t: (wanted in _syllabi(t), t.full_name == before))
        remembered = last.get("syllabus") if before == tutorial.full_name else None
        if wanted is None and remembered in _syllabi(tutorial):
            given["syllabus"] = remembered
    else:
        tutorial = find_tutorial(tutorials, given["tutorial"])
    return Choice(
        tutorial=tutorial,
        syllabus=check_syllabus(tutorial, given["syllabus"]),
        gpus=_count(given["gpus"]),
        exclusive=_yes_or_no(given["exclusive"]),
    )


def without_operators_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Drop options meant for the operator's hooks. Near misses of ours stay, to be refused."""
    return {
        name: value
        for name, value in options.items()
        if difflib.get_close_matches(name[:100], OPTIONS, cutoff=0.85)
    }


def check_syllabus(tutorial: Tutorial, name: str | None) -> str | None:
    if name is not None and name not in _syllabi(tutorial):
        raise _no_such("syllabus", name, _syllabi(tutorial), within=f" in {tutorial.name}")
    return name


def plan(choice: Choice, host_has_gpus: bool, stale: bool) -> Launch:
    tutorial = choice.tutorial
    gpus = choice.need.count if host_has_gpus else choice.gpus or 0
    without = NO_GPU_TAKEN if host_has_gpus or choice.gpus == 0 else CPU_HOST
    return Launch(
        tutorial=tutorial.name,
        repository=tutorial.repository,
        folder=tutorial.folder,
        commit=tutorial.commit,
        syllabus=choice.syllabus,
        image=tutorial.image,
        limits=tutorial.limits,
        streamers=tutorial.streamers,
        gpus=gpus,
        exclusive=choice.exclusive,
        gpu_notice=without if tutorial.gpus and not gpus else None,
        stale=stale,
        gpu_memory=tutorial.gpu_memory,
        compute_capability=tutorial.compute_capability,
        architectures=tutorial.architectures,
        peak_memory=tutorial.peak_memory,
        data=tutorial.data,
        plain_root=tutorial.root if tutorial.is_plain else None,
        job=choice.job,
    )


def wrong_architecture(tutorial: Tutorial, machine: Collection[str]) -> str | None:
    """Say why the tutorial can't start on a `machine` of those architectures, or None."""
    built_for = tutorial.architectures
    if built_for and machine and not {*built_for} & {*machine}:
        return (
            f"has an image for {' and '.join(built_for)} only, and this hub runs "
            f"{' and '.join(sorted(machine))}"
        )
    return None


def one_value(name: str, value: object) -> str | None:
    """Return an option as text. Forms and links give lists, and the REST API plain values."""
    if isinstance(value, list) and len(value) == 1:
        (value,) = value
    if not isinstance(value, str | int | float | None):
        raise AchError(f"The option {name} takes one value.", status=400)
    return None if value is None else str(value).strip() or None


def find_tutorial(tutorials: Sequence[Tutorial], name: str) -> Tutorial:
    for tutorial in tutorials:
        if name in (tutorial.name, tutorial.full_name):
            return tutorial
    raise _no_such("tutorial", name, [tutorial.name for tutorial in tutorials])


def _syllabi(tutorial: Tutorial) -> list[str]:
    return [syllabus.name for syllabus in tutorial.syllabi]


def _count(text: str | None) -> int | None:
    if text is not None and not (text.isdecimal() and len(text) < 5):
        raise AchError(f"gpus must be a count from 0 up, not {text[:40]!r}.", status=400)
    return None if text is None else int(text)


def _yes_or_no(text: str | None) -> bool:
    if text is not None and text.lower() not in YES + NO:
        raise AchError(f"exclusive must be true or false, not {text[:40]!r}.", status=400)
    return text is not None and text.lower() in YES


def _no_such(kind: str, name: str, names: Collection[str], within: str = "") -> AchError:
    name = name[:100]
    guess = did_you_mean(name, names)
    advice = f"Choose from: {', '.join(names)}." if names else "It has none: leave it out."
    return AchError(f"There is no {kind} {name!r}{within}.{guess} {advice}", status=400)
