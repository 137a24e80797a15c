"""A job's batch script, and the arguments that submit it. No I/O.

Only the operator's settings and the hub's own names become shell code. All that a learner, a class
or a tutorial supplies is either one argument of sbatch, or JSON that the shell passes on unread.
"""

import json
import math
import posixpath
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from ...launch.model import JobOptions
from .gres import Gres
from .node.order import Order

SAVING_SECONDS = 30  # Slurm warns the job's program so long before its end, or a minute earlier.
RUNS_NICE = 10_000


@dataclass(frozen=True)
class Resources:
    cpus: float
    memory: int  # bytes
    seconds: float
    gres: Gres | None = None
    is_background: bool = False


def sbatch(
    name: str, seat: str, job: JobOptions, asked: Resources, extra: Sequence[str]
) -> list[str]:
    """The operator's `extra` options come first, so that they can't undo ours."""
    return [
        *("sbatch", *extra, "--parsable", f"--job-name={name}", f"--comment={seat}"),
        *(f"--{option}={value}" for option, value in asdict(job).items() if value),
        *("--nodes=1", "--ntasks=1", f"--time={max(1, int(asked.seconds // 60))}"),
        *[f"--cpus-per-task={math.ceil(asked.cpus or 1)}"],
        *[f"--mem={math.ceil(asked.memory / 2**20)}M"] * bool(asked.memory),
        *[f"--gres={asked.gres}"] * bool(asked.gres),
        *[f"--nice={RUNS_NICE}"] * asked.is_background,
        *("--no-requeue", f"--signal=B:TERM@{SAVING_SECONDS}", "--export=ALL"),
        *("--chdir=/", "--output=/dev/null"),  # The script has to make its log's folder first.
    ]


def set_up(prologue: str, modules: Sequence[str], environment: str) -> str:
    """The shell code that comes before anything of ours, on a node and on the hub's machine."""
    lines = [
        *["source /etc/profile"] * bool(modules),  # It defines `module`.
        prologue,
        *[f"module load {shlex.join(modules)} || exit"] * bool(modules),
        *[f'export PATH={shlex.quote(environment)}/bin:"$PATH"'] * bool(environment),
    ]
    return "".join(f"{line}\n" for line in lines if line)


def logged(log: str, commands: str) -> str:
    """A batch script that writes to `log`. It and its folders are for the job's account alone."""
    return (
        "#!/bin/bash\n"
        "umask 077\n"
        f"mkdir -p {shlex.quote(posixpath.dirname(log))} && exec >{shlex.quote(log)} 2>&1 || exit\n"
        f"{commands}"
    )


def carrying_out(order: Order, python: str, program: str) -> str:
    """JSON has no line breaks of its own, so no text can end the here-document."""
    command = shlex.join([python, "-I", "-S", program, "job"])
    return f"exec {command} <<'ORDER'\n{json.dumps(asdict(order))}\nORDER\n"
