"""Stops learners' servers, and keeps the reason, which a server asks for to tell its learner."""

from typing import Literal

from . import hub_api

Reason = Literal["instructor", "restart", "ended", "removed", "switch", "disk"]

_reasons: dict[tuple[str, str], Reason] = {}


async def stop(user: str, server: str, reason: Reason) -> None:
    """It returns once JupyterHub could start the server again."""
    _reasons[user, server] = reason
    try:
        await hub_api.stop_server(user, server)
    finally:
        _reasons.pop((user, server), None)


def reason_for(user: str, server: str) -> Reason | None:
    """None for a stop that this service didn't ask for."""
    return _reasons.get((user, server))
