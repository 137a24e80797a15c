"""A hub for one job, with the operator's spawner and catalog, that disturbs no class."""

import asyncio
import contextlib
import json
import math
import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from traitlets.config import Config

from ..base.errors import AchError
from ..base.files import locked, read_tail
from ..base.ports import free_port
from ..base.processes import kill_all
from ..base.state import MIRRORS, State
from ..classroom.classroom import Classroom
from .up import read_config

START_TIMEOUT = 300
MARKER = "ACH_THROWAWAY"  # a variable, which its proxy inherits
KEPT_OF_THE_HUB = ("hub_ip", "hub_connect_ip", "spawner_class")


@dataclass(frozen=True)
class Throwaway:
    folder: Path
    url: str
    token: str


@contextlib.contextmanager
def throwaway_hub(
    classroom: Classroom,
    file: Path | None,
    settings: dict[str, dict[str, Any]],
    gpus: Collection[str],
    relay: bool = False,
) -> Iterator[Throwaway]:
    """Run a hub that lends only `gpus`, with `settings` on top of `file`, and perhaps a relay."""
    if not classroom.host.is_one_machine:
        raise AchError(
            f"On {classroom.backend.title()} this needs the hub. Run it where the hub runs."
        )
    others = (
        [gpu.uuid for gpu in classroom.pool.inventory() if gpu.uuid not in gpus] if gpus else []
    )
    settings["GpuPool"] |= {"exclude": others} if gpus else {"gpus": []}
    settings["GpuPool"]["lender"] = classroom.pool.name
    settings["Turn"] = _relay(settings["Turn"]) if relay else {"mode": "off"}
    if classroom.state.hub_is_up():  # A fixed port is that hub's.
        settings[type(classroom.host).__name__]["service_port"] = 0
    with _temporary_state_folder() as folder:
        port, scratch = free_port("127.0.0.1"), str(folder)
        (folder / MIRRORS).symlink_to(classroom.state.path / MIRRORS)
        classroom.data_sets.store.path.mkdir(exist_ok=True)
        (folder / classroom.data_sets.store.path.name).symlink_to(classroom.data_sets.store.path)
        (folder / "given.json").write_text(json.dumps(settings, default=str))
        given = (file and str(file.absolute()), str(folder / "given.json"))
        (folder / "config.py").write_text(
            f"from {__name__} import throwaway_config\nc.merge(throwaway_config{given!r})"
        )
        options = ["--backend", classroom.backend, "--port", str(port), "--state-dir", scratch]
        command = [sys.executable, "-m", "ach_hub", "up", *options, "-f", f"{folder}/config.py"]
        with open(folder / "hub.log", "wb") as log:
            # In a session of its own: Ctrl-C is for us, and we stop it in good order.
            hub = subprocess.Popen(
                command,
                env=os.environ | {MARKER: scratch},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            deadline = time.monotonic() + START_TIMEOUT
            while "is running at" not in (said := read_tail(folder / "hub.log", 2**16)):
                if hub.poll() is not None or time.monotonic() > deadline:
                    raise AchError("The hub did not start.", log=said[-2000:])
                time.sleep(0.2)
            token = (folder / "admin-token").read_text()
            yield Throwaway(folder, f"http://127.0.0.1:{port}/", token)
        finally:
            hub.terminate()
            hub.wait()
            hub.communicate()


def _relay(turn: dict[str, Any]) -> dict[str, Any]:
    """Use the operator's TURN relay, or a local one if theirs is the hub's own coturn."""
    if turn["secret"] or turn["mode"] != "shared":
        return turn
    return {"host": "127.0.0.1", "listen_ip": "127.0.0.1", "port": free_port("127.0.0.1")}


@contextlib.contextmanager
def _temporary_state_folder() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="ach-hub-"))
    # A second process waits on our pipe. If we are killed, the pipe closes and it clears up.
    code = f"from {__name__} import Path, _clear_away; _clear_away(Path({str(folder)!r}))"
    command = ["sh", "-c", 'read _; exec "$@"', "sh", sys.executable, "-c", code]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as janitor:
        try:
            yield folder
        finally:
            _clear_away(folder)
            janitor.kill()


def _clear_away(folder: Path) -> None:
    try:
        # The hub may still be stopping, or may not have got as far as publishing.
        with locked(State(folder=folder).lock_of("hub")), contextlib.suppress(AchError):
            kill_all({MARKER: str(folder)})  # Stopped as it starts, JupyterHub leaves its proxy.
            asyncio.run(_remove_all(Classroom.published_in(folder)))
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def throwaway_config(file: str | None, settings: str) -> Config:
    """The operator's config without its logins, ports, database, services, classes and quotas."""
    c = read_config(Path(file)) if file else Config()
    c.pop("Turn", None)
    c.merge(Config(json.loads(Path(settings).read_bytes())))
    c.JupyterHub = Config({k: v for k, v in c.JupyterHub.items() if k in KEPT_OF_THE_HUB})
    c.JupyterHub.authenticator_class, c.JupyterHub.cleanup_servers = "null", True
    for section in ("Authenticator", "Proxy", "ConfigurableHTTPProxy", "State", "GpuHours"):
        c.pop(section, None)
    c.DataSets.keep_days = math.inf  # They are the real hub's.
    c.Reclaim.idle_timeout = 0
    c.Classes.declared, c.Catalog.class_only, c.Validation.tutorials = {}, [], {}
    c.GpuPool.reserved_seats = {}
    threading.Thread(target=_stop_with_our_command, daemon=True).start()
    return c


def _stop_with_our_command() -> None:
    """Stop this hub when its standard input closes, as it does if its command is killed."""
    select.select([0], [], [])  # A read could fail: the proxy makes the pipe non-blocking.
    os.kill(os.getpid(), signal.SIGTERM)


async def _remove_all(classroom: Classroom) -> None:
    for seat in classroom.seats.all():
        await classroom.vacate(seat)
    await classroom.host.erase_hub()
