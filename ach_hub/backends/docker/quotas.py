"""The options of learners' volumes. Docker limits their size only on XFS, mounted with `pquota`."""

import secrets

from docker.errors import APIError

from ...base.background import SharedWork
from .engine import Engine

# It changes nothing else, but no kind of `docker prune` deletes a volume that has an option.
NO_LIMIT = {"size": "0"}


class Quotas:
    def __init__(self, engine: Engine, hub: str, size: int) -> None:
        self._engine, self._hub, self._wanted = engine, hub, {"size": str(size)}
        self._options: dict[str, str] | None = None if size else NO_LIMIT
        self._trying: SharedWork[dict[str, str]] = SharedWork()

    async def options(self) -> dict[str, str]:
        """Return the driver options for a new volume."""
        if self._options is None:
            self._options = await self._trying.join(None, self._try)
        return self._options

    async def _try(self) -> dict[str, str]:
        name = f"{self._hub}-trial-{secrets.token_hex(4)}"
        try:
            await self._engine.call("create_volume", name, driver_opts=self._wanted)
        except APIError as error:
            if "space" in str(error.explanation):  # A full disk says nothing about quotas.
                raise
            return NO_LIMIT
        await self._engine.call("remove_volume", name)
        return self._wanted
