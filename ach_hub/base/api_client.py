"""Calls a JSON API from blocking code: a command, or a thread of a learner's server."""

import contextlib
import json
from collections.abc import AsyncIterator, Generator
from typing import Any
from urllib.parse import urlencode

from anyio.from_thread import start_blocking_portal

from .errors import AchError

CONNECT_SECONDS = 5
CHUNK_BYTES = 2**20


class Unreachable(AchError):
    """The connection failed, timed out or was cut off."""

    advice = "The hub's service doesn't answer, or was cut off. See the hub's log."

    def __init__(self, cause: Exception) -> None:
        super().__init__(self.advice, status=503, log=str(cause) or repr(cause))


class ApiClient:
    """Sends requests below `url`, past any web proxy. A refusal is raised as an `AchError`."""

    unreachable = Unreachable

    def __init__(self, url: str, token: str, patience: float = 900) -> None:
        """`patience` is the longest silence. The hub may have to fetch from Git LFS first."""
        self._url, self._patience = url, patience
        self._headers = {"Authorization": f"Bearer {token}"}

    def ask(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        return json.loads(b"".join(self._chunks(method, path, body, query)) or "null")

    def download(self, path: str, **query: Any) -> Generator[bytes, None, None]:
        return self._chunks("GET", path, None, query)

    def _chunks(
        self, method: str, path: str, body: object, query: dict[str, Any]
    ) -> Generator[bytes, None, None]:
        given = urlencode({k: v for k, v in query.items() if v is not None}, doseq=True)
        request = self._request(method, self._url + path + f"?{given}" * bool(given), body)
        with start_blocking_portal() as loop, loop.wrap_async_context_manager(request) as answer:
            while chunk := loop.call(answer.content.read, CHUNK_BYTES):
                yield chunk

    @contextlib.asynccontextmanager
    async def _request(self, method: str, url: str, body: object) -> AsyncIterator[Any]:
        import aiohttp  # A server imports it in server/loading.py, where that is much faster.
        from yarl import URL

        timeout = aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=self._patience)
        options: dict[str, Any] = {"json": body, "headers": self._headers, "timeout": timeout}
        try:
            async with aiohttp.request(method, URL(url, encoded=True), **options) as answer:
                if not answer.ok:
                    said = await answer.json() if "json" in answer.content_type else {}
                    message = said.get("message") or f"The answer had the status {answer.status}."
                    raise AchError(message, status=answer.status, log=said.get("log") or "")
                yield answer
        except aiohttp.ClientError as error:
            raise self.unreachable(error) from None
