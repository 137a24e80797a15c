"""The claims about shares of GPU memory that `doctor --prove` tries on two seats of one card."""

import time
from collections.abc import Callable
from typing import Any

from ...backends.findings import Untried
from ...base.errors import AchError
from ...base.messages import gib
from .probe import ARRAYS
from .seat import TrialSeat
from .trials import Trials

PATIENCE = 30
HOLD_SECONDS = "90"
OVER, UNDER, LITTLE = 1.4, 0.7, 0.1  # in shares; two shares are the card

Gpu = dict[str, Any]  # as the learner's panel gets it


def libraries(trials: Trials) -> str:
    share = _share(trials.first)
    sizes = [str(int(share * part)) for part in (OVER, LITTLE)]
    given = {name: trials.first.probe("library", name, *sizes) for name in ARRAYS}
    if not (names := [name for name in given if given[name]]):
        raise Untried(
            "The tutorial has none of CuPy, PyTorch and JAX.", "Give --tutorial one that has."
        )
    for name in names:
        if given[name] != [False, True]:
            did = "gave an array larger than" if given[name][0] else "refused an array within"
            raise AchError(f"{name} {did} the seat's share of {gib(share)}.")
    return (
        f"{', '.join(names)}: an array past the share of {gib(share)} is an out-of-memory error, "
        "and a smaller one then works."
    )


def share(trials: Trials) -> str:
    """Have the first seat take some of the second's share, with no library to stop it."""
    size = _share(trials.first)
    hog = trials.first.begin_probe("hold", str(int(size * OVER)), HOLD_SECONDS)
    try:
        if hog.wait(lambda job: job.answer is not None).answer:
            began = time.monotonic()
            hog.wait(lambda job: time.monotonic() > began + PATIENCE)
            if hog.status is None:
                raise AchError(f"A program kept {gib(size * OVER)}, for a share of {gib(size)}.")
            said = f"was ended in {time.monotonic() - began:.0f} s, its learner was told"
            _until(trials.first, lambda gpu: "was ended" in (gpu["warning"] or ""), "the ending")
        elif hog.answer is None:
            raise hog.error(f"It ended with the status {hog.status}.")
        else:
            said = "was refused by the driver"
    finally:
        hog.kill()
    if not trials.second.probe("hold", str(int(size * UNDER))):
        raise AchError(f"The other seat could not have {gib(size * UNDER)} of its share.")
    return f"A program past its seat's share {said}, and the other seat had its own."


def free(trials: Trials) -> str:
    seat, size = trials.second, int(_share(trials.second) * LITTLE)
    job = seat.begin_probe("hold", str(size), HOLD_SECONDS).wait_for_answer()
    try:
        gpu = _until(seat, lambda gpu: _largest(gpu) >= size, "what holds its memory")
        seat.ask("DELETE", f"ach/api/gpu-holders/{gpu['holders'][0]['id']}")
        _until(seat, lambda gpu: not gpu["your_memory"], "the memory as freed")
    finally:
        job.kill()
    return f"The panel listed a program with {gib(_largest(gpu))}, and its button freed that."


def borrow(trials: Trials) -> str:
    """Stop the second seat, which no later claim may use."""
    size = int(_share(trials.first) * OVER)
    trials.second.stop()
    _until(trials.first, lambda gpu: gpu["allowance"] > size, "a larger allowance")
    job = trials.first.begin_probe("hold", str(size), HOLD_SECONDS)
    try:
        if not job.wait_for_answer().answer:
            raise AchError(f"A seat that was alone on the card could not have {gib(size)}.")
        _until(trials.first, lambda gpu: _largest(gpu) >= size, "the borrowed memory")
        if job.look().status is not None:
            raise job.error("A program was ended, though its seat was alone on the card.")
    finally:
        job.kill()
    return f"Alone on the card, a seat took and kept {gib(size)}, which is more than its share."


def _share(seat: TrialSeat) -> int:
    gpu = _until(seat, lambda gpu: True, "its GPU")
    if not gpu["share"] or gpu["your_memory"] is None:
        raise Untried(
            "The hub can't see how this GPU's memory is used.",
            "Run the hub on the GPUs' machine. A board with unified memory can't be shared safely.",
        )
    return int(gpu["share"])


def _largest(gpu: Gpu) -> int:
    return max((each["memory"] for each in gpu["holders"]), default=0)


def _until(seat: TrialSeat, is_met: Callable[[Gpu], object], what: str) -> Gpu:
    deadline = time.monotonic() + PATIENCE
    while not ((gpus := seat.ask("GET", "ach/api/status")["gpus"]) and is_met(gpus[0])):
        if time.monotonic() > deadline:
            raise AchError(f"The seat's panel did not show {what} within {PATIENCE} seconds.")
        time.sleep(0.5)
    return dict(gpus[0])
