"""Which back end a hub runs on."""

import sys
from typing import Any

import requests
from docker.errors import DockerException
from jupyterhub.app import JupyterHub
from traitlets import TraitError
from traitlets.config import Config

from ..content.source import SAMPLE
from ..docker.engine import Engine
from ..errors import AchError

SPAWNERS = {"docker": "ach", "local": "ach-local"}
SAMPLE_IMAGE = "ach-hub-cpu:1"


def docker_settings(c: Config) -> dict[str, Any]:
    spawners = (c.DockerTutorialSpawner, c.DockerSpawner)
    return next((dict(s["client_kwargs"]) for s in spawners if "client_kwargs" in s), {})


def choose_backend(c: Config) -> tuple[str, str]:
    """The back end, and the reason for it."""
    if "spawner_class" in c.JupyterHub:
        return _backend_of(c.JupyterHub.spawner_class), "you chose it"
    try:
        client = Engine(**docker_settings(c) | {"timeout": 10}).client
        info = client.info()
        has_sample_image = bool(client.images(SAMPLE_IMAGE))
    except (DockerException, requests.RequestException) as error:
        denied = "Permission denied" in str(error)
        return "local", "this user may not use Docker" if denied else "no Docker engine answers"
    if sys.platform != "linux" or "Docker Desktop" in info.get("OperatingSystem", ""):
        return (
            "local",
            "Docker runs in a virtual machine here, where the hub can't reach containers",
        )
    only_sample = c.Catalog.get("repositories", [SAMPLE]) == [SAMPLE] and not c.Catalog.get(
        "overrides"
    )
    if only_sample and not has_sample_image:
        return "local", f"Docker answers, but the sample's image {SAMPLE_IMAGE} has not been built"
    return "docker", f"Docker {info['ServerVersion']} answers"


def _backend_of(spawner_class: object) -> str:
    try:
        spawner = JupyterHub.spawner_class.validate(None, spawner_class)
        return str(spawner.backend)
    except (TraitError, AttributeError):
        raise AchError(
            f"c.JupyterHub.spawner_class must be one of {', '.join(SPAWNERS.values())}, or a "
            f"subclass of one, not {spawner_class!r}."
        ) from None
