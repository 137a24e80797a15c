"""What a check says."""

import re
from dataclasses import dataclass, replace
from typing import Literal

# A login in a URL, a value that is named like a secret, and the tokens and passwords that we make.
SECRET = re.compile(
    r"(?<=://)[^/\s@]+(?=@)|(?:(?<=token=)|(?<=password=)|(?<=secret=))\S+"
    r"|(?<!sha256:)\b[0-9a-f]{32,}\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "failure", "untried"]
    message: str
    fix: str = ""

    def without_secrets(self) -> "Finding":
        """A message may quote a log, and reports get pasted into bugs."""
        return replace(self, message=SECRET.sub("***", self.message))


class Untried(Exception):
    """A claim can't be tried here, which shows it neither true nor false."""

    def __init__(self, reason: str, fix: str) -> None:
        self.finding = untried(reason, fix)


def ok(message: str) -> Finding:
    return Finding("ok", message)


def warning(message: str, fix: str) -> Finding:
    return Finding("warning", message, fix)


def failure(message: str, fix: str) -> Finding:
    return Finding("failure", message, fix)


def untried(reason: str, fix: str) -> Finding:
    return Finding("untried", reason, fix)
