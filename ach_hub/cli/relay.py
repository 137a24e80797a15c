"""The command that runs coturn apart from the hub."""

import ipaddress
import os
import socket

import click
import psutil

from ..backends.choice import default_streamer_ranges
from ..base.errors import AchError
from ..base.state import State
from ..streamers.coturn import become, find_coturn
from ..streamers.turn import Turn

SECRET_VARIABLE = "ACH_TURN_SECRET"


@click.command()
@click.option("--interface", required=True, help="The one that reaches streamers, such as eth0.")
@click.option(
    "--peers",
    type=ipaddress.IPv4Network,
    metavar="CIDR",
    multiple=True,
    help="Where streamers are. Default: their addresses in --subnet-pool.",
)
@click.option("--subnet-pool", metavar="CIDR", help="The back end's subnet_pool, if you set it.")
@click.option("--port", type=click.IntRange(1024, 65535), default=3478, show_default=True)
def relay(
    interface: str, peers: tuple[ipaddress.IPv4Network, ...], subnet_pool: str | None, port: int
) -> None:
    """Run the TURN relay, with $ACH_TURN_SECRET. Give the hub the same, as c.Turn.secret."""
    secret, program = os.environ.get(SECRET_VARIABLE, "").strip(), find_coturn()
    if len(secret) < 16 or not secret.isalnum():
        raise AchError(
            f"{SECRET_VARIABLE} needs 16 or more letters and digits: openssl rand -hex 32"
        )
    if not program:
        raise AchError("coturn is not installed. Install it, or use the hub's image.")
    found = {
        name: each.address
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if each.family == socket.AF_INET
    }
    if interface not in found:
        raise AchError(f"{interface} has no IPv4 address. These have: {', '.join(found)}.")
    try:
        in_pool = default_streamer_ranges(subnet_pool)
    except ValueError:
        raise click.BadParameter(
            "Write it like 10.213.0.0/16.", param_hint="--subnet-pool"
        ) from None
    ranges = [f"{each[0]}-{each[-1]}" for each in peers] or in_pool
    turn = Turn(State(), secret=secret, port=port)
    become(program, turn.coturn_config(found[interface], ranges), managed=False)
