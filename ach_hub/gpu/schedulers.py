"""Tells the site's batch scheduler which cards it may use. Calls block, and may be repeated."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

from ..base.errors import AchError

CALL_SECONDS = 30
MOST_OUTPUT = 2**20
NOT_YET = 75  # EX_TEMPFAIL
KILLED = (-9, 137)
JOB_MIB = 16  # the memory of a holding job


class Scheduler(Protocol):
    def lend(self, uuid: str) -> None:
        """Let batch jobs use the card, and call off any recall."""

    def hold(self, uuid: str, seconds: int) -> bool:
        """Take the card from batch jobs, and end those that still have it in `seconds`.

        Returns whether the scheduler now runs no job on it, and will start none.
        """

    def problems(self, uuids: Sequence[str]) -> Iterator[str]:
        """Say what is wrong with the site's set-up for these cards, and change nothing."""


class Hook:
    """A command of the operator's, which speaks to any scheduler."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self.command, self.environment = command, environment

    def lend(self, uuid: str) -> None:
        _run([*self.command, "lend", uuid], self.environment)

    def hold(self, uuid: str, seconds: int) -> bool:
        command = [*self.command, "hold", uuid, str(seconds)]
        return _run(command, self.environment, also_fine=NOT_YET).returncode == 0

    def problems(self, uuids: Sequence[str]) -> Iterator[str]:
        if not shutil.which(self.command[0], path=self.environment.get("PATH")):
            yield f"The hook {self.command[0]} is missing, or is not executable."


class Slurm:
    """Holds a card with a job that asks for it and sleeps, in a partition that preempts the others.

    Slurm can't drain or reserve one GPU of a node, and a job can ask for a certain GPU only by its
    type. So the site gives each lendable card a type of its own.

    The notice is the holding job's begin time. Slurm's own GraceTime would not do: it signals a
    job's steps at its start, and runs for one waiting job at a time.
    """

    def __init__(self, partition: str, environment: Mapping[str, str]) -> None:
        self.partition = partition
        self.environment = {**environment, "SLURM_TIME_FORMAT": "%s"}

    def lend(self, uuid: str) -> None:
        self._run("scancel", "--me", f"--name={_job_name(uuid)}")

    def hold(self, uuid: str, seconds: int) -> bool:
        jobs = self._table("squeue", "--me", f"--name={_job_name(uuid)}", "--format=%T|%A|%V|%r")
        if any(state == "RUNNING" for state, *_ in jobs):
            return True
        pending = [job for job in jobs if job[0] == "PENDING"]
        if not pending:
            self._submit(uuid, f"--begin=now+{seconds}")
        for _, job, since, reason in pending:
            if reason == "BeginTime" and (not seconds or self._can_skip_notice(_gres(uuid), since)):
                self._run("scontrol", "update", f"JobId={job}", "StartTime=now")
        return False

    def problems(self, uuids: Sequence[str]) -> Iterator[str]:
        mistakes = [*self._mistakes_in_config(uuids)]
        yield from mistakes
        if not mistakes:
            try:
                self._submit(uuids[0], "--test-only")
            except AchError as error:
                yield f"Slurm refuses the job that would hold a card. {error.message}"

    def _mistakes_in_config(self, uuids: Sequence[str]) -> Iterator[str]:
        partitions = {each["PartitionName"]: each for each in self._show("partition")}
        if not (ours := partitions.pop(self.partition, None)):
            yield f"Slurm has no partition {self.partition}."
            return
        if ours["MaxTime"] != "UNLIMITED":
            yield f"The partition {self.partition} needs MaxTime=UNLIMITED."
        if "preempt/partition_prio" not in self._run("scontrol", "show", "config"):
            yield "slurm.conf needs PreemptType=preempt/partition_prio."
        nodes = self._nodes()
        for uuid in uuids:
            if not any(f"{_gres(uuid)}:1" in gres for _, gres in nodes):
                yield f"gres.conf and the node's Gres must give {uuid} Type={slurm_type(uuid)}."
        names = ",".join(name for name, _ in nodes)
        beside = self._table("sinfo", "--all", "--Node", f"--nodes={names}", "--format=%R")
        for name in sorted(partitions.keys() & {name for (name,) in beside}):
            other = partitions[name]
            is_below = int(other["PriorityTier"]) < int(ours["PriorityTier"])
            if not is_below or other["PreemptMode"] not in ("REQUEUE", "CANCEL"):
                yield (
                    f"The partition {name} needs a lower PriorityTier than {self.partition}, and "
                    "PreemptMode=REQUEUE or CANCEL."
                )

    def _can_skip_notice(self, gres: str, since: str) -> bool:
        """Whether the holding job could start now and end no job from before the time `since`."""
        names = ",".join(name for name, _ in self._nodes())
        for node in self._show("node", names):
            if f"{gres}:0" in node["GresUsed"]:
                return _has_room_for_holding_jobs(node)
        where = f"--nodelist={names}"
        running = self._table("squeue", "--all", where, "--states=RUNNING", "--format=%A|%S")
        return any(
            f"{gres}:1(" in self._run("scontrol", "--details", "show", "job", job)
            for job, started in running
            if int(started) > int(since)
        )

    def _submit(self, uuid: str, *options: str) -> None:
        """Submit a card's holding job."""
        self._run(
            *("sbatch", f"--partition={self.partition}", f"--job-name={_job_name(uuid)}"),
            *(f"--gres={_gres(uuid)}:1", "--time=0", f"--mem={JOB_MIB}M", "--requeue", *options),
            *("--chdir=/", "--output=/dev/null", "--wrap=exec sleep infinity"),
        )

    def _nodes(self) -> list[list[str]]:
        """The name and the GRES of each node in our partition."""
        return self._table("sinfo", "--Node", f"--partition={self.partition}", "--format=%N|%G")

    def _show(self, *what: str) -> list[dict[str, str]]:
        lines = self._run("scontrol", "--all", "--details", "-o", "show", *what).splitlines()
        return [fields for line in lines if (fields := dict(re.findall(r"(\w+)=(\S*)", line)))]

    def _table(self, *command: str) -> list[list[str]]:
        lines = self._run(*command, "--noheader").splitlines()
        return [[field.strip() for field in line.split("|")] for line in lines]

    def _run(self, *command: str) -> str:
        return _run(command, self.environment).stdout


def slurm_type(uuid: str) -> str:
    """The GRES type by which Slurm knows a card: `ach_5d1c3a2b` for GPU-5d1c3a2b-…."""
    return "ach_" + re.sub(r"\W", "", uuid.partition("-")[2])[:8].lower()


def _has_room_for_holding_jobs(node: Mapping[str, str]) -> bool:
    """Whether each idle card of the node could get its holding job with no job being preempted."""
    jobs = len(re.findall(r"gpu:ach_\w+:0", node["GresUsed"]))
    cpus = int(node.get("CPUEfctv", node["CPUTot"])) - int(node["CPUAlloc"])
    mib = int(node["RealMemory"]) - int(node.get("MemSpecLimit", 0)) - int(node["AllocMem"])
    return cpus >= jobs and mib >= jobs * JOB_MIB


def _gres(uuid: str) -> str:
    return f"gpu:{slurm_type(uuid)}"


def _job_name(uuid: str) -> str:
    return f"hold-{slurm_type(uuid)}"


def _run(
    command: Sequence[str], environment: Mapping[str, str], also_fine: int = 0
) -> "subprocess.CompletedProcess[str]":
    """Run a command, and raise if it fails. `timeout` ends it and its children, even if we die."""
    limited = ["timeout", "--signal=KILL", str(CALL_SECONDS), *command]
    # Files, not pipes: a child that a hook leaves running would keep a pipe open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        status = subprocess.call(
            limited, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
        )
        printed, said = (os.pread(x.fileno(), MOST_OUTPUT, 0) for x in (output, errors))
    if status in KILLED:
        raise AchError(f"{command[0]} did not finish within {CALL_SECONDS} seconds.")
    if status not in (0, also_fine):
        message = " ".join((said or printed).decode(errors="replace").split())[-300:]
        raise AchError(f"{command[0]} exited with status {status}: {message or 'no message'}")
    return subprocess.CompletedProcess(command, status, printed.decode(errors="replace"))
