"""Runs one coturn for the hub, as a managed service."""

import sys
from typing import Any

from traitlets.config import Config

from ...base.errors import AchError
from ...base.exposure import is_private
from ...base.files import write_whole
from ...base.ports import is_free, lasting_port
from ...base.state import State
from ...streamers.coturn import find_coturn
from ...streamers.turn import DEFAULT_PORT, Turn
from .host import DockerHost
from .networks import streamer_ranges
from .setup import address_for_containers

SERVICE = "ach-turn"
CONFIG_FILE = "turnserver.conf"


def relay_services(c: Config, state: State) -> list[dict[str, Any]]:
    """Complete `c.Turn`, write coturn's config, and return the service that runs it, if any."""
    turn = Turn(state, config=c)
    if turn.mode != "shared":
        return []
    program = None if turn.secret else find_coturn()
    if program:
        unseen = is_private(c) and not (turn.host or c.JupyterHub.get("public_url"))
        c.Turn.listen_ip = turn.listen_ip or ("127.0.0.1" if unseen else "0.0.0.0")
        c.Turn.port, c.Turn.program = _port(c, state), program
    host = DockerHost(state, config=c)
    config = Turn(state, config=c).coturn_config(
        address_for_containers(c), streamer_ranges(host.subnet_pool)
    )
    write_whole(state.path / CONFIG_FILE, config)
    command = [sys.executable, "-m", "ach_hub.streamers.coturn", program, state.path / CONFIG_FILE]
    return [{"name": SERVICE, "command": [*map(str, command)]}] if program else []


def _port(c: Config, state: State) -> int:
    if "port" not in c.Turn:
        return lasting_port(state, "turn", c.Turn.listen_ip, preferred=DEFAULT_PORT)
    # coturn would share a port with another of its kind, and each would get half the browsers.
    if not state.hub_is_up() and not is_free(c.Turn.listen_ip, c.Turn.port):
        raise AchError(
            f"coturn can't listen on {c.Turn.listen_ip}:{c.Turn.port}. Stop what uses that port, "
            "or change c.Turn.port or c.Turn.listen_ip."
        )
    return int(c.Turn.port)
