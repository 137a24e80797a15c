"""Stops learners' servers, and keeps the reason, which a server asks for to tell its learner."""

from typing import Literal

from . import hub_api

Reason = Literal[
    "instructor", "restart", "ended", "removed", "switch", "disk", "gpu", "budget", "session", "job"
]

_reasons: dict[tuple[str, str], Reason] = {}


async def stop(user: str, server: str, reason: Reason) -> None:
    """Stop a server for `reason`, and wait until JupyterHub could start it again."""
    _reasons[user, server] = reason
    try:
        await hub_api.stop_server(user, server)
    finally:
        _reasons.pop((user, server), None)


def reason_for(user: str, server: str) -> Reason | None:
    """Why this service is stopping a server, or None if it did not ask for the stop."""
    return _reasons.get((user, server))
