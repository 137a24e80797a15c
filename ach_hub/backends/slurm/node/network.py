"""The ways out of a container's private network: to the hub, to its service, and to the web."""

from __future__ import annotations

import socket
from collections.abc import Callable
from functools import partial
from urllib.parse import urlsplit

from . import web_proxy
from .order import Order
from .relay import connect_to, forward, serve

FIRST_PORT = 61001  # above the ports that the kernel hands out
TO_THE_HUB = ("JUPYTERHUB_API_URL", "JUPYTERHUB_ACTIVITY_URL", "ACH_SERVICE_URL")
PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")


class Exits:
    """Gives each a port on the container's loopback, and the variables that lead there."""

    def __init__(self, order: Order) -> None:
        self.variables: dict[str, str] = {}
        self._servers: dict[int, Callable[[socket.socket], None]] = {}
        proxy, direct = order.web_proxy, ["localhost", "127.0.0.1"]
        if not order.private_network:
            direct += [urlsplit(order.variables[name]).hostname or "" for name in TO_THE_HUB]
        else:
            self.variables = {name: self._relayed(order.variables[name]) for name in TO_THE_HUB}
            own = partial(serve, handle=partial(web_proxy.handle, order.allowed_hosts))
            proxy = self._relayed(proxy) if proxy else f"http://127.0.0.1:{self._add(own)}"
        if proxy:
            self.variables |= dict.fromkeys(PROXY_VARIABLES, proxy)
            self.variables |= dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(direct))

    @property
    def ports(self) -> list[int]:
        return [*self._servers]

    def open(self, listeners: list[socket.socket]) -> None:
        for start, listener in zip(self._servers.values(), listeners):
            start(listener)

    def _relayed(self, url: str) -> str:
        parts = urlsplit(url)
        connect = partial(connect_to, parts.hostname or "", parts.port or 80)
        login, at, _ = parts.netloc.rpartition("@")
        port = self._add(partial(forward, connect=connect))
        return parts._replace(netloc=f"{login}{at}127.0.0.1:{port}").geturl()

    def _add(self, start: Callable[[socket.socket], None]) -> int:
        port = FIRST_PORT + len(self._servers)
        self._servers[port] = start
        return port
