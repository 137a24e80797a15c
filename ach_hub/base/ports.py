"""Ports for the parts of a hub that only talk to each other."""

import contextlib
import random
import socket

from .errors import AchError
from .state import State

_given: set[int] = set()  # They are free until their owners start.


def lasting_port(state: State, name: str, host: str, preferred: int | None = None) -> int:
    """Choose a free port and keep it across restarts, because running servers rely on it.

    They don't rely on one that is `preferred`, which is for a firewall's sake.
    """
    key = f"{name} port"
    last = state.recall(key)
    if last and (state.hub_is_up() or (state.has_seats() and not preferred)):
        return int(last)
    wanted = (int(each) for each in (preferred, last) if each and is_free(host, int(each)))
    port = next(wanted, None) or free_port(host)
    state.record(key, str(port))
    return port


def reserve_port(port: int) -> None:
    """Keep `free_port` from giving out one that something is about to listen on."""
    _given.add(port)


def free_port(host: str) -> int:
    # Below the kernel's ephemeral range, or any connection might take it while the hub is down.
    for port in random.sample(range(20000, 32000), 100):
        if port not in _given and is_free(host, port):
            _given.add(port)
            return port
    raise AchError(f"The hub can't listen on {host}. Check c.JupyterHub.hub_ip.")


def is_free(host: str, port: int) -> bool:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with contextlib.suppress(OSError), socket.create_server((host, port), family=family):
        return True
    return False
