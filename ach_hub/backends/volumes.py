"""What a backup asks of a back end that keeps learners' work outside the state folder."""

from collections.abc import Iterable
from typing import IO, Any


class Volumes:
    """Reads and writes named volumes. This class has none, so a backup holds only the state."""

    left_out = ""  # a warning about work that a backup can't hold

    @property
    def connection(self) -> dict[str, Any]:
        """What `Backend.volumes_at` needs to restore the volumes. It goes into the manifest."""
        return {}

    async def of_hub(self) -> dict[str, dict[str, str]]:
        """Return the labels of the hub's volumes, by name."""
        return {}

    async def read(self, name: str, output: IO[bytes]) -> list[str]:
        """Write a volume as a tar file, and return what was left out, with the reasons."""
        raise NotImplementedError

    async def check_absent(self, names: Iterable[str]) -> None:
        """Raise `AchError` if restoring these volumes would overwrite something."""

    async def write(self, name: str, labels: dict[str, str], archive: IO[bytes]) -> None:
        """Make a volume from the tar file that `read` wrote."""
        raise NotImplementedError

    async def remove(self, name: str) -> None:
        """Undo `write`, as far as that is possible."""
        raise NotImplementedError


class VolumeTakenIntoUse(Exception):
    """A server started while its volume was being read, so the copy may be torn."""
