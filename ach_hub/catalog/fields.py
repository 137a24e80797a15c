"""Checks the values of a file that people type, and says where each fault is."""

import posixpath
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from ..base.errors import AchError
from ..base.messages import did_you_mean

MAX_TEXT = 2000
YES, NO = ("true", "yes", "on"), ("false", "no", "off", "none")


@contextmanager
def within(place: str) -> Iterator[None]:
    try:
        yield
    except AchError as error:
        raise AchError(f"{place}: {error.message}") from None


def settings(value: object, known: Collection[str], needed: Collection[str] = ()) -> dict[str, Any]:
    """A mapping of the `known` keys. One that is left empty counts as absent."""
    if not isinstance(value, dict):
        raise AchError(f"It must have settings, each like `{next(iter(known))}: ...`.")
    for key in (str(key)[:60] for key in value if key not in known):
        guess = did_you_mean(key.lower().replace("-", "_"), known)
        raise AchError(f"There is no setting `{key}`.{guess} There are: {', '.join(known)}.")
    given = {key: each for key, each in value.items() if each not in (None, "")}
    for key in (key for key in needed if key not in given):
        raise AchError(f"It needs a `{key}`.")
    return given


def listed(value: object, most: int) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise AchError("It must be a list. Put each entry on a line that begins with `- `.")
    if len(value) > most:
        raise AchError(f"It has over {most:,} entries. Shorten it.")
    return [*value]


def text(value: object) -> str:
    if not isinstance(value, str):
        raise AchError("It must be text. If it has a colon or a bracket, put it in quotes.")
    if len(value) > MAX_TEXT or "\0" in value:
        raise AchError(f"It must be plain text of up to {MAX_TEXT:,} characters.")
    return value.strip().encode(errors="replace").decode()


def yes_or_no(value: object) -> bool:
    if str(value).lower() not in YES + NO:
        raise AchError(f"{str(value)[:40]!r} must be true or false.")
    return str(value).lower() in YES


def path_from(root: str, value: object) -> str:
    """A path from the repository's root, for one that is written from the folder `root`."""
    written = text(value).replace("\\", "/")
    path = posixpath.normpath(posixpath.join(root, written))
    if f"{path}/".startswith(("/", "../", "~")):
        raise AchError(
            f"{written[:200]} is outside the repository. Write it from the course's folder."
        )
    return "" if path == "." else path
