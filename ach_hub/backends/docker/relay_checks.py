"""Checks the TURN server as a browser would: by asking it for a relay address."""

import asyncio
from collections.abc import Iterator, Mapping
from urllib.parse import urlparse

from ...base.ports import is_free
from ...classroom.classroom import Classroom
from ...streamers.coturn import find_coturn
from ..findings import Finding, failure, ok, warning
from ..streamer_checks import check_streamer_tags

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
    from aioice.stun import TransactionFailed  # Only `doctor` should pay for this import.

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
            asyncio.run(asyncio.wait_for(_allocate(url, server), TIMEOUT))
        except TransactionFailed as refusal:
            code, _ = refusal.response.attributes["ERROR-CODE"]
            fix = "Give it use-auth-secret, and c.Turn.secret as its static-auth-secret."
            yield failure(f"{url} refuses: error {code}", fix)
        except (OSError, asyncio.TimeoutError) as error:
            fix = "Check the firewall, c.Turn, and turnserver.log in the state folder."
            yield failure(f"{url} doesn't answer: {str(error) or 'timed out'}", fix)
        else:
            yield ok(f"{url} relays.")


async def _allocate(url: str, login: Mapping[str, str]) -> None:
    """Ask a TURN server for a relay address, and give it back."""
    from aioice.turn import create_turn_endpoint

    place = urlparse(url.replace(":", "://", 1))
    tls = place.scheme == "turns"
    relay, _ = await create_turn_endpoint(
        asyncio.DatagramProtocol,
        (place.hostname or "", place.port or (5349 if tls else 3478)),
        login["username"],
        login["credential"],
        ssl=tls,
        transport="tcp" if tls or "tcp" in place.query else "udp",
    )
    relay.close()
    await asyncio.sleep(0)  # It sends that from a task.
