"""Sets up what JupyterHub has no setting for, on the application that is about to run."""

import contextlib
from functools import cache
from pathlib import Path
from typing import Any

from jupyterhub.app import JupyterHub

from ..base.processes import HUB_VARIABLE
from ..base.state import State
from .services import SERVICE
from .spares import begin_with_no_spares, stop_spares

SERVICE_POLL_SECONDS = 2

_locks = contextlib.ExitStack()  # They are held until the process ends.


def starting_hub() -> JupyterHub | None:
    """Return the hub that is starting, or None for another job, such as `jupyterhub token`."""
    if not JupyterHub.initialized():
        return None
    hub = JupyterHub.instance()
    other_jobs = ("show_config", "show_config_json", "generate_config", "generate_certs")
    flags = {**hub.cli_config.Application, **hub.cli_config.JupyterHub}
    return None if hub.subapp or any(map(flags.get, other_jobs)) else hub


@cache
def occupy(folder: Path) -> None:
    """Lock the state folder.

    That keeps a second hub out, and tells commands that one is starting.
    """
    _locks.enter_context(State(folder=str(folder)).occupied_by("hub"))


def attach(hub: JupyterHub) -> None:
    hub.observe(_set_up_services, "tornado_settings")
    clean_up = hub.cleanup

    async def clean_up_with_spares() -> None:
        await clean_up()
        await stop_spares(hub.config, hub.log)

    hub.cleanup = clean_up_with_spares


def _set_up_services(change: Any) -> None:
    """Adjust our services. JupyterHub assigns these settings just before it starts them."""
    services = change.owner._service_map if "oauth_no_confirm_list" in change.new else {}
    if SERVICE in services:
        begin_with_no_spares(change.owner.config)
        # A service's own `oauth_no_confirm` does the same, with a warning at every start.
        change.new["oauth_no_confirm_list"].add(services[SERVICE].oauth_client_id)
    for service in services.values():
        if HUB_VARIABLE in service.environment:
            service.observe(_poll_often, "spawner")


def _poll_often(change: Any) -> None:
    """Poll a service often. JupyterHub restarts a dead one only when it polls, every 30 s."""
    change.new.poll_interval = SERVICE_POLL_SECONDS
