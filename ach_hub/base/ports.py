"""Ports for the parts of a hub that only talk to each other."""

import contextlib
import random
import socket

from .errors import AchError
from .state import State

# The ports that are spoken for, with the names of the lasting ones. All are free until used.
_given: dict[int, str] = {}


def lasting_port(state: State, name: str, host: str, preferred: int | None = None) -> int:
    """Choose a free port and keep it across restarts, because running servers rely on it.

    They don't rely on one that is `preferred`, which is for a firewall's sake.
    """
    key = f"{name} port"
    last = state.recall(key)
    if last and (state.hub_is_up() or (state.has_seats() and not preferred)):
        port = int(last)
    else:
        wanted = (int(each) for each in (preferred, last) if each)
        usable = (x for x in wanted if _given.get(x, name) == name and is_free(host, x))
        port = next(usable, None) or free_port(host)
        state.record(key, str(port))
    _given[port] = name
    return port


def reserve_port(port: int) -> None:
    """Keep a port from being given out, because something is about to listen on it."""
    _given[port] = ""


def free_port(host: str) -> int:
    # Below the kernel's ephemeral range, or any connection might take it while the hub is down.
    for port in random.sample(range(20000, 32000), 100):
        if port not in _given and is_free(host, port):
            _given[port] = ""
            return port
    raise AchError(f"The hub can't listen on {host}. Check c.JupyterHub.hub_ip.")


def is_free(host: str, port: int) -> bool:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with contextlib.suppress(OSError), socket.create_server((host, port), family=family):
        return True
    return False
