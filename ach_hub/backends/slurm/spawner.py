"""The Slurm back end's spawner."""

import asyncio
import contextlib
import math
import os
import time
from pathlib import Path
from typing import Any, cast

from jupyterhub.spawner import Spawner
from traitlets import Unicode, default

from ...base.background import in_thread
from ...base.errors import AchError
from ...catalog.model import CHECKOUT
from ...launch import runtime
from ...launch.seats import Seat
from ...launch.sharing import missing
from ...server.account import HOME
from ...spawner.environment import server_command
from ...spawner.failures import DIED
from ..spawner import ImageSpawner
from . import reasons, script
from .bundles import layer_paths
from .checks import open_logins
from .cluster import Reservation
from .host import DATA, SlurmHost
from .node.order import Order
from .queue import ON_ITS_NODE, Job
from .records import Submission
from .storage import Storage

PAUSE = 0.1
EAGER_SECONDS, EAGER_AGE = 10, 1  # For that long after a change, the queue is read that often.
HOPELESS_SECONDS = 3  # Slurm may give a new job a reason that its next round takes back.
ENDING_SECONDS = 15  # Until a job has completed, neither Slurm nor its log says how it ended.
ARRIVAL_SECONDS = 900  # for a job that runs to copy its bundle, and call the hub


class JobSpawner(Spawner):
    """What JupyterHub asks of any spawner, for a server that is a seat's job."""

    seat_id: str
    classroom: Any

    @property
    def host(self) -> SlurmHost:
        return cast(SlurmHost, self.classroom.host)

    async def start(self) -> tuple[str, int]:
        raise NotImplementedError  # JupyterHub wants it here. A tutorial's start takes its place.

    async def poll(self) -> int | None:
        max_age = self.host.poll_seconds if self.ready else 2 * EAGER_AGE
        return None if await self.host.scheduler.is_running(self.seat_id, max_age) else 1

    async def stop(self, now: bool = False) -> None:
        """Slurm would signal all of the job's processes at once, before the tabs have saved."""
        if not now:
            with contextlib.suppress(AchError):
                await self.host.scheduler.tell(self.seat_id, "DELETE", "server")


class SlurmTutorialSpawner(ImageSpawner, JobSpawner):
    """Submits the job in `prepare`, so that a wait in Slurm's queue can't time a start out."""

    backend = "slurm"
    is_paced = False

    image = Unicode()  # A hook may set it, as it may DockerSpawner's.

    _submission: Submission

    @default("mem_limit")
    def _mem_limit_default(self) -> int:
        return max(8 * 2**30, self.peak_memory)  # A job keeps all of it from others.

    @default("cpu_limit")
    def _cpu_limit_default(self) -> float:
        return 2.0

    async def prepare(self) -> None:
        host, launch = self.host, self.seat.launch
        self.apply_launch_limits()
        storage = await self._claim_storage()
        reservation = await host.scheduler.reservation_for(launch.job)
        image_id = await self._convert_image()
        bundle = await host.bundles.ensure(launch.image, image_id, launch.shares.layers, self._say)
        program, until = await host.bundles.program(), reservation.ends if reservation else None
        order = self._order(storage, image_id, bundle, await in_thread(self._shared_folders))
        text = host.set_up + script.carrying_out(order, host.node_python, str(program))
        files = (storage.log, image_id, bundle.name, program.name)
        asked, name = await self._resources(reservation), host.scheduler.queue.job_name
        await host.scheduler.submit(
            Submission(self.seat_id, storage.account, *files, until),
            script.sbatch(name, self.seat_id, launch.job, asked, host.sbatch_options),
            script.logged(storage.log, text),
            launch.job,
        )
        self.steps.report(20, "Your job is with the cluster's scheduler")
        await self.record_phase("room")
        self._submission = await self._wait_for_job()

    async def start_server(self) -> tuple[str, int]:
        return self._submission.address, self._submission.port

    async def log_tail(self, seat: Seat) -> str:
        scheduler = self.host.scheduler
        if not (submission := await scheduler.submission(seat.id)):
            return ""
        deadline = time.monotonic() + ENDING_SECONDS
        while job := (await scheduler.queue.look()).job_of(submission):
            if job.has_ended or time.monotonic() > deadline:
                break
        log = await self.host.store.read_log(submission.account, submission.log)
        return "\n".join(filter(None, [reasons.why_ended(job), log]))

    def get_env(self) -> dict[str, Any]:
        if not self.seat_id:
            return super().get_env()
        return super().get_env() | {
            "ACH_SHARED_LAYERS": ":".join(layer_paths(self.seat.launch.shares.layers)),
            # The server listens on a Unix socket, which Jupyter allows with its usual port only.
            "JUPYTERHUB_SERVICE_URL": f"http://127.0.0.1:8888{self.server.base_url}",
            **({} if self.host.runs_images else {"ACH_LAYER": "modules"}),
        }

    def _say(self, step: str) -> None:
        self.steps.report(12, step)

    async def _claim_storage(self) -> Storage:
        host = self.host
        if danger := open_logins(self.classroom, host):
            raise AchError(f"{danger} Show this to the operator.")
        return await in_thread(host.store.claim, self.seat)

    async def _convert_image(self) -> str:
        launch, images = self.seat.launch, self.host.images
        if not self.host.runs_images:
            return ""
        if launch.pinned:
            return await images.pin(launch.pinned, self._say)
        return await images.ensure(launch.image, self._say)

    def _shared_folders(self) -> dict[str, str]:
        """The folders that a server may read, by where it sees them. It blocks."""
        data = self.seat.launch.shares.data
        if absent := [folder for folder in data.values() if not os.path.exists(folder)]:
            raise missing(absent[0])
        shared = {f"{runtime.SHARED_DATA}/{name}": folder for name, folder in data.items()}
        return shared | {runtime.DATA: str(self.host.shared.part(DATA))}

    def _order(
        self, storage: Storage, image_id: str, bundle: Path, shared: dict[str, str]
    ) -> Order:
        host, launch = self.host, self.seat.launch
        return Order(
            seat=self.seat_id,
            secret=host.scheduler.secret_of(self.seat_id),
            command=[*server_command(self.cmd, runtime.PYTHON, runtime.BOOT), *self.get_args()],
            variables=self.get_env() | {"USER": storage.account, "LOGNAME": storage.account},
            python=[*runtime.PYTHON],
            bundle=str(bundle),
            runtime=runtime.RUNTIME,
            own_folders={CHECKOUT: storage.workspace, HOME: storage.home},
            shared_folders=shared,
            has_gpus=bool(launch.gpus),
            image=image_id and str(host.images.file(image_id)),
            apptainer=host.apptainer,
            private_network=host.private_network and host.runs_images,
            web_proxy=host.web_proxy,
            allowed_hosts=host.allowed_hosts,
        )

    async def _resources(self, reservation: Reservation | None) -> script.Resources:
        launch, scheduler = self.seat.launch, self.host.scheduler
        partition = await scheduler.cluster.partition(launch.job.partition)
        reserved = reservation.ends - max(reservation.begins, time.time()) if reservation else None
        limits = (self.host.time_limit * 3600, partition.longest, reserved)
        gres = scheduler.gres_in(partition.name) if launch.gpus else None
        return script.Resources(
            cpus=self.cpu_limit,
            memory=self.mem_limit or 0,
            seconds=min(filter(None, limits)),
            gres=gres and gres.for_job(launch.gpus, launch.exclusive),
            is_background=bool(launch.run),
        )

    async def _wait_for_job(self) -> Submission:
        """Follow the job until it has called the hub, or can't any more."""
        scheduler, last, since = self.host.scheduler, None, time.monotonic()
        while (submission := await scheduler.submission(self.seat_id)) and not submission.address:
            lasted = time.monotonic() - since
            max_age = EAGER_AGE if lasted < EAGER_SECONDS else self.host.poll_seconds
            snapshot = await scheduler.queue.look(max_age)
            job = snapshot.job_of(submission)
            if (now := job and (job.state, job.reason)) != last:
                last, since, lasted = now, time.monotonic(), 0
            if snapshot.has_lost(submission) or (
                job and (job.has_ended or job.state == "COMPLETING")
            ):
                raise AchError(DIED, log=await self.log_tail(self.seat))
            if snapshot.failure:
                self._show_wait(f"{reasons.SILENT} Your job keeps its place.")
            elif job:
                self._judge(job, submission, lasted)
            await asyncio.sleep(PAUSE if lasted < EAGER_SECONDS else 5 * PAUSE)
        if not submission:
            raise AchError("Your job was cleared away as it waited. Try again.", status=503)
        return submission

    def _judge(self, job: Job, submission: Submission, lasted: float) -> None:
        """Show what a job has been doing for `lasted` seconds, or raise if that is hopeless."""
        if job.state in ON_ITS_NODE and job.reason != "Prolog":
            self.steps.report(60, f"Your job is running on {job.node}")
            if lasted > ARRIVAL_SECONDS:
                raise AchError("Your job runs, but has not called the hub. Tell the operator.")
        elif (submission.reserved_until or math.inf) < time.time():
            raise AchError("The class's reservation ended while your job waited.", status=400)
        elif error := reasons.why_never(job):
            if lasted > HOPELESS_SECONDS:
                raise error
        elif job.reason != "None" or lasted > HOPELESS_SECONDS:
            self._show_wait(reasons.why_waiting(job, time.time()), reasons.is_blocked(job))

    def _show_wait(self, cause: str, is_blocked: bool = False) -> None:
        self.show_place(cause, None, is_blocked, due="" if is_blocked else cause)
