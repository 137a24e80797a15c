"""What a back end provides where servers are jobs, whose GPUs a batch scheduler assigns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..gpu.model import Learner, Lease, Need
from ..gpu.placement import Policy
from .model import JobOptions
from .seats import Seat

Recorder = Callable[[Mapping[Lease, float]], None]  # takes each lease's fraction of its GPU


@dataclass(frozen=True)
class GpuOffer:
    """The GPUs of a partition, whether or not they are free."""

    partition: str
    per_job: int = 0  # the most that one of its nodes has
    slots: int = 0  # how many learners can have one at once
    slots_per_gpu: int = 1

    def refusal(self, need: Need, held: int, learner: Learner, policy: Policy) -> str | None:
        """Why a learner whose other servers hold `held` GPUs may not ask for this."""
        if not need.count:
            return None
        if need.count > self.per_job:
            most = f"at most {self.per_job} on a node" if self.per_job else "none"
            return f"needs {need}, and the partition {self.partition} has {most}"
        if policy.max_per_user is not None and held + need.count > policy.max_per_user:
            others = f" beside the {held} of your other servers" * bool(held)
            return f"needs {need}{others}, and one learner may hold {policy.max_per_user}"
        is_whole = need.exclusive or need.count > 1
        if is_whole and self.slots_per_gpu > 1 and not policy.allows_whole_cards(learner):
            return f"needs {need}, and you may only share one"
        return None


class JobScheduler:
    """A `Host` that has one leases nothing from the hub's own pool of GPUs."""

    def choices(self) -> dict[str, list[str]]:
        """Return what a class may name, by job option. A name may have wildcards."""
        raise NotImplementedError

    async def complete(self, options: JobOptions) -> JobOptions:
        """Fill in the defaults, or raise `AchError` if the operator doesn't allow the options."""
        raise NotImplementedError

    async def check(self, options: JobOptions) -> None:
        """Raise `AchError` if no job could start with these complete options, now or later."""
        raise NotImplementedError

    async def offer(self, options: JobOptions) -> GpuOffer:
        raise NotImplementedError

    async def admit(self, seat: Seat, port: int, control_port: int, record: Recorder) -> None:
        """Hear that a seat's job has begun, and `record` the GPUs that it was given."""
        raise NotImplementedError

    async def ends(self) -> dict[str, float]:
        """Return the time at which the scheduler will end each running seat's job."""
        raise NotImplementedError

    def why_waiting(self, seat_id: str) -> str:
        """Say why a seat's job has not begun, as last heard. It asks nobody, and may block."""
        raise NotImplementedError
