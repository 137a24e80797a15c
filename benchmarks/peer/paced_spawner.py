"""DockerSpawner with ach-hub's limit on servers that load at once, and its prompt look at them."""

import asyncio
import os

from dockerspawner import DockerSpawner

from ach_hub.spawner.readiness import answers

_turns = asyncio.Semaphore(len(os.sched_getaffinity(0)))


class PacedSpawner(DockerSpawner):
    async def start(self) -> tuple[str, int]:
        async with _turns:
            ip, port = await super().start()
            while not await answers(f"http://{ip}:{port}{self.server.base_url}api"):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            return ip, port
