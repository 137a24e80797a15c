"""Budgets of GPU-hours, and how much of each has been used."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ..base.state import State
from .history import HOUR, Kind, LeaseHistory
from .settings import GpuHours
from .weeks import Week

Period = Literal["week", "total"]
Owner = tuple[Kind, str]  # a class or a learner, by name


@dataclass(frozen=True)
class Budget:
    kind: Kind
    name: str
    hours: float | None  # None is no limit, whatever the default.
    period: Period = "week"


@dataclass(frozen=True)
class Balance:
    """A budget's limit and its use, at one moment."""

    kind: Kind
    name: str
    hours: float
    period: Period
    used: float
    gpus: float = 0  # held now: the GPU-hours that are used in an hour

    @property
    def is_spent(self) -> bool:
        return self.used >= self.hours

    def spent_at(self, now: float, week: Week) -> float:
        """When it runs out if today's leases go on. That is never if a new week renews it first."""
        if self.is_spent:
            return now
        when = now + (self.hours - self.used) * HOUR / self.gpus if self.gpus else math.inf
        return math.inf if self.period == "week" and when >= week.ends else when

    @property
    def figures(self) -> str:
        """Such as "9.5 of 10 GPU-hours for this week"."""
        period = " for this week" * (self.period == "week")
        return f"{_number(self.used)} of {_number(self.hours)} GPU-hours{period}"

    @property
    def subject(self) -> str:
        """The budget as its learner is told of it."""
        return "your budget" if self.kind == "learner" else "your class's budget"

    def refusal(self, time_zone: str) -> str:
        """Tell a learner why they get no GPU, and what they can do."""
        renewal = f" It is renewed on Monday at 00:00, {time_zone} time."
        return (
            f"You can't have a GPU, because {self.subject} is spent: {self.figures}."
            f"{renewal * bool(self.period == 'week' and self.hours)} Your work is kept. "
            "Start without a GPU, or ask the operator for more hours."
        )


def _number(hours: float) -> str:
    return f"{hours:,.2f}".rstrip("0").rstrip(".")


def owners_of(user: str, class_name: str) -> list[Owner]:
    """Whose budgets a seat draws on: its learner's and, in a class, the class's too."""
    return [("learner", user), ("class", class_name)] if class_name else [("learner", user)]


class Budgets:
    """Keeps the budgets that admins set, and falls back on the config's. Methods block."""

    def __init__(self, state: State, history: LeaseHistory, settings: GpuHours) -> None:
        self.state, self.history, self.settings = state, history, settings

    def all(self) -> list[Budget]:
        query = "SELECT kind, name, hours, period FROM budgets ORDER BY kind, name"
        return [Budget(*row) for row in self.state.read(query)]

    def set(self, budget: Budget) -> None:
        values = (budget.kind, budget.name, budget.hours, budget.period)
        self.state.execute("INSERT OR REPLACE INTO budgets VALUES (?, ?, ?, ?)", *values)

    def remove(self, kind: Kind, name: str) -> bool:
        """Put a class or learner back on the default. Returns whether it had a budget."""
        query = "DELETE FROM budgets WHERE kind = ? AND name = ?"
        with self.state.transaction() as db:
            return db.execute(query, [kind, name]).rowcount > 0

    def default_for(self, kind: Kind) -> float | None:
        return self.settings.per_learner if kind == "learner" else self.settings.per_class

    def balances(self, owners: Iterable[Owner], now: float) -> dict[Owner, Balance]:
        """The balance of each of `owners` that has a limit."""
        own = {(budget.kind, budget.name): budget for budget in self.all()}
        budgets = {x: own.get(x) or Budget(*x, self.default_for(x[0])) for x in owners}
        kinds = {budget.kind for budget in budgets.values() if budget.hours is not None}
        week = Week.at(now, self.settings.zone)
        this_week = {kind: self.history.hours_since(week.begins, kind) for kind in kinds}
        held: dict[Owner, float] = defaultdict(float)
        for record in self.history.open() if kinds else ():
            for owner in owners_of(record.user, record.class_name):
                held[owner] += record.fraction

        def used(budget: Budget) -> float:
            if budget.period == "total":
                return self.history.hours_of(budget.kind, budget.name)
            return this_week[budget.kind].get(budget.name, 0)

        return {
            owner: Balance(*owner, budget.hours, budget.period, used(budget), held[owner])
            for owner, budget in budgets.items()
            if budget.hours is not None
        }

    def is_spent(self, class_name: str, now: float) -> bool:
        return any(x.is_spent for x in self.balances([("class", class_name)], now).values())

    def refusal(self, user: str, class_name: str, now: float) -> str | None:
        """Why this learner may not start with a GPU, if a budget of theirs is spent."""
        balances = self.balances(owners_of(user, class_name), now).values()
        return next((x.refusal(self.settings.time_zone) for x in balances if x.is_spent), None)
