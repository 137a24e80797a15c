"""Runs shell scripts on the engine's machine, with that machine's own programs.

The hub may be unprivileged, or on another machine, and a tutorial's image is not trusted with
privileges. So the container's image holds only links into a read-only mount of the machine.
"""

import asyncio
import tarfile
from typing import Any

from docker.errors import APIError

from ...base.background import SharedWork, in_thread
from ...base.errors import AchError
from ...launch.runtime import member, tar_of
from .containers import Body, helper
from .engine import Engine

IMAGE = "localhost/ach-hub-toolbox:1"
MACHINE = "/machine"
LINKED = ("bin", "sbin", "lib", "lib64", "usr", "run", "etc/alternatives", "etc/ld.so.cache")
PATH = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
DONE = "\nach-hub: done\n"


class ScriptError(AchError):
    """A script failed. Its `log` is what the script or the engine said."""


def toolbox_body(user: str, command: list[str], **host_config: Any) -> Body:
    machine = {"Type": "bind", "Source": "/", "Target": MACHINE, "ReadOnly": True}
    mounts = [machine, *host_config.pop("Mounts", ())]
    body = helper(IMAGE, user, command, Mounts=mounts, Init=False, UsernsMode="host", **host_config)
    body["Env"].append(PATH)
    body["HostConfig"]["SecurityOpt"].append("label=disable")  # for SELinux
    return body


class Toolbox:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._importing: SharedWork[None] = SharedWork()

    async def ensure_image(self) -> None:
        if not await self.engine.find("image", IMAGE):
            await self._importing.join(None, self._import)

    async def run(self, script: str, *arguments: str, seconds: float, **host_config: Any) -> str:
        """Run a script as root, with only `host_config`'s capabilities. Return its output."""
        await self.ensure_image()
        # A container that removes itself leaves nothing after a crash, not even its exit status.
        command = ["sh", "-ec", f"{script}\nprintf '{DONE}'", "sh", *arguments]
        passing = {"AutoRemove": True, "LogConfig": {"Type": "none"}}
        body = toolbox_body("0", command, **passing, **host_config)
        async with self.engine.temporary(body) as container:
            try:
                frames = await self.engine.call("attach", container, stream=True, demux=True)
                await self.engine.call("start", container)
                said = await asyncio.wait_for(in_thread(list, frames), seconds)
            except (APIError, asyncio.TimeoutError) as error:
                why = str(getattr(error, "explanation", f"It took over {seconds:.0f} seconds."))
                raise ScriptError("A job on Docker's machine could not run.", log=why) from None
        output, errors = (
            b"".join(frame[stream] or b"" for frame in said).decode(errors="replace")
            for stream in (0, 1)
        )
        if not output.endswith(DONE):
            raise ScriptError("A job on Docker's machine failed.", log=errors.strip()[-2000:])
        return output.removesuffix(DONE)

    async def _import(self) -> None:
        links = (member(x, type=tarfile.SYMTYPE, linkname=f"{MACHINE}/{x}") for x in LINKED)
        await self.engine.call("import_image_from_data", tar_of(links), *IMAGE.split(":"))
