"""The service's process."""

import asyncio
import logging
import os
import re
import secrets
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from tornado import web
from tornado.log import app_log

from ..base import metrics
from ..base.background import in_thread, repeat
from ..base.errors import AchError
from ..base.files import write_whole
from ..base.limits import ConcurrencyLimit, RateLimit
from ..base.oauth import BrowserAuth
from ..classroom.classroom import SETTINGS_FILE, Classroom
from ..classroom.data_upkeep import remove_unnamed_data
from ..classroom.deadlines import Deadlines
from ..classroom.declared import apply_declarations
from ..classroom.deletion import erase_due
from ..classroom.expecting import lend_and_recall
from ..classroom.hand_in_marking import HandInMarker
from ..classroom.key_making import KeyMaker
from ..classroom.seating import Seating
from ..classroom.spare_keeping import SpareKeeper
from ..classroom.spare_wishes import keep_placeholders
from . import handlers, jobs, lab_assets, nsight, profiling, revocations, status
from .classes import api, helping, launch_page, marking_page, pages, seat_api, switch_page, tunnel
from .classes.visits import end_lapsed
from .disk import DiskWatch
from .metrics import ServiceMetrics
from .operator import api as operator_api
from .operator import page as operator_page
from .operator.budget_watch import BudgetWatch
from .operator.checks import Checks
from .operator.readings import Readings
from .orphans import OrphanedSeats
from .validation import api as validation
from .validation.runner import ValidationRunner
from .validation.scheduling import order_due

SWEEP_SECONDS = 5
WATCH_SECONDS = 3
ORPHAN_SECONDS = 15
CLASS_SECONDS = 2
RUN_SECONDS = 1
VISIT_SECONDS = 1
MAX_BODY_BYTES = 2 * 2**20  # for a roster

log = logging.getLogger("ach-hub")


async def serve(folder: Path, address: str) -> None:
    logging.basicConfig(format="[%(levelname).1s %(asctime)s %(name)s] %(message)s")
    log.setLevel(logging.INFO)
    # Without HTTPS, JupyterHub's client says so at each of a board's polls.
    app_log.addFilter(lambda record: "Skipping XSRF check" not in str(record.msg))
    BrowserAuth.instance()  # From now on, it is what HubOAuth.instance() gives.

    @lru_cache(maxsize=1)
    def classroom_as_of(settings: bytes) -> Classroom:
        return Classroom.published_in(folder, log=log)

    def classroom() -> Classroom:
        return classroom_as_of((folder / SETTINGS_FILE).read_bytes())

    try:
        await asyncio.wait_for(classroom().host.take_over(), SWEEP_SECONDS)
    except (AchError, asyncio.TimeoutError) as error:
        log.warning("Jobs of the last service may be left. %s", error)

    syncs: Counter[str] = Counter()
    seating, disk = Seating(classroom), DiskWatch(classroom)
    budgets, readings = BudgetWatch(classroom), Readings(classroom)
    deadlines, time_limits = Deadlines(classroom), jobs.TimeLimits(classroom)
    marker = HandInMarker(classroom)
    key_maker = KeyMaker(classroom, lambda: marker.assignments)
    app = web.Application(
        _routes(),
        classroom=classroom,
        syncs=syncs,
        seating=seating,
        deadlines=deadlines,
        disk=disk,
        budgets=budgets,
        time_limits=time_limits,
        readings=readings,
        marker=marker,
        checks=Checks(folder),
        revocations=revocations.Revocations(),
        seat_limit=RateLimit(300, "Your server has asked the hub {} times"),
        check_limit=RateLimit(150, "You have had {} cells checked"),
        try_limit=RateLimit(30, "You have run this cell {} times"),  # Or checks would be an oracle.
        hand_in_limit=RateLimit(6, "You have handed in {} times"),
        handing_in=ConcurrencyLimit(1, "You have {} hand-in under way"),
        person_limit=RateLimit(1200, "You have asked the hub {} times"),
        guess_limit=RateLimit(10, "You have given {} wrong codes or passwords"),
        downloads=ConcurrencyLimit(2, "You have {} downloads under way"),
        reports=ConcurrencyLimit(4, "You have {} reports under way"),
        listeners=ConcurrencyLimit(5, "Your server has {} requests waiting for news"),
        cookie_secret=classroom().state.remember("cookie secret", secrets.token_hex(32)),
        compress_response=True,
    )
    port = urlparse(os.environ["JUPYTERHUB_SERVICE_URL"]).port or 80
    app.listen(port, address, max_body_size=MAX_BODY_BYTES)

    async def write_metrics() -> None:
        await in_thread(
            write_whole, folder / metrics.FILE, ServiceMetrics(classroom(), syncs).text()
        )

    repeated: list[tuple[str, Callable[[], Awaitable[None]], float]] = [
        ("Keeping work at deadlines", deadlines.look, CLASS_SECONDS),
        ("Clearing up", lambda: classroom().sweep(), SWEEP_SECONDS),
        ("Reading the GPUs", lambda: classroom().gpu_memory.follow(), WATCH_SECONDS),
        ("Checking seats against servers", OrphanedSeats(classroom).clear, ORPHAN_SECONDS),
        ("Keeping classes up to date", seating.reconcile, CLASS_SECONDS),
        ("Keeping spare seats", SpareKeeper(classroom).look, RUN_SECONDS),
        ("Keeping placeholders", lambda: keep_placeholders(classroom()), RUN_SECONDS),
        ("Lending GPUs", lambda: lend_and_recall(classroom()), CLASS_SECONDS),
        ("Ending visits", lambda: end_lapsed(classroom()), VISIT_SECONDS),
        ("c.Classes.declared", lambda: apply_declarations(classroom()), ORPHAN_SECONDS),
        ("Erasing deleted classes", lambda: erase_due(classroom()), ORPHAN_SECONDS),
        ("Advancing validation runs", ValidationRunner(classroom).advance, RUN_SECONDS),
        ("Scheduling validation runs", lambda: order_due(classroom()), ORPHAN_SECONDS),
        ("Making the exercises' keys", key_maker.advance, CLASS_SECONDS),
        ("Marking hand-ins", marker.advance, CLASS_SECONDS),
        ("Looking at the disk", disk.look, RUN_SECONDS),
        ("Keeping the GPUs' history", readings.keep, RUN_SECONDS),
        ("Counting GPU-hours", budgets.look, WATCH_SECONDS),
        ("Watching jobs' time limits", time_limits.look, WATCH_SECONDS),
        ("Maintaining the back end", lambda: classroom().host.maintain(), ORPHAN_SECONDS),
        ("Building environments", lambda: classroom().keep_builds(), SWEEP_SECONDS),
        ("Removing data sets", lambda: remove_unnamed_data(classroom()), ORPHAN_SECONDS),
        ("Writing metrics", write_metrics, SWEEP_SECONDS),
    ]
    in_thread(classroom().watch.follow_faults)
    with classroom().state.occupied_by("service"):
        await asyncio.gather(*(repeat(name, job, seconds, log) for name, job, seconds in repeated))


def _routes() -> list[Any]:
    root, prefix = (
        re.escape(os.environ[f"JUPYTERHUB_{x}"]) for x in ("BASE_URL", "SERVICE_PREFIX")
    )
    parts = (
        *(handlers, jobs, lab_assets, nsight, profiling, revocations, status, seat_api, api),
        *(validation, pages, helping, launch_page, marking_page, switch_page),
        *(operator_api, operator_page),
    )
    return [
        *((prefix + path, handler) for part in parts for path, handler in part.ROUTES),
        *((root + path, handler) for path, handler in pages.SHORT_ROUTES),
        *tunnel.routes(prefix),
    ]
