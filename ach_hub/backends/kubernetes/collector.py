"""Serves one learner's work, once, from a pod that has their claims: python -m THIS

The variable ACH_COLLECTION holds the arguments of `collected`, and a password, as JSON.
"""

import hmac
import json
import os
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from ...workspace.collection import collected

PLAN_VARIABLE = "ACH_COLLECTION"
PORT = 8080


def serve(password: str, **plan: Any) -> None:
    class Handler(BaseHTTPRequestHandler):
        timeout = 60

        def do_GET(self) -> None:
            given = self.headers.get("Authorization", "").encode()
            if not hmac.compare_digest(given, f"Bearer {password}".encode()):
                self.send_error(HTTPStatus.UNAUTHORIZED)
                return
            self.send_response(HTTPStatus.OK)
            self.end_headers()
            self.wfile.writelines(collected(**plan))
            sys.exit()

    HTTPServer(("", PORT), Handler).serve_forever()


if __name__ == "__main__":
    serve(**json.loads(os.environ[PLAN_VARIABLE]))
