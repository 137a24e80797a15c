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


def check_exposure(c: Config) -> None:
    hub = c.JupyterHub
    url = urlparse(hub.get("bind_url", ""))
    host = (url.hostname or "") if url.scheme else hub.get("ip", "")
    private = is_loopback(host) or "unix" in url.scheme
    if not private and not c.LocalTutorialSpawner.get("allow_remote_access"):
        raise AchError(
            f"The local back end isolates nothing, so it won't listen on {host or '0.0.0.0'}. "
            "Use the Docker back end or 127.0.0.1, or, if you trust everyone who can log in, set "
            "c.LocalTutorialSpawner.allow_remote_access = True."
        )
