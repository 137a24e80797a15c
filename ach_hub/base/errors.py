"""The one error that is safe to show to a user."""

from typing import Any


class AchError(Exception):
    """Says what happened and what to do about it, and holds no secret.

    `status` is the HTTP status that fits. `log` is program output to show below the message.
    """

    def __init__(self, message: str, *, status: int = 500, log: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.log = log

    def __str__(self) -> str:
        return f"{self.message}\n\n{self.log}" if self.log else self.message


class ExpectsAchErrors:
    """A mixin for Tornado's handlers that logs an `AchError` without a traceback."""

    def log_exception(self, kind: Any, error: Any, traceback: Any) -> None:
        if not isinstance(error, AchError):
            super().log_exception(kind, error, traceback)  # type: ignore[misc]
