"""Passes each new look at the GPUs on to their history, and notices when the looks stop coming."""

import time
from collections.abc import Callable

from ...base.background import in_thread
from ...classroom.classroom import Classroom
from ...gpu.pool import Occupancy
from ...gpu.samples import SampleLog


class Readings:
    def __init__(self, classroom: Callable[[], Classroom]) -> None:
        self._classroom = classroom
        self._last: Occupancy | None = None
        self.samples = SampleLog(classroom().state)
        self.read_at = time.time()  # It stands still while a call to the driver hangs.

    async def keep(self) -> None:
        watch = self._classroom().watch
        if watch.occupancy is not self._last:
            self._last, self.read_at = watch.occupancy, time.time()
            await in_thread(self.samples.add, watch.occupancy.cards, watch.usage, self.read_at)
