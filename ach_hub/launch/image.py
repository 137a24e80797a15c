"""A class's image, which stays the same whatever becomes of its tag."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Image:
    name: str
    pin: str  # The back end ties it for good to what `name` first meant.
    newest: bool = False  # whether that first look asks the registry, even with a copy at hand

    @property
    def fact(self) -> str:
        """Where the state keeps what it was tied to."""
        return f"image pin {self.pin}"
