"""What a run's output and history say about it. No I/O."""

import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any

from ..launch.backends import backend_names, host_class
from ..launch.variants import variant_of
from . import numbers
from .model import Kind, Outcome, Reading, Run

Json = dict[str, Any]

COMPARED = 10  # earlier passes, at most
FEWEST_COMPARED = 3
NOISE_SECONDS = 5  # A kernel's start varies by that much on a busy machine.
MAX_VALUE = 200
NOT_RUN = "It was not run."
HELD = "A class that you are a learner of holds this solution, so its error is not shown."


def find(readings: Iterable[Reading], output: str) -> dict[str, str]:
    """Find each reading's last match in the output. A metric's must be a number."""
    found = {}
    for reading in readings:
        for match in re.finditer(reading.pattern, output, re.MULTILINE):
            is_metric = reading.kind == "metrics"
            text = (numbers.printed(match) if is_metric else match[1] or "").strip()[:MAX_VALUE]
            if numbers.is_number(text) if is_metric else text:
                found[reading.name] = text
    return found


def describe(run: Run, earlier: Sequence[Run], slow_factor: float) -> Json:
    """Make a run's report. `earlier` are the tutorial's runs before it, newest first."""
    launch, alike = run.order.launch, [each for each in earlier if _basis(each) == _basis(run)]
    unreached = [Outcome(path, 0, NOT_RUN) for path in run.remaining if run.ended]
    notebooks = [_notebook(each, alike, slow_factor) for each in (*run.outcomes, *unreached)]
    failure, metrics = run.failure or _lack(run), _values(run, "metrics")
    ok = bool(run.ended) and not failure and all(each["ok"] for each in notebooks)
    # What stopped for want of a GPU may not have printed a required reading yet.
    stopped = not run.failure and {"needs_gpu"} == {x["result"] for x in notebooks} - {"passed"}
    failure = None if stopped else failure
    ending = (
        "passed" if ok else "needs_gpu" if stopped else "cancelled" if run.cancelled else "failed"
    )
    return {
        "id": run.id,
        "ok": ok,
        "state": ending if run.ended else "running" if run.account else "waiting",
        "step": None if run.ended else run.step,
        "failure": failure,
        "slow": any(each["slow"] for each in notebooks),
        "tutorial": launch.folder,
        "repository": launch.repository,
        "syllabus": launch.syllabus,
        "commit": launch.commit,
        "image": launch.image if _ran_an_image(run) else None,
        "partition": launch.job.partition,
        **asdict(run.conditions),
        "asker": run.order.asker,
        "asked": run.asked,
        "ended": run.ended,
        "for_release": run.order.for_release,
        "arguments": run.order.arguments,
        "parameters": _values(run, "parameters"),
        "metrics": {name: numbers.value_of(text) for name, text in metrics.items()},
        "notes": [
            f"{name} was printed as {text}. {doubt}"
            for name, text in metrics.items()
            if (doubt := numbers.doubt_about(text))
        ],
        "seconds": round(sum(outcome.seconds for outcome in run.outcomes), 2),
        "total": len(run.order.paths),
        "notebooks": notebooks,
        "left_out": run.order.left_out,
    }


def was_on(run: Run, image: str, image_id: str | None) -> bool:
    """Whether a run used this image. Ids decide if both are known, since a name can move."""
    if image_id and image_id != image and run.conditions.image_id:
        return run.conditions.image_id.endswith(image_id)  # Kubernetes may put a scheme first.
    return run.order.launch.image == image


def without_solutions(report: Json, is_held: Callable[[str], bool]) -> Json:
    """Remove from a report the cells and output of the solutions that are held."""
    hidden = {"error": HELD, "source": "", "output": ""}
    notebooks = (
        each | hidden
        if each["result"] in ("failed", "needs_gpu") and is_held(each["path"])
        else each
        for each in report["notebooks"]
    )
    return report | {"notebooks": [*notebooks]}


def _notebook(outcome: Outcome, alike: Sequence[Run], slow_factor: float) -> Json:
    times = [o.seconds for run in alike for o in run.outcomes if o.ok and o.path == outcome.path]
    usual = statistics.median(times[:COMPARED]) if len(times) >= FEWEST_COMPARED else None
    slow = usual is not None and outcome.seconds > max(usual * slow_factor, usual + NOISE_SECONDS)
    about = asdict(outcome) | {"ok": outcome.ok, "result": _result(outcome)}
    del about["needs_gpu"]
    return about | {"usual_seconds": usual, "slow": outcome.ok and slow}


def _result(outcome: Outcome) -> str:
    if outcome.ok:
        return "passed"
    return "needs_gpu" if outcome.needs_gpu else "not_run" if outcome.error == NOT_RUN else "failed"


def _basis(run: Run) -> object:
    """What must be the same in two runs for their times to be comparable."""
    conditions, order = run.conditions, run.order
    machine = conditions.backend, conditions.gpus, variant_of(order.launch.image)
    return machine, order.launch.job.partition, order.arguments, _values(run, "parameters")


def _values(run: Run, kind: Kind) -> dict[str, str]:
    names = {reading.name for reading in run.order.readings if reading.kind == kind}
    return {name: v for each in run.outcomes for name, v in each.found.items() if name in names}


def _lack(run: Run) -> str | None:
    found = {name for outcome in run.outcomes for name in outcome.found}
    lacking = [each for each in run.order.readings if each.required and each.name not in found]
    if run.remaining or not lacking:
        return None
    wanted = ", ".join(f"{each.name} (pattern: {each.pattern})" for each in lacking)
    return f"The output lacks what is required: {wanted}. Print it, or correct the pattern."


def _ran_an_image(run: Run) -> bool:
    backend = run.conditions.backend  # empty until its server has started
    if run.order.launch.job.partition:  # A cluster's site may run modules in place of images.
        return not backend or bool(run.conditions.image_id)
    return backend not in backend_names() or host_class(backend).runs_images
