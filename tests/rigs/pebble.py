"""Pebble, Let's Encrypt's small certificate authority, with a name server for it to ask."""

import contextlib
import json
import subprocess
from types import SimpleNamespace

import requests

from .hub import make_certificate
from .needs import eventually

DIRECTORY = "https://127.0.0.1:14000/dir"
NAME_SERVER = "127.0.0.1:8053"


@contextlib.contextmanager
def running(programs, folder, address):
    """Use it in a network namespace. Every name leads to `address`, for the challenges."""
    certificate, key = str(folder / "pebble.crt"), str(folder / "pebble.key")
    make_certificate(certificate, key)
    settings = {
        "listenAddress": "127.0.0.1:14000",
        "managementListenAddress": "127.0.0.1:15000",
        "certificate": certificate,
        "privateKey": key,
        "httpPort": 80,
        "tlsPort": 443,
    }
    (folder / "pebble.json").write_text(json.dumps({"pebble": settings}))
    only_names = ["-http01=", "-https01=", "-tlsalpn01=", "-management=127.0.0.1:8055"]
    answers = [f"-dns01={NAME_SERVER}", f"-defaultIPv4={address}", "-defaultIPv6="]
    commands = [
        [programs / "pebble-challtestsrv", *only_names, *answers],
        [programs / "pebble", "-config", folder / "pebble.json", "-dnsserver", NAME_SERVER],
    ]

    def root():
        with contextlib.suppress(requests.ConnectionError):
            return requests.get("https://127.0.0.1:15000/roots/0", verify=certificate).text

    with contextlib.ExitStack() as stack:
        for command in commands:
            env = {"PEBBLE_VA_NOSLEEP": "1", "PEBBLE_WFE_NONCEREJECT": "0"}
            stack.callback(stack.enter_context(subprocess.Popen(command, env=env)).terminate)
        yield SimpleNamespace(root=eventually(root), certificate=certificate)
