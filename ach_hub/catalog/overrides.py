"""What changes a tutorial after it is read: the branch that it came from, and the operator."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

from ..base.errors import AchError
from ..base.nsight import TOOLS
from ..base.sizes import byte_size
from ..content.mirror import Position
from ..gpu.model import capability
from .compose import ULIMITS, architectures, image_name, read_ulimits
from .data import placed, read_data
from .model import Limits, Tutorial

NEEDS = (
    *("gpus", "gpu_memory", "compute_capability", "gpu_hint"),
    *("architectures", "peak_memory", "peak_disk"),
)


def image_for(image: str, position: Position) -> str:
    """The image that was published from the same place as the content.

    Compose files say `:latest` on every branch, but only the main branch publishes that tag.
    """
    if not image.endswith(":latest") or position.follows_main or not position.branch:
        return image
    branch = re.sub(r"[^a-z0-9_.-]", "-", position.branch.lower())
    version = f"git-{position.commit[:7]}" if position.pinned else "latest"
    return with_tag(image, f"{branch}-{version}")


def with_tag(image: str, tag: str) -> str:
    return f"{re.sub(r':[^:/]*$', '', image.partition('@')[0])}:{tag}"


def _count(value: object, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise AchError(f"{value!r} is not a whole number from {least} up.")
    return value


def _cpus(value: object) -> float:
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise AchError(f"{value!r} is not a number above 0.")
    return float(value)


def _memory(value: object, may_be_zero: bool = False) -> int:
    if (size := byte_size(value)) < 2**26 and (size or not may_be_zero):
        raise AchError(f"{size} bytes is too little. Write it like 16g.")
    return size


def _ulimits(value: object) -> dict[str, tuple[int, int]]:
    if isinstance(value, dict) and not set(value) <= set(ULIMITS):
        raise AchError(f"It takes {' and '.join(ULIMITS)}. Put others in extra_host_config.")
    return read_ulimits(value)


def _tag(value: object) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,127}", str(value), re.ASCII):
        raise AchError(f"{value!r} is not an image tag.")
    return str(value)


def _streamers(value: object) -> dict[str, str]:
    if not isinstance(value, dict) or not set(value) <= set(TOOLS):
        raise AchError('It must be like {"nsys": IMAGE, "ncu": IMAGE}.')
    return {tool: image_name(str(image)) for tool, image in value.items()}


SETTINGS: dict[str, Callable[[Any], object]] = {
    "image": lambda value: image_name(str(value)),
    "tag": _tag,
    "gpus": _count,
    "gpu_memory": lambda value: _memory(value, may_be_zero=True),
    "compute_capability": capability,
    "gpu_hint": str,
    "architectures": architectures,
    "peak_memory": byte_size,
    "peak_disk": byte_size,
    "memory": _memory,
    "cpus": _cpus,
    "processes": lambda value: _count(value, least=1),
    "shm_size": byte_size,
    "ulimits": _ulimits,
    "streamers": _streamers,
    "data": read_data,
}


def check_override(tutorial: str, override: Mapping[str, object]) -> dict[str, Any]:
    checked = {}
    for key, value in override.items():
        where = f"c.Catalog.overrides[{tutorial!r}]"
        if key not in SETTINGS:
            raise AchError(f"{where} has no setting {key!r}. It has: {', '.join(SETTINGS)}.")
        try:
            checked[key] = SETTINGS[key](value)
        except AchError as error:
            raise AchError(f"{where}[{key!r}]: {error}") from None
    return checked


def apply_override(tutorial: Tutorial, override: Mapping[str, Any]) -> Tutorial:
    image = override.get("image", tutorial.image)
    limits = {key.name: override[key.name] for key in fields(Limits) if key.name in override}
    streamer_images = override.get("streamers", {})
    if image != tutorial.image:  # What we know of its own image says nothing of another.
        tutorial = replace(tutorial, cuda=0, architectures=())
    if "image" in override:  # The operator's image is used as it is.
        tutorial = replace(tutorial, environment=None)
    if "data" in override:
        tutorial = replace(tutorial, data=placed(override["data"], tutorial.root))
    if "compute_capability" in override:
        tutorial = replace(tutorial, cuda=0)
    return replace(
        tutorial,
        image=with_tag(image, override["tag"]) if image and "tag" in override else image,
        **{key: override[key] for key in NEEDS if key in override},
        limits=replace(tutorial.limits, **limits),
        streamers={
            tool: replace(streamer, image=streamer_images.get(tool, streamer.image))
            for tool, streamer in tutorial.streamers.items()
        },
    )
