"""The runtime: what a tutorial image lacks to be a JupyterHub server, and where things are in it.

It is the hub's own copy of some packages, without their compiled speed-ups, so it needs no network
and suits any Python from 3.10. It is mounted read-only and goes last on `sys.path`.
"""

import gzip
import hashlib
import io
import tarfile
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path, PurePath

from ..base.errors import AchError
from ..catalog.model import CHECKOUT
from ..server import WRAPPERS
from ..server.account import HOME, USER
from .sharing import Shares
from .variants import layer_name

RUNTIME = "/opt/ach-hub"
BOOT = f"{RUNTIME}/ach_hub/server/boot.py"
SHARED_DATA = "/shared"
DATA = "/opt/ach-data"  # the data sets that courses declare
# Runs the image's own Python, with whatever arguments follow.
PYTHON = (
    *("/bin/sh", "-c"),
    'p=$(command -v python || command -v python3) || echo "No python on PATH"; exec "$p" "$@"',
    "sh",
)
# CUDA images ask for every GPU, and get them under a default NVIDIA runtime. A request to Docker
# overrides this, and one to Kubernetes doesn't.
NO_GPUS = {"NVIDIA_VISIBLE_DEVICES": "void"}

# What JupyterHub's server and jupyter-server-proxy import beyond JupyterLab's own dependencies,
# and what renders pages.
DISTRIBUTIONS = (
    "aiohappyeyeballs",
    "aiohttp",
    "aiosignal",
    "alembic",
    "async-timeout",
    "docutils",
    "frozenlist",
    "jupyter-server-proxy",
    "jupyterhub",
    "mako",
    "markdown-it-py",
    "mdit-py-plugins",
    "mdurl",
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
    "base/__init__.py",
    "base/api_client.py",
    "base/background.py",
    "base/errors.py",
    "base/files.py",
    "base/imports.py",
    "base/nsight.py",
    "base/oauth.py",
    "base/token_cache.py",
    "server",
    "workspace",
)
MTIME = 1_700_000_000  # of every file, so that the same files have the same digest
COMPILED = (".so", ".pyd", ".pyc", ".pyx", ".pxd", ".pxi", ".c", ".h")

Member = tuple[tarfile.TarInfo, bytes]


def environment(image: str, shares: Shares) -> dict[str, str]:
    return {
        "HOME": HOME,
        "USER": USER,
        "SHELL": "/bin/bash",
        "ACH_WORKSPACE": CHECKOUT,
        "ACH_LAYER": layer_name(image),
        "ACH_SHARED_LAYERS": ":".join(_shared_layers(shares)),
        "ACH_SHARED": SHARED_DATA,
        "ACH_DATA": DATA,
    }


def image_variable(image_variables: Iterable[str], name: str) -> str:
    """Return the value of `name` among an image's NAME=VALUE lines, or ""."""
    return dict(each.partition("=")[::2] for each in image_variables).get(name, "")


def driver_capabilities(image_variables: Iterable[str]) -> dict[str, str]:
    """The parts of NVIDIA's driver that an image asks for, and those that every lesson needs."""
    name = "NVIDIA_DRIVER_CAPABILITIES"
    asked = image_variable(image_variables, name)
    wanted = {"compute", "utility", *filter(None, map(str.strip, asked.split(",")))}
    return {name: "all" if "all" in wanted else ",".join(sorted(wanted))}


def shared_folders(shares: Shares) -> dict[str, str]:
    """The operator's folders, by where a server sees them."""
    data = {f"{SHARED_DATA}/{name}": folder for name, folder in shares.data.items()}
    return _shared_layers(shares) | data


def _shared_layers(shares: Shares) -> dict[str, str]:
    return {f"/opt/ach-shared/{number}": folder for number, folder in enumerate(shares.layers)}


def unfit(image: str, log: str) -> AchError:
    """With no `image`, it is the site's own environment that has failed."""
    what = f"The image {image}" if image else "The site's environment"
    return AchError(
        f"{what} can't run a learner's server. It needs Python 3.10 or later, "
        "JupyterLab 4 and Git. Show this to the operator.",
        log=log,
    )


@cache
def compressed_runtime() -> bytes:
    return gzip.compress(runtime_archive()[1], compresslevel=6)


@cache
def runtime_archive() -> tuple[str, bytes]:
    """A digest of the runtime, and the runtime as a tar file."""
    archive = tar_of(
        member(name, f.read_bytes(), mode=0o755 if f.parent == WRAPPERS else 0o644, mtime=MTIME)
        for name, f in sorted(_files())
    )
    return hashlib.sha256(archive).hexdigest()[:12], archive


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


def member(name: str, data: bytes = b"", **attributes: object) -> Member:
    """Describe a file for `tar_of`. `attributes` are those of a `TarInfo`, such as `mode`."""
    info = tarfile.TarInfo(name)
    for attribute, value in {"size": len(data), **attributes}.items():
        setattr(info, attribute, value)
    return info, data


def tar_of(members: Iterable[Member]) -> bytes:
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for info, data in members:
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()
