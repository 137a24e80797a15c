"""Finds, installs and runs JupyterHub's proxy: npm's configurable-http-proxy.

The PyPI package of the same name won't do: it corrupts kernels' WebSocket messages.
"""

import asyncio
import contextlib
import logging
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import psutil
from jupyterhub.proxy import ConfigurableHTTPProxy
from platformdirs import user_cache_path

from ..base.errors import AchError
from ..base.exposure import is_private
from ..base.files import locked

PROGRAM = "configurable-http-proxy"
ROUTE_TABLE = ["--storage-backend", str(Path(__file__).with_name("proxy_routes.cjs"))]
# The newest release for each Node.js, from the newest Node.js down.
VERSIONS = {20: "5", 14: "4"}
GET_NODE = (
    "Install Node.js with npm (`apt install nodejs npm`, `conda install -c conda-forge nodejs` "
    "or from nodejs.org), then run this again."
)


class HubProxy(ConfigurableHTTPProxy):
    _is_empty = False

    async def start(self) -> None:
        self._is_empty = True
        if is_private(self.config):
            self.log.addFilter(_is_not_about_ssl)
        try:
            await super().start()
        finally:
            self.log.removeFilter(_is_not_about_ssl)

    def stop(self) -> None:
        self.proxy_process.kill()  # It has nothing to save, and takes a gentler signal for a fault.
        self.proxy_process.wait()
        super().stop()

    async def check_routes(self, *args: Any, **kwargs: Any) -> None:
        """Fill a new proxy quietly. JupyterHub would report each route as missing."""
        if self._is_empty:
            await self.restore_routes()
        else:
            await super().check_routes(*args, **kwargs)

    async def restore_routes(self) -> None:
        """Add all routes, the hub's own last: the proxy holds requests until it has that one."""
        await asyncio.gather(
            self.add_all_users(self.app.users),
            self.add_all_services(self.app.tornado_settings["services"]),
            *(self.add_route(*route, {"extra": True}) for route in self.extra_routes.items()),
        )
        await self.add_hub_route(self.hub)
        self._is_empty = False

    async def get_all_routes(self) -> dict[str, Any]:
        """List routes without their activity, in which a streamer's traffic would count."""
        routes: dict[str, Any] = await super().get_all_routes()
        for route in routes.values():
            route["data"].pop("last_activity", None)
        return routes


def _is_not_about_ssl(record: logging.LogRecord) -> bool:
    """Filter out JupyterHub's warning of plain HTTP, which it gives even on loopback."""
    return "without SSL" not in str(record.msg)


def proxy_command() -> list[str]:
    node = shutil.which("node")
    if not node:
        raise AchError(f"The hub's proxy needs Node.js, and there is none on PATH. {GET_NODE}")
    if (found := shutil.which(PROGRAM)) and _is_node_script(Path(found)):
        return [found]
    version = _version_for(node)
    folder = user_cache_path("ach-hub") / f"proxy-{version}"
    with locked(folder.with_suffix(".lock")):
        if not folder.exists():
            _install(version, folder)
    return [node, str(folder / "node_modules/.bin" / PROGRAM)]


def forget_unless_proxy(pid_file: Path) -> None:
    """Delete a stale pid file, or JupyterHub would kill whatever has that pid after a reboot."""
    with contextlib.suppress(OSError, ValueError, psutil.Error):
        if PROGRAM not in " ".join(psutil.Process(int(pid_file.read_text())).cmdline()):
            pid_file.unlink()


def _is_node_script(path: Path) -> bool:
    with open(path, "rb") as file:
        return file.readline(200).strip().endswith(b"node")


def _version_for(node: str) -> str:
    output = subprocess.run([node, "--version"], capture_output=True, text=True).stdout.strip()
    major = output.lstrip("v").partition(".")[0]
    for oldest_node, version in VERSIONS.items():
        if major.isdigit() and int(major) >= oldest_node:
            return version
    raise AchError(f"The hub's proxy needs Node.js {min(VERSIONS)}+, not {output!r}. {GET_NODE}")


def _install(version: str, folder: Path) -> None:
    npm = shutil.which("npm")
    if not npm:
        raise AchError(f"Installing the hub's proxy needs npm, and there is none. {GET_NODE}")
    print(f"Installing the hub's proxy into {folder}", file=sys.stderr)
    draft = folder.with_suffix(".new")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    options = ["--prefix", str(draft), "--ignore-scripts", "--no-audit", "--no-fund"]
    result = subprocess.run(
        [npm, "install", *options, f"{PROGRAM}@{version}"], capture_output=True, text=True
    )
    if result.returncode:
        raise AchError(
            f"npm could not install {PROGRAM}. Check the network, or put that program on PATH.",
            log=result.stderr.strip()[-1500:],
        )
    draft.rename(folder)
