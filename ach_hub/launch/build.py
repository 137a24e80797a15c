"""What a back end is given to build a tutorial's environment, and the names of the results."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..catalog.environment import Environment
from ..catalog.overrides import with_tag

# With no host in its name, Docker would look for an image on Docker Hub.
BUILT = "localhost/ach-hub/built"
BUILT_NAME = re.compile(rf"({BUILT}/[a-z0-9-]+):(?:cuda(\d+)-)?([0-9a-f]{{16}})")
# NVIDIA's image for its Python tutorial. It has nvcc and both profilers too.
DEFAULT_IMAGE = "ghcr.io/nvidia/accelerated-python-tutorial:latest"
DEFAULT_IMAGE_CUDA, DEFAULT_IMAGE_ARCHITECTURES = 13, ("amd64",)
STEP_FAILED = "A step failed. The repository's author can correct what the log shows."
TOO_MUCH_MEMORY = "It ran out of memory. The operator can raise c.Environments.build_memory."


@dataclass(frozen=True)
class BuildJob:
    name: str  # of the image to make
    base: str
    environment: Environment
    source: Path  # has the environment's files, by their paths in the repository
    memory: int
    cpus: int
    variables: Mapping[str, str]
    write: Callable[[str], None]  # adds to the log, from any thread
    check_base: Callable[[str], None]  # raises `AchError` for an image that it may not use


def is_default_image(image: str) -> bool:
    """With any tag or digest, since an operator may hold it still."""
    return with_tag(image, "latest") == DEFAULT_IMAGE


def built_name(folder: str, key: str, cuda: int) -> str:
    words = "-".join(re.findall(r"[a-z0-9]+", folder.lower()[:40])) or "tutorial"
    return f"{BUILT}/{words}:{f'cuda{cuda}-' if cuda else ''}{key}"


def build_key(image: str) -> str | None:
    """The digest of a build's inputs, or None if `image` is not the name of a build."""
    match = BUILT_NAME.fullmatch(image)
    return match[3] if match else None


def result_folder(state: Path, image: str) -> Path:
    """Where a build keeps its files. A backup leaves them out, since they can be built again."""
    return state / "built" / str(build_key(image))
