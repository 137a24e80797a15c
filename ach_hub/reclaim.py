"""When an idle server is warned, and when it is stopped."""

import math
import sys
from typing import Any

from traitlets import Integer
from traitlets.config import Configurable

CULLER = "ach-culler"
CULLER_SCOPES = ["list:users", "read:users:activity", "read:servers", "delete:servers"]


class Reclaim(Configurable):
    idle_timeout = Integer(
        3600, min=0, help="Seconds after which an idle server is stopped. 0 is never."
    ).tag(config=True)

    warning = Integer(600, min=1, help="How many seconds before that Lab warns of it.").tag(
        config=True
    )

    @property
    def interval(self) -> int:
        """Seconds between a server's reports of its activity."""
        return min(60, math.ceil((self.idle_timeout or 3600) / 20))

    def for_servers(self) -> dict[str, Any]:
        warning = min(self.warning, self.idle_timeout / 2)
        return {"timeout": self.idle_timeout, "warning": warning, "interval": self.interval}

    def culler(self) -> dict[str, Any]:
        # A click in the warning's last second must still reach the hub in time.
        timeout = self.idle_timeout + 3 * self.interval
        options = [f"--timeout={timeout}", f"--cull-every={self.interval}"]
        return {
            "name": CULLER,
            "command": [sys.executable, "-m", "jupyterhub_idle_culler", *options],
        }
