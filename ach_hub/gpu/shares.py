"""Decides how much of a card's memory each seat may use, and what must end to make room. No I/O.

A seat's *share* is promised to it. Its *allowance* adds a part of the memory that nobody has a
claim on, which is taken back when somebody does.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from .model import Card, GpuProcess, Lease

SERVER = re.compile(r"ach_hub/server/boot\.py(?! --notebook)")  # Jupyter's own command


def allowance(card: Card, lease: Lease) -> int:
    """A seat's share, plus an equal part of the card's unclaimed memory."""
    return card.share_for(lease) + card.unclaimed // len(card.leases)


def held_by_seat(processes: Iterable[GpuProcess]) -> Counter[str]:
    held: Counter[str] = Counter()
    for process in processes:
        if process.holder:
            held[process.holder] += process.memory or 0
    return held


def processes_to_end(card: Card, free: int, processes: Sequence[GpuProcess]) -> list[GpuProcess]:
    """Choose the processes that must end so that any one seat can have the rest of its share.

    They are taken from the seat that is furthest over its allowance. A seat within its allowance
    loses nothing, and neither does one that is over it while the card has room to spare. A foreign
    program shrinks the shares, but a seat may keep what it would have been promised without one.
    """
    held, left, chosen = held_by_seat(processes), [x for x in processes if x.memory], []
    owed = max((card.share_for(x) - held[x.holder] for x in card.leases), default=0)
    if free >= owed:
        return []
    promised = replace(card, foreign=0).share_for
    excess = Counter(
        {x.holder: held[x.holder] - max(allowance(card, x), promised(x)) for x in card.leases}
    )
    while free < owed and (worst := (+excess).most_common(1)):
        ((holder, over),) = worst
        own = sorted((x for x in left if x.holder == holder), key=lambda x: x.memory or 0)
        own = [x for x in own if not SERVER.search(x.command)] or own  # It would take all with it.
        wanted = min(over, owed - free)
        process = next((x for x in own if (x.memory or 0) >= wanted), own[-1])
        chosen.append(process)
        left.remove(process)
        free += process.memory or 0
        excess[holder] -= process.memory or 0
    return chosen
