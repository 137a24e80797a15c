"""Reads an operator's settings before JupyterHub has."""

from typing import Any

from traitlets.config import Config
from traitlets.config.loader import LazyConfigValue


def resolved(section: Config, name: str, empty: Any) -> Any:
    """A list, set or dict, whether it was assigned or built with `append` and `update`."""
    value = section.get(name, empty)
    return value.get_value(empty) if isinstance(value, LazyConfigValue) else value


def append(section: Config, name: str, *items: Any) -> None:
    section[name] = [*resolved(section, name, []), *items]
