"""JupyterHub's REST API, called as the service."""

import asyncio
import contextlib
import json
import os
import secrets
from collections.abc import AsyncIterator, Collection, Sequence
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp
from jupyterhub.httpclient import fetch

from ..base.errors import AchError

COMMAND_TOKEN = "command token"  # in the state's facts: what `ach-hub class` calls the service with
SCOPES = [
    *("admin:users", "admin:groups"),  # for rosters
    *("servers", "admin:server_state"),  # to start and stop seats, and find those that are left
    *("access:servers", "proxy", "tokens"),  # to find a server, and lead an instructor to it
    "shares",  # to revoke those that earlier releases left
]
COMMAND_SERVICE = "ach-command"  # the service as which commands call ours
TIMEOUT = aiohttp.ClientTimeout(total=120)

Json = dict[str, Any]


async def call(
    method: str, *path: str, body: object = None, query: str = "", harmless: Collection[int] = ()
) -> Any:
    """Call the API and return its JSON, or None for a `harmless` status or an empty answer."""
    url = "/".join([os.environ["JUPYTERHUB_API_URL"], *(quote(part, safe="") for part in path)])
    headers = {
        "Authorization": f"Bearer {os.environ['JUPYTERHUB_API_TOKEN']}",
        "Accept": "application/jupyterhub-pagination+json",
    }
    options = {"headers": headers, "json": body, "timeout": TIMEOUT, "raise_for_status": False}
    try:
        response = await fetch(url + query, method=method, **options)
        text = await response.text()
    except (OSError, aiohttp.ClientError, asyncio.TimeoutError):
        raise AchError("JupyterHub doesn't answer. Try again shortly.", status=503) from None
    answer = None
    with contextlib.suppress(ValueError):
        answer = json.loads(text)
    if response.ok or response.status in harmless:
        return answer if response.ok else None
    said = (answer or {}).get("message") or response.reason
    raise AchError(f"JupyterHub says: {said[:500]}", status=400 if response.status == 400 else 502)


async def pages(path: str, **query: str) -> AsyncIterator[Any]:
    """Yield the items of each page of a long list."""
    following: Any = {"offset": 0}
    while following:
        page = await call("GET", path, query=f"?{urlencode(query)}&offset={following['offset']}")
        yield page["items"]
        following = page["_pagination"]["next"]


async def servers_of(user: str) -> dict[str, Json]:
    """The user's servers that are running, starting or stopping, by name."""
    return dict((await call("GET", "users", user, harmless=[404]) or {}).get("servers", {}))


async def start_server(user: str, server: str, options: Json | None) -> None:
    """Start a server. If `options` is None, it gets those of its last start."""
    await call("POST", *_server(user, server), body={"user_options": options})


async def stop_server(user: str, server: str) -> None:
    """Stop a server, and wait until JupyterHub could start it again."""
    await call("DELETE", *_server(user, server), harmless=[404])
    while (await servers_of(user)).get(server, {}).get("pending") == "stop":  # noqa: ASYNC110
        await asyncio.sleep(0.3)


async def normalised(typed: Sequence[str]) -> set[str]:
    """Ask how the authenticator spells existing users' names. Only a group's API reveals that."""
    group = f"ach-roster-{secrets.token_hex(8)}"
    await call("POST", "groups", group)  # Empty: two spellings of one name would fail here.
    try:
        return {*(await call("POST", "groups", group, "users", body={"users": typed}))["users"]}
    finally:
        await call("DELETE", "groups", group)


def _server(user: str, server: str) -> tuple[str, ...]:
    return ("users", user, "servers", server) if server else ("users", user, "server")
