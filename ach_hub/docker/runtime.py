"""The runtime: what a tutorial image lacks to be a JupyterHub server.

It is the hub's own copy of some packages, without their compiled speed-ups, so it needs no network
and suits any Python from 3.10. It is mounted read-only and goes last on `sys.path`.
"""

import hashlib
import io
import tarfile
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path, PurePath

from ..server import WRAPPERS
from .containers import add_file

# What JupyterHub's server and jupyter-server-proxy import beyond JupyterLab's own dependencies.
DISTRIBUTIONS = (
    "aiohappyeyeballs",
    "aiohttp",
    "aiosignal",
    "alembic",
    "async-timeout",
    "frozenlist",
    "jupyter-server-proxy",
    "jupyterhub",
    "mako",
    "multidict",
    "propcache",
    "simpervisor",
    "sqlalchemy",
    "tomli",
    "typing-extensions",
    "yarl",
)
# The part of this package that runs beside the learner.
OWN_PARTS = (
    "__init__.py",
    "background.py",
    "errors.py",
    "files.py",
    "imports.py",
    "nsight.py",
    "server",
    "workspace",
)
COMPILED = (".so", ".pyd", ".pyc", ".pyx", ".pxd", ".pxi", ".c", ".h")


@cache
def runtime_archive() -> tuple[str, bytes]:
    """A digest of the runtime, and the runtime as a tar file."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, file in sorted(_files()):
            mode = 0o755 if file.parent == WRAPPERS else 0o644
            add_file(archive, name, file.read_bytes(), mode=mode, mtime=1_700_000_000)
    return hashlib.sha256(buffer.getbuffer()).hexdigest()[:12], buffer.getvalue()


def _files() -> Iterator[tuple[str, Path]]:
    package = Path(__file__).parents[1]
    for part in OWN_PARTS:
        for file in (package / part, *(package / part).rglob("*")):
            if file.is_file() and _is_needed(name := file.relative_to(package.parent)):
                yield str(name), file
    for distribution in DISTRIBUTIONS:
        for listed in metadata.files(distribution) or ():
            if _is_needed(listed) and (file := Path(listed.locate())).is_file():
                yield f"lib/{listed}", file


def _is_needed(path: PurePath) -> bool:
    return path.suffix not in COMPILED and not {"..", "tests"} & {*path.parts}
