"""Julia's part of a layer: a depot, and an environment in it, ahead of the image's."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli

from .model import Package, listing

MAX_TOML_BYTES = 4 * 2**20


class JuliaLayer:
    def __init__(self, folder: Path, shared: Sequence[Path]) -> None:
        self._depot, self._shared = folder / "julia", [each / "julia" for each in shared]
        self._project = self._depot / "environments/learner"
        # An empty entry stands for Julia's own default.
        self._depots = os.environ.get("JULIA_DEPOT_PATH", "").split(os.pathsep)
        self._load_path = os.environ.get("JULIA_LOAD_PATH", "").split(os.pathsep)
        project = os.environ.get("JULIA_PROJECT", "")
        self._images_project = [project] if os.path.isabs(project) else []

    def make(self) -> None:
        self._project.mkdir(parents=True, exist_ok=True)
        if not (self._project / "Project.toml").exists():
            (self._project / "Project.toml").touch()

    def environment(self) -> dict[str, str | None]:
        """Pkg writes to the first depot, and to the first environment unless one is active."""
        depots = [self._depot, *self._shared, *self._depots]
        load_path = ["@", self._project, *self._ahead_of_the_image(), *self._load_path]
        return {
            "JULIA_DEPOT_PATH": os.pathsep.join(map(str, depots)),
            "JULIA_LOAD_PATH": os.pathsep.join(map(str, load_path)),
            # What a learner develops is their work, which a reset must not take.
            "JULIA_PKG_DEVDIR": os.environ.get("JULIA_PKG_DEVDIR", str(Path.home() / ".julia/dev")),
            **({"JULIA_PROJECT": None} if self._images_project else {}),
        }

    def programs(self) -> list[Path]:
        return []

    def packages(self) -> list[Package]:
        projects: list[str | Path] = [
            *self._ahead_of_the_image(),
            *filter(os.path.isabs, self._load_path),
            *(
                p
                for depot in filter(None, self._depots)
                for p in Path(depot).glob("environments/v*")
            ),
        ]
        below = {name: v for each in projects[::-1] for name, v in _versions(Path(each)).items()}
        return listing("Julia", _versions(self._project), below)

    def _ahead_of_the_image(self) -> list[str]:
        shared = (str(depot / "environments/shared") for depot in self._shared)
        return [*shared, *self._images_project]


def _versions(project: Path) -> dict[str, str]:
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        if wanted := _read(project / "Project.toml").get("deps"):
            resolved = _read(project / "Manifest.toml").get("deps", {})
            return {name: str(resolved.get(name, [{}])[0].get("version", "")) for name in wanted}
    return {}


def _read(file: Path) -> dict[str, Any]:
    readable = file.is_file() and file.stat().st_size < MAX_TOML_BYTES
    return tomli.loads(file.read_text()) if readable else {}
