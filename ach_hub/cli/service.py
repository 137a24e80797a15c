"""Calls a running hub's API of classes."""

import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests

from ..base.errors import AchError
from ..base.files import replacing
from ..base.state import State
from ..classroom.classroom import Classroom
from ..classroom.hub_api import COMMAND_TOKEN

PATIENCE = 120  # A first start may be fetching a repository.


class Service:
    def __init__(self, folder: Path) -> None:
        if folder.is_dir():  # A hub that is starting may yet change the service's address.
            _wait_for_service(State(folder=str(folder)))
        classroom = Classroom.published_in(folder)
        self._state, self._url = classroom.state, f"{classroom.service_url}api/"
        self._http = requests.Session()
        self._http.trust_env = False
        self._http.headers["Authorization"] = f"Bearer {self._state.recall(COMMAND_TOKEN)}"

    def ask(self, method: str, *path: str, body: object = None, **query: Any) -> Any:
        return self._request(method, path, json=body, params=query).json()

    def download(self, target: Path, *path: str, **query: Any) -> None:
        """The file appears only once it is whole."""
        try:
            with replacing(target) as file:
                file.writelines(self._request("GET", path, params=query).iter_content(2**20))
        except requests.RequestException:
            raise AchError("The download was cut off. See the hub's log, and try again.") from None
        except OSError as error:
            raise AchError(f"Can't write {target}: {error.strerror}.") from None

    def _request(self, method: str, path: tuple[str, ...], **options: Any) -> requests.Response:
        url = self._url + "/".join(quote(part, safe="") for part in path)
        _wait_for_service(self._state)
        try:
            response = self._http.request(method, url, stream=True, timeout=(10, 900), **options)
            if response.ok:
                return response
            failure = response.json()
        except requests.RequestException as error:
            raise AchError(
                "The hub's service doesn't answer. See its log.", log=str(error)
            ) from None
        raise AchError(failure["message"], log=failure["log"])


def _wait_for_service(state: State) -> None:
    """Its hub may be starting it, or starting it again."""
    deadline = time.monotonic() + PATIENCE
    while not state.hub_is_up():
        if not state.is_occupied_by("hub"):
            raise AchError(f"No hub is running from {state.path}. Start it, or check --state-dir.")
        if time.monotonic() > deadline:
            raise AchError("The hub's service has not come up. See the hub's log.")
        time.sleep(0.2)
