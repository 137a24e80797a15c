"""Takes the image, its architectures, limits and streamers from a Compose file, and no more."""

import re
from dataclasses import dataclass
from typing import Any

from ..base.errors import AchError
from ..base.nsight import TOOL_PATTERN
from ..base.sizes import byte_size
from .model import Limits, Streamer
from .yaml_files import load_yaml

MAX_VALUE = 1000
ULIMITS = ("memlock", "stack")
OCI_NAMES = {"x86_64": "amd64", "aarch64": "arm64"}
IMAGE = re.compile(r"[a-zA-Z0-9][\w.:/@-]{0,400}", re.ASCII)
STREAMER_IMAGE = re.compile(rf"nsight-streamer-({TOOL_PATTERN})\b")
VARIABLE = re.compile(r"\$\{\w+(?::?(?P<operator>[-?+])(?P<word>[^${}]*))?\}|\$\w+")


@dataclass(frozen=True)
class Compose:
    image: str
    limits: Limits
    streamers: dict[str, Streamer]
    architectures: tuple[str, ...]


def read_compose(data: bytes) -> Compose:
    document: Any = load_yaml(data)
    services = document.get("services") if isinstance(document, dict) else None
    if not isinstance(services, dict):
        raise AchError("It has no `services`. Add a service `jupyter` with an `image`.")
    streamers, others = {}, {}
    for name, service in services.items():
        if isinstance(service, dict) and service.get("image"):
            if (
                "jupyter" in services
                and name != "jupyter"
                and "nsight" not in str(service["image"])
            ):
                continue  # The hub has no use for it, so its variables need no defaults.
            image = image_name(_text(service["image"]))
            if tool := STREAMER_IMAGE.search(image):
                streamers[tool[1]] = Streamer(image)
            else:
                others[name] = image, service
    if len({image for image, _ in others.values()}) != 1 and "jupyter" not in others:
        raise AchError("It doesn't say which image to run. Give the service `jupyter` an `image`.")
    image, service = others.get("jupyter") or next(iter(others.values()))
    shm_size = service.get("shm_size")
    limits = Limits(
        shm_size=None if shm_size is None else byte_size(_text(shm_size)),
        ulimits=read_ulimits(service.get("ulimits") or {}),
    )
    config = document.get("x-config")
    listed = config.get("architectures") if isinstance(config, dict) else None
    built_for = architectures(listed or service.get("platform") or [])
    return Compose(image, limits, dict(sorted(streamers.items(), reverse=True)), built_for)


def architectures(value: object) -> tuple[str, ...]:
    """Read one name or a list (amd64, x86_64, linux/amd64), and spell each as OCI does."""
    found = []
    for each in value if isinstance(value, list | tuple) else [value]:
        name = _text(each).lower().removeprefix("linux/").partition("/")[0]
        if name and not re.fullmatch(r"[a-z]\w{1,15}", name, re.ASCII):
            raise AchError(f"{name[:80]!r} is not an architecture. Write a list: [amd64, arm64].")
        found.append(OCI_NAMES.get(name, name))
    return tuple(dict.fromkeys(filter(None, found)))


def image_name(text: str) -> str:
    if not IMAGE.fullmatch(text) or text.endswith(":"):
        raise AchError(f"{text[:80]!r} is not an image name. Write it as registry/name:tag.")
    return text


def read_ulimits(ulimits: object) -> dict[str, tuple[int, int]]:
    if not isinstance(ulimits, dict):
        raise AchError("`ulimits` must be a mapping, such as `stack: 67108864`.")
    found = {}
    for name in ULIMITS:
        if (value := ulimits.get(name)) is not None:
            both = value if isinstance(value, dict) else {"soft": value, "hard": value}
            found[name] = _integer(both.get("soft"), name), _integer(both.get("hard"), name)
    return found


def _integer(value: object, name: str) -> int:
    try:
        return int(_text(value))
    except ValueError:
        raise AchError(f"`{name}` must be a whole number, not {str(value)[:80]!r}.") from None


def _text(value: object) -> str:
    """Expand variables to their defaults. A tutorial must not read the hub's environment."""
    text, replaced = str(value), 1
    if len(text) > MAX_VALUE:
        raise AchError(f"{text[:80]!r}… is over {MAX_VALUE} characters long. Shorten it.")
    while replaced:
        text, replaced = VARIABLE.subn(_when_unset, text)
    return text.strip()


def _when_unset(variable: re.Match[str]) -> str:
    """Expand a variable as if unset. One with no default is refused, as we would only guess."""
    if variable["operator"] not in ("-", "+"):
        raise AchError(
            f"{variable[0][:80]} needs a variable, and the hub sets none. Give it a default, as in "
            "${NAME:-value}, or write the value out."
        )
    return variable["word"] if variable["operator"] == "-" else ""
