"""When an idle server is warned, and when it is stopped."""

import math
from typing import Any

from traitlets import Integer
from traitlets.config import Configurable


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
        """Whether to stop an idle server. Not just after the hub's start: nobody was warned."""
        slack = 3 * self.interval  # A click in the warning's last second must reach the hub.
        warned = watched_for > self.for_servers()["warning"] + slack
        return bool(self.idle_timeout) and warned and idle > self.idle_timeout + slack
