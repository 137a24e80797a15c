"""One learner's packages for one image."""

import contextlib
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from secrets import token_hex
from typing import Any

from ...base.errors import AchError
from .. import WRAPPERS
from .julia import JuliaLayer
from .kernels import adapt_kernels
from .python import PythonLayer

LAYERS = ".ach/packages"  # in the home
SET_ASIDE, DISCARDED = ".reset-", ".discarded-"
UNDO_DAYS = 7
MAX_LISTED = 2000
RM = shutil.which("rm") or "rm"  # before the learner's programs are on PATH
CHMOD = shutil.which("chmod") or "chmod"


class Layer:
    """The packages that a learner has installed on top of an image's. Every method blocks."""

    def __init__(self, name: str, shared: Sequence[str]) -> None:
        self.folder = Path.home() / LAYERS / name
        self._set_aside = self.folder.with_name(f"{SET_ASIDE}{name}")
        self.python = PythonLayer(self.folder, [*map(Path, shared)])
        self.problem: str | None = None
        self._parts = (self.python, JuliaLayer(self.folder, [*map(Path, shared)]))
        self._specs: Any = None
        self._copies: Path | None = None
        self._in_use = False
        self._resetting = threading.Lock()

    @classmethod
    def from_environment(cls) -> "Layer":
        shared = filter(None, os.environ["ACH_SHARED_LAYERS"].split(os.pathsep))
        return cls(os.environ["ACH_LAYER"], [*shared])

    def serve(self, kernel_specs: Any, log: logging.Logger) -> None:
        """Make a loaded server's kernels use the layer. If that fails, they run without it."""
        self._specs = kernel_specs
        threading.Thread(target=self._delete_old_resets, daemon=True).start()
        try:
            self._make()
        except Exception as error:
            self.problem = f"Your packages can't be used: {error}. Reset them."
            log.warning("%s", self.problem)
            with contextlib.suppress(Exception):
                self._adapt_kernels(sys.executable, Path(tempfile.mkdtemp(prefix="ach-")))

    def describe(self) -> dict[str, Any]:
        packages = [asdict(each) for part in self._parts for each in part.packages()]
        return {
            "folder": str(self.folder),
            "packages": packages[:MAX_LISTED],
            "problem": self.problem,
            "can_undo": os.path.lexists(self._set_aside),
        }

    def reset(self) -> None:
        """Start afresh, and set the packages aside for `undo`."""
        with self._changing():
            is_empty = not any(part.packages() for part in self._parts)
            if is_empty and os.path.lexists(self._set_aside):  # A second click loses nothing.
                self._discard(self.folder)
            elif os.path.lexists(self.folder):
                self._discard(self._set_aside)
                self._put_aside(self.folder)

    def undo(self) -> None:
        """Undo a reset, and set aside what has been installed since."""
        with self._changing():
            if not os.path.lexists(self._set_aside):
                raise AchError("There is no reset to undo.", status=409)
            returning = self._set_aside.rename(self.folder.with_name(f"{SET_ASIDE}{token_hex(4)}"))
            if any(part.packages() for part in self._parts):
                self._put_aside(self.folder)
            self._discard(self.folder)
            returning.rename(self.folder)

    def forget_reset(self) -> None:
        with self._changing():
            self._discard(self._set_aside)

    @contextlib.contextmanager
    def _changing(self) -> Iterator[None]:
        with self._resetting:
            try:
                yield
                self._make()
            except (OSError, ValueError) as error:
                raise AchError(
                    f"Your packages can't be used: {error}. Reset them or, in a terminal, put that "
                    f"right or delete {self.folder}."
                ) from None
            self.problem = None

    def _make(self) -> None:
        for part in self._parts:
            part.make()
        self._adapt_kernels(self.python.executable, self.folder)
        if not self._in_use:
            self._enter_environment()
            self._in_use = True

    def _adapt_kernels(self, python: str, folder: Path) -> None:
        specs, last = self._specs, self._copies
        specs.kernel_dirs = [each for each in specs.kernel_dirs if each != str(last)]
        self._copies = folder / "kernels"
        adapt_kernels(specs, python, self._copies)

    def _enter_environment(self) -> None:
        """Set the layer's variables. They affect only what the loaded server starts."""
        for part in self._parts:
            for name, value in part.environment().items():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value
        # A learner's own `nsys` or `ncu` must still wait its turn.
        programs = [WRAPPERS, *(folder for part in self._parts for folder in part.programs())]
        os.environ["PATH"] = os.pathsep.join(
            dict.fromkeys([*map(str, programs), *os.get_exec_path()])
        )

    def _put_aside(self, folder: Path) -> None:
        os.utime(folder.rename(self._set_aside), follow_symlinks=False)

    def _delete_old_resets(self) -> None:
        with self._resetting, contextlib.suppress(OSError):
            for folder in [*self.folder.parent.glob(f"{SET_ASIDE}*")]:
                if folder.lstat().st_mtime < time.time() - UNDO_DAYS * 86400:
                    self._discard(folder)

    def _discard(self, folder: Path) -> None:
        if os.path.lexists(folder):
            folder.rename(folder.with_name(f"{DISCARDED}{token_hex(4)}"))
        for old in folder.parent.glob(f"{DISCARDED}*"):  # With any that a crash left.
            # These cope with read-only folders, which Julia makes, and with any depth.
            if not old.is_symlink():
                subprocess.run([CHMOD, "-R", "u+rwX", old], capture_output=True)
            subprocess.run([RM, "-rf", old], capture_output=True)
