"""Checks a class against its budget of GPU-hours, and against its learners' own."""

from collections.abc import Sequence

from ..accounting.budgets import Budgets, Owner
from ..accounting.history import fraction_of
from ..base.messages import counted, some_of
from ..classes.fit import Check
from ..gpu.model import Card, Need

ADVICE = "Ask the operator for more hours."


def check_budgets(
    budgets: Budgets,
    class_name: str,
    absent: Sequence[str],
    size: int,
    cards: Sequence[Card],
    need: Need,
    when: float,
) -> list[Check]:
    """Check that the `absent` learners of a class of that `size` may start then. It blocks."""
    if not (need.count and cards):
        return []
    owners: list[Owner] = [("class", class_name), *(("learner", name) for name in absent)]
    balances, checks = budgets.balances(owners, when), []
    if whole := balances.pop(owners[0], None):
        message = f"The class has used {whole.figures}."
        if whole.is_spent:
            message += f" Its learners can start only without a GPU. {ADVICE}"
        elif size:
            gpus = size * need.count * max(fraction_of(card, need) for card in cards)
            hours = (whole.hours - whole.used) / gpus
            message += f" With {counted(size, 'learner')}, the rest lasts {hours:,.1f} hours."
        checks.append(Check("Budget", 0 if whole.is_spent else size, not whole.is_spent, message))
    if spent := [each.name for each in balances.values() if each.is_spent]:
        message = f"These have spent their own budgets, and are refused a GPU: {some_of(spent)}."
        checks.append(Check("Learners' budgets", size, False, f"{message} {ADVICE}"))
    return checks
