"""What a back end does to list, download, build and publish images."""

from collections.abc import Callable
from dataclasses import dataclass

from ..releases.building import Build
from ..releases.commands import BuildStep


@dataclass(frozen=True)
class FoundImage:
    id: str
    size: int  # bytes


class Builder:
    """Every method blocks. One that takes a `step` uses its time limit and its log."""

    def check(self, to_build: bool = False) -> None:
        """Raise `AchError` if the engine doesn't answer or, with `to_build`, lacks a program."""
        raise NotImplementedError

    def find(self, name: str) -> FoundImage | None:
        """Look for an image on this machine, by name or by id."""
        raise NotImplementedError

    def download(self, name: str, watch: Callable[[int, float], None]) -> None:
        """Pull an image, calling `watch` with its size and the fraction that has arrived."""
        raise NotImplementedError

    def build(self, build: Build, tag: str, step: BuildStep) -> FoundImage:
        raise NotImplementedError

    def discard(self, tag: str, image: FoundImage) -> None:
        """Drop the tag that an image was built under. Its layers stay, for the next build."""
        raise NotImplementedError

    def tag(self, image_id: str, name: str, step: BuildStep) -> None:
        raise NotImplementedError

    def push(self, name: str, step: BuildStep) -> None:
        raise NotImplementedError
