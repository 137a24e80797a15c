"""Calls the hub's service from a kernel or a profiler's wrapper, with the standard library alone.

A kernel may run on another Python than its server's, and a wrapper must start at once.
"""

import json
import os
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any
from urllib.parse import urlencode, urlparse

HUB_TROUBLE = (OSError, HTTPException, ValueError)


class Refused(Exception):
    pass


def connect(seconds: float) -> HTTPConnection:
    """Connect to the service. The connection fails after that many `seconds` of silence."""
    if not {"ACH_SERVICE_URL", "JUPYTERHUB_API_TOKEN"} <= os.environ.keys():
        raise Refused("This shell lacks the server's environment.")
    hub = HTTPConnection(urlparse(os.environ["ACH_SERVICE_URL"]).netloc, timeout=seconds)
    hub.connect()
    return hub


def ask(hub: HTTPConnection, method: str, route: str, query: dict[str, Any]) -> HTTPResponse:
    path = f"{urlparse(os.environ['ACH_SERVICE_URL']).path}api/{route}?{urlencode(query, True)}"
    login = {"Authorization": f"Bearer {os.environ['JUPYTERHUB_API_TOKEN']}"}
    hub.request(method, path, headers=login)
    response = hub.getresponse()
    if 400 <= response.status < 500:
        raise Refused(json.load(response)["message"])
    if response.status != 200:
        raise HTTPException(response.reason)
    return response
