"""Calls the hub's service, as this server. Every call blocks."""

import contextlib
from collections.abc import Generator, Iterator
from typing import Any

import requests

from ..base.errors import AchError

CONNECT_TIMEOUT = 5
READ_TIMEOUT = 900  # The hub may have to fetch from Git LFS first.


class HubUnreachable(AchError):
    def __init__(self, cause: Exception) -> None:
        message = "Your server can't reach the hub. Try again shortly, or tell the operator."
        super().__init__(message, status=503, log=str(cause))


class Hub:
    def __init__(self, url: str, token: str) -> None:
        self._url = f"{url}api/"
        self._headers = {"Authorization": f"Bearer {token}"}

    def ask(self, method: str, path: str, body: object = None, **query: str | None) -> Any:
        with self._request(method, path, query, body) as response:
            return response.json()

    def download(self, path: str, **query: str | None) -> Generator[bytes, None, None]:
        with self._request("GET", path, query) as response:
            yield from response.iter_content(2**20)

    @contextlib.contextmanager
    def _request(
        self, method: str, path: str, query: dict[str, str | None], body: object = None
    ) -> Iterator[requests.Response]:
        try:
            with requests.Session() as http:
                http.trust_env = False  # A web proxy for lessons' downloads can't reach the hub.
                response = http.request(
                    method,
                    self._url + path,
                    params=query,
                    json=body,
                    headers=self._headers,
                    stream=True,
                    timeout=(CONNECT_TIMEOUT, READ_TIMEOUT),
                )
                if not response.ok:
                    failure = response.json()
                    raise AchError(
                        failure["message"], status=response.status_code, log=failure["log"]
                    )
                yield response
        except requests.RequestException as error:
            raise HubUnreachable(error) from None
