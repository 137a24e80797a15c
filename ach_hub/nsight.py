"""The Nsight tools, as both the hub and learners' servers know them."""

import re

TOOLS = {"nsys": "Nsight Systems", "ncu": "Nsight Compute"}
TOOL_PATTERN = "|".join(TOOLS)
REPORT_SUFFIXES = {f".{tool}-rep": tool for tool in TOOLS}

WEBRTC, WEBSOCKET = "webrtc", "websocket"

_PLAIN_PATH = re.compile(r"[\w.+/-]{1,1000}", re.ASCII)


def is_plain(path: str) -> bool:
    """Whether a report's path can be put in a streamer's command line, which a shell reads."""
    return bool(_PLAIN_PATH.fullmatch(path)) and not {"", ".."} & {*path.split("/")}
