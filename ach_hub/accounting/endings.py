"""Decides when a budget or the longest session stops a server, and what is said of it. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from ..base.messages import counted
from .budgets import Balance
from .weeks import Week

LAST_CALL_SECONDS = 120
NEARLY = 0.9


@dataclass(frozen=True)
class Ending:
    """A stop that a seat's learner is being warned of."""

    at: float
    warned: float  # when the warning began
    balance: Balance | None  # None if it is the session that ends

    @property
    def reason(self) -> Literal["budget", "session"]:
        return "budget" if self.balance else "session"

    @property
    def cause(self) -> str:
        """Why the server stops, for an instructor or an operator."""
        if self.balance:
            return f"the {self.balance.kind}'s budget of GPU-hours is used up"
        return "it has reached the longest session"

    def time_left(self, now: float) -> str:
        return _time_left(self.at - now)

    def notice(self, now: float) -> dict[str, str]:
        if self.balance:
            state = "is spent" if self.balance.is_spent else "is running out"
            cause = f"{self.balance.subject} of GPU-hours {state}"
            advice = "You can then start without a GPU, or ask the operator for more hours."
        else:
            cause = "it may hold a GPU only for so long at a time"
            advice = "You can then start it again."
        return stop_notice(self.at - now, cause, advice)


def stop_notice(seconds: float, cause: str, advice: str) -> dict[str, str]:
    """A warning for Lab. Near the end it gets a new id, which shows a dismissed one again."""
    return {
        "id": "stop-now" if seconds < LAST_CALL_SECONDS else "stop-soon",
        "message": f"Your server will stop {_time_left(seconds)}, because {cause}. "
        f"Your files will be saved; variables will not. {advice}",
    }


def _time_left(seconds: float) -> str:
    return (
        f"in {counted(int(seconds // 60), 'minute')}" if seconds >= 60 else "in less than a minute"
    )


def next_ending(
    before: Ending | None,
    balances: Iterable[Balance],
    session_ends: float,
    now: float,
    week: Week,
    warning: float,
) -> Ending | None:
    """Return a seat's stop if it is near enough to warn of. A full warning always comes first."""
    ends = [Ending(each.spent_at(now, week), now, each) for each in balances]
    first = min([*ends, Ending(session_ends, now, None)], key=lambda each: each.at)
    if first.at > now + warning:
        return None
    warned = before.warned if before else now
    return replace(first, at=max(first.at, warned + warning), warned=warned)


def low_balance_notice(balance: Balance) -> dict[str, str] | None:
    """Tell a learner early that their own budget is getting low."""
    if balance.used < balance.hours * NEARLY:
        return None
    return {
        "id": "budget-low",
        "message": f"You have used {balance.figures}. Your server uses them for as long as it "
        "holds a GPU, so stop it when you are not working.",
    }
