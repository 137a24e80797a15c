"""Python's part of a layer.

It is the user site, which changes nothing else about the image's Python. But a virtual environment
has none, or one that can't take precedence. There the layer is a second virtual environment, which
sees the image's packages behind its own, and kernels run in it.
"""

import os
import re
import site
import sys
import sysconfig
import venv
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path

from ...base.files import write_whole
from .model import Package, listing

LINKS = "zz-ach-hub.pth"  # Read last, so that the learner's editable installs come before it.
METADATA = re.compile(r"([^-]+)-([^-]+)(?:-py[\d.]+)?\.(?:dist|egg)-info")
PIP = '#!/bin/sh\nexec "${0%/*}/python" -m pip "$@"\n'


class PythonLayer:
    def __init__(self, folder: Path, shared: Sequence[Path]) -> None:
        version = sysconfig.get_python_version()
        self.prefix = folder / f"python{version}"
        self.is_venv = sys.prefix != sys.base_prefix
        self._site = self.prefix / f"lib/python{version}/site-packages"
        self._shared = [each / "python" for each in shared]

    @property
    def executable(self) -> str:
        return str(self.prefix / "bin/python") if self.is_venv else sys.executable

    def make(self) -> None:
        """Make the environment. Doing so at each start mends it, and follows a new image."""
        self._site.mkdir(parents=True, exist_ok=True)
        behind, lines = [*map(str, self._shared)], []
        if self.is_venv:
            self._make_venv()
            behind += site.getsitepackages()
            # CUDA's Python packages look for their libraries in site.getsitepackages().
            lines.append(f"import site; site.PREFIXES.extend({site.PREFIXES!a})\n")
        lines += [f"import site; site.addsitedir({folder!a})\n" for folder in behind]
        write_whole(self._site / LINKS, "".join(lines), durable=False)

    def environment(self) -> dict[str, str | None]:
        """Return the variables that activate it. None takes a variable away."""
        if self.is_venv:
            # `pip install -e URL` would check out into the layer, and a reset take their work.
            sources = os.environ.get("PIP_SRC", str(Path.home() / "src"))
            return {"VIRTUAL_ENV": str(self.prefix), "PIP_USER": None, "PIP_SRC": sources}
        # pip turns to the user site by itself, unless it can write to the system's.
        insist = {"PIP_USER": "1"} if os.access(sysconfig.get_path("purelib"), os.W_OK) else {}
        return {
            "PYTHONUSERBASE": str(self.prefix),
            "PYTHONNOUSERSITE": None,
            "PIP_BREAK_SYSTEM_PACKAGES": "1",  # Debian's guard covers the user site too.
            **insist,
        }

    def programs(self) -> list[Path]:
        return [folder / "bin" for folder in (self.prefix, *self._shared)]

    def packages(self) -> list[Package]:
        below = _versions([*self._shared, *map(Path, site.getsitepackages())])
        return listing("Python", _versions([self._site]), below)

    def _make_venv(self) -> None:
        programs = self.prefix / "bin"
        for ours in (self.prefix / "pyvenv.cfg", *programs.glob("python*")):
            if ours.is_symlink() or ours.suffix == ".cfg":
                ours.unlink(missing_ok=True)
        _BareEnvironment(symlinks=True).create(self.prefix)
        for name in ("pip", "pip3") if find_spec("pip") else ():
            write_whole(programs / name, PIP, durable=False)
            (programs / name).chmod(0o755)


class _BareEnvironment(venv.EnvBuilder):
    def setup_scripts(self, context: object) -> None:
        """Write no activation scripts, since the environment is always active."""


def _versions(folders: Iterable[Path]) -> dict[str, str]:
    """Read versions from folders' names, so that nothing a learner installed is opened."""
    found: dict[str, str] = {}
    for folder in folders:
        for entry in folder.glob("*-info"):
            if match := METADATA.fullmatch(entry.name):
                found.setdefault(re.sub(r"[_.]+", "-", match[1]).lower(), match[2])
    return found
