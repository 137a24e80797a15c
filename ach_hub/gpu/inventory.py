"""Asks NVML which GPUs this machine has. Every call blocks."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import pynvml

from ..errors import AchError

T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gpu:
    """A card or a MIG instance."""

    uuid: str
    name: str
    memory: int | None = None  # bytes; boards with unified memory report none
    card: str | None = None  # the UUID of the card that a MIG instance is part of


def read_inventory() -> list[Gpu]:
    """What can be leased. A machine with no NVIDIA driver has none; a broken one is an error."""
    try:
        pynvml.nvmlInit()
        try:
            count = pynvml.nvmlDeviceGetCount()
            cards = [_card(index) for index in range(count)]
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        if error.value == pynvml.NVML_ERROR_LIBRARY_NOT_FOUND:
            return []
        raise _broken(str(error)) from None
    if cards and all(card is None for card in cards):
        raise _broken("no GPU answers")
    return [gpu for card in cards for gpu in card or ()]


def _broken(cause: str) -> AchError:
    return AchError(
        f"The hub's NVIDIA driver doesn't work ({cause}). Start without a GPU, or ask the "
        "operator to check nvidia-smi on the hub.",
        status=503,
    )


def _card(index: int) -> list[Gpu] | None:
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        mig_mode = _optional(lambda: pynvml.nvmlDeviceGetMigMode(handle)[0])
        card = _describe(handle)
        if mig_mode != pynvml.NVML_DEVICE_MIG_ENABLE:
            return [card]
        return [replace(_describe(each), card=card.uuid) for each in _mig_instances(handle)]
    except pynvml.NVMLError as error:
        log.warning("GPU %d is left out of the pool: %s", index, error)
        return None


def _mig_instances(card: Any) -> Iterator[Any]:
    for slot in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(card)):
        try:
            yield pynvml.nvmlDeviceGetMigDeviceHandleByIndex(card, slot)
        except pynvml.NVMLError as error:
            if error.value != pynvml.NVML_ERROR_NOT_FOUND:  # an empty slot
                raise


def _describe(handle: Any) -> Gpu:
    return Gpu(
        uuid=pynvml.nvmlDeviceGetUUID(handle),
        name=_optional(lambda: pynvml.nvmlDeviceGetName(handle)) or "NVIDIA GPU",
        memory=_optional(
            lambda: pynvml.nvmlDeviceGetMemoryInfo(handle, version=pynvml.nvmlMemory_v2).total
        ),
    )


def _optional(read: Callable[[], T]) -> T | None:
    try:
        return read()
    except pynvml.NVMLError as error:
        if error.value == pynvml.NVML_ERROR_GPU_IS_LOST:
            raise
        return None
