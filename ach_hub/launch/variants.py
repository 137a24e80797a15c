"""An image's variants, their tags, and which fits a seat. No I/O."""

import math
import re
from collections.abc import Collection
from dataclasses import replace

from ..base.errors import AchError
from ..base.names import slug
from ..catalog.model import Tutorial
from ..catalog.overrides import with_tag
from ..gpu.model import Driver, Gpu
from .build import BUILT_NAME, DEFAULT_IMAGE_ARCHITECTURES, DEFAULT_IMAGE_CUDA, is_default_image

CPU = "cpu"
ANY_CUDA = "cuda"  # of a version that is not known
VARIANT = r"cpu|cuda(?:\d{1,2}(?:\.\d{1,2})?)?"
RELEASE_TAG = re.compile(rf":({VARIANT})-[0-9a-f]{{7}}-[0-9a-f]{{8}}$")
BUILD_OF_A_BRANCH = re.compile(r"-git-[0-9a-f]{7}$")
OLDEST_GPUS = {13: 7.5, 12: 5.0}  # by CUDA's major version: the least compute capability

Version = tuple[int, int]


def check_variant(name: str) -> str:
    if not re.fullmatch(VARIANT, name):
        raise AchError(f"{name[:40]!r} is not a variant. Write cpu, or a CUDA version: cuda13.1.")
    return name


def cuda_version(variant: str) -> Version | None:
    major, _, minor = variant.removeprefix(ANY_CUDA).partition(".")
    return (int(major), int(minor or 0)) if major.isdigit() else None


def release_tag(variant: str, commit: str, image_id: str) -> str:
    """The tag of a release. It includes the image's id, so it never moves to another image."""
    return f"{variant}-{commit[:7]}-{image_id.rpartition(':')[2][:8]}"


def variant_of(image: str) -> str | None:
    match = RELEASE_TAG.search(image)
    return match[1] if match else None


def layer_name(image: str) -> str:
    """Name learners' package folder. Only builds of one variant or branch share a folder."""
    line = BUILD_OF_A_BRANCH.sub("-latest", RELEASE_TAG.sub(r":\1", image))
    line = BUILT_NAME.sub(r"\1", line)
    registry, _, name = line.rpartition("/")
    return slug(*name.split(":"), registry)


def on_image(tutorial: Tutorial, image: str) -> Tutorial:
    """The tutorial as it runs on `image`, with what that needs of a machine.

    What the catalog knows holds for any tag of the tutorial's own image, except our releases
    and builds: those are built here, and their tags say for which CUDA.
    """
    variant, cuda = variant_of(image), 0
    is_own = not variant and with_tag(image, "") == with_tag(tutorial.image, "")
    architectures = tutorial.architectures if is_own else ()
    if built := BUILT_NAME.fullmatch(image):
        cuda = int(built[2] or 0)
    elif tutorial.is_plain and not variant and is_default_image(image):
        cuda = DEFAULT_IMAGE_CUDA
        architectures = tutorial.architectures or DEFAULT_IMAGE_ARCHITECTURES
    elif is_own or variant == ANY_CUDA:
        cuda = tutorial.cuda
    elif variant and (version := cuda_version(variant)):
        cuda = version[0]
    return replace(
        tutorial,
        image=image,
        compute_capability=max(tutorial.compute_capability, oldest_gpu_for(cuda)),
        architectures=architectures,
    )


def oldest_gpu_for(cuda: int) -> float:
    """The least compute capability that a major version of CUDA runs on."""
    return OLDEST_GPUS.get(min(cuda, max(OLDEST_GPUS)), 0)


def best_variant(
    variants: Collection[str], gpus: Collection[Gpu], driver: Driver | None
) -> str | None:
    """Choose the variant for a seat that may get any one of `gpus`."""
    if not gpus:  # A CUDA image runs without one too.
        latest = max(variants, key=lambda name: cuda_version(name) or (0, 0), default=None)
        return CPU if CPU in variants else latest
    newest = driver.cuda if driver else None
    oldest_gpu = min((gpu.capability for gpu in gpus if gpu.capability), default=math.inf)

    def can_run(major: int) -> bool:
        return oldest_gpu >= oldest_gpu_for(major) and (not newest or major <= newest[0])

    usable = sorted((v, name) for name in variants if (v := cuda_version(name)) and can_run(v[0]))
    if certain := [name for version, name in usable if newest and version <= newest]:
        return certain[-1]
    # A newer minor version runs on an older driver, short of compiling PTX.
    return usable[0][1] if usable else ANY_CUDA if ANY_CUDA in variants else None
