"""Runs a program as if nothing stood between it and the shell, and watches what it prints."""

import contextlib
import fcntl
import os
import select
import signal
import subprocess
import termios
import time
import tty
from collections.abc import Collection, Sequence
from pathlib import Path
from signal import SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2

FORWARDED = (SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2)
STDOUT, STDERR = 1, 2
OVERLAP = 200
SECONDS_TO_END = 10
KILLED_BY_SIGNAL = 128  # A shell adds the signal's number to it.
GUARD = 'read _; kill -s KILL -- "-$0"; exec "$@"'


class Child:
    """The real profiler's process. It has its own session, or a job's signal would come twice."""

    def __init__(self, command: Sequence[str], if_we_are_killed: Sequence[str] = ()) -> None:
        self.was_signalled = False
        together = os.path.sameopenfile(STDOUT, STDERR)
        channels = {target: _channel(target) for target in (STDOUT, STDERR)[: 2 - together]}
        self._targets = {ours: target for target, (ours, _) in channels.items()}
        ends = [theirs for _, theirs in channels.values()]
        self.process = subprocess.Popen(
            command, stdout=ends[0], stderr=ends[-1], start_new_session=True, close_fds=False
        )
        for end in ends:
            os.close(end)
        # SIGKILL can't be passed on. This sees its input close, however we end.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", GUARD, str(self.process.pid), *if_we_are_killed],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        for number in FORWARDED:
            signal.signal(number, lambda received, _: self.send(received))

    def send(self, number: int) -> None:
        self.was_signalled = True
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def interrupt_only(self, arguments: Sequence[str]) -> None:
        """Interrupt the program that it runs with those last arguments, and that one's children.

        NVIDIA's `ncu` is a shell script, which an interrupt would end.
        """
        parents = _parents()
        family = _family(self.process.pid, parents)
        programs = [pid for pid in family if _is_run_with(pid, arguments)]
        if not programs:
            return  # It is still starting.
        # The profiler's own command line ends the same way, but is longer.
        program = min(programs, key=lambda pid: len(_read(pid, "cmdline")))
        for pid in _family(program, parents):
            with contextlib.suppress(ProcessLookupError):
                if os.getpgid(pid) == os.getpgid(program):
                    os.kill(pid, SIGINT)

    def follow(self, phrases: Collection[bytes]) -> set[bytes]:
        """Pass its output on until it ends. Returns the `phrases` that were in it."""
        seen: set[bytes] = set()
        tails = dict.fromkeys(self._targets, b"")
        last_reads = 64  # Something that it left running may go on writing.
        patience = time.monotonic() + SECONDS_TO_END
        while tails and last_reads:
            status = self.process.poll()
            if status is None:
                patience = time.monotonic() + SECONDS_TO_END
            # A signal ends ncu's script at once, while the program behind it still tidies up.
            tidying = -(status or 0) in FORWARDED and time.monotonic() < patience
            ended = status is not None and not tidying
            ready, _, _ = select.select([*tails], [], [], 0 if ended else 0.1)
            last_reads = (last_reads - 1) * bool(ready) if ended else last_reads
            for channel in ready:
                if data := self._pass_on(channel):
                    tails[channel] = tails[channel][-OVERLAP:] + data
                    seen.update(phrase for phrase in phrases if phrase in tails[channel])
                else:
                    os.close(channel)
                    del tails[channel]
        if (status := self.process.wait()) < 0 or status > KILLED_BY_SIGNAL:
            self.send(signal.SIGKILL)  # The program would go on being profiled.
        return seen

    def dismiss_guard(self) -> None:
        self._guard.kill()

    def _pass_on(self, channel: int) -> bytes:
        """Nothing, once either side has closed."""
        try:
            data = unsent = os.read(channel, 2**16)
            while unsent:
                select.select([], [self._targets[channel]], [])
                unsent = unsent[os.write(self._targets[channel], unsent) :]
            return data
        except OSError:
            return b""


def _channel(target: int) -> tuple[int, int]:
    """Open a pipe, or a terminal in place of a terminal, since programs buffer for a pipe."""
    if not os.isatty(target):
        return os.pipe()
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, fcntl.ioctl(target, termios.TIOCGWINSZ, bytes(8)))
    return ours, theirs


def _read(pid: int | str, name: str) -> bytes:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_bytes()
    return b""


def _is_run_with(pid: int, arguments: Sequence[str]) -> bool:
    return _read(pid, "cmdline").endswith(os.fsencode("\0".join([*arguments, ""])))


def _parents() -> dict[int, int]:
    stats = {int(pid): _read(pid, "stat") for pid in os.listdir("/proc") if pid.isdecimal()}
    return {pid: int(stat.rpartition(b")")[2].split()[1]) for pid, stat in stats.items() if stat}


def _family(pid: int, parents: dict[int, int]) -> list[int]:
    """List the process, and then all its descendants."""
    children = (child for child, parent in parents.items() if parent == pid)
    return [pid, *(each for child in children for each in _family(child, parents))]
