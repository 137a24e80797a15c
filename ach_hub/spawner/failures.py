"""What learners and instructors are told when a server fails."""

import html
import re

from jupyterhub.spawner import SpawnException
from tornado.web import HTTPError

from ..base.errors import AchError
from ..base.messages import without_colours

DIED = "Your server stopped as it started. Try again, or show this to the operator."
NO_SERVICE = "The hub's service is not running. Try again, or ask the operator to see the log."
# For a class's board.
ENDED = "The server ended by itself."
TOO_SLOW = "The server did not come up within c.Spawner.start_timeout."
UNEXPLAINED = "The start failed outside ach-hub's own steps. The hub's log says why."

REASONS = {400: "invalid_options", 409: "in_use", 503: "unavailable"}
TOKEN_IN_URL = re.compile(r"(?<=token=)\S+")


def harmless(log: str, token: str = "") -> str:
    log = TOKEN_IN_URL.sub("***", without_colours(log))
    return log.replace(token, "***") if token else log


def explanation(error: Exception) -> str:
    """Return what JupyterHub shows the learner when we, or an operator's hook, refuse a start."""
    if isinstance(error, SpawnException):
        return str(error.message)
    shown = error.get_message() if isinstance(error, HTTPError) else None
    return str(getattr(error, "jupyterhub_message", None) or shown or UNEXPLAINED)


def for_jupyterhub(error: AchError, token: str) -> SpawnException:
    log = harmless(error.log, token)
    failure = SpawnException(
        str(AchError(error.message, log=log)),
        reason=REASONS.get(error.status, "failed"),
        status_code=error.status,
    )
    failure.jupyterhub_message = failure.message
    if log:
        failure.jupyterhub_html_message = (
            f'{html.escape(error.message)}<pre class="text-start border rounded p-2 mt-2" '
            f'style="white-space: pre-wrap">{html.escape(log)}</pre>'
        )
    return failure
