"""Prepares the build of a tutorial's image from one commit."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import git

from ..base.errors import AchError
from ..base.messages import gib
from ..catalog.environment import Environment, as_text
from ..catalog.model import Tutorial
from ..catalog.recipe import DOCKERFILE, HPCCM_RECIPE
from ..content import lfs
from ..content.mirror import Mirror
from ..content.revisions import revision_of
from ..content.tree import FILE
from ..launch.variants import cuda_version
from .commands import BuildStep
from .dockerfiles import BINDER_ARGUMENTS, dockerfile_for

HPCCM = [sys.executable, "-c", "from hpccm.cli import main; main()"]
MAX_SOURCE_BYTES = 2**30


@dataclass(frozen=True)
class Build:
    """All that a back end needs to build one variant."""

    tutorial: Tutorial
    variant: str
    folder: Path
    dockerfile: Path
    arguments: list[str]  # NAME=VALUE


@dataclass(frozen=True)
class Context:
    """The build context: a learner's workspace, which is what tutorials' recipes copy from."""

    tutorial: Tutorial
    folder: Path
    recipe: Path
    arguments: Mapping[str, str] = field(default_factory=dict)

    def build_of(self, variant: str, build_args: Mapping[str, str], step: BuildStep) -> Build:
        cuda = {"CUDA_VERSION": variant.removeprefix("cuda")} if cuda_version(variant) else {}
        named = {"ACH_VARIANT": variant, **cuda, **self.arguments, **build_args}
        arguments = [f"{name}={value}" for name, value in named.items()]
        dockerfile = self._dockerfile(arguments, step)
        return Build(self.tutorial, variant, self.folder, dockerfile, arguments)

    def _dockerfile(self, arguments: list[str], step: BuildStep) -> Path:
        if self.recipe.name.lower() != HPCCM_RECIPE:
            return self.recipe
        made = self.folder.with_name("Dockerfile")
        with open(made, "wb") as file:
            command = [*HPCCM, "--recipe", str(self.recipe), "--format=docker", "--userarg"]
            step.run(
                [*command, *arguments], f"{HPCCM_RECIPE} failed.", stdout=file, cwd=made.parent
            )
        return made


def write_source(mirror: Mirror, commit: str, environment: Environment, source: Path) -> None:
    """Write the files that an environment is built from, and no others, under `source`."""
    _inside(source, environment.folder).mkdir(parents=True, exist_ok=True)
    typed = (environment.dockerfile, environment.conda, environment.post_build)
    with mirror.tree(commit) as tree:
        files = lfs.resolved(mirror, tree)
        if sum(files.entries[path].size for path in environment.files) > MAX_SOURCE_BYTES:
            raise AchError(
                f"It takes over {gib(MAX_SOURCE_BYTES)} of the repository's files. Name fewer."
            )
        for path in (*environment.files, *environment.blanks):
            data = b"" if path in environment.blanks else files.read(path)
            file = _inside(source, path)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(as_text(data).encode() if path in typed else data)
            file.chmod(0o644 if files.entries[path].mode == FILE else 0o755)
    for folder, _, _ in os.walk(source):  # Learners must read them, whatever the hub's umask.
        os.chmod(folder, 0o755)


def context_folder(source: Path, environment: Environment) -> Path:
    return source / environment.folder if environment.dockerfile else source


def dockerfile_in(
    source: Path, environment: Environment, base: str, variables: Iterable[str] = ()
) -> str:
    own = environment.dockerfile and (source / environment.dockerfile).read_bytes().decode()
    return dockerfile_for(environment, base, own, variables)


def _inside(folder: Path, path: str) -> Path:
    if path.startswith("/") or ".." in path.split("/"):  # Git makes no such tree, but stores one.
        raise AchError(f"The path {path[:200]!r} leads out of the repository. Remove it.")
    return folder / path


@contextmanager
def context_of(
    mirror: Mirror, tutorial: Tutorial, base: str, variables: Mapping[str, str]
) -> Iterator[Context]:
    """A plain repository's packages go on top of the image `base`, with those `variables`."""
    if environment := tutorial.environment:
        if environment.fault:
            raise AchError(environment.fault)
        with tempfile.TemporaryDirectory(prefix="ach-release-") as scratch:
            write_source(mirror, tutorial.commit, environment, source := Path(scratch, "source"))
            (made := Path(scratch, "Dockerfile")).write_bytes(
                dockerfile_in(source, environment, base, variables).encode()
            )
            yield Context(
                tutorial,
                context_folder(source, environment),
                made,
                {**BINDER_ARGUMENTS, **variables},
            )
        return
    if tutorial.is_plain:
        raise AchError(
            f"{tutorial.name} has nothing to build. Commit a requirements.txt or a Dockerfile."
        )
    revision = revision_of(mirror, tutorial.commit, tutorial.root)
    with tempfile.TemporaryDirectory(prefix="ach-release-") as scratch:
        folder = Path(scratch, "context")
        git.Repo.init(folder).close()  # Some recipes run `git config` in their copy of it.
        env = {
            "GIT_INDEX_FILE": f"{scratch}/index",
            "GIT_WORK_TREE": str(folder),
            "GIT_CONFIG_GLOBAL": os.devnull,  # No filter: the files are whole already.
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        mirror.git("read-tree", "--reset", "-u", revision.id, env=env)
        setup = (file for file in (folder / tutorial.setup).glob("*") if file.is_file())
        files = {file.name.lower(): file for file in setup}
        if not (recipe := files.get(HPCCM_RECIPE) or files.get(DOCKERFILE)):
            raise AchError(
                f"{tutorial.setup} has no {DOCKERFILE} and no {HPCCM_RECIPE}. Commit one."
            )
        yield Context(tutorial, folder, recipe)
