"""Brings the workspace up to date while Jupyter loads, then hands over to JupyterHub's server."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from ..base.errors import AchError
from ..base.imports import skip_slow_extras
from ..workspace.store import PRIVATE
from . import WRAPPERS, home, sockets
from .cores import limit_threads
from .gpu_memory.variables import limit_server
from .hub import Hub
from .identity import introduce_to_git
from .loading import loading
from .session import Session

JUPYTER_FILES = Path(__file__).with_name("jupyter")
OUR_PARTS = (
    "--ServerApp.identity_provider_class=ach_hub.server.logins.Logins",
    "--ServerApp.jpserver_extensions=ach_hub.server=True",
)


def start() -> None:
    # The hub stops us with SIGINT, which we inherit as ignored when it runs in the background.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    skip_slow_extras()
    workspace = Path(os.environ["ACH_WORKSPACE"])
    home.unlock(Path.home(), workspace, workspace / PRIVATE)
    _set_environment(workspace)
    limit_threads()
    hub = Hub(os.environ["ACH_SERVICE_URL"], os.environ["JUPYTERHUB_API_TOKEN"])
    with loading():
        with ThreadPoolExecutor(1) as pool:
            opening = pool.submit(_open_session, hub, workspace)
            pool.submit(introduce_to_git, os.environ["JUPYTERHUB_USER"])
            from jupyterhub.singleuser.extension import JupyterHubSingleUser

            from .extension import AchExtension
            from .packages.layer import Layer
            from .warming import warm_up

            try:
                AchExtension.session = session = opening.result()
            except AchError as error:
                sys.exit(str(error))

        limit_server(os.environ, session.seat.pop("gpu_limits", ()))
        shared = filter(None, os.environ["ACH_SHARED_LAYERS"].split(os.pathsep))
        AchExtension.layer = layer = Layer(os.environ["ACH_LAYER"], [*shared])
        os.chdir(workspace)
        home.set_aside_what_is_broken()
        try:
            arguments = [*OUR_PARTS, *sockets.server_arguments(), *_arguments()]
            server = JupyterHubSingleUser.initialize_server(arguments)
        except (Exception, SystemExit) as error:
            home.start_again_without_home(error)
            raise
    server.io_loop.spawn_callback(server.identity_provider.watch)
    layer.serve(server)
    if session.seat["validation"]:
        from .validation.job import carry_out

        job = partial(carry_out, hub, workspace, server.kernel_spec_manager.kernel_dirs)
        server.io_loop.add_callback(threading.Thread(target=job, daemon=True).start)
    elif session.wants_first_kernel and (lessons := session.describe()["lessons"]):
        server.io_loop.spawn_callback(warm_up, server, session.place or lessons[0]["path"])
    server.start()


def start_trial() -> None:
    """Starts Jupyter without our extension, to show whether the learner's settings let it."""
    skip_slow_extras()
    from jupyterhub.singleuser.extension import JupyterHubSingleUser

    JupyterHubSingleUser.initialize_server(_arguments()).start()


def _open_session(hub: Hub, workspace: Path) -> Session:
    try:
        return Session.open(hub, workspace)
    except (AchError, OSError):
        if not home.set_aside_damaged_history(workspace):
            raise
    return Session.open(hub, workspace)


def _arguments() -> list[str]:
    return [
        "--ServerApp.allow_root=True",  # The local back end runs as whoever runs the hub.
        f"--LabApp.extra_labextensions_path={JUPYTER_FILES / 'labextensions'}",
        *sys.argv[1:],
    ]


def _set_environment(workspace: Path) -> None:
    os.environ["JUPYTERHUB_ROOT_DIR"] = str(workspace)  # Lessons' paths are relative to it.
    searched = [os.environ.get("JUPYTER_CONFIG_PATH"), str(JUPYTER_FILES)]
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, searched))
    os.environ["PATH"] = os.pathsep.join([str(WRAPPERS), *os.get_exec_path()])
    os.environ["ACH_PYTHON"] = sys.executable  # The wrappers run on it.
    # The home is shared between tutorials, but open tabs belong to one.
    os.environ.setdefault("JUPYTERLAB_WORKSPACES_DIR", str(workspace / PRIVATE / "lab"))
    os.environ.setdefault("PYTHONSTARTUP", str(JUPYTER_FILES / "kernel_startup.py"))
