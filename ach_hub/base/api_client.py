"""Calls a JSON API from blocking code: a command, or a thread of a learner's server."""

import asyncio
import contextlib
import json
import threading
from collections.abc import AsyncIterator, Generator
from functools import cache
from typing import Any
from urllib.parse import urlencode

from .errors import AchError

CONNECT_SECONDS = 5
NO_ANSWER_BEHIND_A_PROXY = (502, 503, 504)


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
        try:
            return json.loads(b"".join(self._chunks(method, path, body, query)) or "null")
        except ValueError as error:  # Something else has answered in its place.
            raise self.unreachable(error) from None

    def download(self, path: str, **query: Any) -> Generator[bytes, None, None]:
        return self._chunks("GET", path, None, query)

    def _chunks(
        self, method: str, path: str, body: object, query: dict[str, Any]
    ) -> Generator[bytes, None, None]:
        given = urlencode({k: v for k, v in query.items() if v is not None}, doseq=True)
        chunks = self._request(method, self._url + path + f"?{given}" * bool(given), body)

        async def next_chunk() -> bytes:
            return await anext(chunks, b"")

        loop = _background_loop()
        while chunk := asyncio.run_coroutine_threadsafe(next_chunk(), loop).result():
            yield chunk

    async def _request(self, method: str, url: str, body: object) -> AsyncIterator[bytes]:
        """Yield the answer's body. If the caller gives up, the event loop closes the connection."""
        import aiohttp  # A server imports it in server/loading.py, where that is much faster.
        from yarl import URL

        timeout = aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=self._patience)
        options: dict[str, Any] = {"json": body, "headers": self._headers, "timeout": timeout}
        try:
            async with aiohttp.request(method, URL(url, encoded=True), **options) as answer:
                if not answer.ok:
                    raise self._refusal(answer.status, await answer.read())
                async for chunk in answer.content.iter_any():
                    yield chunk
        except aiohttp.ClientError as error:
            raise self.unreachable(error) from None

    def _refusal(self, status: int, body: bytes) -> AchError:
        with contextlib.suppress(ValueError, TypeError, KeyError):
            if (said := json.loads(body))["message"]:
                return AchError(said["message"], status=status, log=said.get("log") or "")
        error = AchError(f"The answer had the status {status}.", status=status)
        return self.unreachable(error) if status in NO_ANSWER_BEHIND_A_PROXY else error


@cache
def _background_loop() -> asyncio.AbstractEventLoop:
    """Start the loop that runs all requests. Its thread never keeps the process from exiting."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
