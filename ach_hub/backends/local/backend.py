"""The local back end's entry point."""

from traitlets.config import Config

from ...base.errors import AchError
from ...base.exposure import hub_settings
from ...classroom.classroom import Classroom
from ..base import Backend
from ..findings import Results, ok, warning
from .environments import INSTALLERS
from .exposure import check_exposure
from .host import LocalHost

LOOPBACK = "127.0.0.1"


class LocalBackend(Backend):
    spawner = "ach-local"
    host_class = LocalHost
    variable_prefixes = INSTALLERS

    def check_config(self, c: Config) -> None:
        if "bind_url" not in (hub := hub_settings(c)):
            c.JupyterHub.setdefault("ip", hub.get("ip", LOOPBACK))  # Even with a certificate.
        check_exposure(c)

    def warnings(self, c: Config) -> list[str]:
        if c.LocalTutorialSpawner.get("allow_remote_access"):
            return ["Other machines may reach this hub, and its back end isolates nothing."]
        return []

    def hub_address(self, c: Config) -> str:
        return LOOPBACK

    def checks(self, classroom: Classroom, reason: str) -> Results:
        message = f"The local back end is used, because {reason}. It isolates nothing."
        yield "engine", warning(message, "For a class, use the Docker back end.")
        try:
            classroom.streamers.runner.check()
            yield "nsight", ok("Its programs are installed.")
        except AchError as error:
            yield "nsight", warning("Reports can only be downloaded.", error.log)
