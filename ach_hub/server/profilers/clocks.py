"""Runs in the server, and frees the GPU's clocks after an ncu that was killed.

That may have been a classmate's, killed with its whole container. The hub has no ncu to do it.
"""

import contextlib
import logging
import time
from collections.abc import Callable
from typing import Any

from .programs import find_program
from .turn import ProfilingTurn

RETRY_SECONDS = 5


def keep_clocks_free(ask: Callable[..., Any], log: logging.Logger) -> None:
    """Reset GPUs' clocks whenever the hub, which `ask` calls, says so. It never returns."""
    tried = ""
    while find_program("ncu"):
        try:
            left = ask("GET", "clock-locks", tried=tried)["left_locked"]
        except Exception as error:
            log.debug("Can't ask the hub about the GPU's clocks: %s", error)
            time.sleep(RETRY_SECONDS)
            continue
        if left:
            with contextlib.closing(ProfilingTurn(log.info)) as turn:
                turn.wait(behind_others=False)  # Every turn begins by freeing them.
            tried = left[-1] if turn.is_granted else tried
            time.sleep(1)
