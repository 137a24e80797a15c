"""Keeps learners' containers from the engine's machine, and from the private networks around it.

Each hub has one iptables chain there. It matches its seats' bridges by name, so it covers a bridge
from the moment that the bridge exists. The chain is in the table `mangle`, which is read before
the table `filter`: Docker and ufw rearrange that one while containers run.
"""

import asyncio
import ipaddress
import json
import logging
import re
import socket
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import urlparse

from ...base.background import SharedWork, in_thread
from ...base.errors import AchError
from ...base.state import State
from ...streamers.turn import Turn
from .networks import BUILD_MARK, STREAMERS, bridge_prefix
from .toolbox import ScriptError, Toolbox

# Private, carrier-grade NAT, link-local, reserved and multicast ranges. The last one is a public
# address at which Azure serves a machine its own configuration.
NOT_THE_INTERNET = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
    *("172.16.0.0/12", "192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3"),
    "168.63.129.16/32",
)
PROTOCOLS = ("tcp", "udp")
EVERYWHERE = "0.0.0.0/0"
RELAY_PORTS = "49152:65535"  # coturn's default
NEEDED_FACT = "firewall needs"
NAME = re.compile(r"(?![\d.]+$)\w[\w.-]{0,252}", re.ASCII)
PROXY_VARIABLE = re.compile(r"(https?|ftp|all)_proxy", re.IGNORECASE)
DEFAULT_PORTS = {"http": 80, "https": 443}
SOCKS_PORT = 1080
LOOKUP_SECONDS = 2
SCRIPT_SECONDS = 60

# Arguments: the chain, the bridges, and the rules. A restore replaces the chain in one step.
INSTALL = r"""
chain=$1 bridges=$2
install() {
    printf '*mangle\n:%s - [0:0]\n%s\nCOMMIT\n' "$chain" "$2" | "$1-restore" -w --noflush
    for hook in INPUT FORWARD; do
        "$1" -w -t mangle -C $hook -i "$bridges" -j "$chain" 2>/dev/null ||
            "$1" -w -t mangle -I $hook -i "$bridges" -j "$chain"
    done
}
lookups=$(
    cat /etc/resolv.conf /run/systemd/resolve/resolv.conf 2>/dev/null | while read -r key server _
    do
        case $key/$server in nameserver/*[!0-9.]*) ;; nameserver/?*)
            for protocol in udp tcp; do
                echo "-A $chain -p $protocol -d $server --dport 53 -j RETURN"
            done
        esac
    done
)
install iptables "$lookups
$3"
if [ -e /proc/net/if_inet6 ]; then install ip6tables "-A $chain -j DROP"; fi
"""
UNINSTALL = """
for program in iptables ip6tables; do
    for hook in INPUT FORWARD; do
        while $program -w -t mangle -D $hook -i "$2" -j "$1"; do :; done
    done
    $program -w -t mangle -F "$1" && $program -w -t mangle -X "$1" || :
done
"""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Destination:
    host: str  # an IPv4 address or network, or a name
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Destination":
        """Read HOST or HOST:PORT, or raise ValueError."""
        host, colon, port = text.partition(":")
        if colon and not 0 < int(port) < 2**16:
            raise ValueError(port)
        host = host if NAME.fullmatch(host) else str(ipaddress.IPv4Network(host))
        return cls(host, int(port) if colon else None)


def server_needs(urls: Iterable[str], variables: Mapping[str, str], dns: Iterable[str]) -> set[str]:
    """List where a server must be able to connect: `urls`, its web proxies and its resolvers."""
    proxies = (value for name, value in variables.items() if PROXY_VARIABLE.fullmatch(name))
    needs = {f"{server}:53" for server in dns if ":" not in server}
    for url in filter(None, (*urls, *proxies)):
        try:
            parts = urlparse(url if "://" in url else f"http://{url}")
            need = f"{parts.hostname}:{parts.port or DEFAULT_PORTS.get(parts.scheme, SOCKS_PORT)}"
            Destination.parse(need)
            needs.add(need)
        except ValueError:  # The URL may hold a password, so it is not shown.
            log.warning("The hub's or a proxy's URL names no IPv4 host, so servers can't reach it.")
    return needs


def rules(
    bridges: str, allowed: Iterable[Destination], blocked: Iterable[str], turn: Turn
) -> Iterator[str]:
    """List the rules in order. `RETURN` leaves a packet to the machine's own and Docker's."""
    yield "-m conntrack --ctstate ESTABLISHED,RELATED --ctdir REPLY -j RETURN"
    for each in allowed:
        # By the address that the learner asked for: Docker rewrites that of a published port.
        asked = f"-m conntrack --ctorigdst {each.host}"
        if each.port:
            yield from (f"-p {p} {asked} --ctorigdstport {each.port} -j RETURN" for p in PROTOCOLS)
        else:
            yield f"{asked} -j RETURN"
    # A build's steps are root with raw sockets, so on its bridge a sender's address proves nothing.
    builds = bridges.replace("+", f"{BUILD_MARK}+")
    to_relay = f"! -i {builds} -s {STREAMERS} -m addrtype --dst-type LOCAL"
    if turn.mode == "shared":
        yield f"{to_relay} -p udp --dport {RELAY_PORTS} -j RETURN"
    if turn.mode == "per-streamer" and (own := turn.inside(password="")):
        yield f"{to_relay} -p tcp --dport {own.ports[0]}:{own.ports[-1]} -j RETURN"
    yield from (f"-m addrtype --dst-type {kind} -j DROP" for kind in ("LOCAL", "BROADCAST"))
    yield "-m conntrack --ctstate DNAT -j DROP"
    yield f"-o {bridges} -j RETURN"  # A server and its streamers. Docker keeps seats apart.
    yield from (f"-d {network} -j DROP" for network in (*NOT_THE_INTERNET, *blocked))


class Firewall:
    def __init__(
        self,
        toolbox: Toolbox,
        state: State,
        turn: Turn,
        allowed: Sequence[str],
        blocked: Sequence[str],
    ) -> None:
        self.toolbox, self.state, self.turn = toolbox, state, turn
        self.allowed, self.blocked = allowed, blocked
        self.chain, self.bridges = state.hub_name, f"{bridge_prefix(state.hub_name)}+"
        self._needed: set[str] = set()
        self._addresses: dict[str, list[str]] = {}
        self._installing: SharedWork[None] = SharedWork()

    async def install(self, needs: Iterable[str] = ()) -> None:
        """Put the rules in place, or raise. `needs` add to those of this hub's earlier starts."""
        if new := {*needs} - self._needed:
            needed = self._needed = self._needed | new
            await in_thread(self.state.record, NEEDED_FACT, json.dumps(sorted(needed)))
        known = await in_thread(self.state.recall, NEEDED_FACT)
        wanted = tuple(sorted({*self.allowed, *json.loads(known or "[]"), *self._needed}))
        try:
            await self._installing.join(wanted, lambda: self._install(wanted))
        except ScriptError as error:
            if EVERYWHERE not in self.allowed:
                raise AchError(
                    "The hub can't keep servers off its private network, so it starts none. "
                    "The operator must check that `iptables` works on Docker's machine.",
                    status=503,
                    log=error.log,
                ) from None

    async def uninstall(self) -> None:
        await self._run(UNINSTALL)

    async def _install(self, wanted: Iterable[str]) -> None:
        found = await asyncio.gather(*(self._resolve(Destination.parse(x)) for x in wanted))
        allowed = (destination for each in found for destination in each)
        listed = rules(self.bridges, allowed, self.blocked, self.turn)
        await self._run(INSTALL, "\n".join(f"-A {self.chain} {rule}" for rule in listed))

    async def _run(self, script: str, *arguments: str) -> None:
        await self.toolbox.run(
            script,
            *(self.chain, self.bridges, *arguments),
            seconds=SCRIPT_SECONDS,
            NetworkMode="host",
            CapAdd=["NET_ADMIN", "NET_RAW"],
        )

    async def _resolve(self, destination: Destination) -> list[Destination]:
        """Look names up. One that can't be looked up keeps the addresses that it last had."""
        if not NAME.fullmatch(name := destination.host):
            return [destination]
        try:
            lookup = in_thread(socket.gethostbyname_ex, name)
            self._addresses[name] = (await asyncio.wait_for(lookup, LOOKUP_SECONDS))[2]
        except (OSError, UnicodeError, asyncio.TimeoutError):
            log.warning("Can't look up %s, which learners' servers are to reach.", name)
        return [Destination(each, destination.port) for each in self._addresses.get(name, ())]
