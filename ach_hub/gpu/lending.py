"""Lends free cards to the site's batch scheduler, and takes them back for learners."""

import asyncio
import math
import os
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from traitlets import Dict, Integer, List, TraitError, Unicode, default, validate
from traitlets.config import LoggingConfigurable

from ..base.background import in_thread
from ..base.errors import AchError
from .listed import UUID
from .loans import RETURN_SECONDS, Answer, next_loans, wanted_cards
from .model import Loan, Request
from .pool import GpuPool, Occupancy
from .schedulers import Hook, Scheduler, Slurm

REPEAT_SECONDS = 30  # A scheduler is told again this often, in case it has restarted.
RETRY_SECONDS = 5
NEWS = {
    "kept": "%s is kept for learners.",
    "lent": "%s is lent to batch jobs.",
    "recalled": "%s is asked back from batch jobs.",
}
ONLY_A_HUB_RECALLS = "Batch jobs have the GPUs, and only a running hub can ask for one back."
STILL_HELD = "%s has left c.Lending.cards, and the scheduler still holds it for learners."
NOW_DRAINED = "%s has left c.Lending.cards while batch jobs had it, so it is drained."


class Lending(LoggingConfigurable):
    """Keeps the scheduler in step with the pool. The service calls `step` every few seconds."""

    cards = List(
        Unicode(), help="UUIDs of the GPUs that batch jobs may use while no learner needs them."
    ).tag(config=True)

    notice = Integer(
        300, min=0, help="The seconds for which a batch job may go on after its GPU is asked back."
    ).tag(config=True)

    spare_slots = Integer(
        min=0,
        help="""The slots that are kept free, so that learners who come unannounced need not wait.
        Default: half of one GPU's slots, rounded up.""",
    ).tag(config=True)

    slurm_partition = Unicode(
        help="The Slurm partition in which the hub holds GPUs. Set either this or `hook`."
    ).tag(config=True)

    hook = List(
        Unicode(),
        help="""A command, as a list, for any other scheduler. The hub adds the arguments
        `lend UUID` or `hold UUID SECONDS`.""",
    ).tag(config=True)

    environment = Dict(
        Unicode(),
        help="""All the variables that the hook or Slurm's commands get. Default: the hub's PATH,
        HOME and SLURM_CONF.""",
    ).tag(config=True)

    @default("spare_slots")
    def _spare_slots_default(self) -> int:
        return math.ceil(self.pool.seats_per_gpu / 2)

    @default("environment")
    def _environment_default(self) -> dict[str, str]:
        return {x: os.environ[x] for x in ("PATH", "HOME", "SLURM_CONF") if x in os.environ}

    @validate("cards")
    def _check_cards(self, proposal: Any) -> list[str]:
        if not all(map(UUID.fullmatch, proposal.value)):
            raise TraitError("c.Lending.cards takes UUIDs, as `nvidia-smi -L` prints them.")
        return list(proposal.value)

    def __init__(self, pool: GpuPool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pool = pool
        if pool.lender:  # A throwaway hub has its lender's settings, but no say over the cards.
            self.cards = []
        if self.cards:
            self._check_settings()
        pool.lendable = self.cards
        self._calls: dict[str, asyncio.Future[Answer]] = {}
        self._told: dict[str, tuple[str, float]] = {}  # the state, and when to repeat it

    @cached_property
    def scheduler(self) -> Scheduler:
        if self.hook:
            return Hook(self.hook, self.environment)
        return Slurm(self.slurm_partition, self.environment)

    @property
    def lead_time(self) -> float:
        """How many seconds before a card is needed it must be asked back."""
        return self.notice + RETURN_SECONDS

    async def step(self, expected: Sequence[Request]) -> None:
        """Lend and recall cards for the queue and the `expected` learners.

        Each card's call to the scheduler runs in the background, so one that hangs delays no other.
        """
        for uuid, loan in (await in_thread(self.pool.forget_unlendable)).items():
            self.log.warning(STILL_HELD if loan.state == "kept" else NOW_DRAINED, uuid)
        if not self.cards:
            return
        answers = self._collect_answers()

        def decide(now: Occupancy) -> dict[str, Loan]:
            wanted = wanted_cards(now.cards, [*now.queue, *expected], self.spare_slots, now.policy)
            loans = next_loans(now.cards, wanted, answers, time.time())
            for card in now.cards:
                if card.loan:
                    self._log_change(card.gpu.uuid, card.loan, loans[card.gpu.uuid])
            return loans

        for uuid, loan in (await in_thread(self.pool.change_loans, decide)).items():
            state, repeat_at = self._told.get(uuid, ("", 0))
            if uuid not in self._calls and (state != loan.state or time.monotonic() >= repeat_at):
                self._calls[uuid] = in_thread(self._tell, uuid, loan)

    def lend_all(self) -> int:
        """Lend each card that is in service and has no lease, and return how many. It blocks.

        This is for a hub that is down, and so would otherwise hold its kept cards for ever.
        """

        def decide(now: Occupancy) -> dict[str, Loan]:
            free = (x for x in now.cards if not x.leases and (x.is_lent or not x.outage))
            return {card.gpu.uuid: Loan("lent") for card in free if card.loan}

        loans = self.pool.change_loans(decide)
        for uuid in loans:
            self.scheduler.lend(uuid)
        return len(loans)

    def _collect_answers(self) -> dict[str, Answer]:
        """Take the answers of the calls that have ended, and note when to repeat each call."""
        ended = [uuid for uuid, call in self._calls.items() if call.done()]
        answers = {uuid: self._calls.pop(uuid).result() for uuid in ended}
        for uuid, answer in answers.items():
            state = answer.asked.state
            is_settled = state == "lent" or (state == "kept" and answer.is_held)
            pause = RETRY_SECONDS if answer.failure else REPEAT_SECONDS if is_settled else 0
            self._told[uuid] = state, time.monotonic() + pause
        return answers

    def _tell(self, uuid: str, loan: Loan) -> Answer:
        now = time.time()
        if loan.state == "recalled" and loan.due is None:
            loan = replace(loan, due=now + self.notice)
        try:
            if loan.state == "lent":
                self.scheduler.lend(uuid)
                return Answer(loan)
            seconds = max(0, math.ceil((loan.due or now) - now))
            return Answer(loan, self.scheduler.hold(uuid, min(seconds, self.notice)))
        except (AchError, OSError, ValueError) as error:  # The last is for unexpected output.
            return Answer(loan, failure=str(error))

    def _log_change(self, uuid: str, before: Loan, loan: Loan) -> None:
        if before.state != loan.state:
            self.log.info(NEWS[loan.state], uuid)
        if loan.trouble and loan.trouble != before.trouble:
            self.log.warning("%s: %s", uuid, loan.trouble)

    def _check_settings(self) -> None:
        if bool(self.hook) == bool(self.slurm_partition):
            raise AchError(
                "c.Lending.cards needs one scheduler. Set either c.Lending.slurm_partition or "
                "c.Lending.hook."
            )
        if self.pool.gpus is not None:
            raise AchError(
                "c.Lending.cards works only where the hub can see through NVML that a GPU is "
                "clear, so not with a remote engine or Kubernetes. Remove that setting."
            )
        if both := sorted({*self.cards} & {*self.pool.exclude}):
            raise AchError(
                f"{both[0]} is in both c.Lending.cards and c.GpuPool.exclude. Take it out of one."
            )
