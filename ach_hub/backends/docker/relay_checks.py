"""Checks the TURN server as a browser would: by asking it for a relay address."""

import hashlib
import hmac
import secrets
import socket
import ssl
import struct
from collections.abc import Iterator
from urllib.parse import urlparse

from ...base.ports import is_free
from ...classroom.classroom import Classroom
from ...streamers.coturn import find_coturn
from ..findings import Finding, failure, ok, warning
from ..streamer_checks import check_streamer_tags

# RFC 8656.
ALLOCATE, ALLOCATED, COOKIE = 0x0003, 0x0103, 0x2112A442
USERNAME, INTEGRITY, ERROR, REALM, NONCE, TRANSPORT = 0x06, 0x08, 0x09, 0x14, 0x15, 0x19
RELAY_BY_UDP = {TRANSPORT: bytes([17, 0, 0, 0])}
TIMEOUT = 5


def check_relay(classroom: Classroom) -> Iterator[Finding]:
    turn, own = classroom.turn, classroom.streamers.own
    if not (own or any(tutorial.streamers for tutorial in classroom.catalog.tutorials())):
        yield ok("No tutorial has a streamer.")
    elif turn.mode == "per-streamer":
        yield ok(f"Each of NVIDIA's streamers has its own. Open TCP ports from {turn.port} up.")
    elif turn.mode == "off" and own:
        yield ok("There is none. Nsight goes by WebSocket, which needs HTTPS.")
    elif turn.mode == "off":
        yield failure("NVIDIA's streamers need one.", "Set c.Streamers.image, or drop c.Turn.mode.")
    elif not (turn.secret or find_coturn()):
        yield (warning if own else failure)("coturn is not installed.", "apt install coturn")
    elif turn.secret or classroom.state.hub_is_up():
        yield from _try_it(classroom)
    elif is_free(turn.listen_ip or "0.0.0.0", turn.port):
        yield ok(f"coturn will start with the hub. Open TCP port {turn.port} to learners.")
    else:
        yield warning(f"Port {turn.port} is taken.", "Stop what uses it, or set c.Turn.port.")
    yield from check_streamer_tags(classroom)


def _try_it(classroom: Classroom) -> Iterator[Finding]:
    turn = classroom.turn
    if not turn.secret:  # The running hub has settled the port.
        turn = Classroom.published_in(classroom.state.path).turn
    here = turn.listen_ip.replace("0.0.0.0", "") or "127.0.0.1"
    ice = turn.ice("doctor", f"[{here}]" if ":" in here else here)
    if ice is None:
        yield failure("The hub was started without coturn.", "Restart it.")
        return
    (server,) = ice["iceServers"]
    for url in server["urls"]:
        try:
            refusal = allocate(url, server["username"], server["credential"])
        except (OSError, struct.error) as error:
            fix = "Check the firewall, c.Turn, and turnserver.log in the state folder."
            yield failure(f"{url} doesn't answer: {error}", fix)
        else:
            fix = "Give it use-auth-secret, and c.Turn.secret as its static-auth-secret."
            yield failure(f"{url} refuses: {refusal}", fix) if refusal else ok(f"{url} relays.")


def allocate(url: str, username: str, password: str) -> str | None:
    """Ask a TURN server for a relay. Return its refusal, if it makes one."""
    with _connect(url) as server:
        _, challenge = _ask(server, RELAY_BY_UDP)
        realm = challenge.get(REALM, b"")
        login = {USERNAME: username.encode(), REALM: realm, NONCE: challenge.get(NONCE, b"")}
        key = hashlib.md5(b":".join([username.encode(), realm, password.encode()])).digest()
        kind, reply = _ask(server, RELAY_BY_UDP | login, key)
    error = reply.get(ERROR, bytes(4))
    return None if kind == ALLOCATED else f"error {error[2] * 100 + error[3]}"


def _connect(url: str) -> socket.socket:
    place = urlparse(url.replace(":", "://", 1))
    tls, host = place.scheme == "turns", place.hostname or ""
    address = host, place.port or (5349 if tls else 3478)
    if tls or "tcp" in place.query:
        server = socket.create_connection(address, TIMEOUT)
        return (
            ssl.create_default_context().wrap_socket(server, server_hostname=host)
            if tls
            else server
        )
    server = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM)
    server.settimeout(TIMEOUT)
    server.connect(address)
    return server


def _ask(
    server: socket.socket, fields: dict[int, bytes], key: bytes = b""
) -> tuple[int, dict[int, bytes]]:
    body = b"".join(_field(kind, value) for kind, value in fields.items())
    size = len(body) + 24 * bool(key)
    message = struct.pack("!HHI", ALLOCATE, size, COOKIE) + secrets.token_bytes(12) + body
    server.sendall(message + (_field(INTEGRITY, hmac.digest(key, message, "sha1")) if key else b""))
    reply, found = server.recv(4096), {}
    rest = reply[20:]
    while rest:
        kind, size = struct.unpack_from("!HH", rest)
        found[kind], rest = rest[4 : 4 + size], rest[4 + size + -size % 4 :]
    return struct.unpack_from("!H", reply)[0], found


def _field(kind: int, value: bytes) -> bytes:
    return struct.pack("!HH", kind, len(value)) + value + bytes(-len(value) % 4)
