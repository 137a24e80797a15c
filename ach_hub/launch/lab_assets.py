"""The hub's copies of JupyterLab's assets: one zip file for each image, named for its content.

They are packed from the image, and never taken from a learner's server.
"""

import contextlib
import hashlib
import io
import json
import time
import zipfile
from collections.abc import AsyncGenerator, Callable
from pathlib import Path
from typing import Any

from ..base.background import SharedWork, in_thread
from ..base.errors import AchError
from ..base.files import replacing
from ..server.lab_assets import MANIFEST

FOLDER = "lab-assets"  # in the state folder
MAX_BYTES = 200 * 2**20
KEPT_DAYS = 90  # after the last start that used it

Copy = dict[str, Any]  # its `name`, and its manifest
Packer = Callable[[], AsyncGenerator[bytes, None]]


class LabAssets:
    def __init__(self, state_folder: Path, log: Any) -> None:
        self.folder, self._log = state_folder / FOLDER, log
        self._copies: dict[str, Copy | None] = {}  # by image; None where packing has failed
        self.last_used: dict[str, str] = {}  # the copy's name, by the name of the image
        self._packing: SharedWork[None] = SharedWork()

    def file(self, name: str) -> Path:
        return self.folder / f"{name}.zip"

    async def find(self, image_id: str, pack: Packer) -> Copy | None:
        """Return an image's copy. If there is none yet, have it made for the starts to come."""
        if (copy := self._copies.get(image_id)) and not await in_thread(self._renew, copy):
            self._copies.pop(image_id, None)
        if image_id not in self._copies:
            self._packing.start(image_id, lambda: self._make(image_id, pack))
        return self._copies.get(image_id)

    async def _make(self, image_id: str, pack: Packer) -> None:
        data = bytearray()
        try:
            async with contextlib.aclosing(pack()) as chunks:
                async for chunk in chunks:
                    data += chunk
                    if len(data) > MAX_BYTES:
                        raise AchError(f"They take more than {MAX_BYTES >> 20} MiB.")
            self._copies[image_id] = await in_thread(self._store, bytes(data))
        except (AchError, OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
            self._copies[image_id] = None
            self._log.warning(
                "Servers of %s will send Lab's scripts themselves. %s", image_id, error
            )

    def _store(self, data: bytes) -> Copy:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if any(each.compress_type != zipfile.ZIP_STORED for each in archive.infolist()):
                raise ValueError("The archive is compressed, so its size is unknown.")
            manifest = json.loads(archive.read(MANIFEST))
        name = hashlib.sha256(data).hexdigest()[:32]
        with replacing(self.file(name)) as file:
            file.write(data)
        for old in self.folder.glob("*.zip"):
            if old.stat().st_mtime < time.time() - KEPT_DAYS * 86400:
                old.unlink()
        return {"name": name, "page": manifest["page"], "extensions": manifest["extensions"]}

    def _renew(self, copy: Copy) -> bool:
        """Note that a copy is in use, and say whether it is still there."""
        if is_there := (file := self.file(copy["name"])).exists():
            file.touch()
        return is_there
