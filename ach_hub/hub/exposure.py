"""Keeps a hub that isolates nothing off the network."""

import contextlib
import ipaddress
from urllib.parse import urlparse

from traitlets.config import Config

from ..errors import AchError


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def is_private(c: Config) -> bool:
    return "unix" in urlparse(c.JupyterHub.get("bind_url", "")).scheme or is_loopback(_host(c))


def _host(c: Config) -> str:
    url = urlparse(c.JupyterHub.get("bind_url", ""))
    return str((url.hostname or "") if url.scheme else c.JupyterHub.get("ip", ""))


def check_exposure(c: Config) -> None:
    if not is_private(c) and not c.LocalTutorialSpawner.get("allow_remote_access"):
        host = _host(c)
        raise AchError(
            f"The local back end isolates nothing, so it won't listen on {host or '0.0.0.0'}. "
            "Use the Docker back end or 127.0.0.1, or, if you trust everyone who can log in, set "
            "c.LocalTutorialSpawner.allow_remote_access = True."
        )
