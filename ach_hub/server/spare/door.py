"""Answers on a spare's port, until the hub says whose server it is to be."""

import hmac
import json
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from socket import SHUT_RDWR, getaddrinfo
from threading import Thread
from typing import Any
from urllib.parse import urlparse

import jupyterhub


def wait_for_learner(url: str, key: str) -> dict[str, str]:
    """Return the variables of the learner's server. The port is free again by then."""
    handed: SimpleQueue[dict[str, str]] = SimpleQueue()

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            self._answer(HTTPStatus.NO_CONTENT)

        def do_POST(self) -> None:
            given = self.headers.get("Authorization", "").encode()
            if not hmac.compare_digest(given, f"Bearer {key}".encode()):
                return self._answer(HTTPStatus.FORBIDDEN)
            variables = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            # First, or the hub might take an answer of this server for one of Jupyter's.
            door.socket.shutdown(SHUT_RDWR)
            handed.put(variables)
            return self._answer(HTTPStatus.NO_CONTENT)

        def _answer(self, status: HTTPStatus) -> None:
            self.send_response(status)
            self.send_header("X-JupyterHub-Version", jupyterhub.__version__)
            self.end_headers()

        def log_message(self, *_: Any) -> None:
            pass

    where = urlparse(url)
    host, port = where.hostname or "0.0.0.0", where.port or 0

    class Door(ThreadingHTTPServer):
        address_family = getaddrinfo(host, port)[0][0]

    with Door((host, port), Handler) as door:
        Thread(target=door.serve_forever, daemon=True).start()
        try:
            return handed.get()
        finally:
            door.shutdown()
