"""Does all of a server's start that is the same for every newcomer to a class."""

import contextlib
import importlib
import logging
import os
from pathlib import Path

from ..gpu_memory.variables import limit_server
from ..language_servers import unused_extensions
from ..packages.layer import Layer
from ..session import Session
from .kernel import WaitingKernel

# What Jupyter imports only as it sets a server up, or for its first requests.
LATE_IMPORTS = (
    "ach_hub.server.extension",
    "ach_hub.server.logins",
    "anyio._backends._asyncio",
)

log = logging.getLogger(__name__)


def import_jupyter() -> None:
    from jupyter_core.paths import jupyter_config_path
    from jupyter_server.extension.config import ExtensionConfigManager
    from jupyter_server.extension.utils import get_metadata
    from jupyter_server.serverapp import JUPYTER_SERVICE_HANDLERS

    config = ExtensionConfigManager(read_config_path=jupyter_config_path())
    extensions = config.get_jpserver_extensions() | dict.fromkeys(unused_extensions(), False)
    handlers = (name for names in JUPYTER_SERVICE_HANDLERS.values() for name in names or ())
    # Where one of these fails and matters, Jupyter will meet the failure too, and report it.
    for name in (*LATE_IMPORTS, *handlers):
        with contextlib.suppress(Exception):
            importlib.import_module(name)
    for name in filter(extensions.get, extensions):
        with contextlib.suppress(Exception):
            get_metadata(name)  # This imports the extension's application.


def load_first_kernel(session: Session) -> WaitingKernel | None:
    """Load the first lesson's kernel. This changes `os.environ` as a loaded server does."""
    import nbformat
    from jupyter_client.kernelspec import KernelSpecManager

    from ..warming import kernel_name

    limit_server(os.environ, session.seat["gpu_limits"])
    Layer.from_environment().serve(specs := KernelSpecManager(), log)
    try:
        lesson = Path(session.workspace, session.lessons[0]["path"])
        nbformat.read(lesson, as_version=4)  # The first notebook compiles the validator.
        return WaitingKernel.for_command(specs.get_kernel_spec(kernel_name(lesson)).argv)
    except Exception as error:
        log.warning("No kernel was loaded ahead: %r", error)
        return None
