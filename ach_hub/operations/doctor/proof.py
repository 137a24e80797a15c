"""`doctor --prove`: tries each claim about GPUs on real seats, and notes what it ran on."""

import asyncio
import contextlib
import platform
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ... import __version__
from ...backends.base import backend_named
from ...backends.findings import Finding, Untried, failure, ok, untried
from ...base.errors import AchError
from ...base.messages import gib
from ...classroom.classroom import Classroom
from . import memory_trials
from .rehearsal import TrialHub, choose_tutorial, trial_hub
from .seat import UNREACHABLE
from .trials import Trials

TOOLKIT = "Check the driver and the NVIDIA Container Toolkit."
PROFILING = "See docs/profiling.md. If that doesn't explain it, report this output."
MEMORY = "See docs/gpu-memory.md. If that doesn't explain it, report this output."
OUR_FAULT = "Report this output as a bug."
IN_A_BROWSER = "Open a report in a browser. If it shows, or the log is no help, report this output."


class GpuClaim(NamedTuple):
    name: str
    trial: Callable[[Trials], str]
    rests_on: tuple[str, ...]
    fix: str


CLAIMS = (
    GpuClaim("seats", Trials.seats, (), "Correct any other failure first."),
    GpuClaim("isolation", Trials.isolation, ("seats",), TOOLKIT),
    GpuClaim("cuda", Trials.cuda, ("seats",), TOOLKIT),
    GpuClaim("nsys", Trials.nsys, ("seats",), PROFILING),
    GpuClaim("nsys-cuda", Trials.nsys_cuda, ("cuda", "nsys"), PROFILING),
    GpuClaim("ncu", Trials.ncu, ("cuda",), PROFILING),
    GpuClaim("unprivileged", Trials.unprivileged, ("ncu", "nsys-cuda"), OUR_FAULT),
    GpuClaim("turns", Trials.turns, ("ncu",), OUR_FAULT),
    GpuClaim("idle-ncu", Trials.idle_ncu, ("ncu",), f"Don't share cards for %%ncu. {OUR_FAULT}"),
    GpuClaim("interrupt", Trials.interrupt, ("ncu",), OUR_FAULT),
    GpuClaim("clocks", Trials.clocks, ("ncu",), f"As root: ncu --clock-control reset. {OUR_FAULT}"),
    GpuClaim("libraries", memory_trials.libraries, ("cuda",), MEMORY),
    GpuClaim("share", memory_trials.share, ("cuda",), MEMORY),
    GpuClaim("free", memory_trials.free, ("cuda",), MEMORY),
    GpuClaim("borrow", memory_trials.borrow, ("cuda",), MEMORY),
    GpuClaim("nsys-stream", partial(Trials.streamer, tool="nsys"), ("seats",), IN_A_BROWSER),
    GpuClaim("ncu-stream", partial(Trials.streamer, tool="ncu"), ("seats",), IN_A_BROWSER),
)


class Proof:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self.versions = {"ach-hub": __version__, "system": platform.platform()}

    def run(
        self, classroom: Classroom, file: Path | None, name: str | None
    ) -> Iterator[tuple[str, Finding]]:
        found: dict[str, Finding] = {}
        with contextlib.ExitStack() as stack:
            try:
                self._note_machine(classroom)
                tutorial = choose_tutorial(classroom, name)
                self._say("Starting a hub for the proof")
                relay = not classroom.streamers.own
                hub = stack.enter_context(trial_hub(classroom, file, tutorial, relay, self._say))
            except (AchError, *UNREACHABLE) as error:
                yield "seats", failure(str(error), CLAIMS[0].fix)
                yield from all_untried("No seat started.", CLAIMS[0].fix, CLAIMS[1:])
                return
            trials = Trials(classroom, hub, self._say)
            for claim in CLAIMS:
                found[claim.name] = _try(claim, trials, found)
                yield claim.name, found[claim.name]
            self._note_hub(classroom, hub, trials)
            self._say("Clearing up")

    def _note_machine(self, classroom: Classroom) -> None:
        self.versions |= {"back end": classroom.backend, "engine": "none", "driver": "none"}
        with contextlib.suppress(AchError):
            if driver := classroom.pool.driver():
                cuda = ", for CUDA {}.{}".format(*driver.cuda) if driver.cuda else ""
                self.versions["driver"] = f"{driver.version}{cuda}"
        self.versions["engine"] = asyncio.run(classroom.host.version())

    def _note_hub(self, classroom: Classroom, hub: TrialHub, trials: Trials) -> None:
        gpu, tutorial = hub.gpu, hub.tutorial
        sizes = [gpu.memory and gib(gpu.memory), gpu.capability] if gpu else []
        self.versions |= {
            "card": ", ".join(map(str, filter(None, [gpu.name, *sizes]))) if gpu else "none",
            "tutorial": f"{tutorial.name} at {tutorial.commit[:7]}",
            "image": _image(classroom, hub),
            **{tool: trials.version_of(tool) for tool in ("nsys", "ncu")},
            "streamers": ", ".join(sorted(classroom.streamers.images(tutorial))) or "no image",
        }


def all_untried(
    reason: str, fix: str, claims: tuple[GpuClaim, ...] = CLAIMS
) -> Iterator[tuple[str, Finding]]:
    return ((claim.name, untried(reason, fix)) for claim in claims)


def _try(claim: GpuClaim, trials: Trials, found: dict[str, Finding]) -> Finding:
    for name in claim.rests_on:
        if (basis := found[name]).level == "untried":
            return basis
        if basis.level != "ok":
            return untried(f"It rests on {name}, which failed.", "Correct that first.")
    try:
        return ok(claim.trial(trials))
    except Untried as reason:
        return reason.finding
    except (AchError, *UNREACHABLE) as error:
        return failure(str(error) or repr(error), claim.fix)
    except Exception as error:  # Time on a GPU is short: the other claims must still be tried.
        return failure(f"The trial itself broke: {error!r}", OUR_FAULT)


def _image(classroom: Classroom, hub: TrialHub) -> str:
    if not (builder := backend_named(classroom.backend).builder(classroom.host)):
        return "none"
    with contextlib.suppress(AchError):
        if image := builder.find(hub.image):
            return f"{hub.image} ({image.id.removeprefix('sha256:')[:12]})"
    return hub.image
