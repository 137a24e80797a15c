"""Keeps passwords off plain HTTP."""

import contextlib
import ipaddress
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlparse

from traitlets.config import Application, Config

from .errors import AchError

PUBLIC_ADDRESSES = ("public_url", "subdomain_host")
LOOPBACK = ("127.0.0.1", "::1", "::ffff:127.0.0.1")
PLAIN_HTTP = """Passwords would cross the network in plain HTTP, because {cause}. Do one of these:
- Give it a certificate: c.JupyterHub.ssl_cert, c.JupyterHub.ssl_key = "hub.crt", "hub.key"
  With no domain name, make one, of which browsers will warn: openssl req -x509 -newkey rsa:2048 \
-nodes -days 365 -subj /CN=ach-hub -addext subjectAltName=IP:ADDRESS -out hub.crt -keyout hub.key
- If your own proxy serves HTTPS in front of it, say so: c.JupyterHub.public_url = "https://..."
- Listen on 127.0.0.1 alone."""


def is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        address = ipaddress.ip_address(host.strip("[] "))
        return (getattr(address, "ipv4_mapped", None) or address).is_loopback
    return host == "localhost" or host.endswith(".localhost")


def is_private(c: Config) -> bool:
    return is_unix(hub_settings(c).get("bind_url", "")) or is_loopback(listening_host(c))


def default_to_loopback(c: Config) -> None:
    """Listen on loopback unless the hub has HTTPS. JupyterHub's default is every interface."""
    if "bind_url" not in hub_settings(c):
        c.JupyterHub.setdefault("ip", listening_host(c))


def trust_proxy_in_front(c: Config) -> None:
    """Trust a proxy on this machine, or everyone would have its address and share limits."""
    if _has_https(c) and not hub_settings(c).get("ssl_cert"):
        c.JupyterHub.setdefault("trusted_downstream_ips", [*LOOPBACK])


def check_encryption(c: Config) -> None:
    """Refuse plain HTTP on a network. A proxy that the hub doesn't start is not checked."""
    for name, url in public_addresses(c):
        if url.scheme != "https" and not hub_settings(c).get("ssl_cert"):
            raise AchError(PLAIN_HTTP.format(cause=f"c.JupyterHub.{name} is not https://"))
    if starts_proxy(c) and not (is_private(c) or _has_https(c)):
        raise AchError(
            PLAIN_HTTP.format(cause=f"the hub listens on {listening_host(c) or '0.0.0.0'}")
        )


def starts_proxy(c: Config) -> bool:
    sections = (section for name, section in c.items() if name.endswith("Proxy"))
    return all(section.get("should_start", True) for section in sections)


def public_addresses(c: Config) -> Iterator[tuple[str, Any]]:
    for name in PUBLIC_ADDRESSES:
        if given := hub_settings(c).get(name):
            url = urlparse(given if "://" in given else f"http://{given}")
            if url.hostname and not is_loopback(url.hostname):
                yield name, url


def _has_https(c: Config) -> bool:
    """Whether the hub, or a proxy in front of it, serves HTTPS."""
    return bool(hub_settings(c).get("ssl_cert")) or any(
        url.scheme == "https" for _, url in public_addresses(c)
    )


def listening_host(c: Config) -> str:
    hub = hub_settings(c)
    if (url := urlparse(hub.get("bind_url", ""))).scheme:
        return str(url.hostname or "")
    return str(hub.get("ip", "" if _has_https(c) else "127.0.0.1"))


def is_unix(url: str) -> bool:
    return "unix" in urlparse(url).scheme


def hub_settings(c: Config) -> dict[str, Any]:
    """Return JupyterHub's settings, with its command line's flags over the config file."""
    flags = Application.instance().cli_config if Application.initialized() else Config()
    return {**c.JupyterHub, **flags.JupyterHub}
