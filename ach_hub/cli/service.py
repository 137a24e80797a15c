"""Calls a running hub's API of classes."""

import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..base.api_client import ApiClient
from ..base.errors import AchError
from ..base.files import replacing
from ..base.state import State
from ..classroom.classroom import Classroom
from ..classroom.hub_api import COMMAND_TOKEN, Json

PATIENCE = 120  # A first start may be fetching a repository.


class Service:
    def __init__(self, folder: Path) -> None:
        if folder.is_dir():  # A hub that is starting may yet change the service's address.
            _wait_for_service(State(folder=str(folder)))
        classroom = Classroom.published_in(folder)
        self._state, token = classroom.state, classroom.state.recall(COMMAND_TOKEN)
        self._api = ApiClient(f"{classroom.service_url}api/", token or "")

    def ask(self, method: str, *path: str, body: object = None, **query: Any) -> Json:
        _wait_for_service(self._state)
        return dict(self._api.ask(method, _joined(path), body, **query))

    def download(self, target: Path, *path: str, **query: Any) -> None:
        """Save an answer to a file, which appears only once it is whole."""
        try:
            with replacing(target) as file:
                file.writelines(self._api.download(_joined(path), **query))
        except OSError as error:
            raise AchError(f"Can't write {target}: {error.strerror}.") from None


def _joined(path: tuple[str, ...]) -> str:
    return "/".join(quote(part, safe="") for part in path)


def _wait_for_service(state: State) -> None:
    """Its hub may be starting it, or starting it again."""
    deadline = time.monotonic() + PATIENCE
    while not state.hub_is_up():
        if not state.is_occupied_by("hub"):
            raise AchError(f"No hub is running from {state.path}. Start it, or check --state-dir.")
        if time.monotonic() > deadline:
            raise AchError("The hub's service has not come up. See the hub's log.")
        time.sleep(0.2)
