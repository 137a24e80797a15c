"""What a check says."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from ..base.errors import AchError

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
        """Mask secrets, because a message may quote a log and reports get pasted into bugs."""
        return replace(self, message=SECRET.sub("***", self.message))


Results = Iterator[tuple[str, Finding]]  # each with the name of its check


class Untried(Exception):
    """Raised when a claim can't be tried here, which shows it neither true nor false."""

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


def named(check: str, findings: Iterable[Finding]) -> Results:
    """Give each finding its check's name. An error that ends the check becomes a failure."""
    try:
        for finding in findings:
            yield check, finding
    except AchError as error:
        yield check, failure(str(error), "Correct that, and run this again.")
