"""A class's image, which stays the same whatever becomes of its tag."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Image:
    name: str
    pin: str  # The back end ties it for good to what `name` first meant.
    newest: bool = False  # whether that first look asks the registry, even with a copy at hand

    @property
    def fact(self) -> str:
        """The key under which the state records the image that this pin stands for."""
        return f"image pin {self.pin}"
