"""Learners' workspaces and homes, on the shared file system. Only their owners ever open them."""

import asyncio
import json
import posixpath
import stat
import tempfile
import zipfile
import zlib
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, TYPE_CHECKING, Any

from ...base.background import from_thread, in_thread
from ...base.errors import AchError
from ...launch.seats import Seat
from ...launch.work import ClassWork
from ...workspace.archive import LEFT_OUT
from ...workspace.collection import Folders, Merger
from . import owner
from .accounts import exists, home_of
from .commands import Failed, run, stream
from .records import Folder, Records

if TYPE_CHECKING:
    from .host import SlurmHost

AHEAD = 4  # batches that are read while an earlier one is sent
BATCH = 20  # learners of one account
COLLECT_SECONDS, DELETE_SECONDS = 1800, 1800
HAND_IN_SECONDS = 120  # An owner can pause the program that reads their work.
LOG_CHARACTERS = 4000
SLACK_BYTES = 64 * 2**20  # for each learner's names and notes in a zip file
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError)
NO_OWN_ACCOUNT = (
    "This hub runs no containers, so only learners who have an account on the cluster can use it. "
    "Ask the operator to add yours to the group {}."
)


@dataclass(frozen=True)
class Storage:
    """Where one seat's files are."""

    account: str
    workspace: str
    home: str

    @property
    def log(self) -> str:
        return _log_of(self.workspace)


class Store:
    def __init__(self, host: "SlurmHost") -> None:
        self._host = host
        self.folders = Records(host.state, "folder", Folder)

    def claim(self, seat: Seat) -> Storage:
        """Find or choose a seat's account and folders. It blocks."""
        accounts = self._host.accounts
        wanted = accounts.project if seat.launch.run else accounts.of_user(seat.user)
        if wanted == accounts.project and not (self._host.runs_images or seat.launch.run):
            raise AchError(NO_OWN_ACCOUNT.format(accounts.group), status=403)
        home = self._folder("homes", seat.home, wanted)
        workspace = self._folder("workspaces", seat.workspace, home.account)
        is_uncontained = home.account != wanted and not self._host.runs_images
        is_theirs = workspace.account == home.account and home.account in (wanted, accounts.project)
        if is_uncontained or not is_theirs:
            raise AchError(
                f"Your work belongs to the cluster's account {workspace.account}, and the hub "
                f"would now run your server as {wanted}. Nothing is lost. Show this to the "
                "operator, who can check your name and your groups.",
                status=409,
            )
        return Storage(home.account, workspace.path, home.path)

    def top_of(self, account: str) -> str:
        """The folder that has all of an account's files for this hub. It blocks."""
        folder = self._host.work_folder.format(home=home_of(account), account=account)
        return posixpath.join(folder, self._host.state.hub_name)

    def _folder(self, kind: str, name: str, account: str) -> Folder:
        """If its account has been renamed, a folder is sought in the same place of the new one."""
        folder, is_own = self.folders.get(name), account != self._host.accounts.project
        if not folder or (is_own and not exists(folder.account)):
            folder = Folder(account, posixpath.join(self.top_of(account), kind, name))
            self.folders.put(name, folder)
        return folder

    async def read_log(self, account: str, log: str) -> str:
        try:
            text = await run(owner.COMMAND, account=account, text=json.dumps({"log": log}))
        except Failed as error:
            return f"The hub can't read {log}: {error.log}"
        return text[-LOG_CHARACTERS:]

    async def delete(self, account: str, paths: Iterable[str]) -> None:
        request = json.dumps({"delete": [*paths]})
        try:
            await run(owner.COMMAND, account=account, text=request, seconds=DELETE_SECONDS)
        except Failed as error:
            message = f"The files of the account {account} can't be deleted. Tell the operator."
            raise AchError(message, log=error.log) from None

    async def discard(self, names: Iterable[str]) -> None:
        by_account: dict[str, dict[str, str]] = defaultdict(dict)
        for name in names:
            if folder := await in_thread(self.folders.get, name):
                by_account[folder.account][name] = folder.path
        failures = []
        for account, paths in by_account.items():
            try:
                await self.delete(account, [*paths.values(), *map(_log_of, paths.values())])
            except AchError as error:
                if await in_thread(self._host.accounts.is_ours, account):
                    failures.append(error)
                    continue
                message = "The hub may no longer act as %s, so it has not deleted %s."
                self._host.log.warning(message, account, ", ".join(paths.values()))
            for name in paths:
                await in_thread(self.folders.remove, name)
        if failures:
            raise failures[0]

    async def collect(self, work: ClassWork, bytes_each: int) -> AsyncGenerator[bytes, None]:
        known, merger = await in_thread(self.folders.all), Merger()
        plan = {"bytes_each": bytes_each, "only": work.only}
        batches = _batches(work.existing(lambda _, name: name, known.__contains__), known)
        coming = (
            (x, asyncio.ensure_future(self._read(account, x, plan))) for account, x in batches
        )
        started = deque(islice(coming, AHEAD))
        try:
            while started:
                learners, reading = started[0]
                try:
                    file = await reading
                except AchError as error:
                    if work.only:  # A deadline tries again. An archive names who is missing.
                        raise
                    merger.leave_out(learners, " ".join(str(error).split()))
                else:
                    with file:
                        async for chunk in from_thread(merger.add(file)):
                            yield chunk
                started.popleft()
                started.extend(islice(coming, 1))
            yield merger.finish()
        finally:
            for _, reading in started:
                reading.cancel()
            await asyncio.gather(*(reading for _, reading in started), return_exceptions=True)

    async def _read(self, account: str, learners: Folders, plan: dict[str, Any]) -> IO[bytes]:
        most, file = len(learners) * (plan["bytes_each"] + SLACK_BYTES), tempfile.TemporaryFile()  # noqa: SIM115
        request = json.dumps({"collect": {"learners": learners, **plan}})
        seconds = HAND_IN_SECONDS if plan["only"] else COLLECT_SECONDS
        try:
            await stream(owner.COMMAND, file.write, most, account, request, {}, seconds)
            await in_thread(check_collection, file, learners, most)
            return file
        except (Failed, *DAMAGE) as error:
            file.close()
            message = f"The work of the account {account} can't be read. Show this to the operator."
            raise AchError(message, log=getattr(error, "log", str(error))) from None


def check_collection(file: IO[bytes], learners: Collection[str], most: int) -> None:
    """Raise unless a zip file has only these learners' work. Its maker had its owner's rights."""
    tops = tuple(f"{learner}/" for learner in learners)
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
        if sum(entry.file_size for entry in entries) > most or archive.testzip():
            raise ValueError("Its archive is damaged, or too large.")
        files = [entry for entry in entries if entry.filename != LEFT_OUT]
        notes = b"".join(archive.read(x) for x in entries if x.filename == LEFT_OUT).decode()
    names = [entry.filename for entry in files]
    climbs = any(".." in name.split("/") or "\\" in name for name in names)
    has_links = any(stat.S_ISLNK(entry.external_attr >> 16) for entry in files)
    is_own = all(each.startswith(tops) for each in (*names, *notes.splitlines()))
    if climbs or has_links or not is_own or notes[-1:] not in "\n":
        raise ValueError("Its archive has files that are not its own.")


def _batches(names: Folders, known: dict[str, Folder]) -> Iterator[tuple[str, Folders]]:
    by_account: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for learner, parts in names.items():
        for part, name in parts.items():
            by_account[known[name].account][learner][part] = known[name].path
    for account, learners in by_account.items():
        left = iter(learners.items())
        while batch := dict(islice(left, BATCH)):
            yield account, batch


def _log_of(workspace: str) -> str:
    """Beside the workspace, and so outside the container."""
    return f"{workspace}.log"
