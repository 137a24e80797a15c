"""The Docker back end: each server is an unprivileged container of the tutorial's own image."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import replace
from typing import Any, cast

from docker.errors import APIError
from dockerspawner import DockerSpawner
from traitlets import Integer

from ...base.background import in_thread
from ...catalog.model import CHECKOUT
from ...launch import runtime
from ...launch.lab_assets import Copy
from ...launch.runtime import BOOT, DATA, NO_GPUS, RUNTIME
from ...launch.seats import Seat
from ...launch.sharing import missing
from ...server.account import HOME, UID
from ...spawner.environment import server_command
from ..spawner import ImageSpawner
from . import containers
from .class_work import reader, streamed
from .containers import volume
from .engine import UNREACHABLE, explained
from .firewall import server_needs
from .host import DockerHost
from .images import Pull
from .runtimes import InstalledRuntime
from .seats import create_network_and_volumes

KEEP_SYS_ADMIN = f"{RUNTIME}/ach_hub/server/keep_sys_admin.py"


class DockerTutorialSpawner(ImageSpawner, DockerSpawner):
    backend = "docker"

    pids_limit = Integer(
        4096, min=1, help="The most processes and threads in one learner's container."
    ).tag(config=True)

    runtime: InstalledRuntime
    image_variables: list[str]
    _ulimits_refused = False

    @property
    def host(self) -> DockerHost:
        return cast(DockerHost, self.classroom.host)

    @property
    def has_sys_admin(self) -> bool:
        return self.host.allow_sys_admin and bool(self.seat.launch.gpus)

    async def prepare(self) -> None:
        launch, policy = self.seat.launch, self.pull_policy
        self.apply_launch_limits()
        async with explained("prepare the image"):
            if launch.pinned:
                image_id = await self.host.pins.ensure(launch.pinned, policy, self._on_pull)
            else:
                image_id = await self.host.refresher.ensure(
                    launch.image, policy, launch.commit, self._on_pull
                )
            self.image = image_id  # The tag may move before the container is made.
            self.steps.report(72, "Setting the image up")
            self.runtime = await self.host.runtimes.ensure(launch.image, image_id)
            if launch.data:
                await self.host.data.create()
            image = await self.docker("inspect_image", image_id)
            self.image_variables = image["Config"].get("Env") or []

    async def find_lab_assets(self) -> Copy | None:
        engine = self.host.engine
        body = reader(self.image, self.runtime, f"{UID}:{UID}", [BOOT, "--lab-assets"], {})

        async def pack() -> AsyncGenerator[bytes, None]:
            async with explained("copy Lab's scripts"), engine.temporary(body) as container:
                async for chunk in streamed(engine, container, bytearray(), "Copying them"):
                    yield chunk

        return await self.classroom.lab_assets.find(self.image, pack)

    async def start_server(self) -> tuple[str, int]:
        async with explained("start your server"):
            # The firewall goes up while the container is made, and before it starts.
            firewall = asyncio.ensure_future(self.host.firewall.install(self._network_needs()))
            try:
                await create_network_and_volumes(self.host, self.seat)
                await self._run_container(firewall)
            except APIError as error:
                for folder in self.seat.launch.shares.folders:
                    if str(error.explanation).endswith(f"does not exist: {folder}"):
                        raise missing(folder) from None
                if "rlimit" not in str(error.explanation):
                    raise
                # Tutorials ask for unlimited locked memory, which a confined engine can't give.
                self.log.warning("Going on without tutorials' ulimits: %s", error.explanation)
                await self.host.engine.remove(self.object_id)
                DockerTutorialSpawner._ulimits_refused = True
                await self._run_container(firewall)
            finally:
                await asyncio.gather(firewall, return_exceptions=True)
            if self.post_start_cmd:
                await self.post_start_exec()
            container = await self.docker("inspect_container", self.object_id)
        if self.gpus:
            # A remote engine's processes can't be seen. The machine's first one never ends.
            pid = 1 if self.host.hub_interface else container["State"]["Pid"]
            await in_thread(self.classroom.pool.record_server, self.seat_id, pid)
        return self.host.address(self.seat_id, container), self.port

    async def poll(self) -> Any:
        # One that is starting or stopping is asked after by itself, and so is one that seems gone.
        try:
            name = self.host.container(self.seat_id)
            if self.ready and await self.host.running.has(name, self.poll_interval / 2):
                return None
            return await super().poll()
        except UNREACHABLE:
            return None  # With `live-restore`, containers outlast their engine.

    async def log_tail(self, seat: Seat) -> str:
        return await self.host.engine.failure_log(self.host.container(seat.id))

    def _network_needs(self) -> set[str]:
        """List what the firewall must open, by the operator's settings and never an image's."""
        variables = self.get_env()
        clients = self.client._proxy_configs.get_environment()  # from ~/.docker/config.json
        given = self.extra_host_config if isinstance(self.extra_host_config, dict) else {}
        urls = (variables["JUPYTERHUB_API_URL"], self.classroom.service_url)
        return server_needs(urls, clients | variables, given.get("dns") or ())

    async def _run_container(self, firewall: asyncio.Future[None]) -> None:
        self.object_name = self.host.container(self.seat_id)
        self.object_id = (await self.create_object())["Id"]
        account = containers.account_archive(self.runtime.passwd, self.runtime.group)
        await self.docker("put_archive", self.object_id, "/", account)
        await firewall
        await self.start_object()

    def _completed(self, request: dict[str, Any]) -> dict[str, Any]:
        """Add our settings to DockerSpawner's request, which holds the operator's."""
        host, seat, limits = self.host, self.seat, self.seat.launch.limits
        # Setting room aside for a file takes no time, so measuring would come too late.
        largest_file = {"fsize": (host.quota, host.quota)} if host.quota else {}
        ours = containers.server_host_config(
            network=host.network(seat.id),
            mounts=[
                volume(host.workspace(seat), CHECKOUT),
                volume(host.home(seat), HOME),
                volume(self.runtime.volume, RUNTIME, read_only=True),
                *[volume(host.data.name, DATA, read_only=True)] * bool(seat.launch.data),
                *containers.shared_mounts(seat.launch.shares),
            ],
            limits=replace(
                limits,
                processes=limits.processes or self.pids_limit,
                ulimits=largest_file | ({} if self._ulimits_refused else limits.ulimits),
            ),
            gpus=self.gpus,
            cdi=host.use_cdi,
        )
        command, user = request["command"], f"{UID}:{UID}"
        if self.has_sys_admin:
            # Docker gives capabilities to root alone. The rest are for handing this one on, and for
            # init to signal the server.
            ours["CapAdd"] = ["SYS_ADMIN", "SETUID", "SETGID", "KILL"]
            command, user = (
                [self.runtime.python, "-I", "-S", KEEP_SYS_ADMIN, str(UID), *command],
                "0",
            )
        # A container that removes itself takes its log with it.
        host_config = containers.combine(ours, request["host_config"]) | {"AutoRemove": False}
        host_config.pop("RestartPolicy", None)  # After a reboot, it would run with no firewall.
        host_config.setdefault("LogConfig", containers.BOUNDED_LOG)
        host_config.setdefault("MemorySwap", host_config.get("Memory"))
        host_config["PortBindings"] = host.port_bindings(self.port)
        return request | {
            "host_config": host_config,
            "entrypoint": command,  # The image's own runs the workspace's scripts.
            "command": None,
            "user": user,
            "working_dir": HOME,
            "healthcheck": {"test": ["NONE"]},
            "labels": request.get("labels", {}) | host.labels(seat),
        }

    def _on_pull(self, pull: Pull) -> None:
        self.steps.report(
            12, f"Downloading {self.seat.launch.image}. This happens once for everyone."
        )
        tenths = 10 * pull.downloaded // (pull.size or 1)
        done = f"Downloaded {tenths}0% of {pull.size / 1e9:.1f} GB" if tenths else None
        self.steps.report(12 + 58 * pull.fraction, done)

    # Where DockerSpawner's own way doesn't suit a class.

    @property
    def client(self) -> Any:
        return self.host.engine.client

    async def docker(self, method: str, *args: Any, **kwargs: Any) -> Any:
        """Call the engine. DockerSpawner would send all learners' calls through one thread."""
        if method == "create_container":
            request = self._completed(kwargs)
            return await self.host.cpusets.create(request, self.cpu_limit, self.runtime)
        if method == "exec_create":
            kwargs["user"] = f"{UID}:{UID}"
        return await self.host.engine.call(method, *args, **kwargs)

    @property
    def will_resume(self) -> bool:
        return False  # An old container would come back with its old token and GPU.

    async def get_command(self) -> list[str]:
        return [*server_command(self.cmd, [self.runtime.python], BOOT), *self.get_args()]

    def get_env(self) -> dict[str, str]:
        if not self.seat_id:
            return super().get_env()
        return runtime.driver_capabilities(self.image_variables) | super().get_env() | NO_GPUS

    def clear_state(self) -> None:
        super().clear_state()
        self.object_id = ""
