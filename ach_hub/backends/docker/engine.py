"""A Docker client that never blocks the event loop, and never makes one call wait for another."""

import contextlib
from collections.abc import AsyncIterator
from functools import cached_property
from pathlib import Path
from typing import Any

import docker
import requests
from docker.errors import APIError, DockerException, NotFound
from docker.utils import kwargs_from_env

from ...base.background import in_thread
from ...base.errors import AchError

CONTAINERD = Path("/var/lib/containerd")
UNREACHABLE = (DockerException, requests.RequestException)
LOG_LINES = 30
LOG_CHARACTERS = 4000


class Engine:
    def __init__(self, **client_kwargs: Any) -> None:
        self._client_kwargs = client_kwargs

    @cached_property
    def client(self) -> docker.APIClient:
        """The Docker SDK's client. The first use blocks, to ask for the API's version."""
        defaults: dict[str, Any] = {"version": "auto", "max_pool_size": 64, **kwargs_from_env()}
        return docker.APIClient(**defaults | self._client_kwargs)

    async def call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        return await in_thread(lambda: getattr(self.client, method)(*args, **kwargs))

    async def find(self, kind: str, name: str) -> Any:
        """Inspect a container, image, network or volume. None if there is no such thing."""
        with contextlib.suppress(NotFound):
            return await self.call(f"inspect_{kind}", name)
        return None

    async def volumes(self, **filters: Any) -> list[Any]:
        return (await self.call("volumes", filters=filters))["Volumes"] or []

    async def create(self, name: str | None, body: dict[str, Any]) -> str:
        return str((await self.call("create_container_from_config", body, name))["Id"])

    @contextlib.asynccontextmanager
    async def temporary(self, body: dict[str, Any], name: str | None = None) -> AsyncIterator[str]:
        """Create a container, and remove it after the block. It replaces any of that name."""
        if name:
            await self.remove(name)
        container = await self.create(name, body)
        try:
            yield container
        finally:
            await self.remove(container)

    async def output_of(self, container: str, seconds: float) -> bytes | None:
        """Run a container to its end. Return its standard output, or None if it failed."""
        await self.call("start", container)
        failed = (await self.call("wait", container, timeout=seconds))["StatusCode"]
        return None if failed else await self.call("logs", container, stderr=False)

    async def remove(self, container: str) -> None:
        try:
            await self.call("remove_container", container, force=True, v=True)
        except NotFound:
            pass
        except APIError as error:
            if error.status_code != 409:  # Someone else is removing it.
                raise
            with contextlib.suppress(NotFound):
                await self.call("wait", container, timeout=60, condition="removed")

    @cached_property
    def folders(self) -> list[Path]:
        """The folders where the engine keeps data, on its own machine. The first use blocks."""
        info = self.client.info()
        root = Path(info["DockerRootDir"])
        uses_containerd = "io.containerd.snapshotter" in str(info.get("DriverStatus"))
        return [root, root / "volumes", *[CONTAINERD] * uses_containerd]

    async def log_tail(self, container: str) -> str:
        with contextlib.suppress(APIError):
            log = await self.call("logs", container, tail=LOG_LINES)
            return str(log.decode(errors="replace").strip()[-LOG_CHARACTERS:])
        return ""

    async def failure_log(self, container: str) -> str:
        found = await self.find("container", container)
        killed = bool(found and found["State"]["OOMKilled"])
        return await self.log_tail(container) + "\nIt ran out of memory." * killed


@contextlib.asynccontextmanager
async def explained(doing: str) -> AsyncIterator[None]:
    """Turn the engine's failures into errors that can be shown."""
    try:
        yield
    except APIError as error:
        message = f"Docker could not {doing}. Try again, or show this to the operator."
        raise AchError(message, log=str(error.explanation)) from None
    except UNREACHABLE as error:
        message = f"Docker doesn't answer, so the hub can't {doing}. Tell the operator."
        raise AchError(message, status=503, log=str(error)) from None
