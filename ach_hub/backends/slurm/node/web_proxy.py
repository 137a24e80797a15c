"""Lets a container with no network download from the web, and from nothing else of the site's."""

from __future__ import annotations

import ipaddress
import socket
from collections.abc import Collection
from urllib.parse import urlsplit

from .relay import connect_to, splice

WEB_PORTS = (80, 443)
MOST_HEADER_BYTES = 2**16
AZURE_HOST = "168.63.129.16"  # a public address, at which a machine there reads its own settings
REFUSAL = "{} is not on the public web. The operator can add it to c.SlurmHost.allowed_hosts"


def handle(allowed_hosts: Collection[str], client: socket.socket) -> None:
    """Serve one request for an HTTP proxy: a tunnel, or a request with a whole URL."""
    received = b""
    while b"\r\n\r\n" not in received:
        received += (data := client.recv(MOST_HEADER_BYTES))
        if not data or len(received) > MOST_HEADER_BYTES:
            return
    head, _, body = received.partition(b"\r\n\r\n")
    first, *headers = head.decode("latin-1").split("\r\n")
    method, target, version = first.split(" ")
    url = urlsplit(f"//{target}" if method == "CONNECT" else target)
    try:
        server = _connect(url.hostname or "", url.port or 80, allowed_hosts)
    except OSError as error:
        status = 403 if isinstance(error, PermissionError) else 502
        client.sendall(f"HTTP/1.1 {status} {error}\r\nContent-Length: 0\r\n\r\n".encode())
        return
    if method == "CONNECT":
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    else:  # The client's next request may be for another host, so this connection ends with it.
        path = url._replace(scheme="", netloc="").geturl() or "/"
        kept = (x for x in headers if not x.lower().startswith(("connection:", "proxy-")))
        lines = [f"{method} {path} {version}", *kept, "Connection: close", "", ""]
        body = "\r\n".join(lines).encode("latin-1") + body
    server.sendall(body)
    splice(client, server)


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    return parsed.is_global and not parsed.is_multicast and str(parsed) != AZURE_HOST


def _connect(host: str, port: int, allowed_hosts: Collection[str]) -> socket.socket:
    if f"{host}:{port}" in allowed_hosts or (host in allowed_hosts and port in WEB_PORTS):
        return connect_to(host, port)
    failure: OSError = PermissionError(REFUSAL.format(f"{host}:{port}"))
    found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM) if port in WEB_PORTS else []
    # By address, so that a second look-up can't give another.
    for address in filter(is_public, (str(each[4][0]) for each in found)):
        try:
            return connect_to(address, port)
        except OSError as error:
            failure = OSError(f"The node can't reach {host}: {error.strerror or 'no answer'}")
    raise failure
