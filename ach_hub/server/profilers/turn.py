"""Waits for this learner's turn at the GPU's counters, and holds it until the process ends."""

import contextlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlparse

HUB_PATIENCE = 20
SILENCE_SECONDS = 30


class Refused(Exception):
    pass


class Turn:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._running = False
        self._news = self._follow()

    def wait(self) -> None:
        """A hub that can't be asked must not stop the lesson, so then it returns as well."""
        ahead = 0
        try:
            for standing in self._news:
                if "ahead" not in standing:
                    if ahead:
                        self._say("It is your turn.")
                    break
                if standing["ahead"] not in (0, ahead):
                    ahead = standing["ahead"]
                    others = "1 learner is" if ahead == 1 else f"{ahead} learners are"
                    self._say(f"Waiting for your turn to profile this GPU: {others} ahead of you.")
        except Refused as error:
            self._say(f"Going on without taking turns. {error}")
        self._running = True

    def hold(self, when_over: Callable[[float], None]) -> None:
        def listen() -> None:
            with contextlib.suppress(Refused):
                limits = (standing["over"] for standing in self._news if "over" in standing)
                if limit := next(limits, None):
                    when_over(limit)
                for _ in limits:  # The turn is ours until the run has really ended.
                    pass

        threading.Thread(target=listen, daemon=True).start()

    def _follow(self) -> Iterator[dict[str, Any]]:
        """The hub may restart meanwhile."""
        heard = time.monotonic()
        while self._running or time.monotonic() < heard + HUB_PATIENCE:
            with contextlib.suppress(OSError, HTTPException, ValueError):
                for standing in self._ask():
                    heard = time.monotonic()
                    yield standing
            time.sleep(0.5)
        raise Refused("The hub doesn't answer.")

    def _ask(self) -> Iterator[dict[str, Any]]:
        if not {"ACH_SERVICE_URL", "JUPYTERHUB_API_TOKEN"} <= os.environ.keys():
            raise Refused("This shell lacks the server's environment.")
        url = urlparse(os.environ["ACH_SERVICE_URL"])
        path = f"{url.path}api/profiler-turn{'?resumed=1' * self._running}"
        login = {"Authorization": f"Bearer {os.environ['JUPYTERHUB_API_TOKEN']}"}
        with contextlib.closing(HTTPConnection(url.netloc, timeout=SILENCE_SECONDS)) as hub:
            hub.request("POST", path, headers=login)
            response = hub.getresponse()
            if 400 <= response.status < 500:
                raise Refused(json.load(response)["message"])
            if response.status == 200:
                yield from map(json.loads, response)
