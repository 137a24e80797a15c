"""Packs our runtime and the site's packages into one file, which a job copies to its node.

Python opens thousands of small files as it loads. A shared file system is slow at that, and a
hundred starts at once would slow it for all of the cluster's users.
"""

import io
import os
import shutil
import subprocess
import tempfile
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ...base.background import Remembered, SharedWork, in_thread
from ...base.files import locked_async
from ...base.names import digest
from ...launch import runtime
from ...launch.host import Report
from ...launch.sharing import missing
from ...streamers import desktop
from ...streamers.settings import PROGRAMS
from . import node
from .commands import Failed, run
from .node.sandbox import CONTAINED, NO_NETWORK
from .node.scratch import delete

if TYPE_CHECKING:
    from .host import SlurmHost

PART = "bundles"
LACKING = "slurm lacks for Nsight"  # in the state's facts
PACKING_SECONDS = 3600
STAMP_SECONDS = 30  # A change to the site's packages reaches the starts after that.
# Uncompressed, a node reads it at no cost, and any kernel can mount it.
SQUASH = ("-noappend", "-all-root", "-no-xattrs", "-noI", "-noD", "-noF", "-no-progress")


def layer_paths(layers: Sequence[str]) -> list[str]:
    """Where a server finds the site's packages."""
    return [f"{runtime.RUNTIME}/layers/{number}" for number in range(len(layers))]


class Bundles:
    def __init__(self, host: "SlurmHost") -> None:
        self._host, self._remembered = host, Remembered()
        self._work: SharedWork[None] = SharedWork()

    async def program(self) -> Path:
        """The file of the program that a job runs."""
        name, data = await in_thread(_node_program)

        async def write() -> None:
            async with self._host.shared.adding(PART, name) as draft:
                await in_thread(draft.write_bytes, data)

        if not await in_thread(self._host.shared.use, PART, name):
            await self._work.join(name, write)
        return self._host.shared.path / PART / name

    async def ensure(
        self, image: str, image_id: str, layers: Sequence[str], report: Report
    ) -> Path:
        """The bundle for an image. Packing it shows whether the image can work at all."""
        host, (version, _) = self._host, await in_thread(runtime.runtime_archive)
        stamps = [await self._stamp(layer) for layer in layers]
        name = digest(version, image_id or host.set_up, *stamps) + (".sqfs" if image_id else ".tar")
        file = host.shared.path / PART / name

        async def pack_once() -> None:
            async with locked_async(host.state.lock_of(f"packing-{digest(image_id)}")):
                if not await in_thread(file.exists):
                    await self._pack(name, image, image_id, layers)

        if not await in_thread(host.shared.use, PART, name):
            report("Packing the hub's programs for the nodes. This happens once for everyone.")
            await self._work.join(name, pack_once)
        return file

    async def _stamp(self, layer: str) -> str:
        return await self._remembered.get(layer, STAMP_SECONDS, lambda: in_thread(_stamp, layer))

    async def _pack(self, name: str, image: str, image_id: str, layers: Sequence[str]) -> None:
        folder = Path(await in_thread(tempfile.mkdtemp, prefix="ach-bundle-"))
        try:
            async with self._host.shared.adding(PART, name) as draft:
                await in_thread(_unpack_runtime, root := folder / "runtime")
                (sources := folder / "layers").mkdir()
                await self._try_runtime(root, image, image_id)
                for number, layer in enumerate(layers):
                    await in_thread(shutil.copytree, layer, sources / str(number), symlinks=True)
                # The image's Python has had `root` open. A rename follows no link left there.
                await in_thread(sources.rename, root / "layers")
                await run(["chmod", "-R", "a+rX", str(root)], seconds=PACKING_SECONDS)
                if image_id:
                    command = ["mksquashfs", str(root), str(draft), *SQUASH]
                else:
                    command = ["tar", "-cf", str(draft), "-C", str(root), "."]
                await self._host.run_here(command, PACKING_SECONDS)
        finally:
            await in_thread(delete, folder)

    async def _try_runtime(self, root: Path, image: str, image_id: str) -> None:
        """Import the runtime on the Python that servers will use, which leaves its bytecode."""
        host, around, boot = self._host, [], runtime.BOOT.replace(runtime.RUNTIME, str(root))
        if image_id:
            around = [host.apptainer, "--quiet", "exec", *CONTAINED]
            around += ["--userns", "--no-privs"] * (os.getuid() == 0)  # An image is not trusted.
            around += [*NO_NETWORK * host.private_network, "--bind", f"{root}:{runtime.RUNTIME}"]
            around, boot = [*around, str(host.images.file(image_id))], runtime.BOOT
        try:
            await host.run_here([*around, *runtime.PYTHON, "-s", boot, "--check"], 600, bare=True)
        except Failed as error:
            raise runtime.unfit(image if image_id else "", error.log) from None
        if not image_id:
            script = 'for each; do command -v "$each" >/dev/null || echo "$each"; done'
            lacking = await host.run_here(["sh", "-c", script, "sh", *PROGRAMS], 600)
            await in_thread(host.state.record, LACKING, lacking)


def _unpack_runtime(folder: Path) -> None:
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=runtime.runtime_archive()[1], check=True)


def _stamp(layer: str) -> str:
    """A digest that changes whenever a file in the folder does."""
    if not os.path.isdir(layer):
        raise missing(layer)
    found = []
    for folder, folders, files in os.walk(layer):
        for name in (*folders, *files):
            status = os.lstat(path := os.path.join(folder, name))
            found.append(f"{path} {status.st_size} {status.st_mtime_ns}")
    return digest(layer, *sorted(found))


@cache
def _node_program() -> tuple[str, bytes]:
    """A name that changes with the program, and the program as a zip file that Python runs."""
    files = {f"node/{x.name}": x.read_text() for x in Path(node.__file__).parent.glob("*.py")}
    files["desktop.py"] = Path(desktop.__file__).read_text()
    files["__main__.py"] = "from node.main import main\n\nmain()\n"
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return f"node-{digest(*map(files.__getitem__, sorted(files)))}.pyz", buffer.getvalue()
