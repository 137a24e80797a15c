"""JupyterLab's scripts and fonts: packed for the hub, and loaded from its copy where that is alike.

The hub serves its copy at one address for all learners, so a browser downloads it only once.
"""

import hashlib
import json
import os
import posixpath
import sys
import zipfile
from pathlib import Path
from typing import IO, Any

from . import JUPYTER_FILES

VARIABLE = "ACH_LAB_ASSETS"  # JSON: the `url` of the hub's copy, and its manifest
MANIFEST = "manifest.json"
# A page or anything unknown would not be served as itself, so its extension is not packed.
TYPES = {
    "css": "text/css",
    "js": "text/javascript",
    "json": "application/json",
    "svg": "image/svg+xml",
    "txt": "text/plain",
    "wasm": "application/wasm",
    **{name: f"font/{name}" for name in ("eot", "otf", "ttf", "woff", "woff2")},
    **{name: f"image/{name}" for name in ("gif", "jpeg", "jpg", "png")},
}
LEFT_OUT = (".map", ".LICENSE.txt")


def pack(output: IO[bytes]) -> None:
    """Write this Python's assets as a zip file. The same assets give the same bytes."""
    from jupyter_core.paths import jupyter_path  # JupyterLab itself takes a second to import.

    lab = Path(os.environ.get("JUPYTERLAB_DIR") or f"{sys.prefix}/share/jupyter/lab", "static")
    folders, loads = {"static": lab}, {}
    for root in (JUPYTER_FILES / "labextensions", *map(Path, jupyter_path("labextensions"))):
        for package in sorted([*root.glob("*/package.json"), *root.glob("@*/*/package.json")]):
            about, static = json.loads(package.read_bytes()), package.with_name("static")
            load = about.get("jupyterlab", {}).get("_build", {}).get("load")
            if load and about["name"] not in loads and all(map(_is_served, _files(static))):
                folders[f"extensions/{about['name']}/static"], loads[about["name"]] = static, load
    with zipfile.ZipFile(output, "w") as archive:
        manifest = {"page": _page_digest(lab), "extensions": loads}
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest))
        for prefix, folder in folders.items():
            for file in filter(_is_served, _files(folder)):
                name = f"{prefix}/{file.relative_to(folder)}"
                archive.writestr(zipfile.ZipInfo(name), file.read_bytes())


def use_hubs_copy(settings: dict[str, Any]) -> None:
    """Point Lab's page at the hub's copy of all that the learner has not replaced."""
    if not (given := os.environ.pop(VARIABLE, None)):
        return
    copy, earlier = json.loads(given), settings.get("page_config_hook")

    def hook(handler: Any, config: dict[str, Any]) -> dict[str, Any]:
        config = dict(earlier(handler, config) if earlier else config)
        if "X-Ach-Visit" in handler.request.headers:  # Its page has another address than ours.
            return config
        if _page_digest(Path(config.get("staticDir", ""))) == copy["page"]:
            config["fullStaticUrl"] = f"{copy['url']}static"
        own = config["fullLabextensionsUrl"]
        config["federated_extensions"] = [
            _from_copy(each, own, copy) for each in config.get("federated_extensions", ())
        ]
        return config

    settings["page_config_hook"] = hook


def _from_copy(extension: dict[str, Any], own_url: str, copy: dict[str, Any]) -> dict[str, Any]:
    name, load = extension["name"], extension["load"]
    if copy["extensions"].get(name) != load or not own_url.startswith("/"):
        return extension
    # Lab has one address for all extensions, so this one's path has to lead out of it.
    shared = f"{copy['url']}extensions/{name}/{load}"
    return extension | {"load": posixpath.relpath(shared, f"{own_url}/{name}")}


def _page_digest(static: Path) -> str | None:
    """The page names the main script by its hash, and that names the rest by theirs."""
    page = static / "index.html"
    return hashlib.sha256(page.read_bytes()).hexdigest() if page.is_file() else None


def _files(folder: Path) -> list[Path]:
    return sorted(x for x in folder.rglob("*") if x.is_file() and not x.name.endswith(LEFT_OUT))


def _is_served(file: Path) -> bool:
    return file.suffix[1:] in TYPES
