"""Opens a streamer as a Lab tab does, through the learner's server, and receives its picture."""

import asyncio
import base64
import contextlib
import json
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import aiohttp

from ...backends.findings import Untried
from ...base.errors import AchError
from ...base.nsight import WEBRTC, WEBSOCKET
from .seat import TrialSeat

VIEWER = "doctor"
WIDTH, HEIGHT = 1280, 720
FRAME_SECONDS = 60
NOT_INSTALLED = 501
PICTURE_KINDS = (b"\3", b"\4")  # The first byte of a JPEG or a video frame, from Selkies 2.


def receive_picture(seat: TrialSeat, tool: str, own: bool, say: Callable[[str], None]) -> str:
    """Receive one frame and describe it. Our streamers run Selkies 2, and NVIDIA's Selkies 1."""
    if not (own or find_spec("aiortc")):
        raise Untried("Receiving it needs aiortc.", "pip install aiortc")
    _start(seat, tool, WEBSOCKET if own else WEBRTC, say)
    if own:
        return f"a frame of {asyncio.run(_over_websocket(seat, tool)):,} bytes over a WebSocket"
    width, height = asyncio.run(_over_webrtc(seat, tool, seat.ask("GET", f"{tool}/turn")))
    return f"a frame of {width} by {height} through the relay"


def _start(seat: TrialSeat, tool: str, transport: str, say: Callable[[str], None]) -> None:
    """Start the streamer and wait for it. The hub fails the request if it takes too long."""
    route = f"ach/api/streamers/{tool}"
    try:
        status = seat.ask("PUT", route, {"viewer": VIEWER, "transport": transport})
    except AchError as error:
        if error.status == NOT_INSTALLED:
            raise Untried("Streamers can't run here.", error.log or error.message) from None
        raise
    while not status["ready"]:
        say(status["step"] or "")
        time.sleep(0.5)
        status = seat.ask("GET", route, viewer=VIEWER)


async def _over_websocket(seat: TrialSeat, tool: str) -> int:
    """Return the size in bytes of the first frame that Selkies 2 sends."""
    size = {"displayId": "primary", "initialClientWidth": WIDTH, "initialClientHeight": HEIGHT}

    async def first_frame(stream: aiohttp.ClientWebSocketResponse) -> int:
        async for message in stream:
            if message.type is aiohttp.WSMsgType.BINARY and message.data[:1] in PICTURE_KINDS:
                return len(message.data)
            if message.type is aiohttp.WSMsgType.TEXT and message.data.startswith("MODE "):
                await stream.send_str(f"SETTINGS,{json.dumps(size)}")
        return 0

    async with seat.connect(f"{tool}/api/websockets") as stream:
        with contextlib.suppress(asyncio.TimeoutError):
            if length := await asyncio.wait_for(first_frame(stream), FRAME_SECONDS):
                return length
    raise AchError("It started, but sent no frame.")


async def _over_webrtc(seat: TrialSeat, tool: str, ice: dict[str, Any]) -> tuple[int, int]:
    from aiortc import RTCConfiguration, RTCIceServer, RTCPeerConnection
    from aiortc.mediastreams import MediaStreamError
    from aiortc.rtcconfiguration import RTCBundlePolicy, RTCIceTransportPolicy

    relays = [
        RTCIceServer(each["urls"], each["username"], each["credential"])
        for each in ice["iceServers"]
        if "username" in each
    ]
    policies: dict[str, Any] = {
        "iceTransportPolicy": RTCIceTransportPolicy.RELAY,
        "bundlePolicy": RTCBundlePolicy.MAX_BUNDLE,
    }
    peer = RTCPeerConnection(RTCConfiguration(relays, **policies))
    tracks: asyncio.Queue[Any] = asyncio.Queue()
    peer.on("track", tracks.put_nowait)

    async def first_frame() -> Any:
        return await (await tracks.get()).recv()  # Sound has a connection of its own.

    tasks = [asyncio.create_task(first_frame()), asyncio.create_task(_signal(seat, tool, peer))]
    try:
        done, _ = await asyncio.wait(tasks, timeout=FRAME_SECONDS, return_when="FIRST_COMPLETED")
        with contextlib.suppress(MediaStreamError):
            if frame := next(filter(None, (task.result() for task in done)), None):
                return frame.width, frame.height
        offered = "made an offer" if peer.remoteDescription else "made no offer"
        raise AchError(f"It {offered}, and no frame came. WebRTC is {peer.connectionState}.")
    except AchError:
        raise
    except Exception as error:  # aiortc has many kinds, and none may end the report.
        raise AchError(f"WebRTC failed: {error!r}") from None
    finally:
        for task in tasks:
            task.cancel()
        await peer.close()


async def _signal(seat: TrialSeat, tool: str, peer: Any) -> None:
    """Answers the streamer's offer. It returns if the streamer hangs up."""
    from aiortc import RTCSessionDescription
    from aiortc.sdp import candidate_from_sdp

    screen = base64.b64encode(json.dumps({"res": f"{WIDTH}x{HEIGHT}", "scale": 1}).encode())
    async with seat.connect(f"{tool}/webrtc/signalling/") as channel:
        await channel.send_str(f"HELLO 1 {screen.decode()}")
        early: list[dict[str, Any]] = []
        async for frame in channel:
            message = frame.json() if str(frame.data).startswith("{") else {}
            early += [message["ice"]] if message.get("ice", {}).get("candidate") else []
            if "sdp" in message:
                await peer.setRemoteDescription(RTCSessionDescription(**message["sdp"]))
                await peer.setLocalDescription()
                answer = peer.localDescription.sdp  # It holds our candidates.
                await channel.send_json({"sdp": {"type": "answer", "sdp": answer}})
            while early and peer.remoteDescription:
                ice = early.pop(0)
                candidate = candidate_from_sdp(ice["candidate"].removeprefix("candidate:"))
                candidate.sdpMLineIndex = ice["sdpMLineIndex"]
                await peer.addIceCandidate(candidate)
