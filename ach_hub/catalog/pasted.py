"""The repositories that instructors have pasted. Methods block.

Each has a folder of its own, with its record, its credentials and its mirror. So two instructors
who paste the same address share nothing.
"""

import contextlib
import re
import secrets
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ..base.errors import AchError
from ..base.files import locked, write_whole
from ..base.messages import some_of
from ..base.names import is_pasted
from ..content.access import Access
from ..content.addresses import Address, check_host, read_address
from ..content.confinement import LISTING_TIMEOUT, ConfinedSource

RECORD = "repository.json"
MAX_EACH = 20
KEPT_SECONDS = 86400  # while no class uses it


@dataclass(frozen=True)
class Pasted:
    """It is stored as JSON, so new fields need defaults."""

    name: str
    owner: str  # whose credentials it has. Only they can make a class of it.
    url: str
    place: str  # as pasted: a branch and a folder, which `ref` and `folder` tell apart
    ref: str | None = None
    folder: str = ""
    kept_until: float = 0

    @property
    def address(self) -> Address:
        return read_address(self.url)

    @property
    def is_located(self) -> bool:
        return self.ref is not None or not self.place


_PASTED = TypeAdapter(Pasted)


class PastedRepositories:
    def __init__(self, mirrors: Path, hosts: Sequence[str] = (), max_bytes: int = 0) -> None:
        self.folder, self._hosts, self._max_bytes = mirrors / "pasted", tuple(hosts), max_bytes

    def all(self) -> list[Pasted]:
        return [*filter(None, (self.find(each.name) for each in self.folder.glob("*")))]

    def of(self, owner: str) -> list[Pasted]:
        return [each for each in self.all() if each.owner == owner]

    def find(self, name: str) -> Pasted | None:
        with contextlib.suppress(FileNotFoundError):
            if is_pasted(name):
                return _PASTED.validate_json((self.folder / name / RECORD).read_bytes())
        return None

    def get(self, name: str) -> Pasted:
        if pasted := self.find(name):
            return pasted
        raise AchError("The hub has no such repository. Paste its address again.", status=404)

    def source(self, pasted: Pasted) -> ConfinedSource:
        address = pasted.address
        origin = "/".join(address.url.split("/")[:3]) if address.scheme == "https" else ""
        return ConfinedSource(
            pasted.url,
            pasted.folder.rpartition("/")[2] or address.name or address.host,
            pasted.ref,
            folder=pasted.folder,
            hosts=self._hosts,
            max_bytes=self._max_bytes,
            access=Access(self.folder / pasted.name, origin),
        )

    def add(self, owner: str, address: Address, in_use: Collection[str]) -> Pasted:
        """Find the owner's record of an address, or make one."""
        check_host(self._hosts, address.scheme, address.host, address.port)
        with self._lock():
            own = sorted(self.of(owner), key=lambda each: each.kept_until)
            alike = [each for each in own if each.address.identity == address.identity]
            if same := next((each for each in alike if each.place == address.place), None):
                return self._write(replace(same, kept_until=time.time() + KEPT_SECONDS))
            unused = [each for each in own if each.name not in in_use]
            if len(own) >= MAX_EACH and not unused:
                raise AchError(
                    f"Your classes use {MAX_EACH} repositories, which is the most. Erase a class "
                    "that you no longer need.",
                    status=409,
                )
            name = f"pasted-{secrets.token_hex(6)}"
            pasted = Pasted(
                name, owner, address.url, address.place, kept_until=time.time() + KEPT_SECONDS
            )
            access = self.source(pasted).access
            access.folder.mkdir(mode=0o700)
            if alike:  # It is another folder or branch, which needs no new token or key.
                access.copy_from(self.source(alike[-1]).access)
            elif address.scheme == "ssh":
                access.make_key()
            if len(own) >= MAX_EACH:
                self._remove(unused[0].name)
            return self._write(pasted)

    def change(self, name: str, **fields: Any) -> Pasted:
        with self._lock():
            return self._write(replace(self.get(name), **fields))

    def locate(self, pasted: Pasted) -> Pasted:
        """Ask the remote where in the pasted place the branch's name ends."""
        refs = re.findall(r"\trefs/(?:heads|tags)/(\S+)", _refs_of(self.source(pasted)))
        first = pasted.place.partition("/")[0]
        fitting = [ref for ref in refs if f"{pasted.place}/".startswith(f"{ref}/")]
        if not fitting and not re.fullmatch(r"[0-9a-f]{7,40}|HEAD", first):
            raise AchError(
                f"{pasted.url} has no branch or tag {first[:100]!r}. It has: {some_of(refs, 20)}.",
                status=400,
            )
        ref = max(fitting, key=len, default=first)
        return self.change(pasted.name, ref=ref, folder=pasted.place.removeprefix(ref).strip("/"))

    def replace_token(self, pasted: Pasted, token: str, giver: str) -> Pasted:
        """Take a new token if it works. The repository is then its giver's."""
        source = self.source(pasted)
        with tempfile.TemporaryDirectory(dir=source.access.folder) as scratch:
            trial = replace(source.access, folder=Path(scratch))
            trial.set_token(token)
            try:
                _refs_of(replace(source, access=trial))
            except AchError as error:
                raise AchError(f"{error.message} Nothing was changed.", status=400) from None
        source.access.set_token(token)
        return self.change(pasted.name, owner=giver)

    def remove_unused(self, in_use: Callable[[], Collection[str]]) -> list[str]:
        """Delete the mirrors and credentials whose time is up, and return their names.

        It asks which are `in_use` under the lock, so that it can't miss a class that is being made.
        """
        if not self.folder.exists():
            return []
        with self._lock():
            kept = {*in_use(), *(x.name for x in self.all() if x.kept_until > time.time())}
            gone = [x.name for x in self.folder.iterdir() if is_pasted(x.name)]
            gone = [name for name in gone if name not in kept]
            for name in gone:
                self._remove(name)
        return gone

    def _remove(self, name: str) -> None:
        (self.folder / name / RECORD).unlink(missing_ok=True)  # If we die, the rest goes later.
        shutil.rmtree(self.folder / name, ignore_errors=True)

    def _write(self, pasted: Pasted) -> Pasted:
        write_whole(self.folder / pasted.name / RECORD, _PASTED.dump_json(pasted).decode())
        return pasted

    def _lock(self) -> AbstractContextManager[None]:
        return locked(self.folder / "changing.lock")


def _refs_of(source: ConfinedSource) -> str:
    listing = ["ls-remote", "--heads", "--tags", "--refs", "--", source.url]
    return source.run_git(source.access.folder / "none.git", listing, LISTING_TIMEOUT)
