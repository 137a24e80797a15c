"""The port at which the hub controls a job. Every path begins with the job's secret.

DELETE server             stops the server, and answers when it has ended
PUT streamers/TOOL        starts a streamer; GET describes it, and DELETE ends it
ANY sockets/NUMBER/PATH   passes a request on to a streamer
"""

from __future__ import annotations

import hmac
import json
import re
import socket
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from .relay import connect_inside, serve, splice

Answer = Callable[[str, str, Any], Any]  # from a method, a route and a body to the reply


def serve_control(listener: socket.socket, secret: str, sockets: Path, answer: Answer) -> None:
    class Control(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            given, _, route = self.path[1:].partition("/")
            if not hmac.compare_digest(given.encode("latin-1"), secret.encode()):
                self.send_error(403)
                return
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if passed := re.fullmatch(r"sockets/(\d+)(/.*)", route):
                self._pass_on(sockets / passed[1], passed[2], body)
                return
            reply = json.dumps(answer(self.command, route, json.loads(body or "null"))).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        do_PUT = do_DELETE = do_GET

        def _pass_on(self, target: Path, path: str, body: bytes) -> None:
            try:
                streamer = connect_inside(target)
            except OSError:
                self.send_error(502)
                return
            headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
            streamer.sendall(f"{self.command} {path} HTTP/1.0\r\n{headers}\r\n".encode() + body)
            splice(self.connection, streamer)

        def log_message(self, *arguments: Any) -> None:
            """Log no requests, which hold the secret."""

    no_server: Any = None
    serve(listener, lambda client: Control(client, ("", 0), no_server))
