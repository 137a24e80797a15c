"""The settings that a streamer is started with."""

import json
from dataclasses import asdict

from ..launch.streamers import PORT, Plan
from . import nvidia
from .desktop import SETTINGS_VARIABLE, Settings

# What our own streamer needs where it has no image, and where each comes from.
PROGRAMS = {
    "Xvfb": "apt install xvfb",
    "openbox": "apt install openbox",
    "xdotool": "apt install xdotool",
    "xrandr": "apt install x11-xserver-utils",
    "selkies": "pip install 'selkies==2.1.*'",
    "ncu-ui": "conda install -c conda-forge nsight-compute",
}


def container_variables(plan: Plan, workspace: str, turn_port: int | None = None) -> dict[str, str]:
    """NVIDIA's streamers also need the report appended to their DEVTOOL_CMD."""
    if plan.own:
        settings = desktop_settings(plan, workspace, "0.0.0.0", PORT, PORT + 1)
        return {SETTINGS_VARIABLE: json.dumps(asdict(settings))}
    turn = {}
    if plan.turn and turn_port:
        turn = nvidia.turn_variables(plan.turn.host, turn_port, plan.turn.password)
    return nvidia.variables(PORT, plan.password, turn)


def desktop_settings(
    plan: Plan, workspace: str, address: str, port: int, control_port: int
) -> Settings:
    return Settings(
        tool=plan.tool,
        transport=plan.request.transport,
        address=address,
        port=port,
        control_port=control_port,
        password=plan.password,
        folder=f"{workspace}/{plan.seat.launch.root}".rstrip("/"),
        report=plan.report_in(workspace),
        version=plan.request.version,
        opening=plan.request.opening,
    )
