"""Checks the driver, and what tutorials need of the pool."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ...backends.findings import Finding, failure, ok, warning
from ...base.errors import AchError
from ...base.messages import counted, gib
from ...catalog.model import Tutorial
from ...classroom.classroom import Classroom
from ...gpu.inventory import BrokenDriver
from ...gpu.lending import Lending
from ...gpu.model import Card, Learner, Need, Request
from ...gpu.placement import Policy, schedule

DRIVER_PARAMETERS = Path("/proc/driver/nvidia/params")


def check_driver(classroom: Classroom) -> Iterator[Finding]:
    pool = classroom.pool
    try:
        cards = pool.occupancy().cards
    except BrokenDriver as error:
        fix = "Run nvidia-smi. After a driver upgrade, reboot. In a container, restart the hub."
        yield failure(error.fault, fix)
        return
    if pool.gpus is not None:
        yield ok(f"c.GpuPool.gpus lists {len(cards)}. Their health is not watched.")
    elif cards:
        ready = [card for card in cards if card.is_lent or not card.outage]
        slots = counted(sum(card.slots for card in ready), "slot")
        yield ok(f"{len(ready)} in the pool, with {slots}.")
    else:
        yield warning(
            "There is no NVIDIA GPU here, so everyone will work on the CPU.",
            "Install the driver. Run a hub in a container with --gpus all.",
        )
    for silent in pool.silent_cards():
        yield warning(f"{silent}. It is left out.", "See nvidia-smi and dmesg.")
    for uuid in pool.unknown_exclusions():
        yield failure(f"c.GpuPool.exclude names {uuid}, which is not here.", "See nvidia-smi -L.")
    for card in cards:
        if card.outage and card.outage.kind == "taken":
            message = f"{card.gpu.uuid} is taken {card.outage.detail}."
            yield warning(message, "To divide the cards between hubs, set c.GpuPool.exclude.")
        elif card.outage and card.is_out_of_service:
            yield warning(
                f"{card.gpu.uuid} is {card.outage.kind}. {card.outage.detail}".strip(),
                f"When it is well: ach-hub gpus restore {card.gpu.uuid}",
            )
        elif not card.outage and (lost := card.slots - card.emptied().free):
            yield warning(
                f"Programs outside the hub hold {gib(card.foreign)} of {card.gpu.uuid}, which "
                f"costs {lost} of its {counted(card.slots, 'slot')}.",
                "`ach-hub gpus` lists them. End them, or put the card in c.GpuPool.exclude.",
            )
    for tutorial in classroom.as_started(classroom.catalog.tutorials()) if cards else ():
        if reason := pool.refusal(cards, tutorial.need(), Learner("")):
            yield warning(
                f"{tutorial.name} {reason}.", "Hide it, or change its need in c.Catalog.overrides."
            )
        else:
            yield from _check_need(tutorial, cards)
    if classroom.lending.cards:
        yield from _check_lending(classroom.lending, cards)


def _check_need(tutorial: Tutorial, cards: Sequence[Card]) -> Iterator[Finding]:
    """Warn if a tutorial's `gpu_memory` puts fewer learners on the cards than they have slots."""
    need = Need(memory=tutorial.need().memory)
    empty = [Card(x.gpu, x.slots) for x in cards if not x.excluded and need.fits(x.gpu)]
    slots = sum(card.slots for card in empty)
    room = len(schedule(empty, [Request("", "", need)] * slots, Policy()))
    if room < slots:
        yield warning(
            f"{tutorial.name} needs {gib(need.memory)} of a GPU for each learner, so only {room} "
            f"of the {slots} slots can be used for it.",
            "If one learner needs less, lower its gpu_memory in c.Catalog.overrides.",
        )


def _check_lending(lending: Lending, cards: Sequence[Card]) -> Iterator[Finding]:
    fix = "See docs/batch-jobs.md."
    found = [
        failure(
            f"c.Lending.cards names {uuid}, which is not here or is in MIG mode.",
            "See nvidia-smi -L.",
        )
        for uuid in sorted({*lending.cards} - {card.gpu.uuid for card in cards})
    ]
    try:
        found += [failure(each, fix) for each in lending.scheduler.problems(lending.cards)]
    except AchError as error:
        found.append(failure(f"The batch scheduler fails. {error.message}", fix))
    for card in cards:
        if card.loan and card.loan.trouble:
            found.append(warning(f"{card.gpu.uuid}: {card.loan.trouble}", fix))
        elif card.loan and card.loan.state == "kept" and not card.is_clear:
            message = f"{card.gpu.uuid} can't be lent while another program is on it."
            found.append(warning(message, "`ach-hub gpus` lists it."))
    lent = sum(card.is_lent for card in cards)
    yield from found or [ok(f"{len(lending.cards)} may be lent to batch jobs, which have {lent}.")]


def check_profiling(has_sys_admin: bool) -> Iterator[Finding]:
    text = DRIVER_PARAMETERS.read_text() if DRIVER_PARAMETERS.exists() else ""
    setting = re.search(r"^RmProfilingAdminOnly: (\d)", text, re.MULTILINE)
    fix = (
        "Put `options nvidia NVreg_RestrictProfilingToAdminUsers=0` in "
        "/etc/modprobe.d/profiling.conf, run update-initramfs -u, and reboot."
    )
    if has_sys_admin:
        yield warning("Learners have SYS_ADMIN, which is as good as root.", f"Turn that off. {fix}")
    elif setting is None:
        yield ok("There is no driver here to ask.")
    elif setting[1] == "0":
        yield ok("Learners may read the GPUs' counters.")
    else:
        yield failure("ncu will fail with ERR_NVGPUCTRPERM.", fix)
