"""Refuses a start with a GPU once the learner's or the class's budget is spent."""

import html
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from jupyterhub.spawner import SpawnException

from ..base.background import in_thread
from ..classroom.classroom import Classroom
from ..launch.seats import Seat


async def check_budgets(
    classroom: Classroom, seat: Seat, options: Mapping[str, Any], hub_url: str
) -> None:
    """Raise if a budget is spent. The page then offers the same start without a GPU."""
    launch = seat.launch
    if not launch.gpus or launch.run or launch.spare_for:
        return
    refusal = await in_thread(classroom.budgets.refusal, seat.user, launch.class_name, time.time())
    if refusal is None:
        return
    path = "/".join(quote(name, safe="@") for name in (seat.user, seat.server) if name)
    query = urlencode({f"opt-{k}": v for k, v in {**options, "gpus": 0}.items() if v is not None})
    link = html.escape(f"{hub_url}spawn/{path}?{query}")
    failure = SpawnException(refusal, reason="budget", status_code=403)
    failure.jupyterhub_message = refusal
    failure.jupyterhub_html_message = (
        f'{html.escape(refusal)}<br><a class="btn btn-primary mt-3" href="{link}">'
        "Start without a GPU</a>"
    )
    raise failure
