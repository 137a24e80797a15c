"""The service's routes for streamers."""

from ..base.background import in_thread
from ..base.errors import AchError
from ..base.nsight import TOOL_PATTERN, WEBRTC
from ..launch.streamers import StreamerRequest
from ..streamers.desktop import USER
from ..streamers.versions import newer_report_warning
from .handlers import SeatHandler

PATIENCE = 1
MAX_ARGUMENT = 1000
SUBSTITUTE = "This hub has no Nsight Systems GUI, so timelines are shown in Nsight Compute."


class StreamerHandler(SeatHandler):
    async def post(self, tool: str) -> None:
        streamers = self.classroom.streamers
        given = {
            name: self.get_query_argument(name, "") for name in StreamerRequest.__dataclass_fields__
        }
        if max(map(len, given.values())) > MAX_ARGUMENT:
            raise AchError(f"No argument may be over {MAX_ARGUMENT} characters.", status=400)
        transport, report = given.pop("transport"), given.pop("report")
        request = StreamerRequest(transport or streamers.transports()[0], report or None, **given)
        plan, status = await streamers.use(self.seat, tool, request, PATIENCE)
        instance = status.instance
        self.write(
            {
                "address": instance and [instance.host, instance.port],
                "instance": instance and instance.started,
                "login": f"{USER}:{plan.password}",
                "relayed": request.transport == WEBRTC and plan.turn is None,
                "ready": status.ready,
                "step": status.step,
                "fraction": status.fraction,
                "note": SUBSTITUTE if status.window.substitute else None,
                "warning": newer_report_warning(plan, status.window.version),
                "renew_seconds": streamers.renewal,
            }
        )


class RelayHandler(SeatHandler):
    async def get(self) -> None:
        streamers = self.classroom.streamers
        transports, host = streamers.transports(), self.get_query_argument("host", "")
        wanted = WEBRTC in transports
        ice = await in_thread(streamers.turn.ice, self.seat.id, host) if wanted else None
        self.write({"transports": transports, "ice": ice})


ROUTES = [
    (f"api/streamers/({TOOL_PATTERN})", StreamerHandler),
    ("api/relay", RelayHandler),
]
