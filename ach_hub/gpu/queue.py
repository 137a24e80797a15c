"""Waits for leases. However many wait, one job looks at the pool for all of them."""

import asyncio
from collections.abc import Callable

from ..base.background import SharedWork, in_thread
from ..base.errors import AchError
from .model import Learner, Lease, Need
from .pool import GpuPool, Occupancy

POLL_SECONDS = 1

OnPlace = Callable[[int, str | None], None]  # the place, and what only an operator can clear
OnLoan = Callable[[int, str], None]  # the place, and when a lent card is due back


class Queue:
    def __init__(self, pool: GpuPool) -> None:
        self.pool = pool
        self._pausing: SharedWork[None] = SharedWork()
        self._looking: SharedWork[Occupancy] = SharedWork()

    async def lease(
        self,
        holder: str,
        learner: Learner,
        need: Need,
        on_place: OnPlace,
        on_loan: OnLoan | None = None,
    ) -> list[Lease]:
        """Wait in the queue for GPUs. Even if this fails, the caller must release `holder`.

        While the wait is for a lent card, `on_loan` is called in the place of `on_place`.
        """
        if not need.count:
            return []
        await in_thread(self.pool.request, holder, learner, need)
        occupancy = await in_thread(self.pool.advance)
        while not (leases := occupancy.held_by(holder)):
            if reason := self.pool.refusal(occupancy.cards, need, learner):
                raise AchError(f"This start {reason}. Start without a GPU.", status=503)
            if place := occupancy.place_of(holder):  # A slow look may be from before the request.
                obstacle = occupancy.obstacles.get(holder)
                if on_loan and not obstacle and (due := occupancy.due_for(holder)):
                    on_loan(place, due)
                else:
                    on_place(place, obstacle)
            occupancy = await self._next_look()
        return leases

    async def _next_look(self) -> Occupancy:
        await self._pausing.join(None, lambda: asyncio.sleep(POLL_SECONDS))
        return await self._looking.join(None, lambda: in_thread(self.pool.advance))
