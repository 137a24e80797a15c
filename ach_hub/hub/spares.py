"""The hub's part in spare seats: whether its config allows them, and ending them when it stops."""

import asyncio
from collections.abc import Iterator, Mapping
from typing import Any

from jupyterhub.auth import Authenticator, LocalAuthenticator
from traitlets.config import Config
from traitlets.config.loader import LazyConfigValue

from ..backends.base import backend_named
from ..base.state import State
from ..classroom.classroom import Classroom
from ..classroom.spare_store import withdraw_all
from ..launch.seats import Seats
from .sign_in import own_authenticator

# These run for each user, or change what a server is, whatever their values.
ALWAYS_PERSONAL = ("cmd", "group_overrides", "post_start_cmd")
# These may be functions or templates, and leave the server as it is.
NEVER_PERSONAL = ("name_template", "options_form", "options_from_form", "server_token_scopes")
LIMITS = ("active_server_limit", "consecutive_failure_limit")  # Spares would count against them.


def settings_against_spares(c: Config, own_spawner: str) -> Iterator[str]:
    """Name the settings by which one learner's server may differ from another's, and limits."""
    for section in sorted(name for name in c if name.endswith("Spawner") or name == "JupyterHub"):
        for name, value in c[section].items():
            is_personal = section != "JupyterHub" and name not in NEVER_PERSONAL and _varies(value)
            if value and (is_personal or name in (*ALWAYS_PERSONAL, *LIMITS)):
                yield f"c.{section}.{name}"
    if c.JupyterHub.spawner_class != own_spawner:
        yield "c.JupyterHub.spawner_class"
    authenticator = own_authenticator(c)
    if authenticator and authenticator.pre_spawn_start is not Authenticator.pre_spawn_start:
        yield f"{authenticator.__name__}.pre_spawn_start"
    elif authenticator and issubclass(authenticator, LocalAuthenticator):
        yield "c.JupyterHub.authenticator_class"  # Each spare would need a Unix account.


def begin_with_no_spares(c: Config) -> None:
    """Withdraw an earlier run's. `c` now has what was set after `configure`, or as an option."""
    withdraw_all(State(config=c))
    against = [*settings_against_spares(c, backend_named(c.Classroom.backend).spawner)]
    if against != c.Classroom.against_spares:
        c.Classroom.against_spares = against
        Classroom(config=c).publish()


async def stop_spares(c: Config, log: Any) -> None:
    """Free their memory and GPUs. The next run deletes their accounts and storage."""
    withdraw_all(state := State(config=c))
    if spares := [seat for seat in Seats(state).all() if seat.launch.spare_for]:
        classroom = Classroom.published_in(state.path)
        ends = await asyncio.gather(*map(classroom.vacate, spares), return_exceptions=True)
        for error in filter(None, ends):
            log.warning("A spare seat is still running. %s", error)


def _varies(value: Any) -> bool:
    """Whether a setting holds a function, or a template such as `{username}`."""
    if isinstance(value, LazyConfigValue):
        value = value.to_dict()
    if isinstance(value, Mapping):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple | set):
        return any(map(_varies, value))
    return callable(value) or (isinstance(value, str) and "{" in value)
