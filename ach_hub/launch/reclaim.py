"""When an idle server is warned, and when it is stopped.

JupyterHub runs the culler as: python -m ach_hub.launch.reclaim SETTINGS
"""

import asyncio
import json
import logging
import math
import os
import sys
import time
from datetime import timedelta
from pathlib import Path
from typing import Any

from traitlets import Integer
from traitlets.config import Config, Configurable

from ..base.processes import end_with_hub

CULLER = "ach-culler"
CULLER_SCOPES = ["list:users", "read:users:activity", "read:servers", "delete:servers"]


class Reclaim(Configurable):
    idle_timeout = Integer(
        3600, min=0, help="Seconds after which an idle server is stopped. 0 is never."
    ).tag(config=True)

    warning = Integer(600, min=1, help="How many seconds before an idle stop Lab warns.").tag(
        config=True
    )

    @property
    def interval(self) -> int:
        """Seconds between a server's reports of its activity."""
        return min(60, math.ceil((self.idle_timeout or 3600) / 20))

    def for_servers(self) -> dict[str, Any]:
        warning = min(self.warning, self.idle_timeout / 2)
        return {"timeout": self.idle_timeout, "warning": warning, "interval": self.interval}

    def is_due(self, idle: float, watched_for: float) -> bool:
        """Just after the hub has started, its figures are old, and nobody has been warned."""
        slack = 3 * self.interval  # A click in the warning's last second must reach the hub.
        warned = watched_for > self.for_servers()["warning"] + slack
        return bool(self.idle_timeout) and warned and idle > self.idle_timeout + slack


async def cull(settings: Path) -> None:
    """Calls the culler as a library. Its own program warns that it lacks pycurl."""
    from jupyterhub_idle_culler import cull_idle

    logging.basicConfig(format="[%(levelname).1s %(asctime)s %(name)s] %(message)s")
    log, began = logging.getLogger(CULLER), time.monotonic()
    log.setLevel(logging.INFO)
    url, token = (os.environ[f"JUPYTERHUB_API_{name}"] for name in ("URL", "TOKEN"))

    def reclaim() -> Reclaim:
        """As servers are told it, which the hub may change after it has started this."""
        return Reclaim(config=Config(json.loads(settings.read_bytes())))

    def is_due(inactive: timedelta, **_: object) -> bool:
        return reclaim().is_due(inactive.total_seconds(), time.monotonic() - began)

    while True:
        await asyncio.sleep(reclaim().interval)
        try:
            await cull_idle(url, token, reclaim().idle_timeout, log, cull_arbiter=is_due)
        except Exception as error:
            log.warning("Looking for idle servers failed: %r", error)


if __name__ == "__main__":
    end_with_hub()
    asyncio.run(cull(Path(sys.argv[1])))
