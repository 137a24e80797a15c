"""A hub with nothing to set up: `ach-hub up`."""

import contextlib
import logging
import secrets
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from jupyterhub.app import JupyterHub
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from ..base.background import in_thread
from ..base.config import append, listening_address, resolved
from ..base.errors import AchError
from ..base.files import write_whole
from ..base.ports import is_free
from ..base.state import State
from ..classroom.classroom import Classroom
from ..hub.application import attach
from ..hub.config import AUTHENTICATOR, deferred, public_url, set_up
from ..hub.services import default_scopes

ADMIN_SERVICE = "ach-admin"


@dataclass(frozen=True)
class Welcome:
    """What an operator needs to know once the hub answers."""

    url: str
    backend: str
    reason: str
    classroom: Classroom
    logins: dict[str, str]  # user: password, for the logins that this start has made


def read_config(file: Path) -> Config:
    try:
        with deferred():
            return PyFileConfigLoader(str(file.absolute())).load_config()
    except Exception as error:
        line = getattr(error, "lineno", None) or _last_line_in(file, error)
        cause = error.msg if isinstance(error, SyntaxError) else error
        where = f"{file}, line {line}" if line else file
        raise AchError(f"{where}: {type(error).__name__}: {cause}") from None


def run(c: Config, greet: Callable[[Welcome], None], make_logins: bool = True) -> None:
    state = State(config=c)
    with state.occupied_by("hub"):
        url = _public_address(c, state)
        first_users = _add_authenticator(c) * make_logins
        backend, reason = set_up(c)
        # Its log is kept quiet, because the welcome lists the catalog's problems.
        classroom = Classroom(config=c, log=logging.Logger("ach-hub", logging.ERROR))
        _load_catalog(classroom)
        _add_admin_token(c, state)
        if "log_level" not in c.JupyterHub and "log_level" not in c.Application:
            c.JupyterHub.log_level = logging.WARNING
            c.ConfigurableHTTPProxy.setdefault("log_level", "warn")

        class Hub(JupyterHub):
            def load_config_file(self, *args: Any, **kwargs: Any) -> None:
                self.update_config(c)
                attach(self)

            async def start(self) -> None:
                await super().start()
                # Only now: a password can be shown once, and a start that fails shows nothing.
                made = {x: await in_thread(classroom.logins.create, x) for x in first_users}
                logins = {user: password for user, password in made.items() if password}
                greet(Welcome(url, backend, reason, classroom, logins))
                self.log.addFilter(_is_not_an_ordinary_stop)

        Hub.launch_instance([])


def _public_address(c: Config, state: State) -> str:
    hub = c.JupyterHub
    if "unix" in urlparse(hub.get("bind_url", "")).scheme:
        return str(hub.bind_url)
    if "bind_url" not in hub:
        hub.setdefault("ip", "127.0.0.1")
    host, port = listening_address(c)
    # After a crash the port is held by this hub's own proxy, which JupyterHub replaces.
    ours = (state.path / "proxy.pid").exists() or "should_start" in c.ConfigurableHTTPProxy
    if not ours and not is_free(host, port):
        raise AchError(f"Can't listen on {host}:{port}. It may be in use: try another --port.")
    return public_url(c)


def _load_catalog(classroom: Classroom) -> None:
    """Fetch the repositories now, so that a wrong address fails before a learner meets it."""
    catalog = classroom.catalog
    for repository in catalog.by_name.values():
        with contextlib.suppress(AchError):
            repository.read()
        if repository.contents is None:
            repository.update()
    if not catalog.tutorials():
        raise AchError("There is no tutorial to offer.", log="\n".join(catalog.problems()))


def _add_admin_token(c: Config, state: State) -> None:
    token = state.remember("admin token", secrets.token_hex(32))
    write_whole(state.path / "admin-token", token)
    append(c.JupyterHub, "services", {"name": ADMIN_SERVICE, "api_token": token})
    role = {"name": ADMIN_SERVICE, "scopes": default_scopes("admin"), "services": [ADMIN_SERVICE]}
    append(c.JupyterHub, "load_roles", role)


def _add_authenticator(c: Config) -> list[str]:
    """Set up logins, and return a user of each kind. Others come from classes or `login`."""
    if "authenticator_class" in c.JupyterHub:
        return []
    c.JupyterHub.authenticator_class = AUTHENTICATOR
    everyone = "allowed_users" not in c.Authenticator
    c.Authenticator.setdefault("allow_all", everyone)
    c.Authenticator.setdefault("admin_users", {"admin"})
    c.Classes.setdefault("instructors", ["instructor"] * everyone)
    admins = {*resolved(c.Authenticator, "admin_users", set())}
    instructors = {*resolved(c.Classes, "instructors", [])} - admins
    allowed = resolved(c.Authenticator, "allowed_users", set())
    learners = {*(["learner"] if everyone else allowed)} - admins - instructors
    return [min(kind).lower() for kind in (learners, instructors, admins) if kind]


def _last_line_in(file: Path, error: Exception) -> int | None:
    frames = traceback.extract_tb(error.__traceback__)
    return next((f.lineno for f in reversed(frames) if f.filename == str(file.absolute())), None)


def _is_not_an_ordinary_stop(record: logging.LogRecord) -> bool:
    """A log filter that drops JupyterHub's report of Ctrl-C, which it logs as critical."""
    return (record.funcName, record.levelno) != ("shutdown_cancel_tasks", logging.CRITICAL)
