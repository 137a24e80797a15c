"""What a catalog holds. Paths are relative to the repository's root."""

from dataclasses import dataclass, field

from ..base.messages import gib
from ..base.names import is_pasted
from ..gpu.model import Need
from .environment import Environment

# Where tutorial images and their lessons expect the repository.
CHECKOUT = "/accelerated-computing-hub"
NOT_FETCHED = "missing-lfs-object"  # a problem's code


@dataclass(frozen=True)
class Lesson:
    path: str
    title: str
    solution: str | None  # a notebook, or else the first of `solution_files`
    solution_files: tuple[str, ...] = ()  # source files, with the headers that they include
    answers: dict[str, str] = field(default_factory=dict)  # exercise's file: its solution's
    validated: str | None = None  # what validation runs: `solution`, or the lesson with `answers`
    validated_files: tuple[str, ...] = ()  # those of `solution_files` that this uses
    sources: tuple[str, ...] = ()  # the source files that go with it, if it is no notebook


@dataclass(frozen=True)
class Syllabus:
    name: str
    title: str
    path: str
    length: str | None
    lessons: tuple[str, ...]


@dataclass(frozen=True)
class Streamer:
    image: str


@dataclass(frozen=True)
class DataSet:
    url: str
    sha256: str  # of the download
    path: str  # where lessons look for the file, or for the folder that it is unpacked to
    unpack: bool = False


@dataclass(frozen=True)
class Limits:
    """Sizes are in bytes. None leaves the choice to the spawner."""

    memory: int | None = None
    cpus: float | None = None
    processes: int | None = None
    shm_size: int | None = None
    ulimits: dict[str, tuple[int, int]] = field(default_factory=dict)  # name: (soft, hard)


@dataclass(frozen=True)
class Tutorial:
    name: str  # `folder`, or `repository/folder` where two repositories share it
    repository: str
    folder: str  # the name by which workspaces, classes and the config know it
    commit: str
    title: str
    summary: str
    image: str  # empty if nothing names one
    limits: Limits
    streamers: dict[str, Streamer]  # by tool: "nsys", "ncu"
    lessons: tuple[Lesson, ...]
    syllabi: tuple[Syllabus, ...]
    slides: tuple[str, ...]
    landing: str  # what opens when no syllabus is chosen
    gpus: int = 1
    gpu_memory: int = 0  # bytes on each, at least
    compute_capability: float = 0
    gpu_hint: str = ""
    setup: str = ""  # the folder of its Compose file, recipe and test script
    solutions: tuple[str, ...] = ()  # all, with those that belong to no lesson
    cuda: int = 0  # the major version that `image` is built on, if its recipe says
    architectures: tuple[str, ...] = ()  # that `image` is built for, if that is known
    peak_memory: int = 0  # bytes that its largest lesson takes, if that is known
    peak_disk: int = 0
    root: str = ""  # its folder in the repository: tutorials/NAME, another, or "" for the top
    is_plain: bool = False  # It is not laid out like NVIDIA's.
    environment: Environment | None = None  # what is installed for it, once for everyone
    data: tuple[DataSet, ...] = ()
    inferred: tuple[str, ...] = ()  # sentences on what was inferred, and why

    def need(self, count: int | None = None, exclusive: bool = False) -> Need:
        count = self.gpus if count is None else count
        return Need(count, exclusive, self.gpu_memory, self.compute_capability)

    @property
    def peak(self) -> str:
        """What its largest lesson takes, in words. Empty if that is not known."""
        sizes = {"memory": self.peak_memory, "disk": self.peak_disk}
        return " and ".join(f"{gib(size)} of {kind}" for kind, size in sizes.items() if size)

    @property
    def full_name(self) -> str:
        return f"{self.repository}/{self.folder}"

    @property
    def names_in_config(self) -> tuple[str, ...]:
        """The keys by which the config can name this tutorial. A later key wins."""
        if is_pasted(self.repository):  # An instructor chose its folder's name.
            return "*", self.full_name
        return "*", self.folder, self.full_name


@dataclass(frozen=True)
class Problem:
    path: str
    message: str
    code: str

    def is_in(self, root: str) -> bool:
        return not root or f"{self.path}/".startswith(f"{root}/")

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


@dataclass(frozen=True)
class Contents:
    """One repository at one commit."""

    commit: str
    tutorials: tuple[Tutorial, ...]
    problems: tuple[Problem, ...]
    is_plain: bool = False

    def problems_of(self, folder: str) -> list[Problem]:
        """Those of one tutorial, even if it didn't load."""
        return [p for p in self.problems if self.is_plain or p.is_in(f"tutorials/{folder}")]

    @property
    def is_whole(self) -> bool:
        """Whether all files could be fetched. If not, reading the commit again may give more."""
        return all(problem.code != NOT_FETCHED for problem in self.problems)
