"""Checks Docker: that it answers, gives containers GPUs, and has the images. Every call blocks."""

import asyncio
import contextlib
import re
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.parse import urlparse

from docker.errors import APIError, NotFound

from ...base.errors import AchError
from ...base.state import State
from ...classroom.classroom import Classroom
from ...gpu.model import Driver, Gpu
from ...launch.build import build_key
from ...launch.variants import oldest_gpu_for
from ...server.account import UID
from ..disk_checks import check_disk
from ..findings import Finding, Results, failure, named, ok, warning
from .containers import device_requests, helper
from .engine import UNREACHABLE
from .firewall import EVERYWHERE
from .host import DockerHost
from .needs import check_needs
from .relay_checks import check_relay
from .toolbox import ScriptError
from .usage import measure

NEWER_DRIVER = "Upgrade the NVIDIA driver, or use an image for an older CUDA."


def check_docker(classroom: Classroom, host: DockerHost) -> Results:
    findings = [*check_engine(host)]
    yield from named("engine", findings)
    if findings[0].level == "ok":
        checks = {
            "disk": _check_disks(host),
            "firewall": check_firewall(host),
            "quota": check_quotas(host),
            "needs": check_needs(classroom, host),
            "images": check_images(classroom, host),
            "runtime": check_runtime(classroom, host),
        }
        for name, check in checks.items():
            try:
                yield from named(name, check)
            except UNREACHABLE as error:
                yield name, failure(f"Docker failed: {error}", "See Docker's log.")
    yield from named("relay", check_relay(classroom))


def _check_disks(host: DockerHost) -> Iterator[Finding]:
    disks: dict[int, Path] = {}
    for folder in host.engine.folders:
        with contextlib.suppress(OSError):
            disks.setdefault(folder.stat().st_dev, folder)
    yield from check_disk(disks.values())


def check_engine(host: DockerHost) -> Iterator[Finding]:
    try:
        info = host.engine.client.info()
    except UNREACHABLE as error:
        fix = "Start Docker, add this user to the group docker, or set DOCKER_HOST."
        yield failure(f"Docker doesn't answer: {error}", fix)
        return
    yield ok(f"Docker {info['ServerVersion']} answers.")
    if not info.get("MemoryLimit", True):
        yield warning("It can't limit memory.", "Turn the kernel's memory cgroup on.")
    yield from check_route(host.engine.client.base_url, info["ServerVersion"], host.hub_interface)


def check_route(url: str, version: str, hub_interface: str) -> Iterator[Finding]:
    """Check that the hub can reach containers on an engine that is on another machine."""
    is_remote = urlparse(url).hostname not in ("localhost", "127.0.0.1", "::1")
    if is_remote and not hub_interface:
        message = "If it is on another machine, it keeps the hub from learners' servers."
        yield warning(message, "Set c.DockerHost.hub_interface.")
    if hub_interface and version.startswith(("28.0.", "28.1.")):
        message = "This version lets no other machine reach a container's address."
        yield failure(message, "Upgrade to Docker 28.2 or later.")


def check_firewall(host: DockerHost) -> Iterator[Finding]:
    """Try the firewall on a chain of its own, so that a running hub's stays as it is."""
    with tempfile.TemporaryDirectory(prefix="ach-doctor-") as scratch:
        firewall = DockerHost(State(folder=scratch), config=host.config).firewall
        try:
            asyncio.run(firewall.install())
        finally:
            with contextlib.suppress(ScriptError):
                asyncio.run(firewall.uninstall())
    if EVERYWHERE in host.allowed_networks:
        message = "Learners can reach this machine and its private networks."
        yield warning(message, f"Take {EVERYWHERE} out of c.DockerHost.allowed_networks.")
    else:
        yield ok("Its firewall can keep learners off this machine and its private networks.")


def check_quotas(host: DockerHost) -> Iterator[Finding]:
    if host.quota:
        asyncio.run(measure(host.toolbox, ()))
        yield ok(f"Each server may take {host.disk_quota:g} GiB.")
    else:
        fix = "Set c.DockerHost.disk_quota."
        yield warning("A learner's disk use is not limited, so one could fill it.", fix)


def check_runtime(classroom: Classroom, host: DockerHost) -> Iterator[Finding]:
    """Check that containers get a GPU, by starting one that does nothing."""
    try:
        gpus = [card.gpu for card in classroom.pool.occupancy().cards if not card.outage]
    except AchError:
        gpus = []  # The driver's check says why.
    images = [image for image in _tutorial_images(classroom, host) if _is_here(host, image)]
    if not gpus:
        yield ok("There is no GPU to give.")
    elif not images:
        yield warning("It is untested, for want of an image.", "Pull one, and run this again.")
    for image in images if gpus else ():
        try:
            asyncio.run(_start_on(host, image, gpus[0].uuid))
            yield _check_cuda(host, image, classroom.pool.driver(), gpus)
        except APIError as error:
            fix = (
                "CDI needs Docker 25 or later with it on, and `nvidia-ctk cdi generate`."
                if host.use_cdi
                else "Install the NVIDIA Container Toolkit, and restart Docker."
            )
            if "unsatisfied condition" in str(error.explanation):
                fix = NEWER_DRIVER
            yield failure(f"{image} doesn't start with a GPU: {error.explanation}", fix)


def _check_cuda(host: DockerHost, image: str, driver: Driver | None, gpus: list[Gpu]) -> Finding:
    """Check that the driver suits an image's CUDA. NVIDIA's hook does so, but CDI doesn't."""
    variables = host.engine.client.inspect_image(image)["Config"].get("Env") or ()
    needed = re.search(r"^NVIDIA_REQUIRE_CUDA=cuda>=(\d+)", "\n".join(variables), re.MULTILINE)
    if needed and driver and driver.cuda and int(needed[1]) > driver.cuda[0]:
        message = f"{image} is for CUDA {needed[1]}, and the driver for {driver.cuda[0]}."
        return warning(message, NEWER_DRIVER)
    least = oldest_gpu_for(int(needed[1])) if needed else 0
    if old := sorted({gpu.name for gpu in gpus if gpu.capability and gpu.capability < least}):
        fix = f"Give its tutorial a compute_capability of {least} in c.Catalog.overrides."
        return warning(f"{image} needs a newer GPU than {' and '.join(old)}.", fix)
    return ok(f"{image} starts with a GPU.")


def check_images(classroom: Classroom, host: DockerHost) -> Iterator[Finding]:
    tutorials = classroom.catalog.tutorials()
    streamers = {image for each in tutorials for image in classroom.streamers.images(each)}
    with ThreadPoolExecutor(16) as threads:
        images = [*_tutorial_images(classroom, host), *sorted(streamers)]
        yield from threads.map(partial(_check_image, host), images)


def _check_image(host: DockerHost, image: str) -> Finding:
    if _is_here(host, image):
        return ok(f"{image} is here.")
    try:
        host.engine.client.inspect_distribution(image)
    except UNREACHABLE as error:
        return failure(
            f"{image} is not here, and can't be pulled: {getattr(error, 'explanation', error)}",
            "Build or pull it, name another in c.Catalog.overrides, or hide its tutorial.",
        )
    return warning(f"The first learner will wait for {image}.", f"docker pull {image}")


def _tutorial_images(classroom: Classroom, host: DockerHost) -> list[str]:
    """In the place of an environment that is not built yet, it lists the image under it."""
    images = set()
    for tutorial in classroom.catalog.tutorials():
        with contextlib.suppress(AchError):  # The driver's check says why.
            image = classroom.image_for(tutorial, None)
            plan = classroom.builds.store.plan(image) if build_key(image) else None
            images.add(plan.base if plan and not _is_here(host, image) else image)
    return sorted(images - {""})


def _is_here(host: DockerHost, image: str) -> bool:
    with contextlib.suppress(NotFound):
        return bool(host.engine.client.inspect_image(image))
    return False


async def _start_on(host: DockerHost, image: str, uuid: str) -> None:
    devices = device_requests([uuid], host.use_cdi)
    body = helper(image, str(UID), ["/bin/sh", "-c", ":"], DeviceRequests=devices)
    async with host.engine.temporary(body) as container:
        await host.engine.call("start", container)
