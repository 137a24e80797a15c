"""The TURN server that carries streamers' video to browsers, and the credentials for it."""

import base64
import hmac
import ipaddress
import re
import secrets
import time
from collections.abc import Iterable
from typing import Any

from traitlets import CaselessStrEnum, Integer, List, TraitError, Unicode, validate
from traitlets.config import Configurable

from ..base.errors import AchError
from ..base.state import State
from ..launch.streamers import OwnTurn

DEFAULT_PORT = 3478
HOST = re.compile(r"[a-zA-Z0-9][\w.-]{0,252}|\[[0-9a-fA-F:.]{2,45}\]", re.ASCII)
URL = re.compile(rf"turns?:(?:{HOST.pattern})(?::\d{{1,5}})?(?:\?transport=(?:tcp|udp))?", re.ASCII)
NO_RELAY = (
    "Nsight's picture needs a relay, and this hub has none. The operator can install coturn and "
    "restart the hub, or set c.Turn.secret for one that runs elsewhere."
)


class Turn(Configurable):
    mode = CaselessStrEnum(
        ["shared", "per-streamer", "off"],
        default_value="shared",
        help="One relay for the hub; `per-streamer`, the one in each of NVIDIA's; or `off`.",
    ).tag(config=True)

    host = Unicode(
        help="Where browsers reach the relay. Default: the name in their address bar."
    ).tag(config=True)

    port = Integer(
        DEFAULT_PORT,
        min=1024,
        max=65535,
        help="The relay's TCP port. With per-streamer, the first one.",
    ).tag(config=True)

    listen_ip = Unicode(
        help="Where the hub's own coturn listens. Default: loopback if the hub is private."
    ).tag(config=True)

    urls = List(Unicode(), help="An outside server's turn: and turns: URLs.").tag(config=True)

    secret = Unicode(
        help="An outside server's static-auth-secret. Without `urls`, it is at `host` and `port`."
    ).tag(config=True)

    credential_lifetime = Integer(
        12 * 3600, min=1, help="Seconds for which a browser's credential opens new connections."
    ).tag(config=True)

    # `ach_hub.configure` sets it, if it runs one.
    program = Unicode().tag(config=True)

    @validate("host")
    def _check_host(self, proposal: Any) -> str:
        if proposal.value and not HOST.fullmatch(proposal.value):
            raise TraitError("c.Turn.host must be a bare name or address, like hub.example.org.")
        return str(proposal.value)

    @validate("listen_ip")
    def _check_listen_ip(self, proposal: Any) -> str:
        try:
            return proposal.value and str(ipaddress.ip_address(proposal.value))
        except ValueError:
            raise TraitError("c.Turn.listen_ip must be an address, like 0.0.0.0.") from None

    @validate("urls")
    def _check_urls(self, proposal: Any) -> list[str]:
        if not all(map(URL.fullmatch, proposal.value)):
            raise TraitError("c.Turn.urls must be like turns:turn.example.org:443?transport=tcp.")
        return list(proposal.value)

    def __init__(self, state: State, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state = state
        if self.urls and not self.secret:
            raise AchError("c.Turn.urls needs c.Turn.secret: that server's static-auth-secret.")
        if self.mode == "per-streamer" and not self.host:
            raise AchError("c.Turn.mode 'per-streamer' needs c.Turn.host: the hub's public name.")

    @property
    def shared(self) -> bool:
        return self.mode == "shared" and bool(self.secret or self.program)

    def inside(self, password: str) -> OwnTurn | None:
        """What one of NVIDIA's streamers needs, if it is to use a server of its own."""
        if self.mode == "per-streamer":
            return OwnTurn(self.host, range(self.port, min(self.port + 1000, 2**16)), password)
        if not self.shared:
            raise AchError(NO_RELAY, status=501)
        return None

    def ice(self, name: str, browsers_host: str) -> dict[str, Any] | None:
        """Make a browser's WebRTC configuration, with a TURN REST API credential. This blocks."""
        if not self.shared:
            return None
        if not (self.urls or self.host or HOST.fullmatch(browsers_host)):
            raise AchError("The hub can't tell its own name. Set c.Turn.host.", status=400)
        urls = self.urls or [f"turn:{self.host or browsers_host}:{self.port}?transport=tcp"]
        username = f"{int(time.time()) + self.credential_lifetime}:{name}"
        digest = hmac.digest(self._secret().encode(), username.encode(), "sha1")
        server = {
            "urls": urls,
            "username": username,
            "credential": base64.b64encode(digest).decode(),
        }
        return {"iceTransportPolicy": "relay", "iceServers": [server]}

    def coturn_config(self, relay_ip: str, streamers: Iterable[str]) -> str:
        """Write coturn's config. `streamers` are the ranges of addresses that it may relay to."""
        lines = [
            f"listening-ip={self.listen_ip or '0.0.0.0'}",
            f"listening-port={self.port}",
            f"relay-ip={relay_ip}",
            "realm=ach-hub",
            "use-auth-secret",
            f"static-auth-secret={self._secret()}",
            "fingerprint",
            "user-quota=32",
            "relay-threads=2",
            *("no-udp", "no-tls", "no-dtls", "no-cli", "no-tcp-relay", "no-multicast-peers"),
            *("no-rfc5780", "no-stun", "no-software-attribute"),
            *("log-file=stdout", "pidfile=/dev/null"),
            "denied-peer-ip=0.0.0.0-255.255.255.255",
            f"denied-peer-ip=::-{':'.join(['ffff'] * 8)}",
            *(f"allowed-peer-ip={each}" for each in streamers),
        ]
        return "\n".join([*lines, ""])

    def _secret(self) -> str:
        return self.secret or self.state.remember("turn secret", secrets.token_hex(32))
