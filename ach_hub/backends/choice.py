"""Which back end a hub runs on."""

from jupyterhub.app import JupyterHub
from traitlets import TraitError
from traitlets.config import Config

from ..base.errors import AchError
from ..base.messages import counted
from ..base.state import State
from ..launch.backends import backend_names
from ..launch.seats import USED_BACKEND
from .base import backend_named
from .docker.host import DockerHost
from .docker.networks import streamer_ranges
from .docker.setup import docker_or_local
from .local import folders

BUILDS_IMAGES = "docker"  # `ach-hub images` uses it, whichever back end runs the servers.


def choose_backend(c: Config, state: State) -> tuple[str, str]:
    """The back end, and the reason for it, which names any work that is kept by another.

    A hub keeps to Docker or Kubernetes once it has work there. It keeps to the local back end,
    which isolates nothing, only while servers run on it.
    """
    last, is_busy = state.recall(USED_BACKEND), state.has_seats()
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
        backend, reason = docker_or_local(c)
    return backend, reason + _work_elsewhere(state, last, backend)


def _work_elsewhere(state: State, last: str | None, backend: str) -> str:
    local = folders.workspace(state, "")
    if backend != "local" and (count := len([*local.glob("*")])):
        return (
            f". Learners won't see the {counted(count, 'workspace')} that the local back end keeps "
            f"in {local}: `--backend local` opens that work"
        )
    if last and last not in (backend, "local"):
        return f". Learners won't see their work on {last}: `--backend {last}` opens it"
    return ""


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
        spawners = ", ".join(backend_named(name).spawner for name in backend_names())
        raise AchError(
            f"c.JupyterHub.spawner_class must be one of {spawners}, or a "
            f"subclass of one, not {spawner_class!r}."
        ) from None


def default_streamer_ranges(subnet_pool: str | None) -> list[str]:
    """Where a relay that is told of no peers expects streamers: on Docker."""
    return [*streamer_ranges(subnet_pool or str(DockerHost.subnet_pool.default_value))]
