"""What a workspace was last brought to: the base of its next merge."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import AchError
from ..files import write_whole
from .store import PRIVATE, Manifest, Version

FORMAT = 1


@dataclass(frozen=True)
class Record:
    revision: str | None = None  # None until `files` are exactly a revision's
    files: Manifest = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "revision": self.revision, "files": self.files}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Record":
        if data["format"] > FORMAT:
            raise AchError("This workspace was written by a newer ach-hub. Upgrade ach-hub.")
        return cls(data["revision"], {path: Version(*v) for path, v in data["files"].items()})

    @classmethod
    def load(cls, workspace: Path) -> "Record | None":
        try:
            return cls.from_json(json.loads((workspace / PRIVATE / "record.json").read_bytes()))
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def save(self, workspace: Path) -> None:
        write_whole(workspace / PRIVATE / "record.json", json.dumps(self.as_json()))
