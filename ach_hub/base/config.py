"""Reads an operator's settings before JupyterHub has."""

from typing import Any
from urllib.parse import urlparse

from jupyterhub.utils import url_path_join
from traitlets.config import Config
from traitlets.config.loader import LazyConfigValue


def resolved(section: Config, name: str, empty: Any) -> Any:
    """Read a list, set or dict, whether it was assigned or built with `append` and `update`."""
    value = section.get(name, empty)
    return value.get_value(empty) if isinstance(value, LazyConfigValue) else value


def append(section: Config, name: str, *items: Any) -> None:
    section[name] = [*resolved(section, name, []), *items]


def base_url(c: Config) -> str:
    path = c.JupyterHub.get("base_url") or urlparse(c.JupyterHub.get("bind_url", "")).path
    return str(url_path_join("/", path, "/")) if path.strip("/") else "/"


def listening_address(c: Config) -> tuple[str, int]:
    """Return the host and port on which the proxy listens for people."""
    if "bind_url" in c.JupyterHub:
        bind = urlparse(c.JupyterHub.bind_url)
        return bind.hostname or "", bind.port or 8000
    return c.JupyterHub.get("ip", ""), c.JupyterHub.get("port", 8000)
