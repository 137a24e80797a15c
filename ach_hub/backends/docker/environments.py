"""Builds a repository's environment into an image, as confined as a learner's server is.

It uses the engine's classic builder. BuildKit takes no limit on memory or CPUs, and no network of
ours. The request carries none of the operator's registry logins.
"""

import asyncio
import contextlib
import json
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING, Any

from docker.errors import APIError
from docker.types import CancellableStream

from ...base.background import in_thread
from ...base.errors import AchError
from ...base.messages import without_colours
from ...launch.build import STEP_FAILED, TOO_MUCH_MEMORY, BuildJob, build_key
from ...releases.building import context_folder, dockerfile_in
from ...releases.dockerfiles import BINDER_ARGUMENTS, as_progress, confined
from ..labels import BUILD_LABEL, TUTORIAL_LABEL
from .engine import explained
from .firewall import server_needs
from .images import Pull
from .networks import BUILD_MARK, create_network

if TYPE_CHECKING:
    from .host import DockerHost

DOCKERFILE_NAME = ".ach-hub.Dockerfile"
CPU_PERIOD = 100_000
MAX_PROCESSES = 4096
STEP_CONTAINER = re.compile(r" ---> Running in ([0-9a-f]{12})\n")
BOOKKEEPING = re.compile(
    r" ---> |Removing intermediate|Successfully built|\[Warning\] One or more build-args"
    r"|Step \S+ : (ARG|ENV|LABEL|USER) "
)
EXIT_CODE = re.compile(r"returned a non-zero code: (\d+)$")
KILLED = "137"


async def build(host: "DockerHost", job: BuildJob) -> None:
    text = await in_thread(dockerfile_in, job.source, job.environment, job.base)
    text, bases = confined(text, _label(host, job.name), [*job.variables])
    async with explained("build the environment"):
        for base in bases:
            await _fetch_base(host, job, base)
        await host.firewall.install(server_needs((), job.variables, ()))
        network = _network(host, job.name)
        await create_network(host.engine, host.name, network, host.subnet_pool, {}, "", BUILD_MARK)
        try:
            image_id = await _run(host, job, text, network)
            job.write("Checking that a learner's server can run in it\n")
            await host.runtimes.ensure(job.name, image_id)
            # Only now, so that the name never stands for an image that can't be used.
            await host.engine.call("tag", image_id, *job.name.split(":"), force=True)
        finally:
            await in_thread(shutil.rmtree, job.source, ignore_errors=True)
            with contextlib.suppress(APIError):  # Docker prunes once at a time. `remove` follows.
                await _clear(host, job.name)


async def end(host: "DockerHost", job: BuildJob) -> None:
    async with explained("build the environment"):
        await _remove_network(host, _network(host, job.name))


async def remove(host: "DockerHost", name: str) -> None:
    """Remove a build and what its failed tries left, but no image that a class has pinned."""
    async with explained("remove an old build"):
        with contextlib.suppress(APIError):  # It is not there, or a server runs it.
            await _forget(host, await host.engine.call("remove_image", name))
        await _clear(host, name)


async def _clear(host: "DockerHost", name: str) -> None:
    """Remove a build's network, and its images that have no name and no container."""
    await _remove_network(host, _network(host, name))
    pruned = await host.engine.call("prune_images", {"label": _label(host, name), "dangling": True})
    await _forget(host, pruned.get("ImagesDeleted") or ())


async def _forget(host: "DockerHost", removed: Iterable[dict[str, str]]) -> None:
    for image_id in filter(None, (each.get("Deleted") for each in removed)):
        await host.runtimes.forget(image_id)


def _label(host: "DockerHost", name: str) -> str:
    return f"{BUILD_LABEL}={_network(host, name)}"


def _network(host: "DockerHost", name: str) -> str:
    return f"{host.name}-build-{build_key(name)}"


async def _fetch_base(host: "DockerHost", job: BuildJob, base: str) -> None:
    said = set[int]()

    def watch(pull: Pull) -> None:
        if (percent := int(20 * pull.fraction) * 5) not in said:
            said.add(percent)
            job.write(f"Downloading {base}: {percent}%\n")

    job.check_base(base)
    image_id = await host.images.ensure(base, host.pull_policy, watch)
    config = (await host.engine.call("inspect_image", image_id)).get("Config") or {}
    if base != job.base and {BUILD_LABEL, TUTORIAL_LABEL} & {*(config.get("Labels") or ())}:
        raise AchError(f"{base} was built by a hub, for another course. Name a public image.")
    if config.get("OnBuild"):  # Its steps would run unchecked.
        raise AchError(f"{base} has ONBUILD steps, which the hub doesn't run. Name another image.")


async def _run(host: "DockerHost", job: BuildJob, text: str, network: str) -> str:
    """Return the id of the image."""
    arguments = {k: v for k, v in BINDER_ARGUMENTS.items() if k in text} | {**job.variables}
    query = {
        "version": "1",
        "dockerfile": DOCKERFILE_NAME,
        "forcerm": "1",
        "nocache": "1",  # Otherwise building again would only find the image that a class has.
        "networkmode": network,
        "memory": job.memory,
        "memswap": job.memory,
        "cpuperiod": CPU_PERIOD,
        "cpuquota": CPU_PERIOD * job.cpus,
        "buildargs": json.dumps(arguments),
    }
    with tempfile.TemporaryFile() as context:
        await in_thread(_pack, job, text, context)
        response = await in_thread(_post, host, "build", params=query, data=context, stream=True)
    lines = response.iter_lines(chunk_size=None)
    try:
        if not response.ok:
            raise AchError("Docker refused it.", log=await in_thread(lambda: response.text[-2000:]))
        return await in_thread(_follow, host, job, lines)
    except asyncio.CancelledError:  # The engine ends a build when its client leaves.
        with contextlib.suppress(OSError, AttributeError):  # It has just ended.
            CancellableStream(lines, response).close()
        raise


def _pack(job: BuildJob, text: str, file: IO[bytes]) -> None:
    folder = context_folder(job.source, job.environment)
    (folder / DOCKERFILE_NAME).write_text(text, encoding="utf-8")
    with tarfile.open(fileobj=file, mode="w") as archive:
        for each in sorted(folder.iterdir()):
            archive.add(each, each.name)
    file.seek(0)


def _post(host: "DockerHost", path: str, **options: Any) -> Any:
    """The SDK's own `build` would send the operator's logins, and can't be cancelled."""
    client = host.engine.client
    return client.post(f"{client.base_url}/v{client.api_version}/{path}", **options)


def _follow(host: "DockerHost", job: BuildJob, lines: Iterator[bytes]) -> str:
    image_id = ""
    for event in map(json.loads, filter(bytes.strip, lines)):
        said, image_id = event.get("stream", ""), event.get("aux", {}).get("ID", image_id)
        if container := STEP_CONTAINER.fullmatch(said):  # A build's request has no such limit.
            _post(host, f"containers/{container[1]}/update", json={"PidsLimit": MAX_PROCESSES})
        if not BOOKKEEPING.match(said):
            job.write(without_colours(as_progress(said)))
        if failure := event.get("errorDetail", {}).get("message") or event.get("error"):
            if not (code := EXIT_CODE.search(failure)):
                raise AchError(STEP_FAILED, log=failure)
            raise AchError(TOO_MUCH_MEMORY if code[1] == KILLED else STEP_FAILED)
    return image_id


async def _remove_network(host: "DockerHost", name: str) -> None:
    for network in await host.engine.call("networks", names=[name]):
        for step in await host.engine.call("containers", all=True, filters={"network": name}):
            await host.engine.remove(step["Id"])
        with contextlib.suppress(APIError):
            await host.engine.call("remove_network", network["Id"])
