"""The service's process."""

import asyncio
import logging
import os
import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlparse

from tornado import web

from ..classroom import SETTINGS_FILE, Classroom
from ..errors import AchError
from . import handlers, nsight
from .limits import RateLimit

SWEEP_SECONDS = 5
MAX_BODY_BYTES = 64 * 1024
REQUESTS_PER_MINUTE = 300

log = logging.getLogger("ach-hub")


async def serve(folder: Path, address: str) -> None:
    logging.basicConfig(format="[%(levelname).1s %(asctime)s %(name)s] %(message)s")
    hub = os.getppid()

    @lru_cache(maxsize=1)
    def classroom_as_of(settings: bytes) -> Classroom:
        return Classroom.published_in(folder, log=log)

    def classroom() -> Classroom:
        return classroom_as_of((folder / SETTINGS_FILE).read_bytes())

    prefix = re.escape(os.environ["JUPYTERHUB_SERVICE_PREFIX"])
    app = web.Application(
        [(prefix + path, handler) for path, handler in (*handlers.ROUTES, *nsight.ROUTES)],
        classroom=classroom,
        rate_limit=RateLimit(REQUESTS_PER_MINUTE),
    )
    port = urlparse(os.environ["JUPYTERHUB_SERVICE_URL"]).port or 80
    app.listen(port, address, max_body_size=MAX_BODY_BYTES)
    sweeping = asyncio.create_task(_keep_sweeping(classroom))
    # A hub that was killed can't stop us, and its successor needs the port.
    with classroom().state.occupied_by("service"):
        while os.getppid() == hub:  # noqa: ASYNC110
            await asyncio.sleep(0.25)
    sweeping.cancel()


async def _keep_sweeping(classroom: Callable[[], Classroom]) -> None:
    last_failure = None
    while True:
        try:
            await classroom().sweep()
            last_failure = None
        except Exception as error:
            if str(error) != last_failure:
                log.warning(
                    "Clearing up failed: %s", error, exc_info=not isinstance(error, AchError)
                )
            last_failure = str(error)
        await asyncio.sleep(SWEEP_SECONDS)
