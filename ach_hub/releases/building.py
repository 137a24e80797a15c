"""Prepares the build of a tutorial's image from one commit."""

import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import git

from ..base.errors import AchError
from ..catalog.model import Tutorial
from ..catalog.recipe import DOCKERFILE, HPCCM_RECIPE
from ..content.mirror import Mirror
from ..content.revisions import revision_of
from ..launch.variants import cuda_version
from .commands import BuildStep

HPCCM = [sys.executable, "-c", "from hpccm.cli import main; main()"]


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

    def build_of(self, variant: str, build_args: Mapping[str, str], step: BuildStep) -> Build:
        cuda = {"CUDA_VERSION": variant.removeprefix("cuda")} if cuda_version(variant) else {}
        arguments = [f"{k}={v}" for k, v in {"ACH_VARIANT": variant, **cuda, **build_args}.items()]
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


@contextmanager
def context_of(mirror: Mirror, tutorial: Tutorial) -> Iterator[Context]:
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
