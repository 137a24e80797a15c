"""Keeps a server and its kernels off the network of a machine that other people use."""

import os
import secrets
from typing import Any

FOLDER = "ACH_SOCKETS"  # If it is set, the server listens on the Unix socket `server` in it.
SHARED_NETWORK = "ACH_SHARED_NETWORK"  # If it is set, others can reach every port on loopback.


def server_arguments() -> list[str]:
    listening = [f"--ServerApp.sock={os.environ[FOLDER]}/server"] if FOLDER in os.environ else []
    return listening + ["--KernelManager.transport=ipc"] * is_network_shared()


def is_network_shared() -> bool:
    return SHARED_NETWORK in os.environ


def kernel_settings() -> dict[str, Any]:
    """The settings of a `KernelManager` that no server has made."""
    if not is_network_shared():
        return {}
    return {"transport": "ipc", "ip": f"{os.environ[FOLDER]}/kernel-{secrets.token_hex(4)}"}
