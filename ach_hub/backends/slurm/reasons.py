"""Slurm's reasons and errors, in plain words. No I/O.

Slurm's own word always goes along, since that is what a site's support will ask for.
"""

import math
import re

from ...base.errors import AchError
from ...base.messages import counted
from .queue import Job

SILENT = "The cluster's scheduler doesn't answer."
ASK = "Tell your instructor, or the operator."
TOO_LONG = (
    "It asks for more time than the cluster allows one job. The operator can lower "
    "c.SlurmHost.time_limit."
)
# Each table is tried in order, and a pattern is matched against the start of a reason. For some
# reasons, Slurm prints a sentence in the place of the code.
NEVER = {
    r"PartitionTimeLimit|\w*WallDurationPerJob": TOO_LONG,
    r"(Assoc|QOS)Max\w*Per(Job|Node)|MaxMemPerLimit|PartitionConfig|BadConstraints": "It asks for "
    f"more than the cluster allows one job. Ask for fewer GPUs. {ASK}",
    r"QOSMin": f"It asks for less than this quality of service requires, such as no GPU. {ASK}",
    r"(Assoc|QOS)Grp(\w*(?<!Run)Minutes|Wall)|QOSUsageThreshold|Job is at or exceeds": "The "
    f"account has used up its computing time. {ASK}",
    r"InvalidAccount|AccountNotAllowed|Job's account": f"Its account may not be used there. {ASK}",
    r"InvalidQOS|QOSNotAllowed|Job's QOS": f"Its quality of service may not be used there. {ASK}",
    r"Reservation(Deleted|Invalid| \S+ (was deleted|is invalid))": "Its reservation is over. "
    + ASK,
    r"PartitionInactive|uid \d+ not in group": f"Its partition is closed to it. {ASK}",
    r"JobHoldMaxRequeue|.*requeued held|DeadLine|DependencyNever": f"Slurm has given up. {ASK}",
}
BLOCKED = {  # Only someone's action can end these waits.
    r"JobHeld": "Someone has put your job on hold.",
    r"PartitionDown": "The partition is closed for now.",
    r"ReqNodeNotAvail.*maintenance": "The cluster is about to close for maintenance.",
    r"NodeDown|PartitionNodeLimit": "The nodes that could run it are out of service.",
}
WAITING = {
    r"Resources": "Every suitable node is busy, and your job is next.",
    r"Priority": "Other jobs are ahead of yours.",
    r"Reservation": "The class's reservation has not begun, or all of its nodes are busy.",
    r"ReqNodeNotAvail|Nodes required": "The nodes that could run it are reserved, in use or out of "
    "service.",
    r"\w*PerUser|AssocMaxJobs": "As many of your jobs are running as the cluster allows.",
    r"Assoc|QOS|Max\w+PerAccount|AccountingPolicy": "The account is using as much of the cluster "
    "as it may. Your job starts when another ends.",
    r"": "Your job is in the cluster's queue.",
}
REFUSED = {  # These are searched for in what sbatch has printed.
    r"Unable to contact|timed out|Zero Bytes|backup controller|emporarily una": f"{SILENT} Try "
    "again in a few minutes.",
    r"^sudo:": "The hub may not start jobs for your account. Show this to the operator.",
    r"Invalid account": "You are not in {account}, or it may not use {partition}. " + ASK,
    r"Invalid qos": "You may not use {qos} there. " + ASK,
    r"Access denied to requested reservation": "You may not use {reservation}. " + ASK,
    r"Requested reservation": "It names {reservation}, which is over or doesn't exist. " + ASK,
    r"Submit\w*(Limit|PerAccount)": "You, or {account}, have as many jobs as the cluster allows. "
    "Try again when one has ended.",
    r"nvalid partition|not permitted to use this partition|partition not available": "You may not "
    "use {partition} now. " + ASK,
    r"time limit is invalid": TOO_LONG,
    r"node configuration|generic resource|Memory specification|CPU count|More processors": "No "
    "node of {partition} has the GPUs, CPUs and memory that it asks for. Ask for fewer GPUs, or "
    "tell the operator.",
    r"accounting/QOS policy": "It is over a limit of {account}. " + ASK,
}
ENDINGS = {
    "TIMEOUT": "Its job reached its time limit.",
    "PREEMPTED": "Slurm ended its job, to make room for one with a higher priority.",
    "NODE_FAIL": "Its node failed.",
    "BOOT_FAIL": "Its node failed to start.",
    "OUT_OF_MEMORY": "Its job ran out of memory.",
    "CANCELLED": "Someone cancelled its job.",
}


def why_waiting(job: Job, now: float) -> str:
    if job.state in ("CONFIGURING", "POWER_UP_NODE") or job.reason == "Prolog":
        return "Your job has its node, which is being made ready."
    words = _first(BLOCKED | WAITING, job.reason)
    said = f" (Slurm: {job.reason[:100]})" * (job.reason not in ("", "None"))
    estimate = f" Slurm expects to start it {_when(job.start - now)}." if job.start else ""
    return f"{words}{said}{estimate}"


def is_blocked(job: Job) -> bool:
    return bool(_first(BLOCKED, job.reason))


def why_never(job: Job) -> AchError | None:
    """The error for a job that Slurm has accepted, and would keep waiting for ever."""
    if not (words := _first(NEVER, job.reason)):
        return None
    return AchError(f"Your job can never run. {words}", status=400, log=f"Slurm: {job.reason}")


def refusal(said: str, names: dict[str, str | None]) -> AchError:
    """The error for a job that sbatch has refused. `names` are its job options."""
    # It prints the limit's name, as squeue would, above its general message.
    limits = (_first(NEVER, line.rpartition(": ")[2]) for line in said.splitlines())
    found = (words for pattern, words in REFUSED.items() if re.search(pattern, said, re.M))
    words = next(filter(None, limits), None) or next(found, "Show this to the operator.")
    words = words.format_map({x: _named(x, name) for x, name in names.items()})
    if words.startswith(SILENT):
        return AchError(words, status=503, log=said)
    return AchError(f"The cluster refuses your job. {words}", status=400, log=said)


def why_ended(job: Job | None) -> str:
    return ENDINGS.get(job.state, "") if job else "Slurm no longer lists its job."


def _named(option: str, name: str | None) -> str:
    kind = "quality of service" if option == "qos" else option
    return f"the {kind} {name}" if name else f"the default {kind}"


def _first(table: dict[str, str], reason: str) -> str:
    return next((words for pattern, words in table.items() if re.match(pattern, reason)), "")


def _when(seconds: float) -> str:
    if seconds <= 60:
        return "within a minute"
    for unit, name, most in ((60, "minute", 120), (3600, "hour", 48)):
        if seconds < unit * most:
            return f"in about {counted(math.ceil(seconds / unit), name)}"
    return f"in about {counted(round(seconds / 86400), 'day')}"
