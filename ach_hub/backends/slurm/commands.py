"""Runs a program on the hub's machine, as the hub or, through sudo, as a job's account."""

import asyncio
import contextlib
import os
import pwd
import shutil
from collections.abc import Callable, Mapping, Sequence

from ...base.background import in_thread
from ...base.errors import AchError

CALL_SECONDS = 60
MOST_OUTPUT = 64 * 2**20
KEPT_ERRORS = 3000
# sbatch gives a job its own environment, so it must get none of the hub's secrets.
PASSED_ON = ("PATH", "HOME", "LD_LIBRARY_PATH", "SLURM_CONF", "SLURM_CONF_SERVER")


class Failed(AchError):
    """A program failed. `log` is what it said."""


def hub_account() -> str:
    return pwd.getpwuid(os.getuid()).pw_name


async def run(
    command: Sequence[str],
    *,
    account: str | None = None,
    text: str = "",
    variables: Mapping[str, str] = {},
    seconds: float = CALL_SECONDS,
) -> str:
    """Run a command with `text` as its input, and return what it prints."""
    printed = bytearray()
    await stream(command, printed.extend, MOST_OUTPUT, account, text, variables, seconds)
    return printed.decode(errors="replace")


async def stream(
    command: Sequence[str],
    write: Callable[[bytes], object],
    most: int,
    account: str | None = None,
    text: str = "",
    variables: Mapping[str, str] = {},
    seconds: float = CALL_SECONDS,
) -> None:
    """Pass what a command prints to `write`. One of another account's may not be ours to kill."""
    name, errors = os.path.basename(command[0]), bytearray()
    sudo = ["sudo", "--non-interactive", f"--user={account}", "--"]
    words = [*sudo * (account not in (None, hub_account())), shutil.which(command[0]) or command[0]]
    environment = {x: os.environ[x] for x in PASSED_ON if x in os.environ} | {**variables}
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            *words, *command[1:], env=environment, cwd="/", stdin=pipe, stdout=pipe, stderr=pipe
        )
    except OSError as error:
        message = f"The hub can't run {words[0]}. Show this to the operator."
        raise Failed(message, log=f"{words[0]}: {error.strerror}") from None

    async def give() -> None:
        assert process.stdin
        with contextlib.suppress(ConnectionError), contextlib.closing(process.stdin):
            process.stdin.write(text.encode())
            await process.stdin.drain()

    async def take_output() -> None:
        assert process.stdout
        size = 0
        while data := await _next_mebibyte(process.stdout):
            if (size := size + len(data)) > most:
                raise Failed(f"{name} printed too much.", log=f"It printed over {most} bytes.")
            await in_thread(write, data)

    async def take_errors() -> None:
        assert process.stderr
        while data := await process.stderr.read(2**16):
            errors[:] = (errors + data)[-KEPT_ERRORS:]

    work = [*map(asyncio.ensure_future, (give(), take_output(), take_errors(), process.wait()))]
    try:
        await asyncio.wait_for(asyncio.gather(*work), seconds)
    except asyncio.TimeoutError:
        log = f"{name} timed out after {seconds:.0f} seconds."
        raise Failed(f"{name} did not finish.", status=503, log=log) from None
    finally:
        for each in work:
            each.cancel()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            process.kill()
    if process.returncode:
        said = errors.decode(errors="replace").strip() or f"Its status was {process.returncode}."
        raise Failed(f"{name} failed. Show this to the operator.", status=502, log=said)


async def _next_mebibyte(output: asyncio.StreamReader) -> bytes:
    try:
        return await output.readexactly(2**20)
    except asyncio.IncompleteReadError as end:
        return end.partial
