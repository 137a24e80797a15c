"""Stops idle servers. JupyterHub runs it as: python -m ach_hub.hub.culler SETTINGS"""

import asyncio
import json
import logging
import os
import sys
import time
from datetime import timedelta
from pathlib import Path

from traitlets.config import Config

from ..base.background import repeat
from ..base.processes import end_with_hub
from ..base.state import State
from ..launch.reclaim import Reclaim

CULLER = "ach-culler"
CULLER_SCOPES = ["list:users", "read:users:activity", "read:servers", "delete:servers"]


async def cull(settings: Path) -> None:
    """Calls the culler as a library. Its own program warns that it lacks pycurl."""
    from jupyterhub_idle_culler import cull_idle

    logging.basicConfig(format="[%(levelname).1s %(asctime)s %(name)s] %(message)s")
    log, began = logging.getLogger(CULLER), time.monotonic()
    log.setLevel(logging.INFO)
    url, token = (os.environ[f"JUPYTERHUB_API_{name}"] for name in ("URL", "TOKEN"))
    state = State(folder=str(settings.parent))

    def reclaim() -> Reclaim:
        """Read the published settings anew. The hub may change them after starting this."""
        return Reclaim(config=Config(json.loads(settings.read_bytes())))

    def is_due(inactive: timedelta, server: dict[str, str], **_: object) -> bool:
        account = server["full_name"].partition("/")[0]
        if state.read("SELECT 1 FROM spares WHERE account = ?", account):
            return False  # The service stops a spare seat once nobody is expected.
        return reclaim().is_due(inactive.total_seconds(), time.monotonic() - began)

    async def look() -> None:
        await cull_idle(url, token, reclaim().idle_timeout, log, cull_arbiter=is_due)

    await repeat("Looking for idle servers", look, lambda: reclaim().interval, log, wait_first=True)


if __name__ == "__main__":
    end_with_hub()
    asyncio.run(cull(Path(sys.argv[1])))
