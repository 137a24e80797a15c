"""What the hub and its commands ask of a back end. docs/contributor.md shows how to add one."""

from collections.abc import Iterable
from importlib.metadata import entry_points
from typing import IO, Any, ClassVar

from traitlets.config import Config, Configurable

from ..base.state import State
from ..classroom.classroom import Classroom
from ..launch.backends import backend_class
from ..launch.host import Host
from .builder import Builder
from .findings import Results


class Volumes:
    """Learners' work outside the state folder, as a backup reads and writes it.

    This class has none, which suits a back end that keeps all work in the state folder.
    """

    left_out = ""  # a warning about work that a backup can't hold

    @property
    def connection(self) -> dict[str, Any]:
        """What `Backend.volumes_at` needs to restore them. It goes into the manifest."""
        return {}

    async def of_hub(self) -> dict[str, dict[str, str]]:
        """Their labels, by name."""
        return {}

    async def read(self, name: str, output: IO[bytes]) -> list[str]:
        """Write one as a tar file. Returns what was left out, with the reasons."""
        raise NotImplementedError

    async def check_absent(self, names: Iterable[str]) -> None:
        """Raise if restoring them would overwrite something."""

    async def write(self, name: str, labels: dict[str, str], archive: IO[bytes]) -> None:
        raise NotImplementedError

    async def remove(self, name: str) -> None:
        """Undo `write`, as far as that is possible."""
        raise NotImplementedError


class VolumeTakenIntoUse(Exception):
    """A server started while its volume was being read, so the copy may be torn."""


class Backend:
    """One place where servers run. The entry point names a subclass of this.

    Its spawner starts and stops servers, its host does all else that a running hub needs, and
    this class is for setting a hub up, checking it and backing it up.
    """

    spawner: ClassVar[str]  # the name of an entry point of `jupyterhub.spawners`
    host_class: ClassVar[type[Host]]
    hub_address_changes = False  # Running servers must then find the hub by its name.

    def spawner_class(self) -> Any:
        return entry_points(group="jupyterhub.spawners")[self.spawner].load()

    def settings_classes(self) -> list[type[Configurable]]:
        """Those whose settings may stand in any hub's config, for `doctor` to check."""
        return [self.host_class, self.spawner_class()]

    def read_config(self, c: Config) -> None:
        """Copy to the host's section what it needs of the spawner's. Commands call this too."""

    def complete_published(self, c: Config) -> None:
        """Undo `read_config`, for settings that a hub has published without its spawner's."""

    def check_config(self, c: Config) -> None:
        """Raise if a hub would be unsafe on this back end."""

    def warnings(self, c: Config) -> list[str]:
        """Risks that the operator has chosen to take, to be repeated at each start."""
        return []

    def configure(self, c: Config, state: State) -> list[dict[str, Any]]:
        """Complete the config of a hub that is starting. Returns any services that it needs."""
        return []

    def hub_address(self, c: Config) -> str:
        """The IP address at which servers can reach the hub."""
        raise NotImplementedError

    def checks(self, classroom: Classroom, reason: str) -> Results:
        """For `doctor`. `reason` is why this back end was chosen."""
        raise NotImplementedError

    def volumes(self, host: Host) -> Volumes:
        return Volumes()

    def volumes_at(self, connection: dict[str, Any]) -> Volumes:
        """For restoring a backup, when there is no hub yet."""
        return Volumes()

    def builder(self, host: Host) -> Builder | None:
        """None if it can't list, build and release images."""
        return None


def backend_named(name: str) -> Backend:
    backend: Backend = backend_class(name)()
    return backend
