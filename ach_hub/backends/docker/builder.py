"""Builds and publishes images with the `docker` command, which has the operator's logins."""

import asyncio
import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable

from ...base.errors import AchError
from ...releases.building import Build
from ...releases.commands import BuildStep
from ..builder import Builder, FoundImage
from ..labels import COMMIT_LABEL, TUTORIAL_LABEL, VARIANT_LABEL
from .engine import explained
from .host import DockerHost

FIRST_WITH_BUILDKIT = 23  # by default. Upstream's Dockerfiles need it.

_explained = explained("handle the image")


class DockerBuilder(Builder):
    def __init__(self, host: DockerHost) -> None:
        self.host = host

    def check(self, to_build: bool = False) -> None:
        asyncio.run(self.host.cores())
        if to_build:
            _docker_command()

    def find(self, name: str) -> FoundImage | None:
        found = asyncio.run(_explained(self.host.engine.find)("image", name))
        return FoundImage(found["Id"], found["Size"]) if found else None

    def download(self, name: str, watch: Callable[[int, float], None]) -> None:
        asyncio.run(self.host.images.pull(name, lambda pull: watch(pull.size, pull.fraction)))

    def build(self, build: Build, tag: str, step: BuildStep) -> FoundImage:
        labels = {
            COMMIT_LABEL: build.tutorial.commit,
            TUTORIAL_LABEL: build.tutorial.folder,
            VARIANT_LABEL: build.variant,
        }
        arguments = [
            *("build", "--force-rm", f"--file={build.dockerfile}", f"--tag={tag}"),
            *(f"--build-arg={each}" for each in build.arguments),
            *(f"--label={name}={value}" for name, value in labels.items()),
            str(build.folder),
        ]
        self._docker(step, arguments, "The build failed.")
        # With containerd's image store, the id that a build reports may not be the engine's.
        if not (found := self.find(tag)):
            raise AchError("The build left no image on the engine. Use Docker's default builder.")
        return found

    def discard(self, tag: str, image: FoundImage) -> None:
        with contextlib.suppress(AchError):
            asyncio.run(_explained(self.host.engine.call)("remove_image", tag, noprune=True))
            if not self.find(image.id):
                asyncio.run(self.host.runtimes.forget(image.id))

    def tag(self, image_id: str, name: str, step: BuildStep) -> None:
        self._docker(step, ["tag", image_id, name], f"{name} can't be tagged.")

    def push(self, name: str, step: BuildStep) -> None:
        advice = "Check the registry, and `docker login`."
        self._docker(step, ["push", name], f"{name} can't be pushed. {advice}")

    def _docker(self, step: BuildStep, arguments: list[str], failure: str) -> None:
        env = _buildkit_variables() | os.environ
        if url := self.host.client_kwargs.get("base_url"):
            env["DOCKER_HOST"] = url
        step.run([_docker_command(), *arguments], failure, env=env)


def _docker_command() -> str:
    if found := shutil.which("docker"):
        return found
    raise AchError("Releases need the `docker` command. Install it, with its buildx plugin.")


def _buildkit_variables() -> dict[str, str]:
    """Ask an old Docker for BuildKit. Asked for it, a newer one would fail without buildx."""
    version = subprocess.run([_docker_command(), "--version"], capture_output=True, text=True)
    major = re.search(r"version (\d+)", version.stdout)
    return {"DOCKER_BUILDKIT": "1"} if major and int(major[1]) < FIRST_WITH_BUILDKIT else {}
