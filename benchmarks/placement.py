"""What it costs to decide which GPU a learner gets.

python -m benchmarks.placement
"""

import json
import sys
import tempfile
import timeit
from collections.abc import Callable
from dataclasses import replace

from ach_hub.base.state import State
from ach_hub.gpu.accounts import Account, accounted, updated
from ach_hub.gpu.ledger import Ledger
from ach_hub.gpu.model import Card, Gpu, Learner, Loan, Need, Request, Usage
from ach_hub.gpu.placement import Policy, schedule
from ach_hub.gpu.pool import GpuPool

CARDS, LEARNERS, SEATS = 64, 1000, 16
POLICY = Policy(reserved={"staff": 4})
AIM_MS, AIM_GROWTH = 1.0, 10.0
AIM_WHOLE_MS = 10.0
GIB = 2**30


def milliseconds(work: Callable[[], object]) -> float:
    timer = timeit.Timer(work)
    count, _ = timer.autorange()
    return 1000 * min(timer.repeat(7, count)) / count


def measure(scale: int) -> dict[str, float]:
    empty = [
        Card(Gpu(f"GPU-{n}", "H100", 80 * GIB), SEATS, foreign=GIB, loan=Loan() if n % 2 else None)
        for n in range(CARDS * scale)
    ]
    queue = [Request(str(n), str(n), Need()) for n in range(LEARNERS * scale)]
    leases = schedule(empty, queue[:-1], POLICY)
    full = [replace(c, leases=tuple(x for x in leases if x.uuid == c.gpu.uuid)) for c in empty]
    assert len(leases) == len(queue) - 1 and schedule(full, queue[-1:], POLICY)
    usage, accounts = {}, {}
    for card in full:  # Each seat has one process.
        holders = {int(lease.holder): lease.holder for lease in card.leases}
        use = usage[card.gpu] = Usage(len(holders) * GIB, processes=dict.fromkeys(holders, GIB))
        accounts[card.gpu] = Account({use.key(pid): holder for pid, holder in holders.items()})

    def decide_from_usage() -> None:
        cards = [
            accounted(x, usage[x.gpu], updated(accounts[x.gpu], x, usage[x.gpu], {}, 0))
            for x in full
        ]
        assert schedule(cards, queue[-1:], POLICY)

    with tempfile.TemporaryDirectory() as folder:
        gpus = [{"uuid": card.gpu.uuid} for card in empty]
        pool = GpuPool(State(folder=folder), gpus=gpus, seats_per_gpu=SEATS)
        with pool.state.transaction() as db:
            Ledger(db).grant(leases)

        def lease_and_release() -> None:
            pool.request("last", Learner("last"), Need())
            assert pool.advance().held_by("last")
            pool.release("last")

        return {
            "last_learner": milliseconds(lambda: schedule(full, queue[-1:], POLICY)),
            "from_usage": milliseconds(decide_from_usage),
            "each_of_all": milliseconds(lambda: schedule(empty, queue, POLICY)) / len(queue),
            "with_database": milliseconds(lease_and_release),
        }


def main() -> None:
    small, large = measure(1), measure(10)
    growth = {name: large[name] / small[name] for name in small}
    print(json.dumps({"ms": small, "ms_at_ten_times": large, "growth": growth}, indent=1))
    decisions = ("last_learner", "each_of_all")
    is_slow = any(small[name] > AIM_MS or growth[name] > AIM_GROWTH for name in decisions)
    sys.exit(is_slow or small["from_usage"] > AIM_WHOLE_MS)


if __name__ == "__main__":
    main()
