"""Holds a turn from `nsys start` until that collection ends, which is after the command has."""

import os
import subprocess
import threading
import time

from .arguments import nsys_values
from .programs import run_quietly
from .turn import ProfilingTurn, Say

POLL_SECONDS = 1
SECONDS_TO_STOP = 5  # A cell that is interrupted stops its own collection.
NOT_COLLECTING = ("Idle", "Launched", "Generation")


def start_collection(nsys: str, arguments: list[str], say: Say) -> int:
    turn = ProfilingTurn(say)
    turn.wait()
    status = subprocess.call([nsys, *arguments])
    if status == 0 and turn.is_granted and os.fork() == 0:
        try:
            os.setsid()
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in range(3):  # Whoever ran the command waits for these to close.
                os.dup2(nowhere, stream)
            _hold(turn, nsys, next(iter(nsys_values(arguments, "--session", "--session-new")), ""))
        finally:
            os._exit(0)
    return status


def collecting(listing: str, session: str) -> list[str]:
    """The ids in `nsys sessions list` that are collecting, or set to. With no `session`, of all."""
    rows = [line.split() for line in listing.splitlines()]
    rows = [row for row in rows if len(row) >= 5 and row[0].isdecimal()]
    named = [row for row in rows if session in (row[0], " ".join(row[4:]))]
    return [row[0] for row in named or rows if row[2] not in NOT_COLLECTING]


def _hold(turn: ProfilingTurn, nsys: str, session: str) -> None:
    over = threading.Event()
    turn.hold(lambda limit: over.set())
    while ids := collecting(run_quietly([nsys, "sessions", "list"]) or "", session):
        if over.wait(POLL_SECONDS):
            time.sleep(SECONDS_TO_STOP)
            for id_ in ids:
                run_quietly([nsys, "stop", f"--session={id_}"])
