"""Submits, follows and cancels seats' jobs."""

import asyncio
import contextlib
import hmac
import json
import secrets
import time
from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING, Any

import aiohttp
from jupyterhub.utils import fmt_ip_url

from ...base.background import Remembered, in_thread
from ...base.errors import AchError
from ...gpu.model import Lease
from ...launch.jobs import GpuOffer, JobScheduler, Recorder
from ...launch.model import JOB_OPTIONS, JobOptions
from ...launch.seats import Seat
from . import reasons
from .cluster import Cluster, Reservation
from .commands import Failed, run
from .gres import Device, Gres, assigned
from .queue import ON_ITS_NODE, Job, Queue
from .records import Records, Submission

if TYPE_CHECKING:
    from .host import SlurmHost

SHORTEST_SECONDS = 300  # A job with less of its reservation left would be stopped at once.
ENDING_PATIENCE = 45  # Slurm gives a job's processes 30 seconds, by default.
IDLE_SECONDS = 60  # between looks for stray jobs, while there is no seat
MOMENT = 0.2
CONTROL = aiohttp.ClientTimeout(total=25, sock_connect=3)
MOST_REPLY_BYTES = 2**16


class SlurmScheduler(JobScheduler):
    def __init__(self, host: "SlurmHost") -> None:
        self._host, self._remembered = host, Remembered()
        self.cluster, self.queue = Cluster(), Queue(host.state)
        self.submissions = Records(host.state, "job", Submission)

    # What a class may ask for.

    def choices(self) -> dict[str, list[str]]:
        host = self._host
        return {
            name: [*dict.fromkeys([*filter(None, [host.defaults.get(name)]), *host.allowed[name]])]
            for name in JOB_OPTIONS
            if host.allowed.get(name)
        }

    async def complete(self, options: JobOptions) -> JobOptions:
        given = {name: value for name, value in asdict(options).items() if value}
        for name, value in given.items():
            await self._check_allowed(name, value)
        job = JobOptions(**self._host.defaults | given)
        reservation = await self.cluster.reservation(job.reservation) if job.reservation else None
        partition = options.partition or (reservation and reservation.partition) or job.partition
        return replace(job, partition=(await self.cluster.partition(partition)).name)

    async def _check_allowed(self, name: str, value: str) -> None:
        default, allowed = self._host.defaults.get(name), self._host.allowed.get(name, [])
        if name == "partition" and not any(fnmatchcase(value, each) for each in allowed):
            default = (await self.cluster.partition(default)).name
        if not any(fnmatchcase(value, each) for each in filter(None, [default, *allowed])):
            choices = ", ".join(dict.fromkeys(filter(None, [default, *allowed])))
            advice = f"Choose from: {choices}." if choices else "Leave it out."
            raise AchError(
                f"This hub doesn't allow the {name} {value[:100]!r}. {advice} The operator can add "
                "it to c.SlurmHost.allowed.",
                status=400,
            )

    async def check(self, options: JobOptions) -> None:
        await self.reservation_for(options)

    async def reservation_for(self, job: JobOptions) -> Reservation | None:
        if not job.reservation:
            return None
        found = await self.cluster.reservation(job.reservation)
        if not found and "reservations" in (await self.cluster.settings()).get("PrivateData", ""):
            return None  # It may be hidden from the hub's account, so sbatch must judge.
        if not found or found.ends < time.time() + SHORTEST_SECONDS:
            how = "is over, or about to end" if found else "is over, or doesn't exist"
            advice = "The instructor can name another in the class's settings, or none."
            raise AchError(f"The reservation {job.reservation} {how}. {advice}", status=400)
        return found

    def gres_in(self, partition: str | None) -> Gres | None:
        settings = self._host.gres
        text = settings.get(partition or "*", settings.get("*", "gpu"))
        return Gres.of_setting(text) if text else None

    async def offer(self, options: JobOptions) -> GpuOffer:
        partition = await self.cluster.partition(options.partition)
        if not (gres := self.gres_in(partition.name)):
            return GpuOffer(partition.name)
        gpus = [gres.whole.count_in(node.gres) for node in partition.nodes.values()]
        slots = sum(gres.count_in(node.gres) // gres.count for node in partition.nodes.values())
        return GpuOffer(partition.name, max(gpus), slots, max(1, slots // (sum(gpus) or 1)))

    # A job's life.

    async def submit(
        self, submission: Submission, command: list[str], script: str, job: JobOptions
    ) -> None:
        """Submit a seat's job. Even if this fails, the caller must clear the seat."""

        async def send() -> None:
            await in_thread(self.submissions.put, submission.seat, submission)
            try:
                said = await run(command, account=submission.account, text=script)
            except Failed as error:
                raise reasons.refusal(error.log, asdict(job)) from None
            id_ = int(said.split()[-1].partition(";")[0])  # A site's filter may print above it.
            await in_thread(self.submissions.change, submission.seat, id=id_, submitted=time.time())

        sending = asyncio.ensure_future(send())
        try:
            await asyncio.shield(sending)
        except asyncio.CancelledError:  # Clearing the seat must find the job.
            await asyncio.gather(sending, return_exceptions=True)
            raise

    async def submission(self, seat_id: str) -> Submission | None:
        """A seat's record as of a moment ago. However many ask, the database is read once."""
        every = await self._remembered.get(None, MOMENT, lambda: in_thread(self.submissions.all))
        return every.get(seat_id) or await in_thread(self.submissions.get, seat_id)

    async def admit(self, seat: Seat, port: int, control_port: int, record: Recorder) -> None:
        submission = await in_thread(self.submissions.get, seat.id)
        if submission and submission.address:
            if (submission.port, submission.control_port) == (port, control_port):
                return  # It has missed our answer.
            raise AchError("This seat's job has given its ports already.", status=409)
        snapshot = await self.queue.look()
        job = submission and snapshot.job_of(submission)
        if not (job and job.state in ON_ITS_NODE):
            raise AchError("Slurm doesn't list this seat's job as running.", status=503)
        node = await self.cluster.node(job.node)
        if seat.launch.gpus:
            details = await run(["scontrol", "--details", "show", "job", str(job.id)])
            devices = assigned(details, node.gres) or [Device(None, "")] * seat.launch.gpus
            await in_thread(
                record, {_lease(seat, job, *x): x[1].fraction for x in enumerate(devices)}
            )
        where = {"address": node.address, "port": port, "control_port": control_port}
        await in_thread(self.submissions.change, seat.id, began=snapshot.seen, **where)

    async def is_running(self, seat_id: str, max_age: float) -> bool:
        """While Slurm is silent, a job is taken to be as it was."""
        submission, snapshot = await self.submission(seat_id), await self.queue.look(max_age)
        if not submission:
            return False
        if snapshot.seen < submission.began:  # Another process has newer news.
            return True
        if job := snapshot.job_of(submission):
            # Waiting again, after it has run, means that a site has forced it back into the queue.
            return job.state in ON_ITS_NODE
        return not snapshot.has_lost(submission)

    async def ends(self) -> dict[str, float]:
        running = [x for x in (await in_thread(self.submissions.all)).values() if x.address]
        if not running:
            return {}
        snapshot = await self.queue.look(self._host.poll_seconds)
        jobs = ((each, snapshot.job_of(each)) for each in running)
        return {
            each.seat: min(ends)
            for each, job in jobs
            if job
            and job.state == "RUNNING"
            and (ends := [*filter(None, [job.end, each.reserved_until])])
        }

    def why_waiting(self, seat_id: str) -> str:
        submission, snapshot = self.submissions.get(seat_id), self.queue.last()
        if snapshot.failure:
            return reasons.SILENT
        job = submission and snapshot.job_of(submission)
        return reasons.why_waiting(job, time.time()) if job else "Its job is being submitted."

    async def cancel(self, seat_id: str) -> None:
        """End a seat's job, and wait until Slurm says that nothing of it runs."""
        submission = await in_thread(self.submissions.get, seat_id)
        # A start that failed before it had a job needs no answer from Slurm.
        if not (submission or await self._jobs_of(seat_id, None, self._host.poll_seconds)):
            return
        if submission and submission.id:  # Its owner may have renamed it, out of our sight.
            await self._scancel(submission.account, submission.id)
        began, cancelled = time.monotonic(), {submission and submission.id}
        while jobs := await self._jobs_of(seat_id, submission, 0):
            for job in jobs:
                if job.id not in cancelled:
                    await self._scancel(job.account, job.id)
            cancelled |= {job.id for job in jobs}
            if (waited := time.monotonic() - began) > ENDING_PATIENCE:
                raise AchError(
                    f"Your last job, {jobs[0].id}, is still ending, perhaps on a node that has "
                    "failed. Your work is kept. Try again in a few minutes.",
                    status=503,
                )
            await asyncio.sleep(waited / 2)  # On a dead node, it takes minutes.
        await in_thread(self.submissions.remove, seat_id)

    async def occupied_seats(self) -> set[str]:
        """sbatch may time out, and Slurm take the job all the same."""
        recorded = {*await in_thread(self.submissions.all)}
        snapshot = await self.queue.look(self._host.poll_seconds if recorded else IDLE_SECONDS)
        others = [x for x in snapshot.jobs.values() if x.seat and x.seat not in recorded]
        return recorded | {job.seat for job in await self._ours(others)}

    async def _jobs_of(
        self, seat_id: str, submission: Submission | None, max_age: float
    ) -> list[Job]:
        snapshot = await self.queue.look(max_age)
        if snapshot.failure and not max_age:
            message = (
                f"{reasons.SILENT} Your last job can't be ended until it does. Try again later."
            )
            raise AchError(message, status=503, log=snapshot.failure)
        if submission:
            return [job for job in [snapshot.job_of(submission)] if job and not job.has_ended]
        return await self._ours([job for job in snapshot.jobs.values() if job.seat == seat_id])

    async def _ours(self, jobs: list[Job]) -> list[Job]:
        live, is_ours = [job for job in jobs if not job.has_ended], self._host.accounts.is_ours
        return await in_thread(lambda: [x for x in live if is_ours(x.account)]) if live else []

    async def _scancel(self, account: str, id_: int) -> None:
        try:
            await run(["scancel", "--quiet", str(id_)], account=account)
        except Failed as error:  # The next look tells whether it mattered.
            self._host.log.warning("Can't cancel the job %d: %s", id_, error.log)

    # Talking to a job's own program.

    def secret_of(self, seat_id: str) -> str:
        return hmac.new(self._secret, seat_id.encode(), "sha256").hexdigest()

    def control_url(self, submission: Submission) -> str:
        where = f"{fmt_ip_url(submission.address)}:{submission.control_port}"
        return f"http://{where}/{self.secret_of(submission.seat)}/"

    async def tell(self, seat_id: str, method: str, route: str, body: object = None) -> Any:
        """Call a job's program. Its owner may have replaced it, so the answer is only text."""
        submission = await self.submission(seat_id)
        with contextlib.suppress(aiohttp.ClientError, asyncio.TimeoutError, ValueError, EOFError):
            if submission and submission.address:
                url = self.control_url(submission) + route
                options: dict[str, Any] = {"timeout": CONTROL, "allow_redirects": False}
                async with aiohttp.request(method, url, json=body, **options) as reply:
                    if reply.ok and 0 < (size := reply.content_length or 0) <= MOST_REPLY_BYTES:
                        return json.loads(await reply.content.readexactly(size))
        raise AchError("The hub can't reach your server's job. Try again.", status=503)

    @cached_property
    def _secret(self) -> bytes:
        return self._host.state.remember("slurm secret", secrets.token_hex(32)).encode()


def _lease(seat: Seat, job: Job, number: int, device: Device) -> Lease:
    """A GPU is known by its node and its index there, because Slurm tells no UUID."""
    index = f"job{job.id}.{number}" if device.index is None else device.index
    return Lease(
        seat.id, seat.user, f"{job.node}:{index}", device.type or "GPU", device.fraction == 1
    )
