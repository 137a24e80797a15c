"""Which back end a hub runs on."""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

from jupyterhub.app import JupyterHub
from traitlets import TraitError
from traitlets.config import Config

from ..base.config import resolved
from ..base.errors import AchError
from ..base.messages import counted
from ..base.state import State
from ..content.source import SAMPLE
from ..launch.seats import USED_BACKEND, Seats
from .docker.engine import UNREACHABLE, Engine

SPAWNERS = {"docker": "ach", "kubernetes": "ach-kubernetes", "local": "ach-local"}
SOCKET = Path("/var/run/docker.sock")
SAMPLE_IMAGE = "ach-hub-cpu:1"


def docker_settings(c: Config) -> dict[str, Any]:
    spawners = (c.DockerSpawner, c.DockerTutorialSpawner)
    return {k: v for each in spawners for k, v in resolved(each, "client_kwargs", {}).items()}


def pull_policy(c: Config) -> str:
    general = c.DockerSpawner.get("pull_policy", "ifnotpresent")
    return str(c.DockerTutorialSpawner.get("pull_policy", general)).lower()


def choose_backend(c: Config, state: State) -> tuple[str, str]:
    """The back end, and the reason for it, which names any work that is kept by another.

    A hub keeps to Docker or Kubernetes once it has work there. It keeps to the local back end,
    which isolates nothing, only while servers run on it.
    """
    last, is_busy = state.recall(USED_BACKEND), bool(Seats(state).all())
    down = f"ach-hub down --state-dir {state.path}"
    if "spawner_class" in c.JupyterHub:
        backend, reason = backend_of(c.JupyterHub.spawner_class), "you chose it"
        if last and last != backend and is_busy:
            raise AchError(
                f"Servers are still running on the {last} back end. Stop them first: {down}"
            )
    elif last and last != "local":
        backend, reason = last, "this hub's workspaces are there"
    elif last and is_busy:
        backend, reason = last, f"servers still run on it. It is chosen anew after `{down}`"
    else:
        backend, reason = _detect(c)
    return backend, reason + _work_elsewhere(state, last, backend)


def _work_elsewhere(state: State, last: str | None, backend: str) -> str:
    local = state.local_workspace("")
    if backend != "local" and (count := len([*local.glob("*")])):
        return (
            f". Learners won't see the {counted(count, 'workspace')} that the local back end keeps "
            f"in {local}: `--backend local` opens that work"
        )
    if last and last not in (backend, "local"):
        return f". Learners won't see their work on {last}: `--backend {last}` opens it"
    return ""


def _detect(c: Config) -> tuple[str, str]:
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
    """An engine has been named, or has a socket. A package that is merely installed has neither."""
    is_named = os.environ.get("DOCKER_HOST") or docker_settings(c).get("base_url")
    return sys.platform == "linux" and bool(is_named or SOCKET.exists())


def backend_of(spawner_class: object) -> str:
    try:
        spawner = JupyterHub.spawner_class.validate(None, spawner_class)
        return str(spawner.backend)
    except ImportError as error:
        raise AchError(
            f"{spawner_class} can't be loaded: {error}. For Kubernetes: "
            "pip install 'ach-hub[kubernetes]'"
        ) from None
    except (TraitError, AttributeError):
        raise AchError(
            f"c.JupyterHub.spawner_class must be one of {', '.join(SPAWNERS.values())}, or a "
            f"subclass of one, not {spawner_class!r}."
        ) from None
