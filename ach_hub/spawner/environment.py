"""What a server is started with, on every back end: its command and its variables."""

import json
import posixpath
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode, urlparse

from ..base.names import digest
from ..base.processes import SEAT_VARIABLE
from ..classroom.classroom import Classroom
from ..launch.lab_assets import Copy
from ..launch.model import one_value
from ..launch.seats import Seat
from ..server.lab_assets import VARIABLE as LAB_ASSETS

STOCK_SERVERS = ("jupyterhub-singleuser", "jupyter-labhub", "start-singleuser.sh")


def server_command(cmd: Sequence[str] | None, python: Sequence[str], boot: str) -> list[str]:
    """Return our server's command, unless the operator's `cmd` names a program of their own.

    Many configs name JupyterHub's stock server, which would come up with no workspace.
    """
    if cmd and posixpath.basename(cmd[0]) not in STOCK_SERVERS:
        return list(cmd)
    return [*python, "-s", boot, *(cmd or ())[1:]]  # -s: a learner's packages can't break it.


def lab_assets_url(classroom: Classroom, name: str) -> str:
    return f"{urlparse(classroom.service_url).path}lab/{name}/"


def lab_variables(classroom: Classroom, copy: Copy | None) -> dict[str, str]:
    if not copy:
        return {}
    return {LAB_ASSETS: json.dumps(copy | {"url": lab_assets_url(classroom, copy["name"])})}


def seat_variables(
    classroom: Classroom, seat: Seat, gpus: Sequence[str], options: Mapping[str, Any], notice: str
) -> dict[str, str]:
    """`options` lead back to this workspace, and `notice` is shown in the learner's panel."""
    query = {f"opt-{k}": text for k, value in options.items() if (text := one_value(k, value))}
    return {
        SEAT_VARIABLE: seat.id,
        "ACH_SERVICE_URL": classroom.service_url,
        "ACH_TUTORIAL": seat.launch.folder,
        "ACH_WORKSPACE_ID": digest(classroom.state.hub_name, seat.workspace),
        "ACH_OPTIONS": urlencode(query),
        "ACH_NOTICE": f"{notice} {seat.launch.image_notice}".strip(),
        "ACH_GPUS": ",".join(gpus),
        "JUPYTERHUB_ACTIVITY_INTERVAL": str(classroom.reclaim.interval),
        "BREV_ENV_ID": "ach-hub",  # Without it, some lessons reinstall their packages.
    }
