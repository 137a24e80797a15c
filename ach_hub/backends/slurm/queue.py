"""The hub's jobs as Slurm sees them. One `squeue` serves every seat, in all the hub's processes."""

import asyncio
import contextlib
import json
import re
import time
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial

from ...base.background import SharedWork, in_thread
from ...base.files import locked_async, write_whole
from ...base.state import State
from .commands import Failed, run
from .records import Submission

LEAST_GAP = 0.5  # seconds between two calls, however many want a fresh answer
EPOCH = {"SLURM_TIME_FORMAT": "%s"}
# Anyone can give a job our name, and any comment. Cut to a seat's id, it can't hold a false line.
FORMAT = "%A|%u|%T|%S|%e|%B|%.12k|%r"
LINE = re.compile(
    r"^(\d+)\|([^|\s]+)\|(\w+)\|(\S*?)\|(\S*?)\|(\S*?)\|([0-9a-f]{12})?.*?\|(.*)$", re.M
)
ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "LAUNCH_FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "RECONFIG_FAIL", "REVOKED", "TIMEOUT"),
}
# Its processes are there, though they may be paused.
ON_ITS_NODE = {"RUNNING", "SUSPENDED", "STOPPED", "SIGNALING", "RESIZING", "UPDATE_DB"}


@dataclass(frozen=True)
class Job:
    id: int
    account: str  # on Unix
    state: str
    start: float | None  # For one that waits, this is an estimate.
    end: float | None
    node: str
    seat: str
    reason: str

    @property
    def has_ended(self) -> bool:
        """Whether nothing of it runs any more. A job that is COMPLETING may still write."""
        return self.state in ENDED


@dataclass(frozen=True)
class Snapshot:
    asked: float = 0  # when Slurm was last asked
    seen: float = 0  # when it was asked for `text`, which is earlier if it has failed since
    text: str = ""
    failure: str = ""

    @cached_property
    def jobs(self) -> dict[int, Job]:
        return {
            int(id_): Job(int(id_), account, state, epoch(start), epoch(end), node, seat, reason)
            for id_, account, state, start, end, node, seat, reason in LINE.findall(self.text)
        }

    def job_of(self, submission: Submission) -> Job | None:
        if submission.id is None:  # The hub has not heard, or not yet, what sbatch answered.
            ours = submission.seat, submission.account
            return next((x for x in self.jobs.values() if (x.seat, x.account) == ours), None)
        job = self.jobs.get(submission.id)
        return job if job and job.account == submission.account else None

    def has_lost(self, submission: Submission) -> bool:
        """Whether Slurm would have listed the job by now, and has not."""
        return self.seen > (submission.submitted or self.seen) and not self.job_of(submission)


def epoch(text: str) -> float | None:
    """A time that Slurm has printed. It has several words for one that it doesn't know."""
    return float(text) if text.isdecimal() else None


class Queue:
    """Shares its snapshot through a file. A silent controller leaves the last one in force."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._file = state.path / "slurm-queue.log"
        self._last = Snapshot()
        self._looking: SharedWork[None] = SharedWork()

    @property
    def job_name(self) -> str:
        return self._state.hub_name

    async def look(self, max_age: float = 0) -> Snapshot:
        """Return a snapshot that was asked for at most so many seconds before this call."""
        since = time.time() - max_age
        while not since <= self._last.asked <= time.time():
            await self._looking.join(None, partial(self._refresh, since))
            since = min(since, time.time())  # The clock may have been put back.
        return self._last

    def last(self) -> Snapshot:
        """The newest snapshot that any process has taken. It blocks."""
        with contextlib.suppress(FileNotFoundError, ValueError):
            if (stored := Snapshot(**json.loads(self._file.read_bytes()))) != self._last:
                return stored
        return self._last

    async def _refresh(self, since: float) -> None:
        async with locked_async(self._state.lock_of("squeue")):
            self._last = await in_thread(self.last)
            if since <= self._last.asked <= time.time():
                return
            await asyncio.sleep(min(LEAST_GAP, self._last.asked + LEAST_GAP - time.time()))
            options = ["--all", "--states=all", f"--name={self.job_name}", f"--format={FORMAT}"]
            asked = time.time()
            try:
                text = await run(["squeue", "--noheader", *options], variables=EPOCH)
                self._last = Snapshot(asked, asked, text)
            except Failed as error:
                self._last = replace(self._last, asked=time.time(), failure=error.log)
            with contextlib.suppress(OSError):  # On a full disk, each process asks for itself.
                await in_thread(write_whole, self._file, json.dumps(asdict(self._last)), False)
