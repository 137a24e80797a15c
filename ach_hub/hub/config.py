"""`configure(c)`: the one line that makes a JupyterHub an ach-hub."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import requests
from docker.errors import DockerException
from jupyterhub.roles import get_default_roles
from jupyterhub.utils import fmt_ip_url, url_path_join
from traitlets.config import Config
from traitlets.log import get_logger

from ..classroom import SETTINGS_FILE, Classroom
from ..docker.engine import Engine
from ..docker.networks import host_address
from ..errors import AchError
from ..metrics import serve_services_metrics
from ..reclaim import CULLER, CULLER_SCOPES, Reclaim
from ..service import orphans
from ..state import State
from .backend import SPAWNERS, choose_backend, docker_settings
from .exposure import check_exposure
from .ports import free_port, lasting_port
from .proxy import HubProxy, proxy_command
from .relay import relay_services
from .settings import append, resolved

SERVICE = "ach"
SERVICE_SCOPE = f"access:services!service={SERVICE}"
# What the service needs of the hub's environment, to reach Git, Docker and NVML as the hub does.
PASSED_ON = re.compile(
    r"HOME$|(DOCKER|GIT|LD|SSH|SSL|XDG)_|(HTTPS?|NO)_PROXY$|.*NVML", re.IGNORECASE
)

_deferred = ContextVar("deferred", default=False)


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """For `ach-hub up`, which reads a config file first, and calls `configure` itself later."""
    token = _deferred.set(True)
    try:
        yield
    finally:
        _deferred.reset(token)


def configure(c: Config) -> None:
    """Add ach-hub to a JupyterHub's config. Call it last: it keeps what you have set."""
    if _deferred.get():
        return
    try:
        backend, reason = set_up(c)
    except AchError as error:
        raise SystemExit(f"ach-hub: {error}") from None
    get_logger().info("ach-hub uses the %s back end, because %s.", backend, reason)


def set_up(c: Config) -> tuple[str, str]:
    """Returns the back end, and the reason for it."""
    check_supported(c)
    state = State(config=c)
    backend, reason = choose_backend(c, state)
    c.JupyterHub.setdefault("spawner_class", SPAWNERS[backend])
    c.Classroom.backend = backend
    c.DockerHost.client_kwargs = docker_settings(c)
    if backend == "local":
        if "bind_url" not in c.JupyterHub:
            c.JupyterHub.setdefault("ip", "127.0.0.1")
        check_exposure(c)
    c.State.folder = str(state.path)
    _set_hub(c, state)
    _set_proxy(c, state)
    _add_service(c, state, *_set_hub_address(c, state, backend))
    if backend == "docker":
        _add_services(c, *relay_services(c, state))
    if Reclaim(config=c).idle_timeout:
        command = [sys.executable, "-m", "ach_hub.reclaim", str(state.path / SETTINGS_FILE)]
        _add_services(c, {"name": CULLER, "command": command})
        _grant(c, CULLER, CULLER_SCOPES)
    Classroom(config=c).publish()
    serve_services_metrics(state.path)
    return backend, reason


def check_supported(c: Config) -> None:
    if c.JupyterHub.get("internal_ssl"):
        raise AchError("c.JupyterHub.internal_ssl is not supported. Turn it off.")


def base_url(c: Config) -> str:
    path = c.JupyterHub.get("base_url") or urlparse(c.JupyterHub.get("bind_url", "")).path
    return str(url_path_join("/", path, "/")) if path.strip("/") else "/"


def default_scopes(role: str) -> list[str]:
    return next(list(each["scopes"]) for each in get_default_roles() if each["name"] == role)


def _set_hub(c: Config, state: State) -> None:
    hub = c.JupyterHub
    hub.setdefault("db_url", f"sqlite:///{state.path / 'jupyterhub.sqlite'}")
    hub.setdefault("cookie_secret_file", str(state.path / "cookie-secret"))
    hub.setdefault("cleanup_servers", False)  # A class goes on through a restart of the hub.
    hub.setdefault("concurrent_spawn_limit", 0)  # A whole room may be waiting for one pull.
    append(hub, "template_paths", str(Path(__file__).parent / "templates"))


def _set_proxy(c: Config, state: State) -> None:
    proxy = c.ConfigurableHTTPProxy
    should_start = proxy.get("should_start", c.Proxy.get("should_start", True))
    if c.JupyterHub.setdefault("proxy_class", HubProxy) is not HubProxy or not should_start:
        return
    if "command" not in proxy:
        proxy.command = proxy_command()
    proxy.setdefault("pid_file", str(state.path / "proxy.pid"))
    proxy.setdefault("api_url", f"http://127.0.0.1:{free_port('127.0.0.1')}")


def _set_hub_address(c: Config, state: State, backend: str) -> tuple[str, str]:
    """Returns the address that the hub's API listens on, and the one that servers reach it by."""
    hub = c.JupyterHub
    if "hub_bind_url" in hub:
        if "unix" in (url := urlparse(hub.hub_bind_url)).scheme:
            return (_server_facing_address(c, backend),) * 2
        bind = url.hostname or ""
    else:
        if "hub_ip" not in hub:
            hub.hub_ip = _server_facing_address(c, backend)
        bind = hub.hub_ip
        hub.setdefault("hub_port", lasting_port(state, "hub", bind))
    connect = hub.get("hub_connect_ip")
    if not connect and bind in ("", "0.0.0.0", "::"):
        connect = hub.hub_connect_ip = _server_facing_address(c, backend)
    return bind or "0.0.0.0", connect or bind


def _server_facing_address(c: Config, backend: str) -> str:
    if backend == "local":
        return "127.0.0.1"
    try:
        return host_address(Engine(**docker_settings(c)))
    except (DockerException, requests.RequestException) as error:
        raise AchError(
            "The Docker back end needs a running engine that this user may use. Start Docker, "
            "set DOCKER_HOST, or use the local back end.",
            log=str(error),
        ) from None


def _add_services(c: Config, *services: dict[str, Any]) -> None:
    ours = {service["name"] for service in services}
    others = [
        each for each in resolved(c.JupyterHub, "services", []) if each.get("name") not in ours
    ]
    c.JupyterHub.services = [*others, *services]


def _grant(c: Config, service: str, scopes: list[str]) -> None:
    role = {"name": f"{service}-service", "scopes": scopes, "services": [service]}
    others = [each for each in resolved(c.JupyterHub, "load_roles", []) if each != role]
    c.JupyterHub.load_roles = [*others, role]


def _add_service(c: Config, state: State, bind: str, connect: str) -> None:
    port = lasting_port(state, "service", bind)
    url = f"http://{fmt_ip_url(connect)}:{port}"
    c.Classroom.service_url = f"{url}{base_url(c)}services/{SERVICE}/"
    service = {
        "name": SERVICE,
        "url": url,
        "display": False,
        "command": [sys.executable, "-m", "ach_hub.service", str(state.path), bind],
        "environment": {k: v for k, v in os.environ.items() if PASSED_ON.match(k)},
    }
    _add_services(c, service)
    _grant(c, SERVICE, orphans.SCOPES)

    # A server's token can only have scopes that its owner has.
    roles = {role.get("name"): role for role in resolved(c.JupyterHub, "load_roles", [])}
    for name in ("user", "server"):
        role = roles.get(name, {"name": name})
        roles[name] = role | {"scopes": [*role.get("scopes", default_scopes(name)), SERVICE_SCOPE]}
    c.JupyterHub.load_roles = list(roles.values())
    for name, section in c.items():
        scopes = resolved(section, "server_token_scopes", []) if name.endswith("Spawner") else []
        if scopes and not callable(scopes):
            append(section, "server_token_scopes", SERVICE_SCOPE)
