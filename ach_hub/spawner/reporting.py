"""Records a failed server for whoever follows it: a class's board, or a validation run."""

import time
from collections.abc import Mapping
from typing import Any

from ..base.background import in_thread
from ..classroom import launches
from ..classroom.classroom import Classroom
from ..launch.model import Launch, one_value


async def report_failure(classroom: Classroom, user: str, launch: Launch, failure: object) -> None:
    if launch.run:
        await in_thread(classroom.runs.fail, launch.run, failure)
    else:
        await _tell_board(classroom, user, launch.class_name, failure)


async def report_failed_start(
    classroom: Classroom, user: str, options: Mapping[str, Any], failure: str
) -> None:
    """Go by the start's options, because it may have failed before it had a launch."""
    if class_name := one_value("class", options.get("class")):
        await _tell_board(classroom, user, class_name, failure)
    elif run := await launches.run_for(classroom, user, options):
        await report_failure(classroom, user, run.order.launch, failure)


async def _tell_board(classroom: Classroom, user: str, class_name: str, failure: object) -> None:
    set_members, now = classroom.classes.set_members, time.time()
    await in_thread(set_members, class_name, [user], failure=str(failure), failed_at=now)
