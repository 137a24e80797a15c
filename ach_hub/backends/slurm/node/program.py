"""One of a job's programs, with all that it starts: the server, or a streamer."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

MARK = "ACH_JOB_PART"
LOG_BYTES = 3000


class Program:
    """It starts at once, and waits for `begin`, so that a container loads in the meantime."""

    def __init__(self, command: list[str], environment: Mapping[str, str], log: Path) -> None:
        self._log = log
        self._channel, theirs = socket.socketpair()
        with theirs, open(log, "wb") as output:
            self.process = subprocess.Popen(
                command,
                env={**environment, MARK: str(log)},
                cwd="/",
                stdin=theirs.fileno(),
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def begin(
        self, command: list[str], variables: Mapping[str, str], ports: Sequence[int] = ()
    ) -> list[socket.socket]:
        """Run the command. Returns a socket that listens on each of `ports`, in its network."""
        order = {"command": command, "variables": {**variables, MARK: str(self._log)}}
        with self._channel, contextlib.suppress(OSError):  # If it has died, its log says why.
            self._channel.sendall(json.dumps({**order, "ports": ports}).encode() + b"\n")
            return [
                socket.socket(fileno=x) for x in socket.recv_fds(self._channel, 1, len(ports))[1]
            ]
        return []

    def log_tail(self) -> str:
        with open(self._log, "rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_BYTES))
            return log.read(LOG_BYTES).decode(errors="replace")

    def end(self, patience: float = 3) -> None:
        """Ask it to stop, wait for so many seconds, and then kill whatever is left."""
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(patience)
        self.process.kill()
        self.process.wait()
        for _ in range(50):
            if not (left := self._left()):
                return
            for pid in left:
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.02)

    def _left(self) -> list[int]:
        """Kernels leave its session, and Apptainer's helpers have none of its variables."""
        mark, found = f"{MARK}={self._log}".encode(), []
        for variables in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                pid = int(variables.parent.name)
                if os.getsid(pid) == self.process.pid or mark in variables.read_bytes().split(
                    b"\0"
                ):
                    found.append(pid)
        return found
