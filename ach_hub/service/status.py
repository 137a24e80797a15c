"""What a server keeps asking: about its GPUs, its disk and its class."""

from functools import partial
from typing import Any

from ..base.background import in_thread
from ..classes.edition import Edition
from ..classroom import board, editions
from .handlers import SeatHandler
from .web import Routes

ASKS_PER_SECOND = 60  # by all servers together
SHORTEST_PAUSE, LONGEST_PAUSE = 3, 30
COUNT_SECONDS = 10


def pause_for(seats: int) -> float:
    """How long a server keeps an answer. One process answers them all, so it grows with them."""
    return min(max(SHORTEST_PAUSE, seats / ASKS_PER_SECOND), LONGEST_PAUSE)


async def status_of(handler: SeatHandler, edition: Edition | None) -> dict[str, Any]:
    classroom, seat, settings = handler.classroom, handler.seat, handler.settings
    count = partial(in_thread, classroom.seats.count)
    status = {
        "gpus": classroom.gpu_memory.for_learner(seat.id),
        "seconds_since_job": classroom.watch.seconds_since_job(seat.id),
        "idle": classroom.reclaim.for_servers(),
        "disk": settings["disk"].for_seat(seat),
        "notices": [x for by in ("budgets", "time_limits") for x in settings[by].notices_for(seat)],
        "pause": pause_for(await classroom.remembered.get("seats", COUNT_SECONDS, count)),
    }
    if edition:
        if seat.phase == "ready" and handler.get_query_argument("watched", ""):
            await in_thread(classroom.seats.reach, seat, "in")
            await handler.tell_class(joined=True)
        status["class"] = await in_thread(board.for_learner, classroom, seat, edition)
    return status


class StatusHandler(SeatHandler):
    async def get(self) -> None:
        self.write(await status_of(self, await editions.for_seat(self.classroom, self.seat)))


ROUTES: Routes = [("api/status", StatusHandler)]
