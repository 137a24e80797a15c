"""Keeps a hub whose back end isolates nothing off the network."""

from collections.abc import Iterator
from urllib.parse import urlparse

from tornado.httputil import HTTPServerRequest
from traitlets.config import Config

from ...base.errors import AchError
from ...base.exposure import (
    hub_settings,
    is_loopback,
    is_private,
    is_unix,
    listening_host,
    public_addresses,
    starts_proxy,
)

FOR_A_FRONT_PROXY = ("trusted_downstream_ips", "forwarded_host_header")


def check_exposure(c: Config, request: HTTPServerRequest | None = None) -> None:
    """Refuse a hub that other machines can reach. `request` is one that starts a server."""
    sign = next(_signs_of_exposure(c, request), None)
    if sign and not c.LocalTutorialSpawner.get("allow_remote_access"):
        raise AchError(
            f"The local back end isolates nothing, so it serves this machine alone, but {sign}. "
            "Use the Docker back end, or, if you trust everyone who can log in, set "
            "c.LocalTutorialSpawner.allow_remote_access = True."
        )


def _signs_of_exposure(c: Config, request: HTTPServerRequest | None) -> Iterator[str]:
    hub = hub_settings(c)
    if not is_private(c):
        yield f"the hub would listen on {listening_host(c) or '0.0.0.0'}"
    for name, url in public_addresses(c):
        yield f"c.JupyterHub.{name} is {url.geturl()}"
    api = hub.get("hub_bind_url") or f"http://{hub.get('hub_ip', '127.0.0.1')}"
    if not (is_unix(api) or is_loopback(urlparse(api).hostname or hub.get("hub_ip", ""))):
        yield "c.JupyterHub.hub_ip or hub_bind_url is not loopback"
    for name in FOR_A_FRONT_PROXY:
        if hub.get(name):
            yield f"c.JupyterHub.{name} is for a proxy in front of it"
    if is_unix(hub.get("bind_url", "")) or not starts_proxy(c):
        yield "it is set up for a proxy in front of it"
    for name, section in c.items():
        callback = section.get("oauth_callback_url") if name.endswith("Authenticator") else None
        if callback and not is_loopback(urlparse(callback).hostname or ""):
            yield f"c.{name}.oauth_callback_url is {callback}"
    if request:
        senders = filter(None, request.headers.get("X-Forwarded-For", "").split(","))
        if not all(map(is_loopback, [request.host_name, *senders])):
            yield "this request came from elsewhere, through a proxy"
