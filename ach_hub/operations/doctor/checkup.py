"""Runs the checks in order. It changes nothing that a running hub relies on."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

from traitlets import TraitError
from traitlets.config import Config

from ...backends.base import backend_named
from ...backends.choice import choose_backend
from ...backends.disk_checks import check_disk
from ...backends.findings import Finding, Results, failure, named, ok, warning
from ...base.errors import AchError
from ...base.exposure import check_encryption
from ...base.state import State
from ...classroom.classroom import SETTINGS_FILE, Classroom
from ...hub.config import check_supported
from ...hub.proxy import proxy_command
from ..running_hub import on_top_of_published
from . import gpus, storage
from .environments import check_environments
from .proof import Proof, all_untried
from .rehearsal import rehearse
from .settings import check_settings

CORRECT_IT = "Correct that in the config."


def examine(
    c: Config,
    folder: Path,
    file: Path | None,
    deep: bool,
    proof: Proof | None,
    tutorial: str | None,
) -> Results:
    """Run all checks. Without a `file`, use the settings that the hub last ran with."""
    has_run = (folder / SETTINGS_FILE).exists()
    if file:
        yield from named("config", check_settings(c))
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
        host = classroom.host
        if host.keeps_spares and (names := ", ".join(classroom.against_spares)):
            yield "config", ok(f"Classes have no spare seats, because of {names}.")
        yield from named("repositories", storage.check_repositories(classroom))
        if file or not classroom.state.hub_is_up():  # A hub that is up has a proxy.
            yield from named("proxy", _check_proxy(c))
        if host.is_one_machine:
            yield from named("sharing", storage.check_sharing(classroom.sharing))
            yield from named("driver", gpus.check_driver(classroom))
            yield from named("profiling", gpus.check_profiling(host.grants_sys_admin))
            yield from named("disk", check_disk([folder]))
        yield from backend_named(classroom.backend).checks(classroom, reason)
        yield from named("environments", check_environments(classroom))
        if not host.is_one_machine:
            if proof:
                where = f"It can't run on {classroom.backend.title()}."
                yield from all_untried(where, "Run it on a GPU node.")
            return
        if deep and classroom.catalog.tutorials():
            yield from named("start", rehearse(classroom, file, tutorial))
        if proof and classroom.catalog.tutorials():
            yield from proof.run(classroom, file, tutorial)


def _classroom(c: Config) -> tuple[Classroom, str]:
    check_supported(c)
    c.Classroom.backend, reason = choose_backend(c, State(config=c))
    backend = backend_named(c.Classroom.backend)
    backend.read_config(c)
    backend.check_config(c)
    check_encryption(c)
    return Classroom(config=c, log=logging.Logger("ach-hub", logging.CRITICAL)), reason


def _check_proxy(c: Config) -> Iterator[Finding]:
    if "proxy_class" in c.JupyterHub or "command" in c.ConfigurableHTTPProxy:
        yield ok("It is your own.")
    else:
        proxy_command()
        yield ok("It is installed.")
