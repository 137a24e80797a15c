"""Where servers are jobs: hears that one has begun, and stops it before its time is up."""

import time
from collections.abc import Callable
from functools import partial
from typing import Annotated

from pydantic import Field

from ..accounting.endings import stop_notice
from ..base.background import SharedWork, in_thread
from ..base.errors import AchError
from ..base.forms import Form
from ..classroom import stops
from ..classroom.classroom import Classroom
from ..launch.seats import Seat
from .handlers import SeatHandler
from .web import Routes

# A server is stopped this long before its job's end, so that its tabs can save in good order. The
# job's own last resort, for when the hub is down, comes up to 90 seconds before.
MARGIN_SECONDS = 120
WARNING_SECONDS = 900

Port = Annotated[int, Field(ge=1024, le=65535)]


class Arrival(Form):
    """All that the hub takes from a job. Its node and its GPUs are for the scheduler to say."""

    port: Port
    control_port: Port


class ArrivalHandler(SeatHandler):
    async def post(self) -> None:
        if not (scheduler := self.classroom.host.scheduler):
            raise AchError("This hub's servers are not jobs.", status=404)
        given, record = Arrival.read(self.request.body), self.classroom.pool.record_assigned
        await scheduler.admit(self.seat, given.port, given.control_port, record)
        self.write({})


class TimeLimits:
    def __init__(self, classroom: Callable[[], Classroom]) -> None:
        self._classroom = classroom
        self._stops_at: dict[str, float] = {}  # by seat
        self._stopping: SharedWork[None] = SharedWork()

    async def look(self) -> None:
        classroom = self._classroom()
        if not (scheduler := classroom.host.scheduler):
            return
        self._stops_at = {x: end - MARGIN_SECONDS for x, end in (await scheduler.ends()).items()}
        if due := {seat_id for seat_id, at in self._stops_at.items() if at <= time.time()}:
            for seat in await in_thread(classroom.seats.all):
                if seat.id in due and not seat.closing:
                    self._stopping.start(seat.id, partial(_stop, classroom, seat))

    def notices_for(self, seat: Seat) -> list[dict[str, str]]:
        """What a learner's Lab shows."""
        if (at := self._stops_at.get(seat.id)) is None or at - time.time() > WARNING_SECONDS:
            return []
        cause = "its job on the cluster will have reached its time limit"
        notice = stop_notice(at - time.time(), cause, "You can then start it again.")
        return [notice | {"id": f"job-{notice['id']}"}]


async def _stop(classroom: Classroom, seat: Seat) -> None:
    try:
        if seat.launch.run:
            await in_thread(classroom.runs.fail, seat.launch.run, "Its job reached its time limit.")
        await stops.stop(seat.user, seat.server, "job")
    except AchError as error:
        classroom.log.warning("Can't stop %s's server, and will try again. %s", seat.user, error)


ROUTES: Routes = [("api/arrival", ArrivalHandler)]
