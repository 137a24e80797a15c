"""Reads Docker's settings from a config, and finds out whether an engine can be used."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from traitlets.config import Config

from ...base.config import resolved
from ...base.errors import AchError
from ...content.source import SAMPLE
from .engine import UNREACHABLE, Engine
from .networks import host_address

SOCKET = Path("/var/run/docker.sock")
SAMPLE_IMAGE = "ach-hub-cpu:1"
# The later ones win. Settings that a hub has published have only the first.
SECTIONS = ("DockerHost", "DockerSpawner", "DockerTutorialSpawner")


def docker_settings(c: Config) -> dict[str, Any]:
    """Merge the Docker client's arguments from every section that may have some."""
    return {k: v for name in SECTIONS for k, v in resolved(c[name], "client_kwargs", {}).items()}


def pull_policy(c: Config) -> str:
    given = (c[name]["pull_policy"] for name in reversed(SECTIONS) if "pull_policy" in c[name])
    return str(next(given, "ifnotpresent")).lower()


def address_for_containers(c: Config) -> str:
    try:
        return host_address(Engine(**docker_settings(c)))
    except UNREACHABLE as error:
        raise AchError(
            "The Docker back end needs a running engine that this user may use. Start Docker, "
            "set DOCKER_HOST, or use the local back end.",
            log=str(error),
        ) from None


def docker_or_local(c: Config) -> tuple[str, str]:
    """Choose the back end for a new hub that names none, and give the reason."""
    only_sample = c.Catalog.get("repositories", [SAMPLE]) == [SAMPLE] and not c.Catalog.get(
        "overrides"
    )
    try:
        client = Engine(**docker_settings(c) | {"timeout": 10}).client
        info = client.info()
        has_sample_image = bool(client.images(SAMPLE_IMAGE))
    except UNREACHABLE as error:
        if "Permission denied" in str(error):
            return "local", "this user may not use Docker"
        if _is_docker_expected(c) and not only_sample:
            raise AchError(
                "Docker is set up here, but doesn't answer. Start it and try again, or give "
                "`--backend local`, which isolates nothing.",
                log=str(error),
            ) from None
        again = ". Docker is installed: start it, and then this hub again"
        return "local", "no Docker engine answers" + again * bool(shutil.which("docker"))
    if sys.platform != "linux" or "Docker Desktop" in info.get("OperatingSystem", ""):
        return (
            "local",
            "Docker runs in a virtual machine here, where the hub can't reach containers",
        )
    if only_sample and not has_sample_image:
        return "local", f"Docker answers, but the sample's image {SAMPLE_IMAGE} has not been built"
    return "docker", f"Docker {info['ServerVersion']} answers"


def _is_docker_expected(c: Config) -> bool:
    """Whether an engine is named or has a socket. One that is merely installed has neither."""
    is_named = os.environ.get("DOCKER_HOST") or docker_settings(c).get("base_url")
    return sys.platform == "linux" and bool(is_named or SOCKET.exists())
