"""Decides which cards are lent to batch jobs, and which are asked back. No I/O.

A card is *kept* for learners, *lent* to the site's scheduler, or *recalled* from it. Learners get
only kept cards. A card is recorded as lent before the scheduler is told, and as kept only after the
scheduler has given it up, so a crash in between never puts a batch job beside a learner.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from .model import Card, Loan, Need, Request
from .placement import Policy, owed_slots, place

LINGER_SECONDS = 120  # A card stays this long after its last use, as for a server's restart.
RETURN_SECONDS = 300  # A scheduler has this long after the notice to end a card's jobs.


@dataclass(frozen=True)
class Answer:
    """What came of a call to the scheduler about one card."""

    asked: Loan  # as it stood at the call, with the due time that the scheduler was given
    is_held: bool = False  # The scheduler runs no job on the card, and will start none.
    failure: str = ""


def wanted_cards(
    cards: Sequence[Card], demand: Sequence[Request], spare_slots: int, policy: Policy
) -> set[str]:
    """The cards that learners hold, or that `demand`, reservations and spare slots would take.

    A spare seat keeps its own card from being lent, but is no reason to ask for another.
    """
    held = {card.gpu.uuid for card in cards if card.leases}
    cards = [card.without_spares() for card in cards]
    owed = owed_slots(cards, policy)
    owed.subtract(group for request in demand for group in request.groups)
    # Reserved slots are asked for here as requests, so no policy must keep them once more.
    free = [Request("", "", Need())] * (sum((+owed).values()) + spare_slots)
    return held | place(cards, [*demand, *free], Policy()).wanted


def next_loans(
    cards: Sequence[Card], wanted: Collection[str], answers: Mapping[str, Answer], now: float
) -> dict[str, Loan]:
    """The next state of each lendable card. `cards` must have been read after the `answers`."""
    loans = {}
    for card in cards:
        if card.loan:
            uuid = card.gpu.uuid
            loans[uuid] = _next_loan(card, card.loan, uuid in wanted, answers.get(uuid), now)
    return loans


def _next_loan(card: Card, loan: Loan, is_wanted: bool, answer: Answer | None, now: float) -> Loan:
    if answer:
        loan = replace(loan, failure=answer.failure)
    if answer and not answer.failure and answer.asked.state == loan.state != "lent":
        if answer.is_held and (loan.state == "kept" or card.is_clear):
            loan = replace(loan, state="kept", due=None)
        else:  # A kept card is due at once if the scheduler has forgotten that it is ours.
            loan = replace(loan, due=answer.asked.due or now)
    # A card that is out of service is no more use to batch jobs than to learners.
    if is_wanted or (card.outage and not card.is_lent):
        loan = replace(loan, unwanted_since=None)
        if loan.state == "lent":
            return Loan("recalled", failure=loan.failure)
    elif loan.state != "lent":
        since = now if loan.unwanted_since is None else loan.unwanted_since
        # A scheduler that is down could not give the card back either.
        can_go = loan.state == "recalled" or (card.is_clear and not loan.failure)
        if can_go and now - since >= LINGER_SECONDS:
            return Loan("lent", failure=loan.failure)
        loan = replace(loan, unwanted_since=since)
    return replace(loan, is_overdue=loan.due is not None and now > loan.due + RETURN_SECONDS)
