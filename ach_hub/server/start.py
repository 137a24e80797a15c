"""Brings the workspace up to date while Jupyter loads, then hands over to JupyterHub's server."""

import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import AchError
from ..base.imports import skip_slow_extras
from ..workspace.store import PRIVATE
from . import JUPYTER_FILES, WRAPPERS, home, sockets, spare
from .cores import limit_threads
from .gpu_memory.variables import limit_server
from .hub import Hub
from .hub_imports import import_single_user_server
from .identity import introduce_to_git
from .lab_assets import use_hubs_copy
from .language_servers import unused_extensions
from .loading import loading
from .session import Session

if TYPE_CHECKING:
    from .spare.kernel import WaitingKernel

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
    kernel = _wait_as_spare(workspace) if spare.KEY in os.environ else None
    _set_environment(workspace)
    hub = _hub()
    with loading():
        with ThreadPoolExecutor(1) as pool:
            opening = pool.submit(_open_session, hub, workspace)
            pool.submit(introduce_to_git, os.environ["JUPYTERHUB_USER"])
            import_single_user_server()
            from jupyterhub.singleuser.extension import JupyterHubSingleUser

            from .extension import AchExtension
            from .packages.layer import Layer
            from .warming import warm_up

            AchExtension.session = session = opening.result()

        limit_server(os.environ, session.seat.pop("gpu_limits", ()))
        AchExtension.layer = layer = Layer.from_environment()
        os.chdir(workspace)
        home.set_aside_what_is_broken()
        try:
            unused = (f"--ServerApp.jpserver_extensions={x}=False" for x in unused_extensions())
            arguments = [*OUR_PARTS, *unused, *sockets.server_arguments(), *_arguments()]
            server = JupyterHubSingleUser.initialize_server(arguments)
        except (Exception, SystemExit) as error:
            home.start_again_without_home(error)
            raise
    use_hubs_copy(server.web_app.settings)
    server.io_loop.spawn_callback(server.identity_provider.watch)
    layer.serve(server.kernel_spec_manager, server.log)
    if kernel:
        kernel.offer_to(server.kernel_manager)
    if session.seat["validation"]:
        from .validation.job import carry_out

        job = partial(carry_out, hub, workspace, server.kernel_spec_manager.kernel_dirs)
        server.io_loop.add_callback(threading.Thread(target=job, daemon=True).start)
    elif (session.wants_first_kernel or kernel) and (lessons := session.lessons):
        server.io_loop.spawn_callback(warm_up, server, session.place or lessons[0]["path"])
    server.start()


def start_trial() -> None:
    """Starts Jupyter without our extension, to show whether the learner's settings let it."""
    skip_slow_extras()
    from jupyterhub.singleuser.extension import JupyterHubSingleUser

    JupyterHubSingleUser.initialize_server(_arguments()).start()


def _wait_as_spare(workspace: Path) -> "WaitingKernel | None":
    """Load, wait for a learner, and take on the variables that their server would start with."""
    key, url = os.environ.pop(spare.KEY), os.environ["JUPYTERHUB_SERVICE_URL"]
    first = dict(os.environ)
    _set_environment(workspace)
    with loading():
        import_single_user_server()
        from .spare.door import wait_for_learner
        from .spare.loading import import_jupyter, load_first_kernel

        import_jupyter()
    kernel = load_first_kernel(_open_session(_hub(), workspace))
    learners = wait_for_learner(url, key)
    os.environ.clear()
    os.environ.update(first | learners)
    return kernel


def _hub() -> Hub:
    return Hub(os.environ["ACH_SERVICE_URL"], os.environ["JUPYTERHUB_API_TOKEN"])


def _open_session(hub: Hub, workspace: Path) -> Session:
    try:
        try:
            return Session.open(hub, workspace)
        except (AchError, OSError):
            if not home.set_aside_damaged_history(workspace):
                raise
        return Session.open(hub, workspace)
    except AchError as error:
        sys.exit(str(error))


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
    limit_threads()
