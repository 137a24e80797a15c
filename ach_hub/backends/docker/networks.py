"""A network for each seat. The engine's firewall keeps networks apart."""

import ipaddress
import random
from collections.abc import Iterator

from docker.errors import APIError
from docker.types import IPAMConfig, IPAMPool

from ...base.errors import AchError
from ...base.nsight import TOOLS
from .engine import Engine

# Left to itself, Docker runs out of addresses after 30 networks.
PREFIX_LENGTH = 28
FIRST_STREAMER = 8
STREAMERS = "0.0.0.8/0.0.0.14"  # the ninth and tenth address of any subnet, for iptables
TRIES = 200
# From 28.2; engines before 28 neither know nor need it. The gateway mode `nat-unprotected` would
# open every port, and from Docker 29 to other seats too.
TRUSTED_INTERFACES = "com.docker.network.bridge.trusted_host_interfaces"
BRIDGE_NAME = "com.docker.network.bridge.name"
NO_IPV6 = {"com.docker.network.enable_ipv6": "false"}  # whatever the engine's default is
BUILD_MARK = "x"  # follows the prefix in the name of a build's bridge, and is no hexadecimal digit
TAKEN = ("overlap", "same bridge name")


def bridge_prefix(hub: str) -> str:
    """Return the first eleven characters of this hub's bridges' names, which may have 15."""
    return hub.replace("-", "")


async def create_network(
    engine: Engine,
    hub: str,
    name: str,
    pool: str,
    labels: dict[str, str],
    hub_interface: str,
    mark: str = "",
) -> None:
    """Make a network on a free subnet. The engine refuses one that another hub has taken."""
    common = NO_IPV6 | ({TRUSTED_INTERFACES: hub_interface} if hub_interface else {})
    whole = ipaddress.IPv4Network(pool)
    count = 2 ** (PREFIX_LENGTH - whole.prefixlen)
    for number in random.sample(range(count), min(TRIES, count)):
        first = whole[number * whole.num_addresses // count]
        subnet = ipaddress.IPv4Network(f"{first}/{PREFIX_LENGTH}")
        lower_half = next(subnet.subnets())  # Streamers' addresses are in the other.
        ipam = IPAMConfig(pool_configs=[IPAMPool(subnet=str(subnet), iprange=str(lower_half))])
        digits = f"{int(first) >> 4 & 0xFFFF:04x}"[len(mark) :]
        options = common | {BRIDGE_NAME: f"{bridge_prefix(hub)}{mark}{digits}"}
        try:
            await engine.call(
                "create_network", name, driver="bridge", options=options, ipam=ipam, labels=labels
            )
            return
        except APIError as error:
            if not any(words in str(error.explanation).lower() for words in TAKEN):
                raise
    raise AchError(
        f"No addresses are free in {pool}. The operator can change c.DockerHost.subnet_pool.",
        status=503,
    )


def streamer_address(subnet: str, tool: str) -> str:
    """Return a streamer's fixed place in a subnet, which coturn has been told in advance."""
    return str(ipaddress.IPv4Network(subnet)[FIRST_STREAMER + list(TOOLS).index(tool)])


def streamer_ranges(pool: str) -> Iterator[str]:
    for subnet in ipaddress.IPv4Network(pool).subnets(new_prefix=PREFIX_LENGTH):
        yield f"{subnet[FIRST_STREAMER]}-{subnet[FIRST_STREAMER + len(TOOLS) - 1]}"


def host_address(engine: Engine) -> str:
    """Find an address of this machine that every container reaches, and the outside doesn't."""
    for config in engine.client.inspect_network("bridge")["IPAM"]["Config"] or ():
        subnet = ipaddress.ip_network(config["Subnet"], strict=False)
        if subnet.version == 4:
            return str(config.get("Gateway") or subnet[1])
    raise AchError("Docker has no default bridge. Set c.JupyterHub.hub_ip to a reachable address.")
