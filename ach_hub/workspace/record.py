"""What a workspace was last brought to: the base of its next merge."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..base.errors import AchError
from ..base.files import write_whole
from .store import PRIVATE, Manifest, Version

FORMAT = 1

# By path: a blob that was there before an update, and the course's version that it came from.
Lineage = dict[str, dict[str, Version]]


@dataclass(frozen=True)
class Record:
    revision: str | None = None  # None until `files` are exactly a revision's
    files: Manifest = field(default_factory=dict)
    lineage: Lineage = field(default_factory=dict)

    def as_json(self) -> dict[str, Any]:
        return {"format": FORMAT, **vars(self)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Record":
        if data["format"] > FORMAT:
            raise AchError("This workspace was written by a newer ach-hub. Upgrade ach-hub.")
        lineage = {path: _versions(origins) for path, origins in data["lineage"].items()}
        return cls(data["revision"], _versions(data["files"]), lineage)

    @classmethod
    def load(cls, workspace: Path) -> "Record | None":
        try:
            return cls.from_json(json.loads((workspace / PRIVATE / "record.json").read_bytes()))
        except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def save(self, workspace: Path) -> None:
        write_whole(workspace / PRIVATE / "record.json", json.dumps(self.as_json()))


def _versions(data: dict[str, list[str]]) -> dict[str, Version]:
    return {key: Version(*value) for key, value in data.items()}
