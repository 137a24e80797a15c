"""What operators set for GPU-hours: default budgets, the longest session and the time zone."""

from datetime import timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from traitlets import Float, Integer, TraitError, Unicode, validate
from traitlets.config import Configurable

MAX_HOURS = 10**7


class GpuHours(Configurable):
    per_learner = Float(
        None,
        min=0,
        max=MAX_HOURS,
        allow_none=True,
        help="GPU-hours a week for each learner with no budget of their own. None is no limit.",
    ).tag(config=True)

    per_class = Float(
        None,
        min=0,
        max=MAX_HOURS,
        allow_none=True,
        help="GPU-hours a week for each class with no budget of its own. None is no limit.",
    ).tag(config=True)

    longest_session = Float(
        0,
        min=0,
        max=MAX_HOURS,
        help="Hours after which a server that holds a GPU is stopped. 0 is never.",
    ).tag(config=True)

    warning = Integer(
        900,
        min=1,
        help="How many seconds Lab warns before a budget or the longest session stops a server.",
    ).tag(config=True)

    time_zone = Unicode(
        "UTC", help="The time zone in which a week begins, on Monday at 00:00, like Europe/Paris."
    ).tag(config=True)

    learners_in_metrics = Integer(
        100,
        min=0,
        help="How many learners the Prometheus metrics name: those who have used most this week.",
    ).tag(config=True)

    @validate("time_zone")
    def _check_time_zone(self, proposal: Any) -> str:
        try:
            _zone(proposal.value)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise TraitError(
                f"c.GpuHours.time_zone is {proposal.value!r}, which this machine doesn't know. "
                "Write it like Europe/Paris. If it is right, install the package tzdata."
            ) from None
        return str(proposal.value)

    @property
    def zone(self) -> tzinfo:
        return _zone(self.time_zone)


def _zone(name: str) -> tzinfo:
    return timezone.utc if name == "UTC" else ZoneInfo(name)  # UTC needs no zone database.
