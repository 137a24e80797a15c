"""Adds our services to a hub's config, with their routes, roles and scopes."""

import os
import re
import secrets
import sys
from typing import Any
from urllib.parse import urlparse

from jupyterhub.roles import get_default_roles
from jupyterhub.utils import fmt_ip_url
from traitlets.config import Config

from ..backends.base import Backend
from ..base.config import append, base_url, resolved
from ..base.ports import lasting_port
from ..base.processes import HUB_VARIABLE
from ..base.state import State
from ..classes.settings import ADMIN, CREATE, RUN, SCOPES, Classes
from ..classroom import hub_api
from ..classroom.hub_api import COMMAND_SERVICE, COMMAND_TOKEN
from ..launch.host import Host
from .revocations import announce_revocations

SERVICE = "ach"
SERVICE_SCOPE = f"access:services!service={SERVICE}"
# What the service needs of the hub's environment, to reach Git and NVML.
PASSED_ON = re.compile(r"HOME$|(GIT|LD|SSH|SSL|XDG)_|(HTTPS?|NO)_PROXY$|.*NVML", re.IGNORECASE)


def default_scopes(role: str) -> list[str]:
    return next(list(each["scopes"]) for each in get_default_roles() if each["name"] == role)


def add_services(c: Config, *services: dict[str, Any]) -> None:
    for managed in (service for service in services if "command" in service):
        # `python -m` would prefer a copy of ach_hub in the working folder to the one that we run.
        ours = {HUB_VARIABLE: str(os.getpid()), "PYTHONSAFEPATH": "1"}
        managed.setdefault("environment", {}).update(ours)
    c.JupyterHub.services = _replacing(resolved(c.JupyterHub, "services", []), services)


def grant(c: Config, service: str, scopes: list[str]) -> None:
    _add_role(c, {"name": f"{service}-service", "scopes": scopes, "services": [service]})


def add_own_service(c: Config, state: State, backend: Backend, bind: str, connect: str) -> None:
    """Register our service, which servers reach by the name that they reach the hub by."""
    port = Host(state, config=c).service_port or lasting_port(state, "service", bind)
    url = f"http://{fmt_ip_url(connect)}:{port}"
    name = urlparse(c.JupyterHub.get("hub_connect_url", "")).hostname
    lasting = name if name and backend.hub_address_changes else connect
    c.Classroom.service_url = f"http://{fmt_ip_url(lasting)}:{port}{base_url(c)}services/{SERVICE}/"
    service = {
        "name": SERVICE,
        "url": url,
        "command": [sys.executable, "-m", "ach_hub.service", str(state.path), bind],
        "environment": {
            k: v
            for k, v in os.environ.items()
            if PASSED_ON.match(k) or k.startswith(backend.variable_prefixes)
        },
        "oauth_no_confirm": False,  # See application.py. The database may have kept True.
        "oauth_client_allowed_scopes": [CREATE, RUN, ADMIN],
    }
    token = state.remember(COMMAND_TOKEN, secrets.token_hex(32))
    add_services(c, service, {"name": COMMAND_SERVICE, "api_token": token})
    c.JupyterHub.custom_scopes = resolved(c.JupyterHub, "custom_scopes", {}) | SCOPES
    grant(c, SERVICE, hub_api.SCOPES)
    grant(c, COMMAND_SERVICE, [SERVICE_SCOPE, CREATE, RUN])
    announce_revocations(f"{url}{base_url(c)}services/{SERVICE}/api/revoked", token)
    _add_short_route(c, url)
    _let_users_in(c)


def _add_short_route(c: Config, url: str) -> None:
    """Route HUB/join/CODE to the service. It is short enough to type from a projector."""
    host = urlparse(c.JupyterHub.get("subdomain_host", "")).hostname or ""
    sections = [s for name, s in c.items() if name.endswith("Proxy") and "extra_routes" in s]
    for section in sections or [c.Proxy]:
        routes = resolved(section, "extra_routes", {})
        section.extra_routes = {**routes, f"{host}{base_url(c)}join/": url}


def _let_users_in(c: Config) -> None:
    classes = Classes(config=c)
    bearers = {"users": classes.instructors, "groups": classes.instructor_groups}
    if any(name.endswith("Authenticator") and each.get("manage_roles") for name, each in c.items()):
        bearers = {}  # It is the authenticator's to give out.
    _add_role(c, {"name": "ach-instructor", "scopes": [CREATE], **bearers})
    # A server's token can only have scopes that its owner has. It never has power over a class.
    roles = {role.get("name"): role for role in resolved(c.JupyterHub, "load_roles", [])}
    for name, scopes in (("user", [SERVICE_SCOPE, f"{RUN}!user"]), ("server", [SERVICE_SCOPE])):
        role = roles.get(name, {"name": name})
        _add_role(c, role | {"scopes": [*role.get("scopes", default_scopes(name)), *scopes]})
    for name, section in c.items():
        scopes = resolved(section, "server_token_scopes", []) if name.endswith("Spawner") else []
        if scopes and not callable(scopes):
            append(section, "server_token_scopes", SERVICE_SCOPE)


def _add_role(c: Config, role: dict[str, Any]) -> None:
    c.JupyterHub.load_roles = _replacing(resolved(c.JupyterHub, "load_roles", []), [role])


def _replacing(named: Any, ours: Any) -> list[dict[str, Any]]:
    names = {each["name"] for each in ours}
    return [*(each for each in named if each.get("name") not in names), *ours]
