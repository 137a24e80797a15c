"""What the hub and its commands ask of a back end. docs/contributor.md shows how to add one."""

import socket
from typing import Any, ClassVar

from traitlets.config import Config, Configurable

from ..base.errors import AchError
from ..base.state import State
from ..classroom.classroom import Classroom
from ..launch.backends import backend_class
from ..launch.host import Host
from .builder import Builder
from .findings import Results
from .volumes import Volumes


class Backend:
    """One place where servers run. An entry point in `ach_hub.backends` names a subclass.

    Its spawner starts and stops servers, and its host does all else that a running hub needs.
    This class sets a hub up, checks it and backs it up.
    """

    spawner: ClassVar[str]  # as c.JupyterHub.spawner_class takes it: a short name or an import path
    host_class: ClassVar[type[Host]]
    variable_prefixes: ClassVar[tuple[str, ...]] = ()  # of the hub's variables that the host reads
    hub_address_changes: ClassVar[bool] = False  # Running servers must then find the hub by name.

    # Setting a hub up, in the order that `configure` calls them.

    def read_config(self, c: Config) -> None:
        """Copy to the host's section what it needs of the spawner's. Commands call this too."""

    def check_config(self, c: Config) -> None:
        """Raise `AchError` if a hub with this config would be unsafe on this back end."""

    def configure(self, c: Config, state: State) -> list[dict[str, Any]]:
        """Complete the config of a hub that is starting, and return any services that it needs."""
        return []

    def hub_address(self, c: Config) -> str:
        """Return the IP address at which servers can reach the hub."""
        try:
            return str(socket.getaddrinfo(socket.gethostname(), None)[0][4][0])
        except OSError:
            raise AchError("The hub can't tell its own address. Set c.JupyterHub.hub_ip.") from None

    def warnings(self, c: Config) -> list[str]:
        """Return the risks that the operator has chosen to take, to be shown at each start."""
        return []

    # For `doctor`.

    def settings_classes(self) -> list[type[Configurable]]:
        """Return the classes whose settings may stand in any hub's config."""
        return [self.host_class, load_spawner(self.spawner)]

    def checks(self, classroom: Classroom, reason: str) -> Results:
        """Check what this back end needs. `reason` says why it was chosen."""
        raise NotImplementedError

    # For `backup`, `restore` and `images`.

    def volumes(self, host: Host) -> Volumes:
        """Return the work that this hub keeps outside its state folder, to back it up."""
        return Volumes()

    def volumes_at(self, connection: dict[str, Any]) -> Volumes:
        """Return the place to restore work to, given a backup's `Volumes.connection`."""
        return Volumes()

    def builder(self, host: Host) -> Builder | None:
        """Return what lists, builds and releases images, if this back end can."""
        return None


def backend_named(name: str) -> Backend:
    """Raises `AchError` if no such back end is installed."""
    backend: Backend = backend_class(name)()
    return backend


def load_spawner(spawner_class: object) -> Any:
    """Return the class that JupyterHub would take for this c.JupyterHub.spawner_class."""
    from jupyterhub.app import JupyterHub  # It is slow to import, and the service never needs it.

    return JupyterHub.spawner_class.validate(None, spawner_class)
