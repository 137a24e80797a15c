"""The Slurm back end's settings, and what the hub, the service and commands do on the cluster."""

import os
import platform
import re
import shutil
from collections.abc import AsyncGenerator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from traitlets import Bool, CUnicode, Dict, Float, List, TraitError, Unicode, validate

from ...base.background import in_thread
from ...base.messages import did_you_mean
from ...base.nsight import TOOLS
from ...base.state import State
from ...content.data_store import DataStore
from ...launch.host import Host, Report
from ...launch.image import Image
from ...launch.model import JOB_OPTION, JOB_OPTIONS
from ...launch.work import ClassWork
from ...workspace.data_links import CONTENT
from . import bundles, images, script
from .accounts import Accounts
from .commands import hub_account, run
from .gres import Gres
from .node.scratch import delete
from .scheduler import SlurmScheduler
from .shared_folder import SharedFolder
from .storage import Store
from .streamers import SlurmRunner

STARTS_AT_ONCE = 16
DATA = "data"  # in the shared folder
PATH = re.compile(r"/[^,:{}\n]*")  # Apptainer would split one at a comma or a colon.
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# What Apptainer needs of the hub's environment in order to download and convert an image.
FOR_CONVERSION = re.compile(r"APPTAINER_|SINGULARITY_|SSL_|TMPDIR$|(HTTPS?|NO)_PROXY$", re.I)


class SlurmHost(Host):
    folder = CUnicode(
        "~/ach-hub",
        help="""A folder on the shared file system, for images and data sets. The hub writes it,
        and every job's account must be able to read it.""",
    ).tag(config=True)

    work_folder = Unicode(
        "{home}/ach-hub",
        help="""Where an account's workspaces go, on the shared file system. `{home}` is its home
        folder, and `{account}` its name.""",
    ).tag(config=True)

    project_account = Unicode(
        help="""The Unix account that runs the jobs of guests, and validation runs. Default: the
        hub's own, which needs no sudo."""
    ).tag(config=True)

    learners_group = Unicode(
        help="""A Unix group. A user who has an account of their name in it gets jobs of their own,
        through sudo. Everyone else gets the project account's."""
    ).tag(config=True)

    defaults = Dict(
        Unicode(),
        help="""The `partition`, `account`, `reservation` and `qos` of a job whose class names none.
        Slurm's own defaults apply to the rest.""",
    ).tag(config=True)

    allowed = Dict(
        List(Unicode()),
        help="""For any of the same four keys, a list of the other names that a class or a
        validation run may give. `*` is a wildcard.""",
    ).tag(config=True)

    gres = Dict(
        Unicode(),
        default_value={"*": "gpu"},
        help="""What one learner's GPU is, by partition or "*": `gpu`, `gpu:TYPE` (which may be a
        MIG profile), `shard`, `shard:COUNT`, or "" for none.""",
    ).tag(config=True)

    time_limit = Float(
        4,
        min=0.1,
        help="The hours that a job lasts, unless its partition or its reservation allows less.",
    ).tag(config=True)

    sbatch_options = List(
        Unicode(), help="More arguments for every `sbatch`, such as `--constraint=gpu`."
    ).tag(config=True)

    prologue = Unicode(
        help="""Shell code to run first, in every job and before the hub converts an image. It may
        load Apptainer's module, or set `TMPDIR` to the node's own disk."""
    ).tag(config=True)

    apptainer = Unicode("apptainer", help="Apptainer's command.").tag(config=True)

    node_python = Unicode(
        "python3", help="A Python of 3.9 or later on the nodes' own disks, for the job's program."
    ).tag(config=True)

    image_sources = Dict(
        Unicode(),
        help="""By image name, where to get it if not from its registry: the path of a SIF file, or
        any URI that `apptainer build` takes.""",
    ).tag(config=True)

    private_network = Bool(
        True,
        help="""Give each container a network of its own. Turn it off where the nodes allow no
        network namespaces. A port that a learner's own code opens is then open to the node.""",
    ).tag(config=True)

    web_proxy = Unicode(
        help="""The site's web proxy, like `http://proxy.example.edu:3128`. Without one, a private
        network reaches the ports 80 and 443 of public addresses, if its node does."""
    ).tag(config=True)

    allowed_hosts = List(
        Unicode(),
        help="""Other hosts that a private network may reach by HTTP, where there is no `web_proxy`.
        Each may have a port, like `pypi.internal:8080`.""",
    ).tag(config=True)

    modules = List(
        Unicode(), help="Modules that servers run on, in place of images and Apptainer."
    ).tag(config=True)

    python_environment = CUnicode(
        help="A virtual or conda environment that servers run on, in place of images and Apptainer."
    ).tag(config=True)

    poll_seconds = Float(
        10, min=1, help="Seconds between two looks at Slurm's queue, while no job begins or ends."
    ).tag(config=True)

    scheduler: SlurmScheduler
    runner: SlurmRunner
    is_one_machine = picks_devices = False

    @validate("defaults", "allowed")
    def _check_options(self, proposal: Any) -> dict[str, Any]:
        where = f"c.SlurmHost.{proposal.trait.name}"
        for key, value in proposal.value.items():
            if key not in JOB_OPTIONS:
                advice = (
                    did_you_mean(str(key), JOB_OPTIONS) or f" It has: {', '.join(JOB_OPTIONS)}."
                )
                raise TraitError(f"{where} has no key {key!r}.{advice}")
            for name in [value] if isinstance(value, str) else (x.replace("*", "x") for x in value):
                if not re.fullmatch(JOB_OPTION, name):
                    raise TraitError(f"{where}[{key!r}] can't take {value!r}. Give single names.")
        return dict(proposal.value)

    @validate("gres")
    def _check_gres(self, proposal: Any) -> dict[str, str]:
        for text in filter(None, proposal.value.values()):
            try:
                Gres.of_setting(text)
            except ValueError:
                raise TraitError(
                    f"c.SlurmHost.gres can't take {text!r}. Write it like gpu, gpu:a100, "
                    "gpu:1g.10gb or shard:2. The class says how many GPUs."
                ) from None
        return dict(proposal.value)

    @validate("folder")
    def _check_folder(self, proposal: Any) -> str:
        if not PATH.fullmatch(os.path.expanduser(proposal.value)):
            raise TraitError("c.SlurmHost.folder must be an absolute path, with no comma or colon.")
        return str(proposal.value)

    @validate("work_folder")
    def _check_work_folder(self, proposal: Any) -> str:
        example = proposal.value.replace("{home}", "/home/ada").replace("{account}", "ada")
        if example == proposal.value or not PATH.fullmatch(example):
            raise TraitError(
                "c.SlurmHost.work_folder must be an absolute path with {home} or {account} in it, "
                "and no comma or colon, like /scratch/{account}/ach-hub."
            )
        return str(proposal.value)

    @validate("web_proxy")
    def _check_web_proxy(self, proposal: Any) -> str:
        if proposal.value and urlsplit(proposal.value).scheme != "http":
            raise TraitError("Write c.SlurmHost.web_proxy like http://proxy.example.edu:3128.")
        return str(proposal.value)

    def __init__(self, state: State, **kwargs: Any) -> None:
        super().__init__(state, **kwargs)
        self.runs_images = not (self.modules or self.python_environment)
        self.accounts = Accounts(self.project_account or hub_account(), self.learners_group)
        self.set_up = script.set_up(self.prologue, self.modules, self.python_environment)
        self.scheduler = SlurmScheduler(self)
        self.images, self.bundles = images.Images(self), bundles.Bundles(self)
        self.store, self.runner = Store(self), SlurmRunner(self)

    @cached_property
    def shared(self) -> SharedFolder:
        return SharedFolder(Path(self.folder).expanduser() / self.state.hub_name)

    async def run_here(self, command: Sequence[str], seconds: float, bare: bool = False) -> str:
        """Run a command as a job would find it. A `bare` one gets none of Apptainer's variables."""
        variables = {k: v for k, v in os.environ.items() if FOR_CONVERSION.match(k) and not bare}
        forget = 'unset "${!APPTAINER@}" "${!SINGULARITY@}"\n' * bare
        shell = [
            "bash",
            "-c",
            f'{{ :\n{self.set_up}}} >&2\n{forget}exec "$@"',
            command[0],
            *command,
        ]
        return await run(shell, variables=variables, seconds=seconds)

    async def clear(self, seat_id: str) -> None:
        await self.scheduler.cancel(seat_id)
        for tool in TOOLS:
            await self.runner.stop(seat_id, tool)

    async def occupied_seats(self) -> set[str]:
        return await self.scheduler.occupied_seats()

    async def maintain(self) -> None:
        await in_thread(self._remove_unused)

    def _remove_unused(self) -> None:
        jobs = self.scheduler.submissions.all().values()
        self.shared.remove_unused(images.PART, self.images.wanted() | {x.image for x in jobs})
        self.shared.remove_unused(bundles.PART, {y for x in jobs for y in (x.bundle, x.program)})
        self.shared.remove_unused("drafts", ())

    async def image_of(self, seat_id: str) -> str | None:
        submission = await self.scheduler.submission(seat_id)
        return submission.image or None if submission else None

    async def discard(self, workspace: str, home: str) -> None:
        await self.store.discard([workspace, home])

    async def erase_hub(self) -> None:
        await self.store.discard(await in_thread(self.store.folders.all))
        await in_thread(delete, self.shared.path)

    async def version(self) -> str:
        return (await run(["sinfo", "--version"])).strip()

    async def cores(self) -> int:
        return STARTS_AT_ONCE

    async def architectures(self) -> frozenset[str]:
        """The hub converts and tries each image, so its machine has the nodes' kind of CPU."""
        known = self.runs_images and ARCHITECTURES.get(platform.machine())
        return frozenset([known] if known else [])

    async def memory(self) -> None:
        return None

    async def disk(self) -> None:
        return None

    async def place_data(self, store: DataStore, key: str) -> None:
        if not await in_thread((self.shared.path / DATA / key).exists):
            async with self.shared.adding(DATA, key) as draft:
                await in_thread(draft.mkdir)
                source = store.path / key / CONTENT
                copy = shutil.copytree if await in_thread(source.is_dir) else shutil.copy2
                await in_thread(copy, source, draft / CONTENT)

    async def remove_data(self, key: str) -> None:
        await in_thread(delete, self.shared.path / DATA / key)

    async def fetch_image(self, image: Image, report: Report = lambda step: None) -> None:
        image_id = await self.images.pin(image, report) if self.runs_images else ""
        await self.bundles.ensure(image.name, image_id, (), report)

    async def spread(self, image: str, with_gpu: bool, report: Report = lambda step: None) -> None:
        if self.runs_images and image not in await in_thread(self.images.wanted):
            await self.images.ensure(image, report)

    def pinned_id(self, image: Image) -> str | None:
        return self.images.pinned(image) if self.runs_images else ""

    def collect(self, work: ClassWork, bytes_each: int) -> AsyncGenerator[bytes, None]:
        return self.store.collect(work, bytes_each)

    async def erase(self, work: ClassWork) -> None:
        await self.store.discard(name for names in work.storage.values() for name in names.values())
        for image in work.every_image:
            await in_thread(self.images.release, image)
