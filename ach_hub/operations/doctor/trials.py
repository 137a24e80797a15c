"""The claims that `doctor --prove` tries on two seats.

Each trial says what it saw. It raises an `AchError` if its claim is false, and `Untried` if it
can't tell.
"""

import contextlib
import csv
import re
import secrets
import time
from collections.abc import Callable, Iterator

from ...backends.findings import Untried
from ...base.errors import AchError
from ...classroom.classroom import Classroom
from ...gpu.clocks import ClockLocks
from ...gpu.model import Gpu
from ...gpu.profiling import counters_of
from ...server.profilers.programs import RESET_CLOCKS
from ...server.profilers.wrapper import NOT_FOUND
from .frames import receive_picture
from .rehearsal import TrialHub
from .seat import UNREACHABLE, SeatCommand, TrialSeat

METRIC = "smsp__inst_executed.sum"  # a hardware counter that every supported card has
NCU = ("ncu", "--csv", "--metrics", METRIC)
NSYS = ("nsys", "profile", "--sample=none", "--cpuctxsw=none", "--export=sqlite")
AS_NSIGHTFUL = (
    *("ncu", "--target-processes=application-only", "--forward-signals", "--force-overwrite"),
    *("--export=kernel.ncu-rep", "--nvtx", "--nvtx-include=regex:Nsightful@.*"),
)
WAITING = "Waiting for your turn"
HOLD_SECONDS = 3
FREEING_SECONDS = 20
DISTINCT = 0.05  # the least change of the clock's speed that isn't noise
CLOCK_RUN = "doctor"
WITH_A_GPU = "Run this where a whole GPU is free."


class Trials:
    def __init__(self, classroom: Classroom, hub: TrialHub, say: Callable[[str], None]) -> None:
        self._classroom, self._hub, self._say = classroom, hub, say
        self.first, self.second = (TrialSeat(hub.throwaway, f"ach-doctor-{n}") for n in (1, 2))
        self._are_up = False

    def seats(self) -> str:
        began, hub = time.monotonic(), self._hub
        for seat in (self.first, self.second):
            seat.start(hub.options(), self._say)
        self._are_up = True
        where = f"on one {hub.gpu.name}" if hub.gpu else "with no GPU"
        took = time.monotonic() - began
        return f"Two seats of {hub.tutorial.name} started {where}, in {took:.0f} s."

    def isolation(self) -> str:
        gpu, is_open = self._gpu(), not self._classroom.host.isolates
        under = () if is_open else ("env", "-u", "CUDA_VISIBLE_DEVICES")  # as a learner could
        for seat in (self.first, self.second):
            seen = seat.probe("devices", under=under)
            if seen["uuids"] != [gpu.uuid[len("GPU-") :].lower()]:
                names = ", ".join(seen["uuids"]) or "no GPU"
                raise AchError(f"A seat leased {gpu.uuid}, and sees {names}.", log=seen["reason"])
        if gpu.card:
            raise Untried(
                "Both seats see their leased MIG instance, but CUDA would show no second one.",
                "In a learner's terminal, check that nvidia-smi -L lists one MIG device.",
            )
        if others := len(self._classroom.pool.inventory()) - 1:
            hidden = f"and no other of the machine's {others + 1}"
        else:  # There is no other card to hide, so hide this one.
            without = TrialSeat(self._hub.throwaway, "ach-doctor-3")
            without.start(self._hub.options(with_gpu=False), self._say)
            if uuids := without.probe("devices", under=under)["uuids"]:
                raise AchError(f"A seat with no lease sees {', '.join(uuids)}.")
            hidden = "and a third seat with no lease sees none"
        weak = f" On the {self._classroom.backend} back end, only CUDA_VISIBLE_DEVICES hides them."
        return f"Both seats see their leased GPU, {hidden}.{weak * is_open}"

    def cuda(self) -> str:
        self._gpu()
        jobs = [seat.begin_probe("add") for seat in (self.first, self.second)]
        counts = [job.finish().answer for job in jobs]
        return f"A kernel ran in each seat, and all {sum(counts)} results are right."

    def nsys(self) -> str:
        calls = self._trace("osrt", "nap", "OSRT_API", "system call")
        return f"It recorded {calls} system calls of a program, {self._account()}."

    def nsys_cuda(self) -> str:
        self._trace("cuda", "add", "CUPTI_ACTIVITY_KIND_KERNEL", "CUDA kernel")
        return "Its report holds the CUDA kernel."

    def ncu(self) -> str:
        self._installed("ncu")
        gpu = self._gpu()
        for card in self._classroom.pool.occupancy().cards:
            if card.gpu != gpu and card.leases and counters_of([card.gpu]) == counters_of([gpu]):
                raise Untried("Learners are on this chip, which has one profiler.", WITH_A_GPU)
        with self._clocks_at_risk():
            count = _counted(self.first.begin_probe("add", under=NCU))
        return f"It counted {count} instructions in the kernel, {self._account()}."

    def unprivileged(self) -> str:
        if any(self._privileges()):
            fix = "Use a back end that isolates learners, without allow_sys_admin."
            raise Untried(f"The profilers ran {self._account()}.", fix)
        return f"Both profilers ran {self._account()}."

    def turns(self) -> str:
        with self._idle_ncu() as holder:
            waiter = self.second.begin_probe("add", under=NCU)
            waiter.wait(lambda job: WAITING in job.output or job.answer)
            time.sleep(HOLD_SECONDS)
            if WAITING not in waiter.look().output or waiter.answer or waiter.status is not None:
                raise waiter.error("The second seat's ncu did not wait for the first's.")
        _counted(holder)
        _counted(waiter)
        return "The second seat's ncu waited for the first's, and said so. Both read the counters."

    def idle_ncu(self) -> str:
        """Check that an idle ncu frees the counters. Kernels under ncu rely on it between cells."""
        with self._idle_ncu() as holder:
            out_of_turn = ("env", "ACH_GPUS=", *NCU, "--clock-control", "none")
            _counted(self.second.begin_probe("add", under=out_of_turn))
            if holder.look().status is not None:
                raise holder.error("The second ncu got the counters only once the first had ended.")
        return "An ncu that is idle between launches leaves the counters to another."

    def interrupt(self) -> str:
        if not self.first.probe("interrupt", *AS_NSIGHTFUL):
            raise AchError("A Jupyter kernel under ncu died of an interrupt.")
        return "A Jupyter kernel under ncu starts, and survives interrupts."

    def clocks(self) -> str:
        if self._gpu().card:
            raise Untried("On MIG, ncu doesn't lock the clocks.", "Run this on a whole card.")
        free = self.second.probe("speed")
        with self._clocks_at_risk():
            job = self.first.begin_probe("speed", "30", under=(*NCU, "--clock-control", "base"))
            locked = job.wait_for_answer().answer
            job.kill()
            if abs(free - locked) < free * DISTINCT:
                raise Untried(
                    f"Locked ({locked} MHz) can't be told from free ({free} MHz).",
                    "If the clocks are locked already: ncu --clock-control reset, nvidia-smi -rgc.",
                )
            deadline = time.monotonic() + FREEING_SECONDS
            while abs((now := self.second.probe("speed")) - free) >= abs(now - locked):
                if time.monotonic() > deadline:
                    raise AchError(f"After a killed ncu, they stay at {now} MHz, and not {free}.")
        return f"They ran at {free} MHz, at {locked} under ncu, and at {now} after it was killed."

    def streamer(self, tool: str) -> str:
        if tool not in self.first.ask("GET", "ach/api/session")["streamers"]:
            lacking = self._classroom.streamers.runner.lacking()
            fix = "\n".join(f"{name}: {how}" for name, how in lacking.items())
            raise Untried(
                f"{self._hub.tutorial.name} has no streamer for {tool} here.",
                fix or "Give --tutorial one that has, or set c.Streamers.image.",
            )
        picture = receive_picture(self.first, tool, self._classroom.streamers.own, self._say)
        return f"It delivered {picture}."

    def version_of(self, tool: str) -> str:
        with contextlib.suppress(AchError, *UNREACHABLE):
            job = self.first.begin(tool, "--version").wait() if self._are_up else None
            if job and (version := re.search(r"20\d\d\.\d[\w.-]*", job.output)):
                return version[0]
        return "not found"

    def _gpu(self) -> Gpu:
        if self._hub.gpu is None:
            raise Untried(self._hub.no_gpu, WITH_A_GPU)
        return self._hub.gpu

    def _privileges(self) -> tuple[bool, bool]:
        """Whether programs in a seat run as root, and whether with any capability."""
        account = self.first.probe("account")
        return account["uid"] == 0, account["capabilities"] != 0

    def _account(self) -> str:
        is_root, is_capable = self._privileges()
        return "as root" if is_root else f"as a user with {'' if is_capable else 'no '}capabilities"

    def _installed(self, tool: str) -> None:
        if self.first.begin(tool, "--version").wait().status == NOT_FOUND:
            fix = f"Give --tutorial one whose image has it, or set ACH_{tool.upper()}_PATH."
            raise Untried(f"{self._hub.tutorial.name} has no {tool} here.", fix)

    def _trace(self, api: str, program: str, table: str, what: str) -> int:
        self._installed("nsys")
        job = self.first.begin_probe(program, under=(*NSYS, f"--trace={api}", f"--output={api}"))
        job.finish()
        if not (rows := self.first.probe("rows", f"{api}.sqlite", table)):
            raise job.error(f"It wrote no report that holds a {what}.")
        return int(rows)

    @contextlib.contextmanager
    def _idle_ncu(self) -> Iterator[SeatCommand]:
        """Keep an ncu in the first seat, idle after one launch, for the length of the block."""
        gate = secrets.token_hex(4)
        with self._clocks_at_risk():
            holder = self.first.begin_probe("add", gate, under=NCU).wait_for_answer()
            try:
                yield holder
            finally:
                self.first.begin("touch", gate).finish()
                holder.wait()

    @contextlib.contextmanager
    def _clocks_at_risk(self) -> Iterator[None]:
        """Note that clocks may be locked, so that the real hub resets them if we are killed."""
        gpu = self._gpu()
        locks = ClockLocks(self._classroom.state, [] if gpu.card else [gpu.uuid])
        locks.add(CLOCK_RUN)
        try:
            yield
        finally:
            if not gpu.card and self.first.begin("ncu", *RESET_CLOCKS).wait().status == 0:
                locks.remove([CLOCK_RUN])


def _counted(job: SeatCommand) -> str:
    if not (count := instructions_in(job.finish().output)):
        raise job.error("It read no counter.")
    return f"{count:,}"


def instructions_in(output: str, metric: str = METRIC) -> int:
    """Read a counter from ncu's CSV, which has other lines around it, and commas in numbers."""
    rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    values = (row["Metric Value"] for row in rows if row.get("Metric Name") == metric)
    return int(re.sub(r"\D", "", next(values, "")) or 0)
