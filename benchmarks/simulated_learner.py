"""Runs in a server's place, and asks of the service what a server with an open Lab would.

Two hundred real servers don't fit a small machine. This takes a tenth of one's memory.
"""

import contextlib
import http.client
import json
import os
import random
import socket
import threading
import time
from urllib.parse import urlencode, urlparse

STATUS_SECONDS = 5
ERRORS = [
    "ValueError: operands could not be broadcast together",
    "NameError: name 'cp' is not defined",
]


def ask(method: str, path: str, body: object = None) -> dict:
    """It tries again, as a server does, if the service is away."""
    while True:
        with contextlib.suppress(OSError):
            return ask_once(method, path, body)
        time.sleep(STATUS_SECONDS * random.uniform(1, 2))


def ask_once(method: str, path: str, body: object) -> dict:
    service = urlparse(os.environ["ACH_SERVICE_URL"])
    headers = {"Authorization": f"Bearer {os.environ['JUPYTERHUB_API_TOKEN']}"}
    with contextlib.closing(http.client.HTTPConnection(service.netloc, timeout=120)) as connection:
        connection.request(
            method, f"{service.path}api/{path}", json.dumps(body) if body else None, headers
        )
        return json.load(connection.getresponse())


def answer_the_hub() -> None:
    listener = socket.create_server(
        ("127.0.0.1", urlparse(os.environ["JUPYTERHUB_SERVICE_URL"]).port)
    )
    while True:
        with listener.accept()[0] as connection, contextlib.suppress(OSError):
            connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n")


def attend() -> None:
    chance = random.Random(os.environ["JUPYTERHUB_USER"])
    content = ask("GET", "content/start")
    ask("POST", f"syncs/updated?commit={content['commit']}")
    lessons = [lesson["path"] for lesson in content["lessons"]]
    here = max(0, min(len(lessons) - 1, round(chance.gauss(0.5, 0.17) * len(lessons))))
    for path in lessons[:here]:
        steps = [
            {"path": path, "cells": 10, "cell": n} for n in range(chance.choice([7, 10, 10, 10]))
        ]
        ask("POST", "progress", {"steps": steps})
    stuck = chance.random() < (0.5 if here == len(lessons) // 2 else 0.08)
    steps = [{"path": lessons[here], "cells": 10, "cell": n} for n in range(chance.randint(1, 9))]
    steps[-1]["error"] = ERRORS[chance.random() < 0.2] if stuck else None
    ask("PUT", "hand", {"raised": stuck and chance.random() < 0.4})
    ask("GET", "status?watched=1")
    while True:  # A cell is run every half minute.
        ask("GET", "exercises")
        heard, pause = (
            time.monotonic(),
            ask("POST", "progress?watched=1", {"steps": steps})["pause"],
        )
        for look in range(6):
            if look and time.monotonic() > heard + pause:
                heard, pause = time.monotonic(), ask("GET", "status?watched=1")["pause"]
            time.sleep(STATUS_SECONDS * chance.uniform(0.9, 1.1))


def wait_for_revocations() -> None:
    heard: dict = {}
    while True:
        heard = ask("GET", f"revocations?{urlencode(heard)}")


if __name__ == "__main__":
    for duty in (answer_the_hub, wait_for_revocations):
        threading.Thread(target=duty, daemon=True).start()
    attend()
