"""Every tutorial that a hub offers."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from traitlets import Dict, Float, List, TraitError, Unicode, Union, validate
from traitlets.config import Configurable, LoggingConfigurable

from ..base.background import SharedWork, in_thread
from ..base.errors import AchError
from ..base.names import is_pasted
from ..content.addresses import HOST_PATTERN
from ..content.mirror import Mirror, Position
from ..content.source import SAMPLE, Source, read_source
from .layout import NOT_SERVED
from .model import Contents, Tutorial
from .overrides import apply_override, check_override, with_tag
from .pasted import PastedRepositories
from .repository import Repository, read_at


def with_unique_names(tutorials: Sequence[Tutorial]) -> list[Tutorial]:
    """Prefix each tutorial that shares its name with another by its repository's name."""
    uses = Counter(tutorial.folder for tutorial in tutorials)
    return [replace(t, name=t.full_name) if uses[t.folder] > 1 else t for t in tutorials]


def _images(tutorial: Tutorial) -> set[str]:
    """The images that it names, each without the tag that a branch or the operator may change."""
    named = (tutorial.image, *(each.image for each in tutorial.streamers.values()))
    return {with_tag(image, "").removesuffix(":") for image in named if image}


class Catalog(LoggingConfigurable):
    """The tutorials of one or more repositories, as the operator wants them offered."""

    repositories = List(
        Union([Unicode(), Dict()]),
        default_value=[SAMPLE],
        help="""Where tutorials come from. Each is a URL, a path or "sample", or a dict with `url`
        and any of `ref` (a branch, tag or commit), `folder` (one that holds a course), `course`
        (a course file's path, or its settings as a dict), `name`, `username` and `token`.
        Workspaces are kept by `name`, which defaults to the last part of the folder or URL.""",
    ).tag(config=True)

    hidden = List(Unicode(), help="Names of tutorials that nobody can start.").tag(
        config=True, names_tutorials=True
    )

    class_only = List(
        Unicode(), help="Names of tutorials that can be started only in a class."
    ).tag(config=True, names_tutorials=True)

    overrides = Dict(
        Dict(),
        help="""Settings by tutorial name, or "*" for all: `image`, `tag`, `gpus`, `gpu_memory`,
        `compute_capability`, `gpu_hint`, `architectures`, `peak_memory`, `peak_disk`, `memory`,
        `cpus`, `processes`, `shm_size`, `ulimits`, `streamers` (an image for each tool), and
        `data` (a list, as in a course file).""",
    ).tag(config=True, names_tutorials=True)

    pasted_hosts = List(
        Unicode(),
        default_value=["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"],
        help="""The hosts from which instructors may give the hub repositories of their own, like
        "git.example.edu", "*.example.edu" or "git.example.edu:2222". An empty list allows none.""",
    ).tag(config=True)

    pasted_images = List(
        Unicode(),
        default_value=["nvcr.io/nvidia/*", "ghcr.io/nvidia/*", "nvidia/*", "docker.io/nvidia/*"],
        help="""The images that an instructor's repository may name, each without its tag. A "*"
        stands for any text.""",
    ).tag(config=True)

    pasted_size = Float(
        2, min=0.001, help="GiB that an instructor's repository may take, with its Git LFS files."
    ).tag(config=True)

    @validate("pasted_hosts")
    def _check_pasted_hosts(self, proposal: Any) -> list[str]:
        hosts = [host.strip().lower() for host in proposal.value]
        if wrong := [host for host in hosts if not HOST_PATTERN.fullmatch(host)]:
            raise TraitError(
                f"c.Catalog.pasted_hosts takes names like git.example.edu, not {wrong[0]!r}."
            )
        return hosts

    fetch_patience = Float(
        5,
        help="Seconds that a start waits for new commits before it uses the last good copy.",
    ).tag(config=True)

    def __init__(self, mirrors: Path, runs_images: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._runs_images = runs_images
        self._overrides = {name: check_override(name, o) for name, o in self.overrides.items()}
        self._pinned: dict[object, Tutorial] = {}  # as classes have asked for them
        self._reading: SharedWork[Contents] = SharedWork()
        self._mirrors = mirrors
        self._guests: dict[str, Repository] = {}
        most = int(self.pasted_size * 2**30)
        self.pasted = PastedRepositories(mirrors, self.pasted_hosts, most)
        self.by_name: dict[str, Repository] = {}
        for source in map(read_source, self.repositories):
            if source.name in self.by_name:
                raise AchError(
                    f"Two of c.Catalog.repositories are called {source.name!r}. "
                    'Give each a name: {"url": ..., "name": ...}.'
                )
            self.by_name[source.name] = Repository(Mirror(source, mirrors), self.log)

    async def refresh(self, max_age: float = 0, patience: float | None = None) -> None:
        patience = self.fetch_patience if patience is None else patience
        await asyncio.gather(*(each.refresh(max_age, patience) for each in self.by_name.values()))

    def tutorials(self) -> list[Tutorial]:
        """What can be started, as of the last refresh."""
        return self._offered(self._as_read())

    def is_hidden(self, tutorial: Tutorial) -> bool:
        return bool({tutorial.folder, tutorial.full_name} & {*self.hidden})

    def is_class_only(self, tutorial: Tutorial) -> bool:
        return bool({tutorial.folder, tutorial.full_name} & {*self.class_only})

    def repository(self, name: str) -> Repository:
        """One of the hub's, or one that is offered to nobody: pasted, or only validated.

        The last kind goes by its address.
        """
        if name not in self.by_name and is_pasted(name):
            return self._guests.get(name) or self._open_pasted(name)
        if name not in self.by_name and re.search("[/:]", name):
            return self._guests.get(name) or self._admit(read_source(name))
        if name not in self.by_name:
            raise AchError(
                f"The repository {name} has left c.Catalog.repositories. Tell the operator.",
                status=409,
            )
        return self.by_name[name]

    def name_for(self, address: str) -> str:
        """What `repository` takes for a URL, a path, or one of the hub's own names."""
        source = read_source(address)
        same = (n for n, own in self.by_name.items() if own.mirror.source.address == source.address)
        if name := next(same, address if address in self.by_name else None):
            return name
        return self._admit(source).mirror.source.address

    def forget(self, name: str) -> None:
        """Drop what is known of a pasted repository that has been removed."""
        self._guests.pop(name, None)

    def _open_pasted(self, name: str) -> Repository:
        source = self.pasted.source(pasted := self.pasted.get(name))
        repository = Repository(Mirror(source, source.access.folder), self.log)
        # Until it is located, its source has neither the branch nor the folder.
        return self._guests.setdefault(name, repository) if pasted.is_located else repository

    def _admit(self, source: Source) -> Repository:
        return self._guests.setdefault(source.address, Repository(Mirror(source, self._mirrors)))

    def tutorials_at(self, ref: str | None) -> list[Tutorial]:
        """As they are in each repository that has `ref`. It blocks."""
        if ref is None:
            return self.tutorials()
        found: list[Tutorial] = []
        failures = []
        for repository in self.by_name.values():
            try:
                found += read_at(repository.mirror, repository.mirror.position(ref)).tutorials
            except AchError as error:
                failures.append(error)
        if failures and not found:
            raise failures[0]
        return self._offered(found)

    async def at(self, repository: str, folder: str, position: Position) -> Tutorial:
        if known := self._pinned.get(key := (repository, folder, position)):
            return known
        mirror = self.repository(repository).mirror
        contents = await self._reading.join(
            (repository, position), lambda: in_thread(read_at, mirror, position)
        )
        for tutorial in contents.tutorials:
            if tutorial.folder == folder:
                as_read = replace(tutorial, repository=repository)
                tutorial = self._overridden(as_read)
                if is_pasted(repository) and self._runs_images:
                    self._check_images(_images(as_read) & _images(tutorial))
                return self._pinned.setdefault(key, tutorial) if contents.is_whole else tutorial
        problems = map(str, contents.problems_of(folder))
        raise AchError(
            f"{folder} is missing or broken at {position.commit[:7]}. Choose another commit.",
            status=409,
            log="\n".join(problems),
        )

    def find(self, repository: str, folder: str) -> Tutorial | None:
        """Find a tutorial, even a hidden one: hiding doesn't cut off those who are in it."""
        wanted = (t for t in self._as_read() if (t.repository, t.folder) == (repository, folder))
        return next(map(self._overridden, wanted), None)

    def problems(self, *others: Configurable) -> list[str]:
        """For operators: what is unreachable or broken, or misspelt here or in `others`."""
        found = []
        known = {"*"} | {name for t in self._as_read() for name in (t.folder, t.full_name)}
        for name, repository in self.by_name.items():
            if repository.failure:
                found.append(str(repository.failure))
            for problem in repository.contents.problems if repository.contents else ():
                folder = problem.path.removeprefix("tutorials/")
                hidden = {folder, f"{name}/{folder}"} & {*self.hidden}
                if problem.code == NOT_SERVED and hidden:  # The operator knows.
                    known |= hidden
                else:
                    found.append(f"{name}: {problem}")
        for owner in (self, *others):
            for trait, names in owner.trait_values(names_tutorials=True).items():
                setting = f"c.{type(owner).__name__}.{trait}"
                found += [
                    f"{setting} names {name!r}, which is no tutorial. Check its spelling."
                    for name in names
                    if name not in known
                ]
        return found

    def _check_images(self, images: Iterable[str]) -> None:
        for image in sorted(images):
            if not any(fnmatchcase(image, pattern) for pattern in self.pasted_images):
                raise AchError(
                    f"It names the image {image}, which this hub doesn't allow. Name none, or one "
                    f"of: {', '.join(self.pasted_images) or 'none'}. The operator can add to "
                    "c.Catalog.pasted_images.",
                    status=403,
                )

    def _offered(self, tutorials: Iterable[Tutorial]) -> list[Tutorial]:
        return with_unique_names([self._overridden(t) for t in tutorials if not self.is_hidden(t)])

    def _as_read(self) -> Iterator[Tutorial]:
        for repository in self.by_name.values():
            yield from repository.contents.tutorials if repository.contents else ()

    def _overridden(self, tutorial: Tutorial) -> Tutorial:
        for name in tutorial.names_in_config:
            tutorial = apply_override(tutorial, self._overrides.get(name, {}))
        return tutorial if self._runs_images else replace(tutorial, cuda=0)
