"""Finds the seat that each process on a GPU belongs to."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence

import psutil

from ..base.background import in_thread
from .accounts import FOREIGN
from .claims import HIDDEN, start_of
from .model import RUN_PREFIX, Card, Usage

Processes = Callable[[str], Awaitable[dict[int, str]]]  # a seat's command lines, by pid
Owner = tuple[str, str]  # a seat's id or FOREIGN, and the command line

LOOKS_BETWEEN_ASKING = 10  # about a process that no seat has claimed


class Owners:
    """Remembers owners from one look to the next, because asking a back end is slow.

    A process is known by its pid and its start, so a later process with that pid is a new one.
    """

    def __init__(self, processes_of: Processes) -> None:
        self._processes_of = processes_of
        self.known: dict[str, Owner] = {}  # by `Usage.key`
        self._misses: Counter[str] = Counter()  # the looks since each unclaimed process came

    async def update(self, cards: Sequence[Card], usage: Mapping[str, Usage]) -> None:
        """Find the owners of the cards' processes. If a back end fails, keep those found so far."""
        uses = [(card, usage[card.gpu.uuid]) for card in cards if card.gpu.uuid in usage]
        present = {use.key(pid) for _, use in uses for pid in use.processes}
        holders = {FOREIGN, *(lease.holder for card in cards for lease in card.leases)}
        known = {
            k: owner for k, owner in self.known.items() if k in present and owner[0] in holders
        }
        for _, use in uses:  # Without its start, a process can't be told from a later one.
            for pid in (pid for pid in use.processes if use.starts.get(pid) in (None, HIDDEN)):
                known.pop(use.key(pid), None)
        try:
            for card, use in uses:
                known |= await self._ask(card, use, known)
        finally:
            unclaimed = (key for key in present if known.get(key, (FOREIGN,))[0] == FOREIGN)
            self.known, self._misses = known, Counter({k: self._misses[k] + 1 for k in unclaimed})

    async def _ask(self, card: Card, usage: Usage, known: Mapping[str, Owner]) -> dict[str, Owner]:
        def is_due(key: str) -> bool:
            misses = self._misses[key]
            is_unclaimed = known.get(key, (FOREIGN,))[0] == FOREIGN
            return is_unclaimed and (misses < 3 or not misses % LOOKS_BETWEEN_ASKING)

        if not (pids := [pid for pid in usage.processes if is_due(usage.key(pid))]):
            return {}
        holders = [lease.holder for lease in card.leases]
        listed = await asyncio.gather(*map(self._processes_of, holders))
        seats = dict(zip(holders, listed, strict=True))
        running = await in_thread(_still_running, pids, usage)
        # A run's seats belong to a throwaway hub, which we can't ask.
        has_run = any(holder.startswith(RUN_PREFIX) for holder in seats)
        found = {}
        for pid, command in running.items():
            key = usage.key(pid)
            # A seat that lists nothing is most likely starting, but its back end may have failed.
            is_sure = not has_run and (all(seats.values()) or self._misses[key])
            if holder := next((each for each in seats if pid in seats[each]), None):
                found[key] = holder, seats[holder][pid]
            elif pid in card.foreign_pids or (command and is_sure):
                found[key] = FOREIGN, command
        return found


def _still_running(pids: Iterable[int], usage: Usage) -> dict[int, str]:
    """The command lines of those processes whose pids have not changed hands since `usage`.

    It is empty for a process that is exiting, or that is in another pid namespace.
    """
    commands = {}
    for pid in pids:
        command = "(hidden)" if usage.starts.get(pid) == HIDDEN else ""
        with contextlib.suppress(psutil.Error, OverflowError):
            command = " ".join(psutil.Process(pid).cmdline())
        if start_of(pid) == usage.starts.get(pid):
            commands[pid] = command
    return commands
