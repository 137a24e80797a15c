"""What the spawners of back ends that run tutorials' images share."""

from typing import Any

from traitlets import default

from ..launch import runtime
from ..spawner.base import TutorialSpawner


class ImageSpawner(TutorialSpawner):
    """Runs a server in the tutorial's image, within limits on memory and CPUs."""

    mem_limit: int
    cpu_limit: float

    @default("mem_limit")
    def _mem_limit_default(self) -> int:
        return max(16 * 2**30, self.peak_memory)

    @default("cpu_limit")
    def _cpu_limit_default(self) -> float:
        return 4.0

    def apply_launch_limits(self) -> None:
        """Let the limits of the tutorial, or of a hook, replace the spawner's own."""
        self.mem_limit = self.seat.launch.limits.memory or self.mem_limit
        self.cpu_limit = self.seat.launch.limits.cpus or self.cpu_limit

    def get_env(self) -> dict[str, Any]:
        if not self.seat_id:
            return super().get_env()
        launch = self.seat.launch
        return runtime.environment(launch.image, launch.shares) | super().get_env()
