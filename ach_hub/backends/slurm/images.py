"""Converts each image to one SIF file, once for everyone. An image's id is that file's name."""

import os
import secrets
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from ...base.background import SharedWork, in_thread
from ...base.errors import AchError
from ...base.files import locked_async
from ...base.names import digest, readable
from ...launch.host import Report
from ...launch.image import Image
from .commands import Failed

if TYPE_CHECKING:
    from .host import SlurmHost

PART = "images"
CONVERSION_SECONDS = 4 * 3600
NEWEST = "slurm image "  # in the state's facts, before a digest of where an image comes from


class Images:
    def __init__(self, host: "SlurmHost") -> None:
        self._host, self._state = host, host.state
        self._work: SharedWork[str] = SharedWork()

    def file(self, image_id: str) -> Path:
        return self._host.shared.path / PART / image_id

    def pinned(self, image: Image) -> str | None:
        return self._state.recall(image.fact) or None

    async def pin(self, image: Image, report: Report) -> str:
        """Tie a class's image to an id. If the hub and the service both try, the first decides."""
        if not (image_id := await in_thread(self.pinned, image)):
            found = await self.ensure(image.name, report, image.pin if image.newest else "")
            image_id = await in_thread(self._state.remember, image.fact, found)
        if not await in_thread(self.file(image_id).exists):
            raise AchError(
                f"The class's copy of {image.name} was deleted from {self.file(image_id).parent}. "
                "Its instructor can publish again, with a new image."
            )
        return image_id

    async def ensure(self, name: str, report: Report, anew_for: str = "") -> str:
        """Return the id of an image's newest conversion. `anew_for` is a pin that wants its own."""
        source = self._host.image_sources.get(name, f"docker://{name}")
        fact = NEWEST + await in_thread(_identity, name, source)

        def known() -> str | None:
            image_id, _, made_for = (self._state.recall(fact) or "").partition(" ")
            is_usable = image_id and anew_for in ("", made_for) and self.file(image_id).exists()
            return image_id if is_usable else None

        async def convert_once() -> str:
            async with locked_async(self._state.lock_of(f"converting-{digest(name)}")):
                if not (image_id := await in_thread(known)):
                    image_id = await self._convert(name, source)
                    await in_thread(self._state.record, fact, f"{image_id} {anew_for}")
                return image_id

        if found := await in_thread(known):
            return found
        report(f"Converting {name} for the cluster. This happens once for everyone.")
        return await self._work.join((fact, anew_for), convert_once)

    def release(self, image: Image) -> None:
        self._state.execute("DELETE FROM facts WHERE key = ?", image.fact)

    def wanted(self) -> set[str]:
        """The ids of the images that are pinned, or are the newest of their source. It blocks."""
        query = "SELECT value FROM facts WHERE key LIKE ? OR key LIKE ?"
        rows = self._state.read(query, f"{NEWEST}%", Image("", "%").fact)
        return {value.partition(" ")[0] for (value,) in rows}

    async def _convert(self, name: str, source: str) -> str:
        image_id = f"{readable(name.rpartition('/')[2], 40)}-{secrets.token_hex(4)}.sif"
        async with self._host.shared.adding(PART, image_id) as draft:
            if source.startswith("/"):
                await in_thread(shutil.copyfile, source, draft)
                return image_id
            command = [
                self._host.apptainer,
                "--quiet",
                "build",
                "--disable-cache",
                str(draft),
                source,
            ]
            try:
                await self._host.run_here(command, CONVERSION_SECONDS)
            except Failed as error:
                raise AchError(
                    f"The hub can't download and convert the image {name}. The operator can name "
                    "a copy of it in c.SlurmHost.image_sources.",
                    status=502,
                    log=error.log,
                ) from None
        return image_id


def _identity(name: str, source: str) -> str:
    """A file that the operator has replaced is another source."""
    if not source.startswith("/"):
        return digest(source)
    try:
        status = os.stat(source)
    except OSError as error:
        raise AchError(
            f"The hub can't read {source}, its copy of {name}: {error.strerror}. The operator can "
            "check c.SlurmHost.image_sources."
        ) from None
    return digest(source, str(status.st_size), str(status.st_mtime_ns))
