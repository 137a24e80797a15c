"""`configure(c)`: the one line that makes a JupyterHub an ach-hub."""

import contextlib
import inspect
import socket
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from urllib.parse import urlparse

from jupyterhub.utils import fmt_ip_url
from traitlets.config import Config
from traitlets.log import get_logger

from ..backends.base import Backend, backend_named
from ..backends.choice import choose_backend
from ..base.config import append, base_url, listening_address
from ..base.errors import AchError
from ..base.exposure import (
    check_encryption,
    default_to_loopback,
    starts_proxy,
    trust_proxy_in_front,
)
from ..base.metrics import serve_services_metrics
from ..base.ports import free_port, lasting_port, reserve_port
from ..base.state import State
from ..classes.settings import Classes
from ..classroom.classroom import SETTINGS_FILE, Classroom
from ..launch.reclaim import Reclaim
from .application import attach, occupy, starting_hub
from .culler import CULLER, CULLER_SCOPES
from .proxy import ROUTE_TABLE, HubProxy, forget_unless_proxy, proxy_command
from .repository_names import keep_names
from .services import add_own_service, add_services, grant
from .sign_in import set_up_sign_in
from .spares import settings_against_spares
from .spawn_page import offer_switches
from .state_folder import choose_folder

AUTHENTICATOR = "ach"

_deferred = ContextVar("deferred", default=False)


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Make `configure` do nothing while `ach-hub up` reads a config file. It sets up later."""
    token = _deferred.set(True)
    try:
        yield
    finally:
        _deferred.reset(token)


def configure(c: Config) -> None:
    """Add ach-hub to a JupyterHub's config. Call it last: it keeps what you have set."""
    if _deferred.get():
        return
    config_file = inspect.stack(0)[1].frame.f_globals.get("__file__")
    try:
        c.State.folder = str(choose_folder(c, config_file and Path(config_file)))
        if hub := starting_hub():
            occupy(State(config=c).path)
            attach(hub)
        backend, reason = set_up(c)
    except AchError as error:
        raise SystemExit(f"ach-hub: {error}") from None
    get_logger().info("ach-hub uses the %s back end, because %s.", backend, reason)


def set_up(c: Config) -> tuple[str, str]:
    """Complete a hub's config. Return the back end's name, and the reason for it."""
    check_supported(c)
    reserve_port(int(listening_address(c)[1]))
    state = State(config=c)
    for note in keep_names(c, state):
        get_logger().warning("%s", note)
    name, reason = choose_backend(c, state)
    backend, c.Classroom.backend = backend_named(name), name
    c.JupyterHub.setdefault("spawner_class", backend.spawner)
    c.Classroom.against_spares = [*settings_against_spares(c, backend.spawner)]
    backend.read_config(c)
    backend.check_config(c)
    default_to_loopback(c)
    check_encryption(c)
    trust_proxy_in_front(c)
    add_services(c, *backend.configure(c, state))
    c.State.folder = str(state.path)
    _set_hub(c, state)
    _set_proxy(c, state)
    _set_classes(c)
    if Reclaim(config=c).idle_timeout:
        command = [sys.executable, "-m", "ach_hub.hub.culler", str(state.path / SETTINGS_FILE)]
        add_services(c, {"name": CULLER, "command": command})
        grant(c, CULLER, CULLER_SCOPES)
    # Last: JupyterHub starts services in order and waits only for this one, while the rest load.
    add_own_service(c, state, backend, *_set_hub_address(c, state, backend))
    Classroom(config=c).publish()
    serve_services_metrics(state.path)
    return name, reason


def check_supported(c: Config) -> None:
    if c.JupyterHub.get("internal_ssl"):
        raise AchError("c.JupyterHub.internal_ssl is not supported. Turn it off.")


def public_url(c: Config) -> str:
    hub = c.JupyterHub
    host, port = listening_address(c)
    shown = socket.gethostname() if host in ("", "0.0.0.0", "::") else fmt_ip_url(host)
    origin = f"{'https' if hub.get('ssl_cert') else 'http'}://{shown}:{port}"
    given = urlparse(hub.get("public_url") or hub.get("subdomain_host") or origin)
    return f"{given.scheme}://{given.netloc}{base_url(c)}"


def _set_classes(c: Config) -> None:
    classes = Classes(config=c)
    for name in classes.declared:
        classes.declaration(name)
    c.Classroom.public_url = public_url(c)
    set_up_sign_in(c)


def _set_hub(c: Config, state: State) -> None:
    hub = c.JupyterHub
    hub.setdefault("db_url", f"sqlite:///{state.path / 'jupyterhub.sqlite'}")
    hub.setdefault("cookie_secret_file", str(state.path / "cookie-secret"))
    hub.setdefault("cleanup_servers", False)  # A class goes on through a restart of the hub.
    hub.setdefault("concurrent_spawn_limit", 0)  # A whole room may be waiting for one pull.
    append(hub, "template_paths", str(Path(__file__).parent / "templates"))
    offer_switches()


def _set_proxy(c: Config, state: State) -> None:
    proxy = c.ConfigurableHTTPProxy
    if c.JupyterHub.setdefault("proxy_class", HubProxy) is not HubProxy or not starts_proxy(c):
        return
    if "command" not in proxy:
        proxy.command = [*proxy_command(), *ROUTE_TABLE]
    forget_unless_proxy(Path(proxy.setdefault("pid_file", str(state.path / "proxy.pid"))))
    proxy.setdefault("api_url", f"http://127.0.0.1:{free_port('127.0.0.1')}")


def _set_hub_address(c: Config, state: State, backend: Backend) -> tuple[str, str]:
    """Returns the address that the hub's API listens on, and the one that servers reach it by."""
    hub = c.JupyterHub
    if "hub_bind_url" in hub:
        if "unix" in (url := urlparse(hub.hub_bind_url)).scheme:
            return (backend.hub_address(c),) * 2
        bind = url.hostname or ""
    else:
        if "hub_ip" not in hub:
            hub.hub_ip = backend.hub_address(c)
        bind = hub.hub_ip
        hub.setdefault("hub_port", lasting_port(state, "hub", bind))
    connect = hub.get("hub_connect_ip")
    if not connect and bind in ("", "0.0.0.0", "::"):
        connect = hub.hub_connect_ip = backend.hub_address(c)
    return bind or "0.0.0.0", connect or bind
