"""Runs a program as if nothing stood between it and the shell, and watches what it prints."""

import contextlib
import fcntl
import os
import select
import signal
import subprocess
import termios
import tty
from collections.abc import Collection, Sequence
from signal import SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2

FORWARDED = (SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2)
STDOUT, STDERR = 1, 2
OVERLAP = 200


class Child:
    """It has a session of its own, or a signal to the whole job would reach it twice."""

    def __init__(self, command: Sequence[str]) -> None:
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
            ["/bin/sh", "-c", f"read _; kill -s KILL -- -{self.process.pid}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        for number in FORWARDED:
            signal.signal(number, lambda received, _: self.send(received))

    def send(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def follow(self, phrases: Collection[bytes]) -> set[bytes]:
        """Pass its output on until it ends. Returns the `phrases` that were in it."""
        seen: set[bytes] = set()
        tails = dict.fromkeys(self._targets, b"")
        last_reads = 64  # Something that it left running may go on writing.
        while tails and last_reads:
            ended = self.process.poll() is not None
            ready, _, _ = select.select([*tails], [], [], 0 if ended else 0.1)
            last_reads = (last_reads - 1) * bool(ready) if ended else last_reads
            for channel in ready:
                if data := self._pass_on(channel):
                    tails[channel] = tails[channel][-OVERLAP:] + data
                    seen.update(phrase for phrase in phrases if phrase in tails[channel])
                else:
                    os.close(channel)
                    del tails[channel]
        self.process.wait()
        self._guard.kill()
        return seen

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
    """A terminal in place of a terminal, since programs buffer what they write to a pipe."""
    if not os.isatty(target):
        return os.pipe()
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, fcntl.ioctl(target, termios.TIOCGWINSZ, bytes(8)))
    return ours, theirs
