"""Names the kernels and programs that hold a learner's GPU memory, and ends one when they ask."""

import contextlib
import os
import signal
from typing import Any

from jupyter_core.utils import ensure_async
from jupyter_server.serverapp import ServerApp

from ...base.errors import AchError

Json = dict[str, Any]


async def with_holders(app: ServerApp, gpus: list[Json]) -> list[Json]:
    """Replace each GPU's `processes` by `holders`: its kernels and programs, largest first."""
    sessions = await app.session_manager.list_sessions() if gpus else ()
    notebooks = {each["kernel"]["id"]: each["path"] for each in sessions if each["kernel"]}
    described = []
    for gpu in map(dict, gpus):
        holders: dict[str, Json] = {}
        for process in gpu.pop("processes", ()):
            # An extension may use CUDA in the server itself, which a click must not end.
            if process["pid"] != os.getpid() and _is_running(process):
                holder = _holder(app, process, notebooks)
                holders.setdefault(holder["id"], holder)["memory"] += process["memory"] or 0
        by_size = sorted(holders.values(), key=lambda each: -each["memory"])
        described.append(gpu | {"holders": by_size})
    return described


async def free(app: ServerApp, gpus: list[Json], holder: str) -> None:
    """Shut down the kernel, or kill the program, that `with_holders` gave this id."""
    if not any(each["id"] == holder for gpu in gpus for each in gpu["holders"]):
        raise AchError("That kernel or program no longer holds any GPU memory.", status=404)
    if holder in app.kernel_manager:
        await ensure_async(app.kernel_manager.shutdown_kernel(holder))
    else:
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(holder), signal.SIGKILL)


def _is_running(process: Json) -> bool:
    """Whether a process is still there. The hub's list is up to a few seconds old."""
    with contextlib.suppress(OSError):
        return bool(os.readlink(f"/proc/{process['pid']}/exe"))  # A zombie has none.
    return False


def _holder(app: ServerApp, process: Json, notebooks: dict[str, str]) -> Json:
    kernel = process["kernel"]
    if kernel not in app.kernel_manager:
        name = process["name"]
        return {"id": str(process["pid"]), "kernel": False, "name": name, "memory": 0}
    name = os.path.basename(notebooks.get(kernel, "")) or "A kernel with no notebook"
    return {"id": kernel, "kernel": True, "name": name, "memory": 0}
