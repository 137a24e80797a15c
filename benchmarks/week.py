"""A simulated teaching week on eight H100s, beside the placement that counted only slots.

python -m benchmarks.week

The clock, the learners, the driver and the batch scheduler are simulated. Every decision is made by
ach-hub's own functions.
"""

import heapq
import itertools
import json
import math
import random
import subprocess
import sys
import types
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from ach_hub.classroom.expecting import LATE_SECONDS, is_expected
from ach_hub.gpu import accounts, loans, placement, shares
from ach_hub.gpu.lending import Lending
from ach_hub.gpu.model import Card, Gpu, GpuProcess, Loan, Need, Outage, Request, Usage
from ach_hub.service.app import WATCH_SECONDS

from .week_workload import HOUR, MIB, MINUTE, WEEK, Visit, make_week

BEFORE = "b4d4bb4"
SLOTS = 10
GPUS = [Gpu(f"GPU-{n}", "H100", 81559 * MIB, reserved=480 * MIB) for n in range(8)]
USABLE = (81559 - 480) * MIB
NOTICE = Lending.notice.default_value
PREEMPTING_SECONDS = 10
AIM_LENT = 0.9
DEFAULT = "7 lendable, 5 spare slots (the default)"
# The number of lendable cards, and c.Lending.spare_slots.
SITES = {
    "nothing lent": (0, 0),
    DEFAULT: (7, SLOTS // 2),
    "7 lendable, 2 spare slots": (7, 2),
    "7 lendable, no spare slots": (7, 0),
}


class Week:
    """Plays the learners and the driver. A subclass places the learners."""

    def __init__(self, seed: int) -> None:
        self.classes, self.visits = make_week(seed)
        self.now, self._events, self._order = 0.0, [], itertools.count()
        self.queue: list[Request] = []
        self.leases: dict[str, dict[str, Any]] = {gpu.uuid: {} for gpu in GPUS}  # by holder
        self.card_of: dict[str, str] = {}
        self.kernels: dict[str, dict[int, GpuProcess]] = {gpu.uuid: {} for gpu in GPUS}  # by pid
        self.granted: dict[str, float] = {}
        self.refused: dict[int, tuple[float, str, int]] = {}  # pid: since when, holder, bytes
        self.refusals: list[float] = []  # how long each lasted
        self.seconds: Counter[str] = Counter()  # of cards
        self.counts: Counter[str] = Counter()

    def at(self, time: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._events, (time, next(self._order), action))

    def run(self) -> "Week":
        for number, visit in enumerate(self.visits):
            self.at(visit.asks, partial(self.ask, visit))
            self.at(visit.ends, partial(self.leave, visit))
            for time, kernel, size in visit.allocations:
                self.at(time, partial(self.allocate, visit.name, 2 * number + kernel, size))
        self.at(WEEK, self._events.clear)
        while self._events:
            time, _, action = heapq.heappop(self._events)
            self.measure(time - self.now)
            self.now = time
            action()
            self.retry_refused()
        return self

    def ask(self, visit: Visit) -> None:
        self.queue.append(Request(visit.name, visit.name, Need()))
        self.advance()

    def leave(self, visit: Visit) -> None:
        self.queue = [each for each in self.queue if each.holder != visit.name]
        if uuid := self.card_of.pop(visit.name, None):
            del self.leases[uuid][visit.name]
            self.kernels[uuid] = {
                pid: each for pid, each in self.kernels[uuid].items() if each.holder != visit.name
            }
        self.advance()

    def advance(self) -> None:
        for lease in self.schedule() if self.queue else ():
            self.leases[lease.uuid][lease.holder] = lease
            self.card_of[lease.holder], self.granted[lease.holder] = lease.uuid, self.now
        self.queue = [each for each in self.queue if each.holder not in self.granted]

    def allocate(self, holder: str, pid: int, size: int) -> None:
        """Resize a kernel. Within their share a learner retries, and a hog takes what it can."""
        if (uuid := self.card_of.get(holder)) is None:
            return
        kernels, share = self.kernels[uuid], USABLE // SLOTS
        others = [each for each in kernels.values() if each.pid != pid]
        room = USABLE - sum(each.memory for each in others)
        is_inside = size + sum(each.memory for each in others if each.holder == holder) <= share
        if is_inside and size > room:
            self.refused[pid] = self.refused.get(pid, (self.now,))[0], holder, size
        elif room:
            kernels[pid] = GpuProcess(pid, min(size, room), holder)
            if pid in self.refused:
                self.refusals.append(self.now - self.refused.pop(pid)[0])

    def retry_refused(self) -> None:
        for pid, (since, holder, size) in [*self.refused.items()]:
            if holder in self.card_of:
                Week.allocate(self, holder, pid, size)
            else:
                self.refusals.append(self.now - since)
                del self.refused[pid]

    def measure(self, seconds: float) -> None:
        needed = math.ceil((len(self.card_of) + len(self.queue)) / SLOTS)
        self.seconds["not needed"] += seconds * max(0, len(GPUS) - needed)

    def waits(self) -> dict[str, float]:
        """How long each learner waited for a GPU after they arrived."""
        return {x.name: max(0, self.granted.get(x.name, x.ends) - x.arrives) for x in self.visits}

    def schedule(self) -> list[Any]:
        raise NotImplementedError


class WeekBefore(Week):
    """The placement of the commit BEFORE, which ends no process and lends no card."""

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.model, self.placement = _as_it_was("model"), _as_it_was("placement")

    def schedule(self) -> list[Any]:
        cards = [self.model.Card(x, SLOTS, tuple(self.leases[x.uuid].values())) for x in GPUS]
        return self.placement.schedule(cards, self.queue, self.placement.Policy())


class WeekNow(Week):
    """Adds the service's watch and lending, and a scheduler with an endless backlog."""

    def __init__(self, seed: int, lendable: int, spare_slots: int) -> None:
        super().__init__(seed)
        self.lendable = [gpu.uuid for gpu in GPUS[len(GPUS) - lendable :]]
        self.spare_slots, self.dice = spare_slots, random.Random(seed)
        self.accounts = dict.fromkeys(self.leases, accounts.Account())
        self.loans = dict.fromkeys(self.lendable, Loan("lent"))
        self.answers: dict[str, loans.Answer] = {}
        self.jobs: dict[str, tuple[float, float]] = {}  # each batch job's start and end, by card
        self._cards: dict[str, tuple[object, Card]] = {}  # each with what it was made from
        self._next_look = -1.0
        self.wake()
        for each in self.classes:
            self.at(each.prepared_at - NOTICE - loans.RETURN_SECONDS, self.wake)
            self.at(each.begins + LATE_SECONDS, self.wake)

    def wake(self) -> None:
        """Book the service's next look. Looks at which nothing can have changed are left out."""
        if self._next_look <= self.now:
            self._next_look = (self.now // WATCH_SECONDS + 1) * WATCH_SECONDS
            self.at(self._next_look, self.look)

    def advance(self) -> None:
        super().advance()
        self.wake()

    def allocate(self, holder: str, pid: int, size: int) -> None:
        super().allocate(holder, pid, size)
        self.wake()

    def schedule(self) -> list[Any]:
        return placement.schedule(self.cards(), self.queue, placement.Policy())

    def cards(self, finds_owners: bool = False) -> list[Card]:
        """The cards as the pool makes them from the ledger and from NVML."""
        return [self.card(gpu, finds_owners) for gpu in GPUS]

    def card(self, gpu: Gpu, finds_owners: bool) -> Card:
        uuid = gpu.uuid
        loan, kernels, account = self.loans.get(uuid), self.kernels[uuid], self.accounts[uuid]
        inputs = [*self.leases[uuid], *kernels.values(), loan, uuid in self.jobs, account]
        if not account.vacated and self._cards.get(uuid, [None])[0] == inputs:
            return self._cards[uuid][1]
        outage = Outage("lent") if loan and loan.state != "kept" else None
        card = Card(gpu, SLOTS, tuple(self.leases[uuid].values()), outage, loan=loan)
        sizes = {pid: each.memory for pid, each in kernels.items()}
        sizes |= {-1: 60000 * MIB} if uuid in self.jobs else {}
        usage = Usage(sum(sizes.values()), processes=sizes)
        found = {usage.key(pid): x.holder for pid, x in kernels.items() if finds_owners}
        self.accounts[uuid] = accounts.updated(account, card, usage, found, self.now)
        card = accounts.accounted(card, usage, self.accounts[uuid])
        self._cards[uuid] = inputs if finds_owners else None, card
        return card

    def look(self) -> None:
        cards, before, ended = self.cards(finds_owners=True), self.loans, 0
        for card in cards:
            kernels = self.kernels[card.gpu.uuid]
            free = USABLE - sum(each.memory for each in kernels.values())
            for process in shares.processes_to_end(card, free, [*kernels.values()]):
                del kernels[process.pid]
                ended += 1
        self.counts["ended"] += ended
        if self.lendable:
            self.lend_and_recall(cards)
        Week.advance(self)
        is_timing = (x.state == "recalled" or x.unwanted_since is not None for x in before.values())
        if ended or self.refused or self.queue or self.loans != before or any(is_timing):
            self.wake()

    def lend_and_recall(self, cards: list[Card]) -> None:
        demand, lead_time = [*self.queue], NOTICE + loans.RETURN_SECONDS
        for each in self.classes:
            if is_expected(each.prepared_at, each.begins, lead_time, self.now):
                # Once it is prepared, every member has a seat until after LATE_SECONDS.
                demand += [Request("", "", Need())] * each.roster * (self.now < each.prepared_at)
        wanted = loans.wanted_cards(cards, demand, self.spare_slots, placement.Policy())
        self.loans = loans.next_loans(cards, wanted, self.answers, self.now)
        self.answers = {uuid: self.tell_scheduler(uuid, loan) for uuid, loan in self.loans.items()}

    def tell_scheduler(self, uuid: str, loan: Loan) -> loans.Answer:
        if loan.state == "lent":
            self.jobs.setdefault(uuid, (self.now, self.now))
            while (ends := self.jobs[uuid][1]) <= self.now:
                self.jobs[uuid] = ends, ends + self.dice.uniform(10 * MINUTE, 4 * HOUR)
            return loans.Answer(loan)
        if loan.state == "recalled" and loan.due is None:
            self.tell_scheduler(uuid, Loan("lent"))  # Catch up with the jobs since the last look.
            loan = replace(loan, due=self.now + NOTICE)
        if job := self.jobs.get(uuid):
            if is_preempted := job[1] > self.now >= loan.due + PREEMPTING_SECONDS:
                self.counts["preempted"] += 1
                self.seconds["preempted"] += self.now - job[0]
            if is_preempted or job[1] <= self.now:
                del self.jobs[uuid]
        return loans.Answer(loan, is_held=uuid not in self.jobs)

    def measure(self, seconds: float) -> None:
        super().measure(seconds)
        needed = math.ceil((len(self.card_of) + len(self.queue)) / SLOTS)
        lendable = max(0, min(len(self.lendable), len(GPUS) - needed))
        self.seconds["lendable"] += seconds * lendable
        self.seconds["lent"] += seconds * min(lendable, len(self.jobs))
        self.seconds["empty"] += seconds * sum(not self.leases[uuid] for uuid in self.lendable)


def _as_it_was(name: str) -> types.ModuleType:
    command = ["git", "show", f"{BEFORE}:ach_hub/gpu/{name}.py"]
    source = subprocess.check_output(command, cwd=Path(__file__).parent, text=True)
    module = sys.modules[f"ach_hub.before.{name}"] = types.ModuleType(f"ach_hub.before.{name}")
    module.__package__ = "ach_hub.before"
    exec(source, vars(module))
    return module


def figures(weeks: list[Week], before: list[Week]) -> dict[str, Any]:
    refusals = [seconds for week in weeks for seconds in week.refusals]
    extra = []
    for week, earlier in zip(weeks, before, strict=True):
        waited = earlier.waits()
        extra += [(name, wait - waited[name]) for name, wait in week.waits().items()]
    longer = [(name.partition("-")[0], wait) for name, wait in extra if wait > 0]
    seconds, counts = (
        sum((getattr(x, k) for x in weeks), Counter()) for k in ("seconds", "counts")
    )

    def lent_of(whole: str) -> float | None:
        return round(seconds["lent"] / seconds[whole], 4) if seconds[whole] else None

    return {
        "seats": len(extra),
        "refusals": len(refusals),
        "refusals_over_one_interval": sum(each > WATCH_SECONDS for each in refusals),
        "longest_refusal_s": round(max(refusals, default=0), 1),
        "processes_ended": counts["ended"],
        "waited": sum(wait > 0 for week in weeks for wait in week.waits().values()),
        "waited_longer_than_before": dict(Counter(kind for kind, _ in longer)),
        "longest_extra_wait_s": round(max((wait for _, wait in longer), default=0), 1),
        "lent_of_all_not_needed": lent_of("not needed"),
        "lent_of_lendable_not_needed": lent_of("lendable"),
        "lent_of_lendable_with_no_learner": lent_of("empty"),
        "hours_lent_a_week": round(seconds["lent"] / HOUR / len(weeks)),
        "jobs_preempted_a_week": round(counts["preempted"] / len(weeks)),
        "hours_preempted_a_week": round(seconds["preempted"] / HOUR / len(weeks)),
    }


@click.command()
@click.option(
    "--weeks", default=5, type=click.IntRange(1), help="How many, each with its own seed."
)
@click.option("--seed", default=100, help="The first week's. The defaults were chosen on 0 to 4.")
def main(weeks: int, seed: int) -> None:
    seeds = range(seed, seed + weeks)
    before = [WeekBefore(each).run() for each in seeds]
    results = {"before": figures(before, before)}
    for name, site in SITES.items():
        results[name] = figures([WeekNow(each, *site).run() for each in seeds], before)
    print(json.dumps(results, indent=1))
    default = results[DEFAULT]
    sys.exit(
        bool(default["refusals_over_one_interval"] or default["waited_longer_than_before"])
        or default["lent_of_all_not_needed"] < AIM_LENT
    )


if __name__ == "__main__":
    main()
