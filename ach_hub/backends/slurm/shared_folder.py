"""The hub's folder on the shared file system, which every job reads and only the hub writes."""

import contextlib
import os
import tempfile
import time
from collections.abc import AsyncIterator, Collection
from pathlib import Path

from ...base.background import in_thread
from ...base.errors import AchError
from .node.scratch import delete

UNUSED_SECONDS = 8 * 86400  # for which a file is kept that nothing needs any more


class SharedFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def part(self, name: str) -> Path:
        """One of its folders, which is made if need be. It blocks."""
        try:
            for each in (*reversed((self.path / name).parents), self.path / name):
                if not each.exists():
                    each.mkdir(exist_ok=True)
                    each.chmod(0o755)
        except OSError as error:
            raise AchError(
                f"The hub can't make {self.path / name}: {error.strerror}. The operator can check "
                "c.SlurmHost.folder."
            ) from None
        return self.path / name

    @contextlib.asynccontextmanager
    async def adding(self, part: str, name: str) -> AsyncIterator[Path]:
        """Yield a path to write a file or a folder at. It takes its place only if all goes well."""
        drafts, folder = await in_thread(self.part, "drafts"), await in_thread(self.part, part)
        try:
            draft = Path(await in_thread(tempfile.mkdtemp, dir=drafts))
            try:
                yield draft / name
                await in_thread(_publish, draft / name, folder / name)
            finally:
                await in_thread(delete, draft)
        except OSError as error:
            raise AchError(
                f"The hub can't write to {folder}: {error}. Tell the operator."
            ) from None

    def use(self, part: str, name: str) -> bool:
        """Whether a file is there. If so, it stays for another while. It blocks."""
        if is_there := (self.path / part / name).exists():
            self._marker(part, name).touch()  # Nodes would drop their caches if the file changed.
        return is_there

    def remove_unused(self, part: str, used: Collection[str]) -> None:
        """Delete what has not been in use for over a week, and note what is. It blocks."""
        for each in (self.path / part).glob("*"):
            with contextlib.suppress(FileNotFoundError):
                if each.name in used:
                    self.use(part, each.name)
                elif self._last_use(part, each) < time.time() - UNUSED_SECONDS:
                    delete(each)
                    self._marker(part, each.name).unlink(missing_ok=True)

    def _last_use(self, part: str, path: Path) -> float:
        marker = self._marker(part, path.name)
        return (marker if marker.exists() else path).stat().st_mtime

    def _marker(self, part: str, name: str) -> Path:
        return self.part("used") / f"{part}-{name}"


def _publish(draft: Path, target: Path) -> None:
    draft.chmod(0o755 if draft.is_dir() else 0o644)
    if draft.is_file():
        with open(draft, "rb") as file:
            os.fsync(file.fileno())
    draft.rename(target)
