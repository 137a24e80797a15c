"""Leases on this machine's GPUs, shared by every process that opens the state folder."""

import contextlib
import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from traitlets import Bool, Dict, Integer, List, TraitError, Unicode, default, validate
from traitlets.config import Configurable

from ..base.errors import AchError
from ..base.messages import counted
from ..base.names import digest
from ..base.state import State
from .accounts import Account, accounted, updated
from .claims import Claims
from .inventory import read_driver, read_inventory, read_silent_cards, read_usage
from .ledger import Ledger
from .listed import UUID, read_listed
from .model import Card, Driver, Gpu, Learner, Lease, Loan, Need, Outage, Request, Usage
from .placement import Policy, obstacle, place, refusal, schedule

# Raised by a program's own mistakes, which are routine in a class.
PROGRAMS_XIDS = {8, 11, 13, 25, 31, 32, 43, 45, 68, 69, 80, 109, 137}
# A memory error that the card has contained or repaired, and goes on from.
RECOVERED_XIDS = {63, 92, 94}
LOAD_SECONDS = 3  # Placement goes by the load of this long.
LEFT_WHILE_LENT = "Batch jobs had it when it left c.Lending.cards. Take it out of the scheduler."
SPLIT = "its card is in c.Lending.cards, which takes no card in MIG mode"


@dataclass(frozen=True)
class Occupancy:
    """The pool at one moment."""

    cards: list[Card]
    queue: list[Request]
    policy: Policy = field(default_factory=Policy)

    def held_by(self, holder: str) -> list[Lease]:
        return [x for card in self.cards_of(holder) for x in card.leases if x.holder == holder]

    def cards_of(self, holder: str) -> list[Card]:
        return self._cards.get(holder, [])

    def place_of(self, holder: str) -> int | None:
        return self._places.get(holder)

    def obstacle_to(self, request: Request) -> str | None:
        return obstacle(self.cards, request, self.policy)

    def due_for(self, holder: str) -> str | None:
        """Tell a holder who waits for lent cards when they are due back."""
        if holder not in self._awaited:
            return None
        dues = [card.loan.due for card in self._awaited[holder] if card.loan]
        if not all(dues):
            return "The hub is asking for a GPU back from batch jobs."
        return f"A GPU that runs batch jobs is due back {_due_in(max(filter(None, dues)))}."

    # These are cached, because every waiting learner is answered from the same occupancy.

    @cached_property
    def obstacles(self) -> dict[str, str]:
        """Why each waiting holder is blocked, where no other learner's stop would end the wait."""
        alike = {(each.need, each.groups): each for each in self.queue}
        found = {kind: self.obstacle_to(request) for kind, request in alike.items()}
        return {x.holder: why for x in self.queue if (why := found[x.need, x.groups])}

    @cached_property
    def _awaited(self) -> dict[str, list[Card]]:
        is_any_lent = any(card.is_lent for card in self.cards)
        return place(self.cards, self.queue, self.policy).awaited if is_any_lent else {}

    @cached_property
    def _cards(self) -> dict[str, list[Card]]:
        by_holder = defaultdict(list)
        for card in self.cards:
            for lease in card.leases:
                by_holder[lease.holder].append(card)
        return by_holder

    @cached_property
    def _places(self) -> dict[str, int]:
        return {request.holder: number for number, request in enumerate(self.queue, 1)}


class GpuPool(Configurable):
    """Leases GPUs by UUID. Every method blocks."""

    seats_per_gpu = Integer(
        1,
        min=1,
        help="How many learners share a GPU. By default, each has an equal part of its memory.",
    ).tag(config=True)

    exclude = List(Unicode(), help="UUIDs of cards or MIG instances to leave alone.").tag(
        config=True
    )

    reserved_seats = Dict(
        Integer(min=0), help="By JupyterHub group: GPU slots that are kept free for its members."
    ).tag(config=True)

    max_per_user = Integer(
        None, min=0, allow_none=True, help="The most GPUs for one user, over all their servers."
    ).tag(config=True)

    whole_card_groups = List(
        Unicode(),
        default_value=None,
        allow_none=True,
        help="The groups that may ask for unshared GPUs, beside admins. None is everyone.",
    ).tag(config=True)

    gpus = List(
        Dict(),
        default_value=None,
        allow_none=True,
        help="""The GPUs, where NVML can't see them: dicts of `uuid` and any of `name`, `memory`,
        `compute_capability` and, for a MIG instance, `card`.""",
    ).tag(config=True)

    harmless_xids = List(
        Integer(),
        default_value=sorted(PROGRAMS_XIDS | RECOVERED_XIDS),
        help="The driver's error codes that leave a GPU in the pool.",
    ).tag(config=True)

    claims_folder = Unicode(
        help="""Where this machine's hubs tell one another which GPUs they have leased. Default:
        $ACH_GPU_CLAIMS, or /dev/shm/ach-hub-gpus. If it is empty, this hub ignores the others."""
    ).tag(config=True)

    # Of a throwaway hub: the hub from whose pool its GPUs were leased.
    lender = Unicode().tag(config=True)

    # Whether a batch scheduler assigns the GPUs. The pool then knows only those that seats hold.
    scheduled = Bool(False).tag(config=True)

    @default("claims_folder")
    def _claims_folder_default(self) -> str:
        return os.environ.get("ACH_GPU_CLAIMS", "/dev/shm/ach-hub-gpus")

    @validate("exclude")
    def _check_exclude(self, proposal: Any) -> list[str]:
        if not all(map(UUID.fullmatch, proposal.value)):
            raise TraitError("c.GpuPool.exclude takes UUIDs, as `nvidia-smi -L` prints them.")
        return list(proposal.value)

    def __init__(self, state: State, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state = state
        self.lendable: Collection[str] = ()  # `Lending` sets it to the UUIDs in its `cards`.
        self._listed = None if self.gpus is None else read_listed(self.gpus)
        groups = self.whole_card_groups
        self.policy = Policy(
            self.reserved_seats, self.max_per_user, None if groups is None else frozenset(groups)
        )

    @cached_property
    def name(self) -> str:
        """Its name among this machine's pools. A backup restored beside its hub gets another."""
        return f"{self.state.hub_name}-{digest(str(self.state.path.resolve()))}"

    @cached_property
    def _claims(self) -> Claims | None:
        if not self.claims_folder:
            return None
        folder = Path(self.claims_folder)
        return Claims(folder, self.name, self.lender or self.name, self.state.path)

    def inventory(self) -> list[Gpu]:
        return read_inventory() if self._listed is None else self._listed

    def driver(self) -> Driver | None:
        return read_driver() if self._listed is None else None

    def silent_cards(self) -> list[str]:
        return read_silent_cards() if self._listed is None else []

    def unknown_exclusions(self) -> list[str]:
        """The UUIDs in `exclude` that match no GPU. A misspelt one leaves its card in the pool."""
        return sorted({*self.exclude}.difference(*(gpu.uuids for gpu in self.inventory())))

    def usage(self, gpus: Sequence[Gpu], seconds: float = LOAD_SECONDS) -> dict[str, Usage]:
        """The use of the GPUs by UUID, with the load of the last `seconds`, if NVML sees them."""
        return read_usage(seconds) if gpus and self._listed is None else {}

    def occupancy(
        self,
        gpus: Sequence[Gpu] | None = None,
        usage: Mapping[str, Usage] | None = None,
        owners: Mapping[str, str] = {},
    ) -> Occupancy:
        """The pool now. The watch gives the `owners` of processes, which are kept for others."""
        gpus = self.inventory() if gpus is None else gpus
        usage = self.usage(gpus) if usage is None else usage
        with self._ledger() as ledger:
            return Occupancy(self._cards(gpus, usage, ledger, owners), ledger.queue(), self.policy)

    def refusal(self, cards: Sequence[Card], need: Need, learner: Learner) -> str | None:
        return refusal(cards, need, learner, self.policy)

    def request(self, holder: str, learner: Learner, need: Need) -> None:
        """Join the queue. `advance` turns requests into leases."""
        with self._ledger() as ledger:
            if self.max_per_user is not None:
                held = ledger.gpus_of(learner.name)
                if held + need.count > self.max_per_user:
                    raise AchError(
                        f"Your other servers hold or await {Need(held)}, and one learner may hold "
                        f"{self.max_per_user}. Stop one of them, or start without a GPU.",
                        status=409,
                    )
            ledger.enqueue(Request(holder, learner.name, need, learner.groups))

    def advance(self) -> Occupancy:
        """Grant every waiting request that can be granted now, and return the pool's new state."""
        gpus = self.inventory()
        usage = self.usage(gpus)
        with self._ledger() as ledger, self._alone():
            ledger.grant(schedule(self._cards(gpus, usage, ledger), ledger.queue(), self.policy))
            self._publish_claims(ledger)
            return Occupancy(self._cards(gpus, usage, ledger), ledger.queue(), self.policy)

    def record_assigned(self, fractions: Mapping[Lease, float]) -> None:
        """Record leases that a batch scheduler has granted, each with its fraction of its GPU."""
        with self._ledger() as ledger:
            ledger.grant_fractions(fractions)

    def change_loans(self, decide: Callable[[Occupancy], dict[str, Loan]]) -> dict[str, Loan]:
        """Record the loans that `decide` returns. No hub grants a lease in the meantime."""
        gpus = self.inventory()
        usage = self.usage(gpus)
        with self._ledger() as ledger, self._alone():
            loans = decide(Occupancy(self._cards(gpus, usage, ledger), ledger.queue(), self.policy))
            for uuid, loan in loans.items() - ledger.loans().items():
                ledger.set_loan(uuid, loan)
            self._publish_claims(ledger)
        return loans

    def forget_unlendable(self) -> dict[str, Loan]:
        """Forget, and return, the loans of cards that are no longer lendable.

        A card that batch jobs still have is drained, because nobody will ask for it back now.
        """
        if all(row["uuid"] in self.lendable for row in self.state.read("SELECT * FROM gpu_loans")):
            return {}
        with self._ledger() as ledger:
            gone = {uuid: x for uuid, x in ledger.loans().items() if uuid not in self.lendable}
            for uuid, loan in gone.items():
                ledger.set_loan(uuid, None)
                if loan.state != "kept" and uuid not in ledger.outages():
                    ledger.take_out(uuid, Outage("drained", LEFT_WHILE_LENT))
            self._renew_claims(ledger)
        return gone

    def record_server(self, holder: str, pid: int) -> None:
        """Note a server's process, so that other hubs avoid its GPUs even if ours is down."""
        with self._ledger() as ledger:
            self._publish_claims(ledger, {holder: pid})

    def held_by(self, holder: str) -> list[Lease]:
        with self._ledger() as ledger:
            return ledger.held_by(holder)

    def release(self, holder: str) -> None:
        """Give up leases, or a place in the queue."""
        with self._ledger() as ledger:
            ledger.release(holder)
            self._renew_claims(ledger)

    def release_seatless(self) -> None:
        """Release the leases and requests whose seat or validation run no longer exists."""
        with self._ledger() as ledger:
            ledger.release_seatless()
            self._renew_claims(ledger)

    def take_out(self, uuid: str, outage: Outage) -> None:
        """Give a GPU no new learners. Its leases stay, and no later outage replaces a fault."""
        with self._ledger() as ledger:
            if ledger.outages().get(uuid, Outage("")).kind != "faulty":
                ledger.take_out(uuid, outage)

    def bring_back(self, uuid: str) -> None:
        with self._ledger() as ledger:
            ledger.bring_back(uuid)

    def _renew_claims(self, ledger: Ledger) -> None:
        """Tell other hubs our leases. A failure doesn't block a stop: the next start shows it."""
        with contextlib.suppress(AchError):
            self._publish_claims(ledger)

    def _publish_claims(self, ledger: Ledger, servers: Mapping[str, int] = {}) -> None:
        """Tell other hubs to keep off the cards that our learners or batch jobs have."""
        if self._claims:
            leases = ledger.leases()
            lent = (uuid for uuid, x in self._loans(ledger, leases).items() if x.state != "kept")
            leases += [Lease("batch jobs", "", uuid, "", True) for uuid in sorted(lent)]
            self._claims.publish(leases, servers)

    def _alone(self) -> contextlib.AbstractContextManager[None]:
        return self._claims.alone() if self._claims else contextlib.nullcontext()

    def _loans(self, ledger: Ledger, leases: Sequence[Lease]) -> dict[str, Loan]:
        """The loans by UUID. A newly lendable card counts as lent: the scheduler may have it."""
        leased = {lease.uuid for lease in leases}
        new = {uuid: Loan("kept" if uuid in leased else "lent") for uuid in self.lendable}
        return new | ledger.loans()

    def _cards(
        self,
        gpus: Sequence[Gpu],
        usage: Mapping[str, Usage],
        ledger: Ledger,
        owners: Mapping[str, str] = {},
    ) -> list[Card]:
        """The cards, with what other programs take of them. It brings their accounts up to date."""
        cards = self._leased_cards(gpus, ledger)
        if self.lender:  # The lender has found the room, and its learners would seem foreign here.
            return cards
        accounts, now = ledger.accounts(), time.time()
        for n, card in enumerate(cards):
            if use := usage.get(card.gpu.uuid):
                before = accounts.get(card.gpu.uuid, Account())
                if (account := updated(before, card, use, owners, now)) != before:
                    ledger.set_account(card.gpu.uuid, account)
                cards[n] = accounted(card, use, account)
        return cards

    def _leased_cards(self, gpus: Sequence[Gpu], ledger: Ledger) -> list[Card]:
        elsewhere = self._claims.of_others() if self._claims else {}
        taken = {uuid: Outage("taken", f"by the hub in {hub}") for uuid, hub in elsewhere.items()}
        leases = ledger.leases()
        loans = self._loans(ledger, leases)
        lent = {uuid: _as_outage(loan) for uuid, loan in loans.items() if loan.state != "kept"}
        outages = lent | taken | ledger.outages()
        outages |= {x.card: Outage("excluded", SPLIT) for x in gpus if x.card and x.card in loans}
        outages |= dict.fromkeys(self.exclude, Outage("excluded"))
        present = {gpu.uuid for gpu in gpus}
        lost = {x.uuid: Gpu(x.uuid, x.name) for x in leases if x.uuid and x.uuid not in present}
        outages |= {} if self.scheduled else dict.fromkeys(lost, Outage("lost"))
        held: dict[str | None, list[Lease]] = defaultdict(list)
        for lease in leases:
            held[lease.uuid].append(lease)
        return [
            Card(
                gpu,
                len(held[gpu.uuid]) if self.scheduled else self.seats_per_gpu,
                tuple(held[gpu.uuid]),
                outages.get(gpu.card or "") or outages.get(gpu.uuid),
                loan=loans.get(gpu.uuid),
            )
            for gpu in (*gpus, *lost.values())
        ]

    @contextlib.contextmanager
    def _ledger(self) -> Iterator[Ledger]:
        _ = self.name  # Its first use writes to the database, which a transaction would block.
        with self.state.transaction() as db:
            yield Ledger(db)


def _as_outage(loan: Loan) -> Outage:
    detail = "to batch jobs"
    if loan.state == "recalled":
        when = f"due back {_due_in(loan.due)}" if loan.due else "asked back"
        detail += ", and overdue" if loan.is_overdue else f", and {when}"
    return Outage("lent", f"{detail}, but the scheduler fails" if loan.failure else detail)


def _due_in(due: float) -> str:
    minutes = math.ceil((due - time.time()) / 60)
    return f"within {counted(minutes, 'minute')}" if minutes > 0 else "at any moment"
