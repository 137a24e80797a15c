"""Finds the installed back ends, which are the entry points of the group `ach_hub.backends`."""

from functools import cache
from importlib.metadata import entry_points
from typing import Any

from ..base.errors import AchError
from ..base.messages import did_you_mean
from .host import Host

GROUP = "ach_hub.backends"


@cache
def backend_names() -> tuple[str, ...]:
    return tuple(sorted(entry_points(group=GROUP).names))


@cache
def backend_class(name: str) -> Any:
    """A subclass of `backends.base.Backend`, which is above this layer."""
    if name not in backend_names():
        raise AchError(
            f"There is no back end {name!r}.{did_you_mean(name, backend_names())} "
            f"Choose from: {', '.join(backend_names())}."
        )
    return entry_points(group=GROUP)[name].load()


def host_class(name: str) -> type[Host]:
    found: type[Host] = backend_class(name).host_class
    return found
