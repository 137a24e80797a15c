"""The service's process."""

import asyncio
import logging
import os
import re
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlparse

from tornado import web

from .. import metrics
from ..background import in_thread
from ..classroom import SETTINGS_FILE, Classroom
from ..errors import AchError
from ..files import write_whole
from . import handlers, nsight
from .limits import RateLimit
from .metrics import Figures
from .orphans import Orphans

SWEEP_SECONDS = 5
WATCH_SECONDS = 3
ORPHAN_SECONDS = 15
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

    syncs: Counter[str] = Counter()
    prefix = re.escape(os.environ["JUPYTERHUB_SERVICE_PREFIX"])
    app = web.Application(
        [(prefix + path, handler) for path, handler in (*handlers.ROUTES, *nsight.ROUTES)],
        classroom=classroom,
        syncs=syncs,
        rate_limit=RateLimit(REQUESTS_PER_MINUTE),
    )
    port = urlparse(os.environ["JUPYTERHUB_SERVICE_URL"]).port or 80
    app.listen(port, address, max_body_size=MAX_BODY_BYTES)

    async def leave_metrics() -> None:
        await in_thread(write_whole, folder / metrics.FILE, Figures(classroom(), syncs).text())

    chores = [
        _repeat("Clearing up", lambda: classroom().sweep(), SWEEP_SECONDS),
        _repeat("Reading the GPUs", lambda: classroom().watch.look(), WATCH_SECONDS),
        _repeat("Checking seats against servers", Orphans(classroom).clear, ORPHAN_SECONDS),
        _repeat("Writing metrics", leave_metrics, SWEEP_SECONDS),
    ]
    in_thread(classroom().watch.follow_faults)
    # A hub that was killed can't stop us, and its successor needs the port.
    with classroom().state.occupied_by("service"):
        while os.getppid() == hub:  # noqa: ASYNC110
            await asyncio.sleep(0.25)
    for chore in chores:
        chore.cancel()


def _repeat(name: str, chore: Callable[[], Awaitable[None]], seconds: float) -> asyncio.Task[None]:
    async def forever() -> None:
        last_failure = None
        while True:
            try:
                await chore()
                last_failure = None
            except Exception as error:
                if str(error) != last_failure:
                    expected = isinstance(error, AchError | OSError)
                    log.warning("%s failed: %s", name, error, exc_info=not expected)
                last_failure = str(error)
            await asyncio.sleep(seconds)

    return asyncio.create_task(forever())
