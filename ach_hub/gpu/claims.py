"""Tells the machine's other hubs which GPUs this one has leased, and learns the same of them.

Each hub keeps one file in a folder that every user may write to. A claim counts while its hub or
its server runs, so it outlasts a hub that is killed, and needs nobody to withdraw it.
"""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ..base.errors import AchError
from ..base.files import replacing, try_lock
from .model import Lease

MOST_BYTES = 2**22
LOCK_SECONDS = 10
HIDDEN = "hidden"  # a process of another user, where /proc is mounted with `hidepid`


class Process(BaseModel, frozen=True):
    pid: int
    started: str  # It tells the process from a later one with the same number.

    @classmethod
    def of(cls, pid: int) -> "Process":
        return cls(pid=pid, started=start_of(pid) or "")

    @property
    def is_running(self) -> bool:
        return start_of(self.pid) in (self.started, HIDDEN)


class Claim(BaseModel):
    holder: str
    uuid: str
    server: Process | None = None


class HubClaims(BaseModel):
    lender: str = ""
    folder: str = ""
    processes: list[Process] = []
    claims: list[Claim] = []


class Claims:
    """Publishes and reads claim files. Hubs with one `lender` share a pool. Methods block."""

    def __init__(self, folder: Path, name: str, lender: str, state_folder: Path) -> None:
        self.folder, self.file = folder, folder / f"{name}.json"
        self.lender, self.state_folder = lender, state_folder

    def of_others(self) -> dict[str, str]:
        """The GPUs that other hubs have leased: each UUID, with that hub's state folder."""
        taken: dict[str, str] = {}
        for hub in (_read(x) for x in self.folder.glob("*.json") if x != self.file):
            if hub.lender != self.lender:
                is_up = any(each.is_running for each in hub.processes)
                live = (x for x in hub.claims if is_up or (x.server and x.server.is_running))
                taken |= {claim.uuid: hub.folder for claim in live}
        return taken

    def publish(self, leases: Iterable[Lease], servers: Mapping[str, int] = {}) -> None:
        """Write this hub's claims. `servers` adds pids, by holder, to those given before."""
        before = _read(self.file)
        known = {claim.holder: claim.server for claim in before.claims}
        known |= {holder: Process.of(pid) for holder, pid in servers.items()}
        claims = [
            Claim(holder=each.holder, uuid=each.uuid, server=known.get(each.holder))
            for each in leases
            if each.uuid
        ]
        running = {each for each in before.processes if each.is_running}
        processes = sorted({*running, Process.of(os.getpid())}, key=lambda each: each.pid)
        now = HubClaims(
            lender=self.lender, folder=str(self.state_folder), processes=processes, claims=claims
        )
        with self._explained():
            if claims or self.folder.is_dir():
                self._make_folder()
            if not claims:
                self.file.unlink(missing_ok=True)
            elif now != before:
                with replacing(self.file, durable=False) as file:
                    os.fchmod(file.fileno(), 0o644)
                    file.write(now.model_dump_json().encode())

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """Hold the machine-wide lock, so that no other hub leases a GPU meanwhile."""
        with self._explained():
            self._make_folder()
            descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            deadline = time.monotonic() + LOCK_SECONDS
            while not try_lock(descriptor):
                if time.monotonic() > deadline:
                    message = f"Another program keeps {self.folder} locked. Tell the operator."
                    raise AchError(message, status=503)
                time.sleep(0.005)
            yield
        finally:
            os.close(descriptor)

    def _make_folder(self) -> None:
        """Make the folder, open to all users. Under Compose, Docker made it for root alone."""
        self.folder.mkdir(exist_ok=True)
        if not self.folder.is_symlink() and self.folder.stat().st_uid == os.geteuid():
            self.folder.chmod(0o1777)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise AchError(
                f"Can't tell other hubs which GPUs are in use, in {self.folder}: {error.strerror}. "
                "The operator can make it with `mkdir -m 1777`, or set c.GpuPool.claims_folder.",
                status=503,
            ) from None


def _read(path: Path) -> HubClaims:
    """Read a hub's claim file with suspicion: any user of the machine may have written it."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            return HubClaims.model_validate_json(os.read(descriptor, MOST_BYTES))
        finally:
            os.close(descriptor)
    except (OSError, ValidationError):
        return HubClaims()


def start_of(pid: int) -> str | None:
    """A process's start in ticks since boot, which no clock change moves, or None if it ended."""
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return None if fields[0] == b"Z" else fields[19].decode()
    try:
        os.getpgid(pid)
    except (OSError, OverflowError):
        return None
    return HIDDEN
