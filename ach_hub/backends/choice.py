"""Which back end is used where the operator names none.

This is the only module that knows the built-in back ends. Any other is used when it is named.
"""

from traitlets import TraitError
from traitlets.config import Config

from ..base.errors import AchError
from ..base.messages import counted
from ..base.state import State
from ..launch.backends import backend_names, host_class
from ..launch.seats import USED_BACKEND
from .base import backend_named, load_spawner
from .docker.host import DockerHost
from .docker.networks import streamer_ranges
from .docker.setup import docker_or_local
from .local import folders
from .local.host import LocalHost

BUILDS_IMAGES = "docker"  # `ach-hub images` uses it, whichever back end runs the servers.
FALLBACK = "local"  # It needs nothing installed or running.


def choose_backend(c: Config, state: State) -> tuple[str, str]:
    """Return the back end's name, and the reason for it, which mentions work kept by another.

    A hub keeps to the back end where it has work. The local one isolates nothing, so the hub keeps
    to that only while servers run on it.
    """
    if "backend" in c.Classroom:  # ach-hub sets this itself, but a misspelt name is still an error.
        backend_named(c.Classroom.backend)
    last, is_busy = state.recall(USED_BACKEND), state.has_seats()
    down = f"ach-hub down --state-dir {state.path}"
    if "spawner_class" in c.JupyterHub:
        backend, reason = backend_of(c.JupyterHub.spawner_class), "you chose it"
        if last and last != backend and is_busy:
            raise AchError(
                f"Servers are still running on the {last} back end. Stop them first: {down}"
            )
    elif last and last != FALLBACK:
        backend, reason = last, "this hub's workspaces are there"
    elif last and is_busy:
        backend, reason = last, f"servers still run on it. It is chosen anew after `{down}`"
    else:
        backend, reason = docker_or_local(c)
    return backend, reason + _work_elsewhere(state, last, backend)


def _work_elsewhere(state: State, last: str | None, backend: str) -> str:
    local = folders.workspace(state, "")
    if not issubclass(host_class(backend), LocalHost) and (count := len([*local.glob("*")])):
        return (
            f". Learners won't see the {counted(count, 'workspace')} that the local back end keeps "
            f"in {local}: `--backend local` opens that work"
        )
    if last and last not in (backend, FALLBACK):
        return f". Learners won't see their work on {last}: `--backend {last}` opens it"
    return ""


def backend_of(spawner_class: object) -> str:
    """Return the name of the back end that a c.JupyterHub.spawner_class belongs to."""
    try:
        return str(load_spawner(spawner_class).backend)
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
    """Return the addresses of streamers on Docker, for a relay that is given no peers."""
    return [*streamer_ranges(subnet_pool or str(DockerHost.subnet_pool.default_value))]
