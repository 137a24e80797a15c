"""What a back end is told of a class in order to collect or erase its work."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import quote

from ..workspace.collection import HOME, WORKSPACE, Selection
from .image import Image


def folder_of(user: str) -> str:
    """The name of a learner's folder in an archive."""
    return "".join(c if c.isalnum() or c in "@+-_. " else quote(c, safe="") for c in user)


@dataclass(frozen=True)
class ClassWork:
    # By learner, and then by folder in a collection: the names of their home and workspaces.
    storage: Mapping[str, Mapping[str, str]]
    every_image: tuple[Image, ...]  # that the class has pinned, oldest first
    image: Image  # the one that it teaches with
    only: Selection | None = None  # what to collect of each WORKSPACE, if not all of their work

    def existing(
        self, place: Callable[[str, str], str], exists: Callable[[str], bool]
    ) -> dict[str, dict[str, str]]:
        """The places of the workspaces and homes that exist, by their folders in a collection.

        `place` is given "workspace" or "home" and a name, and returns a volume's name or a path.
        """
        found = {}
        for user, names in self.storage.items():
            places = {
                part: place(HOME if part == HOME else WORKSPACE, name)
                for part, name in names.items()
            }
            found[folder_of(user)] = {part: each for part, each in places.items() if exists(each)}
        return found
