"""The Nsight tools, as both the hub and learners' servers know them."""

import re

TOOLS = {"nsys": "Nsight Systems", "ncu": "Nsight Compute"}
TOOL_PATTERN = "|".join(TOOLS)
REPORT_SUFFIXES = {".nsys-rep": "nsys", ".ncu-rep": "ncu", ".ncu-repz": "ncu"}

BY_SOCKET = "socket"  # as a streamer's host: each port is a Unix socket in $ACH_SOCKETS
WEBRTC, WEBSOCKET = "webrtc", "websocket"

_PLAIN_PATH = re.compile(r"[\w.+/-]{1,1000}", re.ASCII)
_RELEASE = re.compile(r"20\d\d\.\d{1,3}(?:\.\d{1,3})?\b", re.ASCII)


def is_plain(path: str) -> bool:
    """Whether a report's path can be put in a streamer's command line, which a shell reads."""
    return bool(_PLAIN_PATH.fullmatch(path)) and not {"", ".."} & {*path.split("/")}


def release_of(version: str) -> str:
    """The release that a version starts with, or nothing: 2026.1.1 for 2026.1.1.204."""
    match = _RELEASE.match(version)
    return match[0] if match else ""
