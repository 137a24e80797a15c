"""Runs the checks in order. It changes nothing that a running hub relies on."""

import contextlib
import logging
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from traitlets import TraitError
from traitlets.config import Config

from ...backends.choice import choose_backend, docker_settings
from ...backends.docker import checks as engine
from ...backends.docker.engine import UNREACHABLE
from ...backends.docker.host import DockerHost
from ...backends.docker.needs import check_needs
from ...backends.findings import Finding, failure, ok, warning
from ...backends.kubernetes.checks import check_cluster
from ...backends.kubernetes.host import KubernetesHost
from ...base.errors import AchError
from ...base.exposure import check_encryption, check_exposure
from ...base.state import State
from ...classroom.classroom import SETTINGS_FILE, Classroom
from ...hub.config import check_supported
from ...hub.proxy import proxy_command
from ..running_hub import on_top_of_published
from . import gpus, storage
from .proof import Proof, all_untried
from .rehearsal import rehearse
from .relay import check_relay
from .settings import check_settings
from .streamers import check_streamer_tags

Results = Iterator[tuple[str, Finding]]
CORRECT_IT = "Correct that in the config."


def examine(
    c: Config,
    folder: Path,
    file: Path | None,
    deep: bool,
    proof: Proof | None,
    tutorial: str | None,
) -> Results:
    """Without a `file`, it takes the settings that the hub in `folder` last ran with."""
    has_run = (folder / SETTINGS_FILE).exists()
    if file:
        yield from _named("config", check_settings(c))
    elif has_run:
        only = "Only ach-hub's own settings are checked, as the hub last ran with them."
        yield "config", warning(only, "If it has a config file, give that with -f.")
    if has_run:
        yield "state", ok(f"A hub has run from {folder}.")
    else:
        yield (
            "state",
            warning(f"No hub has run from {folder}.", "If one has run, give --state-dir."),
        )
    with tempfile.TemporaryDirectory(prefix="ach-doctor-") as scratch:
        if has_run and not file:
            c = on_top_of_published(c, folder)
        c.State.folder = str(folder if has_run else scratch)
        try:
            classroom, reason = _classroom(c)
        except (AchError, TraitError) as error:
            yield "config", failure(str(error), CORRECT_IT)
            return
        yield from _named("repositories", storage.check_repositories(classroom))
        yield from _named("proxy", _check_proxy(c))
        if isinstance(classroom.host, KubernetesHost):
            yield from _named("cluster", check_cluster(classroom, classroom.host))
            yield from _named("relay", check_streamer_tags(classroom))
            if proof:
                yield from all_untried("It can't run on Kubernetes.", "Run it on a GPU node.")
            return
        yield from _named("sharing", storage.check_sharing(classroom.sharing))
        yield from _named("driver", gpus.check_driver(classroom))
        sys_admin = isinstance(classroom.host, DockerHost) and classroom.host.allow_sys_admin
        yield from _named("profiling", gpus.check_profiling(sys_admin))
        yield from _named("disk", storage.check_disk([folder]))
        if isinstance(classroom.host, DockerHost):
            yield from _examine_docker(classroom, classroom.host)
        else:
            yield from _examine_local(classroom, reason)
        if deep and classroom.catalog.tutorials():
            yield from _named("start", rehearse(classroom, file, tutorial))
        if proof and classroom.catalog.tutorials():
            yield from proof.run(classroom, file, tutorial)


def _classroom(c: Config) -> tuple[Classroom, str]:
    check_supported(c)
    c.Classroom.backend, reason = choose_backend(c, State(config=c))
    c.DockerHost.client_kwargs = docker_settings(c)
    if c.Classroom.backend == "local":
        check_exposure(c)
    check_encryption(c)
    return Classroom(config=c, log=logging.Logger("ach-hub", logging.CRITICAL)), reason


def _examine_docker(classroom: Classroom, host: DockerHost) -> Results:
    findings = list(engine.check_engine(host))
    yield from _named("engine", findings)
    if findings[0].level == "ok":
        disks: dict[int, Path] = {}
        for folder in host.engine.folders:
            with contextlib.suppress(OSError):
                disks.setdefault(folder.stat().st_dev, folder)
        yield from _named("disk", storage.check_disk(disks.values()))
        yield from _named("firewall", engine.check_firewall(host))
        yield from _named("quota", engine.check_quotas(host))
        yield from _named("needs", check_needs(classroom, host))
        yield from _named("images", engine.check_images(classroom, host))
        yield from _named("runtime", engine.check_runtime(classroom, host))
    yield from _named("relay", check_relay(classroom))


def _examine_local(classroom: Classroom, reason: str) -> Results:
    message = f"The local back end is used, because {reason}. It isolates nothing."
    yield "engine", warning(message, "For a class, use the Docker back end.")
    try:
        classroom.streamers.runner.check()
        yield "nsight", ok("Its programs are installed.")
    except AchError as error:
        yield "nsight", warning("Reports can only be downloaded.", error.log)


def _check_proxy(c: Config) -> Iterator[Finding]:
    if "proxy_class" in c.JupyterHub or "command" in c.ConfigurableHTTPProxy:
        yield ok("It is your own.")
    else:
        proxy_command()
        yield ok("It is installed.")


def _named(check: str, findings: Iterable[Finding]) -> Results:
    try:
        for finding in findings:
            yield check, finding
    except AchError as error:
        yield check, failure(str(error), "Correct that, and run this again.")
    except UNREACHABLE as error:
        yield check, failure(f"Docker failed: {error}", "See Docker's log.")
