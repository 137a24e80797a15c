"""Keeps passwords off plain HTTP, and a hub that isolates nothing off the network."""

import contextlib
import ipaddress
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlparse

from jupyterhub.app import JupyterHub
from tornado.httputil import HTTPServerRequest
from traitlets.config import Config

from .errors import AchError

PUBLIC_ADDRESSES = ("public_url", "subdomain_host")
FOR_A_FRONT_PROXY = ("trusted_downstream_ips", "forwarded_host_header")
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
    return _is_unix(_hub(c).get("bind_url", "")) or is_loopback(_host(c))


def default_to_loopback(c: Config) -> None:
    """JupyterHub's own default is every interface. That stays only for a hub with HTTPS."""
    if "bind_url" not in _hub(c):
        c.JupyterHub.setdefault("ip", _host(c))


def trust_proxy_in_front(c: Config) -> None:
    """Behind one on this machine, everyone would otherwise have its address, and share limits."""
    if _has_https(c) and not _hub(c).get("ssl_cert"):
        c.JupyterHub.setdefault("trusted_downstream_ips", [*LOOPBACK])


def check_encryption(c: Config) -> None:
    """A proxy that the hub doesn't start is the operator's, and listens where they have said."""
    for name, url in _public_addresses(c):
        if url.scheme != "https" and not _hub(c).get("ssl_cert"):
            raise AchError(PLAIN_HTTP.format(cause=f"c.JupyterHub.{name} is not https://"))
    if starts_proxy(c) and not (is_private(c) or _has_https(c)):
        raise AchError(PLAIN_HTTP.format(cause=f"the hub listens on {_host(c) or '0.0.0.0'}"))


def check_exposure(c: Config, request: HTTPServerRequest | None = None) -> None:
    """For the local back end. `request` is the one that starts a server."""
    sign = next(_signs_of_exposure(c, request), None)
    if sign and not c.LocalTutorialSpawner.get("allow_remote_access"):
        raise AchError(
            f"The local back end isolates nothing, so it serves this machine alone, but {sign}. "
            "Use the Docker back end, or, if you trust everyone who can log in, set "
            "c.LocalTutorialSpawner.allow_remote_access = True."
        )


def check_chart(value_of: Callable[[str], Any]) -> None:
    """Stops a hub that Zero to JupyterHub would serve in plain HTTP. It is given the values."""
    kind = value_of("proxy.https.enabled") and value_of("proxy.https.type")
    is_encrypted = {
        "letsencrypt": value_of("proxy.https.hosts"),  # Without them, the chart serves plain HTTP.
        "offload": value_of("proxy.service.disableHttpPort"),
        "manual": True,
        "secret": True,
    }.get(kind)
    if value_of("proxy.service.type") != "ClusterIP" and not is_encrypted:
        fix = (
            "Set proxy.https.hosts and proxy.https.letsencrypt.contactEmail. Or, if your load "
            "balancer serves HTTPS, set proxy.https.type to offload, with "
            "proxy.service.disableHttpPort. Behind an ingress, set proxy.service.type to ClusterIP"
        )
    elif value_of("ingress.enabled") and not (
        value_of("ingress.tls")
        or (value_of("hub.config.JupyterHub.public_url") or "").startswith("https://")
    ):
        fix = "Set ingress.tls. Or, if the ingress has HTTPS by other means, an https:// public_url"
    else:
        return
    raise SystemExit(f"ach-hub: Passwords would cross the network in plain HTTP. {fix}.")


def starts_proxy(c: Config) -> bool:
    sections = (section for name, section in c.items() if name.endswith("Proxy"))
    return all(section.get("should_start", True) for section in sections)


def _signs_of_exposure(c: Config, request: HTTPServerRequest | None) -> Iterator[str]:
    hub = _hub(c)
    if not is_private(c):
        yield f"the hub would listen on {_host(c) or '0.0.0.0'}"
    for name, url in _public_addresses(c):
        yield f"c.JupyterHub.{name} is {url.geturl()}"
    api = hub.get("hub_bind_url") or f"http://{hub.get('hub_ip', '127.0.0.1')}"
    if not (_is_unix(api) or is_loopback(urlparse(api).hostname or hub.get("hub_ip", ""))):
        yield "c.JupyterHub.hub_ip or hub_bind_url is not loopback"
    for name in FOR_A_FRONT_PROXY:
        if hub.get(name):
            yield f"c.JupyterHub.{name} is for a proxy in front of it"
    if _is_unix(hub.get("bind_url", "")) or not starts_proxy(c):
        yield "it is set up for a proxy in front of it"
    for name, section in c.items():
        callback = section.get("oauth_callback_url") if name.endswith("Authenticator") else None
        if callback and not is_loopback(urlparse(callback).hostname or ""):
            yield f"c.{name}.oauth_callback_url is {callback}"
    if request:
        senders = filter(None, request.headers.get("X-Forwarded-For", "").split(","))
        if not all(map(is_loopback, [request.host_name, *senders])):
            yield "this request came from elsewhere, through a proxy"


def _public_addresses(c: Config) -> Iterator[tuple[str, Any]]:
    for name in PUBLIC_ADDRESSES:
        if given := _hub(c).get(name):
            url = urlparse(given if "://" in given else f"http://{given}")
            if url.hostname and not is_loopback(url.hostname):
                yield name, url


def _has_https(c: Config) -> bool:
    """Its own, or that of a proxy in front of it."""
    return bool(_hub(c).get("ssl_cert")) or any(
        url.scheme == "https" for _, url in _public_addresses(c)
    )


def _host(c: Config) -> str:
    hub = _hub(c)
    if (url := urlparse(hub.get("bind_url", ""))).scheme:
        return str(url.hostname or "")
    is_open = _has_https(c) and c.Classroom.get("backend") != "local"
    return str(hub.get("ip", "" if is_open else "127.0.0.1"))


def _is_unix(url: str) -> bool:
    return "unix" in urlparse(url).scheme


def _hub(c: Config) -> dict[str, Any]:
    """JupyterHub's settings. Its flags win over the config file."""
    flags = JupyterHub.instance().cli_config if JupyterHub.initialized() else Config()
    return {**c.JupyterHub, **flags.JupyterHub}
