"""Checks the cluster, the hub's rights on it and, with one short job, a node."""

import asyncio
import contextlib
import grp
import posixpath
import re
import secrets
import shlex
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from urllib.parse import urlsplit

from ...classroom.classroom import Classroom
from ...launch.model import NO_JOB_OPTIONS, JobOptions
from ..findings import Finding, Results, failure, named, ok, untried, warning
from . import owner, reasons, script
from .commands import Failed, hub_account, run
from .host import SlurmHost

COMMANDS = ("sbatch", "squeue", "scancel", "scontrol", "sinfo")
PROBE_SECONDS = 60
SET_ADDRESS = "Set c.JupyterHub.hub_ip to an address that nodes reach, and open its ports to them."
RULES = "Add the rules of docs/slurm.md to sudoers."


def open_logins(classroom: Classroom, host: SlurmHost) -> str:
    """Say so if an instructor could make a login that runs as someone's account on the cluster."""
    return (
        "An instructor can make a login of any name on this hub, so c.SlurmHost.learners_group "
        "would let them use anyone's account. Use the site's own authenticator, with "
        "c.SignIn.guests for guests."
    ) * bool(host.learners_group and classroom.own_logins and not classroom.marks_guests)


def check_all(classroom: Classroom, host: SlurmHost, own_address: Callable[[], str]) -> Results:
    if lacking := [name for name in COMMANDS if not shutil.which(name)]:
        fix = "Run the hub on a machine that can submit jobs."
        yield "slurm", failure(f"The hub's PATH lacks {', '.join(lacking)}.", fix)
        return
    found = [
        *named("slurm", _check_cluster(host)),
        *named("accounts", _check_sudo(classroom, host)),
    ]
    yield from found
    yield from named("address", _check_address(classroom, own_address))
    yield from named("apptainer", _check_conversion(host))
    if all(finding.level != "failure" for _, finding in found):
        yield from named("node", _check_node(classroom, host))
    if lacking_for_nsight := host.runner.lacking():
        fix = "; ".join(f"{name}: {how}" for name, how in lacking_for_nsight.items())
        yield "nsight", warning("Reports can only be downloaded.", f"It needs {fix}.")


def _check_cluster(host: SlurmHost) -> Iterator[Finding]:
    scheduler = host.scheduler
    settings = asyncio.run(scheduler.cluster.settings())
    yield ok(f"Slurm {settings.get('SLURM_VERSION', '')} answers.")
    named_ones = (x for x in host.allowed.get("partition", ()) if "*" not in x)
    for name in dict.fromkeys([None, *named_ones]):
        offer = asyncio.run(scheduler.offer(asyncio.run(scheduler.complete(JobOptions(name)))))
        gres = scheduler.gres_in(offer.partition)
        if offer.slots or not gres:
            yield ok(f"The partition {offer.partition} has GPUs for {offer.slots} learners.")
        else:
            message = f"No node of the partition {offer.partition} has {gres}."
            yield warning(message, 'Correct c.SlurmHost.gres, or give it "" for that partition.')
    if "cgroup" not in settings.get("TaskPlugin", "") or settings.get("ConstrainDevices") == "no":
        yield warning(
            "Slurm confines no devices, so a learner with a GPU can use all of their node's.",
            "Ask the site for TaskPlugin=task/cgroup, with ConstrainDevices=yes.",
        )
    if "jobs" in settings.get("PrivateData", "") and (host.learners_group or host.project_account):
        yield warning(
            "PrivateData hides other accounts' jobs, and the hub takes a hidden job for ended.",
            f"Make {hub_account()} a coordinator of the learners' Slurm accounts.",
        )
    if "reservations" in settings.get("PrivateData", ""):
        yield warning(
            "PrivateData hides others' reservations, so the hub can't warn learners of their end.",
            f"Ask the site to add {hub_account()} to the users of each class's reservation.",
        )


def _check_address(classroom: Classroom, own_address: Callable[[], str]) -> Iterator[Finding]:
    given = classroom.config.JupyterHub
    address = given.get("hub_connect_ip") or given.get("hub_ip")
    address = address or urlsplit(classroom.service_url).hostname or own_address()
    if re.match(r"127\.|169\.254\.|::1$|fe80:|localhost$", address):
        yield warning(f"Jobs would call the hub at {address}, which no node reaches.", SET_ADDRESS)
    elif not classroom.state.hub_is_up():
        yield untried(f"Jobs will call the hub at {address}.", "Run this again while it is up.")


def _check_sudo(classroom: Classroom, host: SlurmHost) -> Iterator[Finding]:
    if danger := open_logins(classroom, host):
        yield failure(danger, "Change the authenticator, or drop c.SlurmHost.learners_group.")
    accounts, members = host.accounts, []
    if accounts.group:
        accounts.is_ours("")  # It fails if there is no such group.
        members = [x for x in grp.getgrnam(accounts.group).gr_mem if accounts.of_user(x) == x]
        if not members:
            yield untried(f"The group {accounts.group} lists no members.", "Start a server as one.")
    for account in (accounts.project, *members[:1]):
        try:
            for command in (["sbatch", "--version"], ["scancel", "--version"], owner.COMMAND):
                asyncio.run(run(command, account=account, text="{}"))
            yield ok(f"The hub can run jobs as {account}, and read its work.")
        except Failed as error:
            yield failure(f"As {account}, the hub can't run {command[0]}: {error.log}", RULES)


def _check_conversion(host: SlurmHost) -> Iterator[Finding]:
    if not host.runs_images:
        return
    for command in ([host.apptainer, "--version"], ["mksquashfs", "-version"]):
        try:
            yield ok(asyncio.run(host.run_here(command, 60)).partition("\n")[0])
        except Failed as error:
            fix = "Install it on the hub's machine, or load its module in c.SlurmHost.prologue."
            yield failure(f"The hub can't run {command[0]}: {error.log}", fix)


def _node_tests(classroom: Classroom, host: SlurmHost) -> dict[str, tuple[list[str], str]]:
    """What a node must be able to do: the command that tries it, and what to do if it fails."""
    python = [host.node_python, "-I", "-c"]
    tests = {
        "run Python 3.9 or later": (
            [*python, "import sys; sys.exit(sys.version_info < (3, 9))"],
            "Name one in c.SlurmHost.node_python.",
        ),
        f"read {host.shared.path}": (
            ["test", "-x", str(host.shared.part("images"))],
            "Put c.SlurmHost.folder on the shared file system, where every job may read it.",
        ),
    }
    if host.runs_images:
        fix = "Load its module in c.SlurmHost.prologue, or set c.SlurmHost.apptainer."
        tests["run Apptainer"] = [host.apptainer, "--version"], fix
    if host.runs_images and host.private_network:
        tests["make a private network"] = (
            ["grep", "-qvx", "0", "/proc/sys/user/max_net_namespaces"],
            "Ask the site to allow network namespaces, or turn c.SlurmHost.private_network off.",
        )
    if classroom.state.hub_is_up():
        hub = urlsplit(Classroom.published_in(classroom.state.path).service_url)
        tests[f"reach the hub at {hub.netloc}"] = (
            [*python, f"import socket; socket.create_connection({(hub.hostname, hub.port)}, 10)"],
            SET_ADDRESS,
        )
    return tests


def _check_node(classroom: Classroom, host: SlurmHost) -> Iterator[Finding]:
    tests = _node_tests(classroom, host)
    lines = (f"{shlex.join(x)} &>/dev/null; echo test:$?\n" for x, _ in tests.values())
    log, waiting = asyncio.run(_run_job(host, "".join(lines)))
    with contextlib.suppress(OSError):  # No hub has run yet, so its name was made up for this.
        host.shared.part("images").rmdir()
        host.shared.path.rmdir()
    results = re.findall(r"^test:(\d+)$", log, re.MULTILINE)
    if waiting:
        yield untried(f"A test job did not start in time. {waiting}", "Run this again later.")
    elif len(results) != len(tests):
        fix = "Check c.SlurmHost.prologue, and that c.SlurmHost.work_folder is shared and writable."
        yield failure(f"A test job did not finish. {log}", fix)
    for (what, (_, fix)), status in zip(tests.items(), results, strict=False):
        yield ok(f"A job can {what}.") if status == "0" else failure(f"A job can't {what}.", fix)


async def _run_job(host: SlurmHost, commands: str) -> tuple[str, str]:
    """Run a job as the project account. Returns its log and, if it is still waiting, why."""
    scheduler, account = host.scheduler, host.accounts.project
    job = replace(await scheduler.complete(NO_JOB_OPTIONS), reservation=None)
    name = f"ach-doctor-{secrets.token_hex(4)}"  # Under the hub's name, it would seem a stray.
    log = f"{posixpath.dirname(host.store.top_of(account))}/{name}.log"
    command = script.sbatch(name, "", job, script.Resources(1, 0, 120), host.sbatch_options)
    try:
        await run(command, account=account, text=script.logged(log, host.set_up + commands))
    except Failed as error:
        raise reasons.refusal(error.log, asdict(job)) from None
    deadline, look = (
        time.monotonic() + PROBE_SECONDS,
        ["squeue", "-ah", f"--name={name}", "-o%T %r"],
    )
    try:
        while (said := (await run(look)).strip()) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(1)
        return await host.store.read_log(account, log), said and f"Slurm: {said}"
    finally:
        await run(["scancel", f"--name={name}", f"--user={account}"], account=account)
        await host.store.delete(account, [log])
